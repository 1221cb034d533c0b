"""Compares sampling by setSamplingFactor with a full simulation of the same kernel.

    uv run python benchmarks/marks.py
    uv run python benchmarks/marks.py --launches nbody nested --share 64 --machine hd7770 --scale 0.5

The full simulations take some minutes in all, and are cached. The exit status is 1 if a target is missed.
"""

import sys
from functools import partial

import numpy as np
from large import HERE, counting, size, spmv
from sampling import Errors, machine_parser
from speed import main

import lanewise

TABLE = 1 << 22


def floats(count):
    return counting(count, np.float32)


def words(count):
    return counting(count, np.uint32)


def nbody(n):
    return n, 64, floats(4 * n), floats(4 * n), n, floats(n // 64)


def sgemm(tiles):
    n = 16 * tiles
    return (n, n), (16, 16), floats(n * n), counting(n * n), n, floats(n)


def histogram(each, n=1 << 16):
    return n, 256, words(each * n), words(64), each


def gather(items, group, hops):
    return items, group, words(TABLE), TABLE - 1, words(16), hops


def nested(width, pitch=512):
    return (128, 128), (64, 4), *(floats(pitch * pitch) for _ in range(3)), pitch, width


def triangular(n):
    return n, 64, floats(n), floats(n)


# The kernel, its arguments for a loop of some length, that length, and the power of it with which the work grows. The
# memory-bound launches have 5 M wavefront instructions and the others 50 M, but for `latency`, which is one wavefront.
LAUNCHES = {
    "nbody": ("nbody", nbody, 9216, 2),
    "sgemm": ("sgemm", sgemm, 56, 3),
    "histogram": ("histogram", histogram, 544, 1),
    "gather": ("gather", partial(gather, 1 << 15, 256), 1024, 1),
    "latency": ("gather", partial(gather, 64, 64), 8192, 1),
    "nested": ("nested", nested, 136, 2),
    "triangular": ("triangular", triangular, 23040, 2),
    "wedge": ("wedge", triangular, 23040, 2),
    "spmv": ("spmv", lambda longest: spmv(longest / 3008, longest), 3008, 1),
}


class Marks(Errors):
    def launches(self):
        for name in self.options.launches:
            source, arguments, length, power = LAUNCHES[name]
            length = size(length, self.options.scale or 1, power, step=64 if length > 1024 else 8)
            kernel = lanewise.compile(HERE / "marked" / f"{source}.cl")[source]
            loops = (HERE / "marked" / f"{source}.cl").read_text().count("setSamplingFactor")  # They multiply.
            num = max(size(length, 1 / self.options.share, loops, step=16), 16)
            yield f"{name} {num}", kernel, partial(arguments, length), {"sample_level": "low", "sample_num": num}

    def accuracy(self):
        """Marked loops against full simulation. Each kernel's name is followed by its --sample-num."""
        self.compare("marks", self.launches())


if __name__ == "__main__":
    options = machine_parser()
    options.add_argument("--launches", nargs="+", choices=LAUNCHES, default=list(LAUNCHES))
    options.add_argument("--share", type=float, default=8, help="samples one iteration in so many (default: 8)")
    sys.exit(main(Marks, ["accuracy"], __doc__, [options]))
