"""Launches that are large enough to be worth sampling: the nine workloads enlarged, and some irregular ones.

Each function gives the global size, the local size and the arguments. At a scale of 1 the memory-bound launches have at
least 5 M wavefront instructions, and the others at least 50 M. The work grows with the scale.
"""

from functools import partial
from pathlib import Path

import numpy as np

import lanewise

HERE = Path(__file__).resolve().parent


def counting(size, dtype=np.int32):
    return np.arange(size, dtype=dtype)


def zeros(size, dtype=np.int32):
    return np.zeros(size, dtype)


def size(smallest, scale, power=1, step=64):
    """For a launch whose work grows with that power of its size."""
    return round(smallest * scale ** (1 / power) / step) * step


def collatz(scale):
    n = size(163 << 12, scale, step=4096)
    return n, 64, zeros(n // 4096, np.uint32)


def gather(scale, table=1 << 22):
    return size(21 << 17, scale, step=256), 256, counting(table, np.uint32), table - 1, zeros(16, np.uint32)


def histogram(scale):
    n = size(3 << 20, scale, step=256)
    return n, 256, counting(8 * n, np.uint32), zeros(64, np.uint32)


def nbody(scale):
    n = size(9216, scale, 2)
    return n, 64, counting(4 * n, np.float32), zeros(4 * n, np.float32), n, zeros(n // 64, np.float32)


def reduce(scale):
    n = size(7 << 22, scale, step=256)
    return n, 256, counting(n, np.uint32), lanewise.LocalMemory(1024), zeros(1, np.uint32)


def sgemm(scale):
    n = size(896, scale, 3, step=16)
    return (n, n), (16, 16), zeros(n * n, np.float32), counting(n * n), n, zeros(n // 17 + 1, np.float32)


def stencil(scale):
    n = size(2560, scale, 2)
    return (n, n), (64, 4), counting(n * n), zeros(n * n), n, zeros(n // 48 + 1)


def transpose(scale):
    n = size(3328, scale, 2)
    return (n, n), (64, 4), counting(n * n), zeros(n * n), n, zeros(n // 64)


def vecadd(scale):
    n = size(3 << 22, scale, step=65536)
    return n, 256, counting(n), np.full(n, 7, np.int32), zeros(n), zeros(n // 65536)


def triangular(smallest, share, scale):
    n = size(smallest, scale, 2)
    return n, 64, counting(n, np.float32), zeros(n, np.float32), share


def spmv(scale, longest=3000):
    """The rows' lengths follow a power law."""
    rows, random = size(1 << 19, scale, step=256), np.random.default_rng(0)
    lengths = np.minimum(2 + 2 * random.pareto(1.4, rows), longest).astype(np.int32)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    columns = (np.repeat(counting(rows), lengths) + random.integers(-2000, 2000, starts[-1])) % rows
    values, x = random.random(starts[-1], np.float32), random.random(rows, np.float32)
    return rows, 256, starts, columns.astype(np.int32), values, x, zeros(rows, np.float32)


NINE = {each.__name__: each for each in (collatz, gather, histogram, nbody, reduce, sgemm, stencil, transpose, vecadd)}
IRREGULAR = {
    "triangular": partial(triangular, 23552, 1),  # all resident at once
    "triangular-rounds": partial(triangular, 1 << 19, 500),
    "spmv": spmv,
}
LAUNCHES = NINE | IRREGULAR

# The scales at which `run` takes some seconds, or the buffers fill the 3 GiB of hd7970.
FULL_SIZE = dict.fromkeys(LAUNCHES, 8) | {
    **{"gather": 32, "histogram": 20, "stencil": 48, "transpose": 32, "vecadd": 20, "spmv": 24},
    **{"nbody": 5, "sgemm": 5},
}


def source_of(name):
    return HERE / ("workloads" if name in NINE else "irregular") / f"{name.partition('-')[0]}.cl"


def kernel_of(name):
    return lanewise.compile(source_of(name))[source_of(name).stem]
