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
]

new = partial(launch, "sampled/held_out.cl")
HELD_OUT = [
    new("gemm", "hd7970", matrices, 384, 384, 256, (32, 8)),
    new("gemm", "hd7870", matrices, 288, 288, 288, (16, 16)),
    new("gemm", "hd7770", matrices, 224, 448, 224, (32, 4)),
    new("gemm", "4 units", matrices, 160, 160, 640, (16, 16)),
    new("gemm", "6 greedy", matrices, 256, 256, 320, (32, 8)),
    new("gemm", "discrete", matrices, 512, 512, 80, (64, 2)),
    new("gemm_scaled", "hd7970", matrices, 448, 448, 224, (16, 16)),
    new("gemm_scaled", "hd7850", matrices, 352, 352, 352, (32, 8)),
    new("gemm_scaled", "hd7770", matrices, 128, 128, 2048, (8, 8)),
    new("gemm_scaled", "5 in turn", matrices, 304, 304, 304, (16, 16)),
    new("gemm_scaled", "apu", matrices, 240, 240, 240, (16, 8)),
    new("gemm_columns", "4 units", by_columns, 768, 256, 160, (64, 4)),
    new("gemm_columns", "hd7770", by_columns, 336, 336, 336, (16, 16)),
    new("syrk", "4 units", matrices, 176, 176, 176, (16, 16)),
    new("mandelbrot", "hd7770", mandelbrot, 768, 128),
    new("mandelbrot", "6 greedy", mandelbrot, 384, 600),
    new("options", "hd7870", options, 3 << 20),
    new("options", "apu", options, 1 << 21),
    new("nearest", "hd7850", nearest, 1 << 17, 16, 12),
    new("nearest", "4 units", nearest, 1 << 15, 40, 24),
    new("heat", "hd7970", heat, 256, 72),
    new("heat", "discrete", heat, 160, 128),
    new("scan", "hd7770", scan, 1 << 21),
    new("scan", "5 in turn", scan, 3 << 19),
    new("exchange", "hd7870", exchange, 1 << 23, 4096),
    new("exchange", "4 units", exchange, 1 << 23, 2),
    new("bisect", "4 units", bisect, 5 << 16, 1 << 16),
    new("flip_tiles", "hd7850", flip_tiles, 2000),
    new("flip_tiles", "6 greedy", flip_tiles, 2048),
    new("filter", "hd7970", filter_, 1 << 18, 96),
    new("filter", "discrete", filter_, 1 << 15, 800),
    new("spread", "hd7770", spread, 1 << 20, 64),
    new("column_means", "hd7770", column_means, 12800, 1200),
    new("column_means", "5 in turn", column_means, 100_032, 160),
    new("triad", "hd7850", triad, 3 << 20),
    new("triad", "apu", triad, 1 << 20),
    new("gemm", "hd7770", matrices, 576, 576, 256, (16, 16)),
    new("gemm", "6 greedy", matrices, 704, 704, 128, (32, 8)),
    new("gemm_scaled", "hd7850", matrices, 800, 800, 176, (32, 4)),
    new("gemm_scaled", "4 units", matrices, 416, 416, 600, (16, 16)),
    new("gemm_columns", "5 in turn", by_columns, 1024, 512, 192, (32, 8)),
    new("filter", "4 units", filter_, 1 << 19, 200),
]
