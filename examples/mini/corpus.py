"""Kernels for the Mini core, written with the builder. The other files here, the tests and the benchmark use them.

Each function takes a number of CTAs. A kernel reads its input from address 0 on, and writes its output after that.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise import mini

TILE = 32


class Example(NamedTuple):
    program: object
    grid: int
    block: int
    given: np.ndarray
    expected: np.ndarray  # from NumPy or plain Python

    def memory(self):
        return np.concatenate([self.given.ravel(), np.zeros(self.expected.size)]).astype(np.int32)


def numbers(*shape, below=100):
    return np.random.RandomState(1).randint(1, below, shape)  # NumPy keeps this generator's stream as it is


def thread_index(k):
    return k.ctaid * k.ntid + k.tid


def vecadd(grid=4):
    """c[i] = a[i] + b[i]."""
    k, n = mini.Builder("vecadd"), grid * 32
    i = thread_index(k)
    k.memory[i + 2 * n] = k.memory[i] + k.memory[i + n]
    a, b = np.arange(n), 10 * np.arange(n)
    return Example(k.build(), grid, 32, np.array([a, b]), a + b)


def stream(grid=32):
    """Each thread adds its index to four words. It needs no input, and shows how warps hide latency."""
    k, n = mini.Builder("stream"), grid * 32
    i = thread_index(k)
    with k.for_(i, 4 * n, n) as address:
        k.memory[address] += i
    return Example(k.build(), grid, 32, np.array([]), np.arange(4 * n) % n)


def divergence(name, run, grid=8):
    """Half of the threads take one loop and half another. They alternate from lane to lane, or from warp to warp."""
    k, i = mini.Builder(name), np.arange(grid * 32)
    index = thread_index(k)
    x = k.value(index)
    with k.if_(index & run), k.for_(0, 16):
        x.set((x << 1) + 1)
    with k.else_(), k.for_(0, 16):
        x.set((x << 1) - 1)
    k.memory[index] = x
    return Example(k.build(), grid, 32, np.array([]), (i << 16) + np.where(i & run, 2**16 - 1, 1 - 2**16))


def nested(grid=2):
    """Branches within branches: the days in a month, leap years included."""
    k, n = mini.Builder("nested"), grid * 32
    i = thread_index(k)
    year, month, days = k.memory[i], k.memory[i + n], k.value(28)
    with k.if_(month == 2), k.if_(year % 4 == 0):
        with k.if_(year % 100 != 0):
            days += 1
        with k.else_(), k.if_(year % 400 == 0):
            days += 1
    with k.if_(month != 2):
        with k.if_(month < 8):
            days.set(30 + (month & 1))
        with k.else_():
            days.set(31 - (month & 1))
    k.memory[i + 2 * n] = days
    years, months = 1800 + 10 * numbers(n, below=25), np.where(np.arange(n) % 3, 2, np.arange(n) // 3 % 12 + 1)
    first = (12 * (years - 1970) + months - 1).astype("datetime64[M]")
    lengths = (first + 1).astype("datetime64[D]") - first.astype("datetime64[D]")
    return Example(k.build(), grid, 32, np.array([years, months]), lengths.astype(int))


def collatz(grid=2):
    """A loop whose length depends on the data: the steps from each number down to 1."""
    k, given = mini.Builder("collatz"), numbers(grid * 32, below=27)
    i = thread_index(k)
    x, steps = k.memory[i], k.value(0)
    with k.while_(lambda: x != 1):
        with k.if_(x & 1):
            x.set(3 * x + 1)
        with k.else_():
            x >>= 1
        steps += 1
    k.memory[i + given.size] = steps

    def steps_from(number):
        return 0 if number == 1 else 1 + steps_from(3 * number + 1 if number % 2 else number // 2)

    return Example(k.build(), grid, 32, given, np.array([steps_from(number) for number in given.tolist()]))


def factor(grid=2):
    """A loop with two ways out: each number's least factor."""
    k, given = mini.Builder("factor"), 1 + numbers(grid * 32, below=400)
    i = thread_index(k)
    least, divisor = k.memory[i], k.value(2)
    with k.while_(lambda: divisor * divisor <= least):
        with k.if_(least % divisor == 0):
            least.set(divisor)
            k.break_()
        divisor += 1
    k.memory[i + given.size] = least
    return Example(k.build(), grid, 32, given, 2 + np.argmax(given[:, None] % np.arange(2, 401) == 0, axis=1))


