"""Measures --sample and --sample-skip against full simulation, on the launches in large.py and launch_sets.py.

    uv run python benchmarks/sampling.py --sections held-out
    uv run python benchmarks/sampling.py --sections speed
    uv run python benchmarks/sampling.py --sections accuracy --launches nbody spmv --machine hd7770 --scale 0.5

A full simulation takes up to a few minutes, so its cycles and output are cached until the model or the launch changes.
The exit status is 1 if an output is wrong or a target is missed.
"""

import argparse
import json
import re
import shutil
import sys
import zlib
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean
from time import perf_counter, process_time

import large
import launch_sets
import numpy as np
from speed import LANEWISE, Benchmark, main, measure, row

import lanewise
from lanewise.model import cache as disk
from lanewise.model.result import Estimate
from lanewise.model.sampling import figures_of

PACKAGE = Path(lanewise.__file__).parent


def digest(arguments):
    return [zlib.crc32(argument.data) for argument in arguments if isinstance(argument, np.ndarray)]


def model():
    """The source that decides a full simulation's cycles."""
    folders = ("timing", "timing/gpu", "timing/memory", "timing/network", "machines", "gpus/amd", "gpus/amd/si")
    return [path.read_bytes() for folder in folders for path in sorted((PACKAGE / folder).glob("*.py"))]


def reference(kernel, make_arguments, **machine):
    """The cycles, instructions and output of a full simulation."""
    arguments = make_arguments()
    launch = [each for each in arguments if isinstance(each, int | tuple)], digest(arguments), machine
    key = disk.key("full simulation", *model(), kernel.code.image, repr(launch))
    if not (known := disk.load(key)):
        result = lanewise.time(kernel, *arguments, **machine)
        disk.store(key, known := json.dumps([result.cycles, result.wavefront_instructions, digest(arguments)]).encode())
    return json.loads(known)


def timed(launch, **sampling):
    """Its result, its output, and the processor time that it took."""
    kernel, arguments = launch.kernel(), launch.arguments()
    began = process_time()
    result = lanewise.time(kernel, *arguments, **launch.machine, **sampling)
    return result, digest(arguments), process_time() - began


def machine_parser():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--machine", default="hd7970")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--scale", type=float, help="the work, in multiples of the smallest launch's")
    return parser


class Errors(Benchmark):
    def machine(self):
        return {"machine": self.options.machine, "settings": dict(each.split("=", 1) for each in self.options.set)}

    def compare(self, mode, launches):
        """Each launch is a name, a kernel, a function that gives its arguments, and how to sample it."""
        row(mode, "M instructions", "off by", "cycles off by", "interval", "timed")
        errors, covered = [], []
        for name, kernel, make_arguments, sampling in launches:
            cycles, instructions, expected = reference(kernel, make_arguments, **self.machine())
            result = lanewise.time(kernel, *(arguments := make_arguments()), **sampling, **self.machine())
            if result.values_valid and digest(arguments) != expected:
                sys.exit(f"{name}: {mode} left other values than a full simulation.")
            estimate = result.estimate or Estimate(result.cycles, result.cycles, result.wavefront_instructions)
            errors.append(100 * (result.cycles / cycles - 1))
            covered.append(estimate.cycles_low <= cycles <= estimate.cycles_high)
            row(
                *(name[:15], f"{instructions / 1e6:.1f}", f"{result.wavefront_instructions / instructions - 1:+.2%}"),
                f"{errors[-1]:+.2f}%",
                f"{'' if covered[-1] else 'MISSED '}{estimate.cycles_high / result.cycles - 1:.2%}",
                f"{estimate.timed_instructions / instructions:.1%}",
            )
        self.at_most(f"{mode}: mean error", mean(map(abs, errors)), 1, "%")
        self.at_most(f"{mode}: worst error", max(map(abs, errors)), 5, "%")
        self.at_least(f"{mode}: intervals that hold the truth", 100 * mean(covered), 90, "%")


