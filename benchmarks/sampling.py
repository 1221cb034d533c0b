"""Measures --sample and --sample-skip against full simulation, on the launches in large.py.

    uv run python benchmarks/sampling.py
    uv run python benchmarks/sampling.py --launches nbody spmv --sections accuracy

A full simulation takes up to a few minutes, so its cycles and output are cached until the model or the launch changes.
The exit status is 1 if an output is wrong or a target is missed.
"""

import argparse
import json
import re
import shutil
import sys
from functools import cache
from hashlib import blake2b
from pathlib import Path
from statistics import geometric_mean, mean
from time import perf_counter

import large
import numpy as np
from speed import Benchmark, main, measure, row

import lanewise
from lanewise import cache as disk

PACKAGE = Path(lanewise.__file__).parent
MODES = {"--sample": {"sample": True}, "--sample-skip": {"sample_skip": True}}


def digest(arguments):
    state = blake2b(digest_size=16)
    for argument in arguments:
        state.update(argument.data if isinstance(argument, np.ndarray) else repr(argument).encode())
    return state.hexdigest()


def launch(command, name, **options):
    """The result, and a digest of what it left in the buffers."""
    arguments = large.LAUNCHES[name]()
    return command(large.kernel_of(name), *arguments, **options), digest(arguments)


@cache
def reference(name):
    """The cycles and output of a full simulation."""
    files = [path for part in ("timing", "machines", "isa") for path in sorted((PACKAGE / part).rglob("*.py"))]
    model = [path.read_bytes() for path in files if path.parent.name != "sampling"]
    key = disk.key("full simulation", *model, large.kernel_of(name).code.image, digest(large.LAUNCHES[name]()))
    if not (known := disk.load(key)):
        result, output = launch(lanewise.time, name)
        disk.store(key, known := json.dumps([result.cycles, output]).encode())
    return json.loads(known)


class Sampling(Benchmark):
    def accuracy(self):
        """Cycles against full simulation"""
        for mode, options in MODES.items():
            row(mode, "full", "sampled", "error", "interval", "timed")
            errors, covered = [], []
            for name in self.options.launches:
                (cycles, expected), (result, output) = reference(name), launch(lanewise.time, name, **options)
                if result.values_valid and output != expected:
                    sys.exit(f"{name}: {mode} left other values than a full simulation.")
                estimate, error = result.estimate, result.cycles / cycles - 1
                errors.append(100 * abs(error))
                covered.append(estimate.cycles_low <= cycles <= estimate.cycles_high)
                width = estimate.cycles_high / result.cycles - 1
                share = estimate.timed_instructions / result.wavefront_instructions
                row(name[:15], f"{cycles:,}", f"{result.cycles:,}", f"{error:+.2%}", f"{width:.2%}", f"{share:.1%}")
            self.at_most(f"{mode}: mean error", mean(errors), 1, "%")
            self.at_most(f"{mode}: worst error", max(errors), 5, "%")
            self.at_least(f"{mode}: intervals that hold the truth", 100 * mean(covered), 90, "%")

    def speed(self):
        """--sample against `run` on one thread, host_seconds"""
        row("launch", "M instructions", "run s", "--sample s", "ratio")
        ratios = []
        for name in self.options.launches:
            runs = [launch(lanewise.run, name, threads=1) for _ in range(self.repeats)]
            samples = [launch(lanewise.time, name, sample=True) for _ in range(self.repeats)]
            if len({output for _, output in runs + samples}) > 1:
                sys.exit(f"{name}: --sample left other values than `run`.")
            run, sample = (min(result.host_seconds for result, _ in each) for each in (runs, samples))
            ratios.append(sample / run)
            millions = runs[0][0].wavefront_instructions / 1e6
            row(name[:15], f"{millions:.1f}", f"{run:.2f}", f"{sample:.2f}", f"{ratios[-1]:.2f}x")
        self.at_most("--sample against `run`", geometric_mean(ratios), 1.5)

    def product(self):
        """A 4096 x 4096 matrix product under --sample-skip"""
        began = perf_counter()
        result = lanewise.time(large.kernel_of("sgemm"), *large.sgemm(4096), sample_skip=True)
        seconds = perf_counter() - began
        row("seconds", "instructions", "cycles", "interval")
        width = result.estimate.cycles_high / result.cycles - 1
        row(f"{seconds:.1f}", f"{result.wavefront_instructions:,}", f"{result.cycles:,}", f"{width:.2%}")
        self.at_most("--sample-skip: 4096 x 4096 product", seconds, 30, " s")

    def clpeak(self):
        """Debian's clpeak on hd7970 at 1000 MHz, against a real Tahiti"""
        program = shutil.which("clpeak") or sys.exit("clpeak is missing: apt-get install clpeak")
        tests = ["--use-event-timer", "--global-bandwidth", "--compute-sp", "--compute-dp", "--compute-integer"]
        options = ["time", "--sample-skip", "--set", "gpu.clock_mhz=1000"]
        done = measure([sys.executable, "-m", "lanewise", *options, "--", program, *tests], None)
        print(done.stdout)
        bandwidth, single, double, integer = map(float, re.findall(r" (?:float|double|int) +: +(\S+)", done.stdout))
        self.at_most("clpeak: all four tests", done.seconds, 600, " s")
        self.at_most("clpeak: bandwidth, off by", 100 * abs(bandwidth / 211.27 - 1), 5, "%")
        self.at_most("clpeak: int32, off by", 100 * abs(integer / 783.14 - 1), 5, "%")
        for name, ours, board, ceiling in (("FP32", single, 3700.45, 4096), ("FP64", double, 864.44, 1024)):
            self.at_least(f"clpeak: {name} against the board", ours, board, "")
            self.at_most(f"clpeak: {name} against the ceiling", ours, ceiling, "")


if __name__ == "__main__":
    launches = argparse.ArgumentParser(add_help=False)
    launches.add_argument("--launches", nargs="+", choices=list(large.LAUNCHES), default=list(large.LAUNCHES))
    sys.exit(main(Sampling, ["accuracy", "speed", "product", "clpeak"], __doc__, [launches]))