def gather(grid=4):
    """out[i] = table[index[i]], which scatters the loads."""
    k, n = mini.Builder("gather"), grid * 32
    i = thread_index(k)
    k.memory[i + 2 * n] = k.memory[k.memory[i] + n]
    index, table = numbers(n, below=n), 3 * np.arange(n)
    return Example(k.build(), grid, 32, np.array([index, table]), table[index])


def reduce(grid=2):
    """Each CTA sums 64 numbers, as a tree in shared memory."""
    k, given = mini.Builder("reduce"), numbers(grid, 64)
    k.shared[k.tid] = k.memory[thread_index(k)]
    half = k.ntid >> 1
    with k.while_(lambda: half):
        k.barrier()
        with k.if_(k.tid < half):
            k.shared[k.tid] += k.shared[k.tid + half]
        half >>= 1
    with k.if_(k.tid == 0):
        k.memory[k.ctaid + given.size] = k.shared[k.tid]
    return Example(k.build(), grid, 64, given, given.sum(axis=1))


def scan(grid=2):
    """Each CTA makes the running totals of 64 numbers, by doubling a distance."""
    k, given = mini.Builder("scan"), numbers(grid, 64)
    i = thread_index(k)
    total, distance = k.memory[i], k.value(1)
    with k.while_(lambda: distance < k.ntid):
        k.shared[k.tid] = total
        k.barrier()
        with k.if_(k.tid >= distance):
            total += k.shared[k.tid - distance]
        k.barrier()
        distance <<= 1
    k.memory[i + given.size] = total
    return Example(k.build(), grid, 64, given, given.cumsum(axis=1))


def transpose(name, pitch, grid=1):
    """Each CTA transposes a 32 x 32 matrix: directly, or through shared memory whose rows are 32 or 33 words apart."""
    k, given = mini.Builder(name), np.arange(grid * TILE * TILE).reshape(grid, TILE, TILE)
    column, first_row, matrix = k.tid & TILE - 1, k.tid >> 5, k.ctaid << 10
    with k.for_(first_row, TILE, 8) as row:
        word = k.memory[matrix + (row << 5) + column]
        if pitch:
            k.shared[row * pitch + column] = word
        else:
            k.memory[matrix + (column << 5) + row + given.size] = word
    if pitch:
        k.barrier()
        with k.for_(first_row, TILE, 8) as row:
            k.memory[matrix + (row << 5) + column + given.size] = k.shared[column * pitch + row]
    return Example(k.build(), grid, 8 * TILE, given, given.transpose(0, 2, 1))


def matmul(grid=4):
    """The product of two square matrices. Each CTA makes an 8 x 8 tile of it from tiles in shared memory."""
    tiles = round(grid**0.5)
    k, n = mini.Builder("matmul"), 8 * tiles
    x, y = k.tid & 7, k.tid >> 3
    row, column, total = (k.ctaid // tiles * 8 + y) * n, k.ctaid % tiles * 8 + x, k.value(0)
    tile_row = y << 3
    with k.for_(0, n, 8) as start:
        k.shared[k.tid] = k.memory[row + start + x]
        k.shared[k.tid + 64] = k.memory[(start + y) * n + column + n * n]
        k.barrier()
        for step in range(8):
            total += k.shared[tile_row + step] * k.shared[x + (64 + 8 * step)]
        k.barrier()
    k.memory[row + column + 2 * n * n] = total
    a, b = given = numbers(2, n, n, below=10)
    return Example(k.build(), tiles * tiles, 64, given, a @ b)


CORPUS = {
    "vecadd": vecadd,
    "stream": stream,
    "divergence_lanes": partial(divergence, "divergence_lanes", 1),
    "divergence_warps": partial(divergence, "divergence_warps", 32),
    "nested": nested,
    "collatz": collatz,
    "factor": factor,
    "gather": gather,
    "reduce": reduce,
    "scan": scan,
    "transpose_naive": partial(transpose, "transpose_naive", 0),
    "transpose_conflicting": partial(transpose, "transpose_conflicting", TILE),
    "transpose_padded": partial(transpose, "transpose_padded", TILE + 1),
    "matmul": matmul,
}