class Sampling(Errors):
    def launches(self, **sampling):
        for name in self.options.launches:
            yield name, large.kernel_of(name), partial(large.LAUNCHES[name], self.options.scale or 1), sampling

    def accuracy(self):
        """Cycles under --sample, against full simulation"""
        self.compare("--sample", self.launches(sample=True))

    def skipping(self):
        """Cycles under --sample-skip, against full simulation"""
        self.compare("--sample-skip", self.launches(sample_skip=True))

    def held_out(self):
        """--sample on launches that played no part in choosing the method"""
        self.intervals(launch_sets.HELD_OUT)

    def development(self):
        """--sample on the launches that the method was developed on"""
        self.intervals(launch_sets.DEVELOPMENT)

    def intervals(self, launches):
        """A launch that is timed in full counts only towards the processor time."""
        row("error", "interval", "holds", "counters hold", "timed", "s in full", "s sampled", "launch")
        rows, seconds = [], np.zeros(2)
        for launch in launches:
            (full, expected, slow), (result, output, fast) = timed(launch), timed(launch, sample=True)
            if output != expected:
                sys.exit(f"{launch.name}: --sample left other values than a full simulation.")
            seconds += slow, fast
            cells = ["-", "-", "-", "-", "100%"]
            if estimate := result.estimate:
                truth, ours = figures_of(full), figures_of(result)
                counted = [(path, *ends) for path, ends in estimate.counters.items() if truth[path] or ours[path]]
                held = sum(low <= truth[path] <= high for path, low, high in counted)
                error, width = result.cycles / full.cycles - 1, estimate.cycles_high / result.cycles - 1
                holds = estimate.cycles_low <= full.cycles <= estimate.cycles_high
                share = estimate.timed_instructions / full.wavefront_instructions
                rows.append((abs(error), width, holds, share, held, len(counted)))
                cells = [
                    f"{error:+.2%}",
                    f"{width:.2%}",
                    "yes" if holds else "NO",
                    f"{held}/{len(counted)}",
                    f"{share:.0%}",
                ]
            row(*cells, f"{slow:.1f}", f"{fast:.1f}", f"  {launch.name}")
        errors, widths, holds, shares, held, counted = np.array(rows).T
        print(
            f"{len(rows)} of {len(launches)} were sampled: mean error {errors.mean():.2%}, worst {errors.max():.2%}, "
            f"mean interval {widths.mean():.2%}, {shares.mean():.0%} timed. "
            f"In all, {seconds[1]:.0f} s for {seconds[0]:.0f} s."
        )
        self.at_least("intervals that hold the cycles", 100 * holds.mean(), 90, "%")
        self.at_least("intervals that hold a counter", 100 * held.sum() / counted.sum(), 90, "%")

    def speed(self):
        """--sample against `run` on one thread, host_seconds of one run each, at full size unless --scale is given"""
        row("launch", "M instructions", "run s", "--sample s", "ratio")
        ratios = []
        for name in self.options.launches:
            kernel, results, outputs = large.kernel_of(name), [], []
            for command in (partial(lanewise.run, threads=1), partial(lanewise.time, sample=True)):
                arguments = large.LAUNCHES[name](self.options.scale or large.FULL_SIZE[name])
                results.append(command(kernel, *arguments, **self.machine()))
                outputs.append(digest(arguments))
                del arguments  # They can take 3 GB.
            if outputs[0] != outputs[1]:
                sys.exit(f"{name}: --sample left other values than `run`.")
            run, sample = (result.host_seconds for result in results)
            ratios.append(sample / run)
            millions = results[0].wavefront_instructions / 1e6
            row(name[:15], f"{millions:.1f}", f"{run:.2f}", f"{sample:.2f}", f"{ratios[-1]:.2f}x")
        self.at_most("--sample against `run`", geometric_mean(ratios), 1.5)

    def product(self):
        """A 4096 x 4096 matrix product under --sample-skip"""
        began = perf_counter()
        result = lanewise.time(large.kernel_of("sgemm"), *large.sgemm((4096 / 896) ** 3), sample_skip=True)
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
        done = measure([*LANEWISE, *options, "--", program, *tests], None)
        print(done.stdout)
        bandwidth, single, double, integer = map(float, re.findall(r" (?:float|double|int) +: +(\S+)", done.stdout))
        self.at_most("clpeak: all four tests", done.seconds, 600, " s")
        self.at_most("clpeak: bandwidth, off by", 100 * abs(bandwidth / 211.27 - 1), 5, "%")
        self.at_most("clpeak: int32, off by", 100 * abs(integer / 783.14 - 1), 5, "%")
        for name, ours, board, ceiling in (("FP32", single, 3700.45, 4096), ("FP64", double, 864.44, 1024)):
            self.at_least(f"clpeak: {name} against the board", ours, board, "")
            self.at_most(f"clpeak: {name} against the ceiling", ours, ceiling, "")


if __name__ == "__main__":
    launches = machine_parser()
    launches.add_argument("--launches", nargs="+", choices=list(large.LAUNCHES), default=list(large.LAUNCHES))
    sys.exit(
        main(
            Sampling,
            ["held-out", "development", "accuracy", "skipping", "speed", "product", "clpeak"],
            __doc__,
            [launches],
        )
    )
