"""Compares sampling by setSamplingFactor with a full simulation of the same kernel.

    uv run python benchmarks/marks.py
    uv run python benchmarks/marks.py --sections seen --launches nbody-9216 nested

The full simulations take some minutes in all, and are cached. The exit status is 1 if a target is missed.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import mean

import numpy as np
from large import HERE
from marked_launches import SEEN, UNSEEN
from sampling import digest, model
from speed import Benchmark, main, row

import lanewise
from lanewise.model import cache as disk
from lanewise.model.sampling import figures_of


def reference(kernel, arguments, machine):
    """The cycles and the counters of a full simulation."""
    launch = [each for each in arguments if not isinstance(each, np.ndarray)], digest(arguments), machine
    key = disk.key("marked loops in full", *model(), kernel.code.image, repr(launch))
    if not (known := disk.load(key)):
        result = lanewise.time(kernel, *arguments, **machine)
        disk.store(key, known := json.dumps([result.cycles, figures_of(result)]).encode())
    return json.loads(known)


def counters_held(result, truths):
    """For each that is not 0. One without an interval claims to be exact."""
    for path, value in figures_of(result).items():
        if value or truths[path]:
            low, high = result.estimate.counters.get(path, (value, value))
            yield low <= truths[path] <= high


class Marks(Benchmark):
    def unseen(self):
        """Launches that played no part in choosing the method"""
        self.compare("unseen", UNSEEN)

    def seen(self):
        """Launches on which the method and its margins were chosen"""
        self.compare("seen", SEEN)

    def compare(self, title, launches):
        row("launch", "M instructions", "cycles off by", "interval", "counters held", "timed")
        scores = [self.score(name, launch) for name, launch in launches.items() if name in self.options.launches]
        if not scores:
            return
        errors, held, widths, counters, shares = zip(*scores, strict=True)
        row("mean", "", *(f"{mean(each):.2%}" for each in (errors, widths, counters, shares)))
        self.at_most(f"{title}: mean error", 100 * mean(errors), 1, "%")
        self.at_most(f"{title}: worst error", 100 * max(errors), 5, "%")
        self.at_least(f"{title}: intervals that hold the cycles", 100 * mean(held), 90, "%")
        self.at_least(f"{title}: intervals that hold a counter", 100 * mean(counters), 90, "%")

    def score(self, name, launch):
        kernel = lanewise.compile(HERE / "marked" / f"{launch.source}.cl")[Path(launch.source).name]
        units = {"gpu.compute_units": launch.units} if launch.units else {}
        machine = {"machine": launch.machine, "settings": launch.settings | units}
        cycles, truths = reference(kernel, launch.arguments(), machine)
        result = lanewise.time(kernel, *launch.arguments(), sample_level="low", sample_num=launch.num, **machine)
        estimate, instructions = result.estimate, truths["wavefront_instructions"]
        error, width = result.cycles / cycles - 1, estimate.cycles_high / result.cycles - 1
        is_held = estimate.cycles_low <= cycles <= estimate.cycles_high
        counters, share = mean(counters_held(result, truths)), estimate.timed_instructions / instructions
        interval = "whole" if result.unsampled else f"{'' if is_held else 'MISSED '}{width:.2%}"
        row(name, f"{instructions / 1e6:.1f}", f"{error:+.2%}", interval, f"{counters:.0%}", f"{share:.0%}")
        return abs(error), is_held, width, counters, share


if __name__ == "__main__":
    options = argparse.ArgumentParser(add_help=False)
    options.add_argument("--launches", nargs="+", choices=SEEN | UNSEEN, default=list(SEEN | UNSEEN))
    sys.exit(main(Marks, ["unseen", "seen"], __doc__, [options]))
