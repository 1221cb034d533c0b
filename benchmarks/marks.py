"""Compares sampling by setSamplingFactor with a full simulation of the same kernel, on hd7970.

    uv run python benchmarks/marks.py
    uv run python benchmarks/marks.py --kernels nbody nested --nums 8 16

The full simulations take some minutes in all. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path
from statistics import mean
from time import process_time

import numpy as np

import lanewise

MARKED = Path(__file__).resolve().parent / "marked"
TABLE = 1 << 22


def floats(size):
    return np.arange(size, dtype=np.float32)


def words(size):
    return np.arange(size, dtype=np.uint32)


# The kernel, how many iterations to sample, and a function that gives the sizes and the arguments. The memory-bound
# launches have 5 M wavefront instructions and the others 50 M, but for `latency`, which is one wavefront.
LAUNCHES = {
    "nbody": ("nbody", 64, lambda n=9216: (n, 64, floats(4 * n), floats(4 * n), n, floats(n // 64))),
    "sgemm": ("sgemm", 8, lambda n=896: ((n, n), (16, 16), floats(n * n), words(n * n).view("i4"), n, floats(n))),
    "histogram": ("histogram", 32, lambda n=1 << 16: (n, 256, words(544 * n), words(64), 544)),
    "gather": ("gather", 64, lambda: (1 << 15, 256, words(TABLE), TABLE - 1, words(16), 1024)),
    "latency": ("gather", 256, lambda: (64, 64, words(TABLE), TABLE - 1, words(16), 8192)),
    "nested": ("nested", 16, lambda n=512: ((128, 128), (64, 4), *(floats(n * n) for _ in range(3)), n, 136)),
    "triangular": ("triangular", 256, lambda n=23040: (n, 64, floats(n), floats(n))),
}


def timed(name, **sampling):
    """And the CPU seconds, without those of the compiler, which is another process."""
    source, _, launch = LAUNCHES[name]
    kernel, arguments = lanewise.compile(MARKED / f"{source}.cl")[source], launch()
    start = process_time()
    return lanewise.time(kernel, *arguments, **sampling), process_time() - start


def row(*cells):
    print(f"{cells[0]:<12}" + "".join(f"{cell:>14}" for cell in cells[1:]), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kernels", nargs="+", choices=LAUNCHES, default=list(LAUNCHES))
    parser.add_argument("--nums", nargs="+", type=int, help="values of --sample-num, in place of each kernel's own")
    options = parser.parse_args()

    errors, covered = [], []
    row("kernel", "instructions", "cycles", "--sample-num", "error", "interval", "holds", "instr. error", "speed-up")
    for name in options.kernels:
        full, full_seconds = timed(name)
        for num in options.nums or [LAUNCHES[name][1]]:
            sampled, seconds = timed(name, sample_level="low", sample_num=num)
            if not (estimate := sampled.estimate):
                continue  # The loop is no longer than the sample.
            errors.append(100 * (sampled.cycles / full.cycles - 1))
            covered.append(estimate.cycles_low <= full.cycles <= estimate.cycles_high)
            row(
                *(name, f"{full.wavefront_instructions:,}", f"{full.cycles:,}", num, f"{errors[-1]:+.2f}%"),
                f"{estimate.cycles_low / sampled.cycles - 1:+.0%} {estimate.cycles_high / sampled.cycles - 1:+.0%}",
                "yes" if covered[-1] else "NO",
                f"{sampled.wavefront_instructions / full.wavefront_instructions - 1:+.2%}",
                f"{full_seconds / seconds:.1f}x",
            )
    average, worst, coverage = mean(map(abs, errors)), max(map(abs, errors)), 100 * mean(covered)
    verdicts = [
        ("mean cycle error", "under 1%", average, average < 1),
        ("worst cycle error", "under 5%", worst, worst < 5),
        ("intervals that hold the truth", "at least 90%", coverage, coverage >= 90),
    ]
    print()
    for what, target, measured, met in verdicts:
        print(f"{what:<32}{target:>14}{measured:>9.2f}%  {'met' if met else 'MISSED'}")
    return 0 if all(met for *_, met in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
