"""Measures how fast `lanewise time` simulates other memory systems, and compares with the targets.

    uv run python benchmarks/memory.py
    uv run python benchmarks/memory.py --multi2sim FOLDER     # with its si-config and mem-config for the HD 7970

Each figure is the best `host_seconds` of several runs. The machines take turns, so that they meet the same noise.
The exit status is 1 if an output is wrong or a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import speed
from speed import LANEWISE, NMOESI, REPEAT_SECONDS, WORKLOADS, lanewise, measure, row

MESH = ["--set", "gpu.compute_units=128", "--set", "networks.mesh.topology=mesh"]


class Benchmark(speed.Benchmark):
    def against_preset(self, name, options):
        """For each kernel, how many times as long a machine takes for an instruction as hd7970 does."""
        row("kernel", "hd7970 s", f"{name} s", "ratio")
        ratios = []
        for kernel in self.kernels:
            sim, pairs = WORKLOADS / f"{kernel}.sim", []
            while len(pairs) < self.repeats and sum(other.seconds for _, other in pairs) < REPEAT_SECONDS:
                pairs.append((lanewise("time", sim), lanewise("time", sim, options=options)))
            preset, other = (min(runs, key=lambda run: run.host_seconds) for runs in zip(*pairs, strict=True))
            ratios.append((other.host_seconds / other.instructions) / (preset.host_seconds / preset.instructions))
            row(kernel, f"{preset.host_seconds:.3f}", f"{other.host_seconds:.3f}", f"{ratios[-1]:.2f}x")
        row("geometric mean", "", "", f"{geometric_mean(ratios):.2f}x")
        return geometric_mean(ratios)

    def nmoesi(self):
        """Multi2Sim's HD 7970 under NMOESI, against hd7970"""
        with tempfile.TemporaryDirectory() as directory:
            machine = NMOESI
            if folder := self.options.multi2sim:
                machine = Path(directory, "multi2sim.toml")
                command = [*LANEWISE, "machines", "--from-m2s", folder.absolute()]
                machine.write_text(measure(command, directory).stdout, encoding="utf-8")
            self.at_most("NMOESI against hd7970: time", self.against_preset("NMOESI", ["--machine", machine]), 2)

    def mesh(self):
        """128 compute units on a mesh, against 32 on a crossbar"""
        self.at_most("128 on a mesh: time for an instruction", self.against_preset("mesh", MESH), 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--multi2sim", type=Path, metavar="FOLDER", help=f"use its files in place of {NMOESI.name}")
    sys.exit(speed.main(Benchmark, ["time", "nmoesi", "mesh"], __doc__, [parser]))
