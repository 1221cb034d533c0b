"""Measures the Mini core beside the SI timing model, checks every output, and compares with the targets.

    uv run python benchmarks/mini.py

Each figure is the best of several `host_seconds`. The exit status is 1 if an output is wrong or a target is missed.
"""

import sys
from pathlib import Path
from statistics import geometric_mean

sys.path.append(str(Path(__file__).resolve().parents[1]))

import numpy as np
from speed import KERNELS, Benchmark, parser_for, row

from examples.mini.corpus import CORPUS
from lanewise import mini

INSTRUCTIONS = 150_000  # at least, in each launch
WARP_SIZES = (8, 32, 64)
TARGET = 2.0  # M warp instructions/s


def scaled(make):
    """Four times the CTAs, until the launch is long enough to time."""
    example = make()
    while True:
        result = mini.run(example.program, example.memory(), grid=example.grid, block=example.block)
        if result.wavefront_instructions >= INSTRUCTIONS:
            return example
        example = make(4 * example.grid)


def rate(example, warp_size, repeats):
    rates = []
    for _ in range(repeats):
        memory = example.memory()
        result = mini.run(example.program, memory, grid=example.grid, block=example.block, warp_size=warp_size)
        if not np.array_equal(memory[example.given.size :], example.expected.ravel().astype(np.int32)):
            sys.exit(f"{result.kernel} is wrong with warps of {warp_size}.")
        rates.append(result.wavefront_instructions / result.host_seconds / 1e6)
    return max(rates)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--si-kernels", nargs="+", choices=KERNELS, default=KERNELS)
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the best of (default: 3)")
    options = parser.parse_args()
    repeats = max(1, options.repeats)

    print("Mini, in M warp instructions/s")
    row("kernel", *(f"warps of {size}" for size in WARP_SIZES))
    table = []
    for name, make in CORPUS.items():
        example = scaled(make)
        table.append([rate(example, size, repeats) for size in WARP_SIZES])
        row(name.replace("transpose", "t").replace("divergence", "d"), *(f"{each:.2f}" for each in table[-1]))
    means = [geometric_mean(column) for column in zip(*table, strict=True)]
    row("geometric mean", *(f"{mean:.2f}" for mean in means))

    print("\nSI on hd7970, in M wavefront instructions/s")
    benchmark, theirs = Benchmark(options.si_kernels, repeats), []
    for kernel in options.si_kernels:
        best = benchmark.best("time", kernel)
        theirs.append(best.instructions / best.host_seconds / 1e6)
        row(kernel, f"{theirs[-1]:.2f}")
    row("geometric mean", f"{geometric_mean(theirs):.2f}")

    benchmark.at_least("Mini, at its slowest warp size", min(means), TARGET, " M/s")
    benchmark.at_least("that against the SI timing model", min(means) / geometric_mean(theirs), 1)
    return benchmark.conclude()


if __name__ == "__main__":
    sys.exit(main())
