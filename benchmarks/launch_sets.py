"""Two sets of launches that are sampled, yet take only seconds to time in full.

The method of sampling and its constants were chosen on DEVELOPMENT, and are judged on HELD_OUT. Whoever changes the
method after looking at HELD_OUT moves those launches to DEVELOPMENT, and writes new ones.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import large
import numpy as np
from large import HERE, counting, zeros

import lanewise

MACHINES = {
    **{name: {"machine": name} for name in ("hd7970", "hd7870", "hd7850", "hd7770", "apu", "discrete")},
    "4 units": {"machine": "hd7770", "settings": {"gpu.compute_units": 4}},
    "6 greedy": {"machine": "hd7850", "settings": {"gpu.compute_units": 6, "gpu.scheduler": "greedy"}},
    "5 in turn": {"machine": "hd7770", "settings": {"gpu.compute_units": 5, "gpu.scheduler": "round_robin"}},
}


class Launch(NamedTuple):
    name: str
    machine: dict
    kernel: Callable
    arguments: Callable  # gives the global size, the local size and fresh arguments


def floats(size):
    return np.random.default_rng(size).random(size, np.float32)


def integers(size, below):
    return np.random.default_rng(size).integers(0, below, size, np.int32)


def launch(source, kernel, machine, make, *sizes):
    name = " ".join([kernel, *(str(size).replace(" ", "") for size in sizes), "on", machine])
    return Launch(name, MACHINES[machine], lambda: lanewise.compile(HERE / source)[kernel], partial(make, *sizes))


def enlarged(name, machine, scale):
    return launch(large.source_of(name), large.source_of(name).stem, machine, large.LAUNCHES[name], scale)


def matrices(rows, columns, depth, group):
    return (columns, rows), group, floats(rows * depth), floats(depth * columns), floats(rows * columns), depth


def by_columns(rows, columns, depth, group):
    size, group, left, right, *rest = matrices(rows, columns, depth, group)
    return size, group, right, left, *rest


def product(rows, columns, depth, group):
    return *matrices(rows, columns, depth, group)[:-1], 2.0, 3.0, rows, columns, depth


def by_rows(rows, columns):
    return rows, 64, floats(rows * columns), floats(columns), floats(rows), columns


def blur(n, side):
    return (n, n), (16, 16), floats((n + side) ** 2), floats(side * side), floats(n * n), side


def look_up(count, first, last):
    """The indices are in order, but for a stretch in which they are random."""
    indices, stretch = counting(count), slice(int(first * count), int(last * count))
    indices[stretch] = integers(count, count)[stretch]
    return count, 256, indices, counting(count), zeros(count)


def stride_over(items, count):
    return items, 256, floats(count), count


def mandelbrot(n, most):
    return (n, n), (16, 8), zeros(n * n), most


def options(count):
    return count, 128, floats(count), floats(count)


def nearest(points, count, axes):
    return points, 256, floats(points * axes), floats(count * axes), zeros(points), count, axes


def heat(n, planes):
    return (n, n, planes), (32, 4, 1), floats(n * n * (planes + 2)), floats(n * n * (planes + 2))


def scan(count):
    return count, 256, integers(count, 9)


def exchange(count, distance):
    return count // 2, 128, integers(count, 1 << 30), distance


def bisect(keys, count):
    return keys, 64, counting(count), integers(keys, count), count


def flip_tiles(n):
    return (n, n), (16, 16), floats(n * n), floats(n * n)


def filter_(count, taps):
    return count, 128, floats(count + taps), floats(taps), floats(count), taps


def spread(nodes, reach):
    degrees = np.random.default_rng(nodes).geometric(0.3, nodes)
    starts = np.concatenate([[0], degrees.cumsum()]).astype(np.int32)
    targets = np.repeat(counting(nodes), degrees) + integers(int(starts[-1]), reach)
    return nodes, 64, starts, targets, zeros(nodes + reach)


def column_means(columns, rows):
    return columns, 64, floats(rows * columns), floats(columns), rows


def triad(count):
    return count, 256, *(counting(count, np.float64) for _ in range(3))


def edges(n, group):
    return (n, n), group, floats(n * (n + 3)), floats(n * (n + 3))


def butterfly(count, span):
    return count // 2, 256, floats(2 * count), span


def row_maxima(rows, columns):
    return 64 * rows, 64, floats(rows * columns), floats(rows), columns


def permute(count, block):
    """Within blocks."""
    places = np.random.default_rng(count).permuted(counting(count).reshape(-1, block), axis=1).ravel()
    return count, 256, places, floats(count), floats(count)


def divisors(count):
    return count, 64, zeros(count)


def springs(points, count, reach):
    neighbours = (np.tile(counting(points), count) + 1 + integers(points * count, reach)) % points
    return points, 128, floats(4 * points), neighbours, floats(4 * points), count


def halve(n):
    return (n, n), (32, 4), floats(4 * n * n), floats(n * n)


known = partial(launch, "sampled/development.cl")
DEVELOPMENT = [
    known("product", "hd7970", product, 512, 512, 512, (32, 8)),
    known("product", "hd7770", product, 256, 256, 256, (32, 8)),
    known("product", "hd7770", product, 320, 320, 160, (16, 16)),
    known("product", "4 units", product, 192, 192, 384, (32, 8)),
    known("product", "4 units", product, 128, 512, 256, (64, 1)),
    known("product", "hd7850", product, 200, 200, 400, (8, 8)),
    known("dots", "hd7770", matrices, 384, 384, 192, (16, 16)),
    known("dots", "4 units", matrices, 256, 256, 512, (32, 8)),
    known("dots", "hd7970", matrices, 256, 256, 512, (16, 16)),
    known("dots", "5 in turn", matrices, 512, 512, 96, (16, 4)),
    known("dots", "6 greedy", matrices, 96, 1024, 320, (64, 4)),
    known("dots", "discrete", matrices, 640, 640, 48, (16, 16)),
    known("by_rows", "4 units", by_rows, 8192, 400),
    known("blur", "hd7770", blur, 512, 7),
    known("blur", "apu", blur, 256, 13),
    known("look_up", "4 units", look_up, 1 << 22, 0.4, 0.5),
    known("stride_over", "hd7770", stride_over, 16384, 1 << 23),
    enlarged("collatz", "hd7770", 0.1),
    enlarged("nbody", "4 units", 0.1),
    enlarged("reduce", "hd7850", 0.1),
    enlarged("sgemm", "hd7770", 0.1),
    enlarged("gather", "4 units", 0.05),
    enlarged("histogram", "hd7770", 0.4),
    enlarged("stencil", "hd7870", 0.4),
    enlarged("transpose", "hd7770", 0.15),
    enlarged("vecadd", "hd7970", 0.4),
    enlarged("triangular", "hd7770", 0.1),
    enlarged("triangular-rounds", "4 units", 0.1),
    enlarged("spmv", "4 units", 0.2),
    known("dots", "hd7770", matrices, 768, 768, 200, (16, 16)),
    known("product", "4 units", product, 512, 640, 288, (32, 8)),
    known("gemm", "hd7970", matrices, 384, 384, 256, (32, 8)),
    known("gemm", "hd7870", matrices, 288, 288, 288, (16, 16)),
    known("gemm", "hd7770", matrices, 224, 448, 224, (32, 4)),
    known("gemm", "4 units", matrices, 160, 160, 640, (16, 16)),
    known("gemm", "6 greedy", matrices, 256, 256, 320, (32, 8)),
    known("gemm", "discrete", matrices, 512, 512, 80, (64, 2)),
    known("gemm_scaled", "hd7970", matrices, 448, 448, 224, (16, 16)),
    known("gemm_scaled", "hd7850", matrices, 352, 352, 352, (32, 8)),
    known("gemm_scaled", "hd7770", matrices, 128, 128, 2048, (8, 8)),
    known("gemm_scaled", "5 in turn", matrices, 304, 304, 304, (16, 16)),
    known("gemm_scaled", "apu", matrices, 240, 240, 240, (16, 8)),
    known("gemm_columns", "4 units", by_columns, 768, 256, 160, (64, 4)),
    known("gemm_columns", "hd7770", by_columns, 336, 336, 336, (16, 16)),
    known("syrk", "4 units", matrices, 176, 176, 176, (16, 16)),
    known("mandelbrot", "hd7770", mandelbrot, 768, 128),
    known("mandelbrot", "6 greedy", mandelbrot, 384, 600),
    known("options", "hd7870", options, 3 << 20),
    known("options", "apu", options, 1 << 21),
    known("nearest", "hd7850", nearest, 1 << 17, 16, 12),
    known("nearest", "4 units", nearest, 1 << 15, 40, 24),
    known("heat", "hd7970", heat, 256, 72),
    known("heat", "discrete", heat, 160, 128),
    known("scan", "hd7770", scan, 1 << 21),
    known("scan", "5 in turn", scan, 3 << 19),
    known("exchange", "hd7870", exchange, 1 << 23, 4096),
    known("exchange", "4 units", exchange, 1 << 23, 2),
    known("bisect", "4 units", bisect, 5 << 16, 1 << 16),
    known("flip_tiles", "hd7850", flip_tiles, 2000),
    known("flip_tiles", "6 greedy", flip_tiles, 2048),
    known("filter", "hd7970", filter_, 1 << 18, 96),
    known("filter", "discrete", filter_, 1 << 15, 800),
    known("spread", "hd7770", spread, 1 << 20, 64),
    known("column_means", "hd7770", column_means, 12800, 1200),
    known("column_means", "5 in turn", column_means, 100_032, 160),
    known("triad", "hd7850", triad, 3 << 20),
    known("triad", "apu", triad, 1 << 20),
    known("gemm", "hd7770", matrices, 576, 576, 256, (16, 16)),
    known("gemm", "6 greedy", matrices, 704, 704, 128, (32, 8)),
    known("gemm_scaled", "hd7850", matrices, 800, 800, 176, (32, 4)),
    known("gemm_scaled", "4 units", matrices, 416, 416, 600, (16, 16)),
    known("gemm_columns", "5 in turn", by_columns, 1024, 512, 192, (32, 8)),
    known("filter", "4 units", filter_, 1 << 19, 200),
]

new = partial(launch, "sampled/held_out.cl")
HELD_OUT = [
    new("multiply", "hd7970", matrices, 480, 480, 160, (16, 16)),
    new("multiply", "hd7870", matrices, 320, 416, 200, (32, 8)),
    new("multiply", "hd7850", matrices, 272, 272, 272, (16, 16)),
    new("multiply", "hd7770", matrices, 400, 400, 128, (8, 8)),
    new("multiply", "4 units", matrices, 208, 208, 512, (16, 16)),
    new("multiply", "5 in turn", matrices, 192, 640, 144, (64, 4)),
    new("multiply", "apu", matrices, 288, 288, 192, (32, 4)),
    new("multiply", "6 greedy", matrices, 368, 368, 368, (16, 16)),
    new("multiply_in_place", "hd7770", matrices, 352, 352, 120, (32, 8)),
    new("multiply_in_place", "4 units", matrices, 224, 224, 224, (16, 16)),
    new("multiply_in_place", "discrete", matrices, 448, 320, 96, (64, 2)),
    new("multiply_in_place", "5 in turn", matrices, 128, 256, 700, (32, 8)),
    new("shortest_paths", "hd7850", matrices, 512, 384, 112, (32, 8)),
    new("shortest_paths", "6 greedy", matrices, 240, 320, 256, (16, 8)),
    new("shortest_paths", "discrete", matrices, 304, 304, 304, (16, 16)),
    new("edges", "hd7870", edges, 1536, (16, 16)),
    new("edges", "apu", edges, 1280, (64, 2)),
    new("edges", "4 units", edges, 1024, (32, 8)),
    new("activate", "hd7970", options, 5 << 20),
    new("activate", "apu", options, 5 << 19),
    new("activate", "5 in turn", options, 3 << 19),
    new("butterfly", "hd7770", butterfly, 1 << 22, 1 << 16),
    new("butterfly", "6 greedy", butterfly, 1 << 22, 8),
    new("row_maxima", "hd7850", row_maxima, 24000, 320),
    new("row_maxima", "discrete", row_maxima, 6000, 1500),
    new("permute", "4 units", permute, 1 << 21, 256),
    new("permute", "hd7770", permute, 3 << 19, 4096),
    new("divisors", "hd7770", divisors, 1 << 17),
    new("divisors", "5 in turn", divisors, 3 << 15),
    new("springs", "4 units", springs, 1 << 18, 6, 200),
    new("springs", "hd7850", springs, 3 << 17, 4, 40),
    new("halve", "hd7870", halve, 1792),
    new("halve", "apu", halve, 1152),
    new("halve", "6 greedy", halve, 1440),
]
