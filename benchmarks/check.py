"""Measures `lanewise check` beside `oclgrind-kernel --num-threads 1 --data-races --uninitialized`.

    uv run python benchmarks/check.py
    uv run python benchmarks/check.py --kernels vecadd reduce --sections scaling

Whole processes are timed, with a warm cache. The exit status is 1 if an output is wrong or a target is missed.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import speed
from speed import LANEWISE, MIB, SCALED, WORKLOADS, check_output, measure, oclgrind, row

FAULTY = """
kernel void faulty(global int *data, global int *out) {
    int i = get_global_id(0), unset;
    data[i / 2] = i;
    out[i] = unset + data[i + get_global_size(0)] / (i - i);
}
"""
FAULTY_ITEMS = 1 << 20
FAULTY_KINDS = {"data-race", "out-of-bounds", "uninitialized", "arithmetic"}


class Benchmark(speed.Benchmark):
    def process(self):
        """`check`, the whole process"""
        row("kernel", "Oclgrind s", "Lanewise s", "speed-up", "Oclgrind MiB", "Lanewise MiB")
        ratios = []
        for kernel in self.kernels:
            sim = WORKLOADS / f"{kernel}.sim"
            theirs = oclgrind(sim, "--data-races", "--uninitialized")
            if "OCLGRIND FATAL ERROR" in theirs.stderr:
                print(f"Oclgrind gives up on {kernel} with --uninitialized, so it is timed without that check.")
                theirs = oclgrind(sim, "--data-races")
            check_output("Oclgrind", sim, theirs.stdout)
            ours = self.best("check", kernel)
            ratios.append(theirs.seconds / ours.seconds)
            sizes = (f"{each.peak_bytes / MIB:.0f}" for each in (theirs, ours))
            row(kernel, f"{theirs.seconds:.2f}", f"{ours.seconds:.2f}", f"{ratios[-1]:.1f}x", *sizes)
            if kernel == "vecadd":
                self.at_most("`check` on vecadd, memory against Oclgrind", ours.peak_bytes / theirs.peak_bytes, 0.5)
        self.at_least("`check` against Oclgrind, whole process", geometric_mean(ratios), 20)

    def scaling(self):
        """Ten times the work-groups: host_seconds and peak memory"""
        row("kernel", "1x s", "10x s", "ratio", "1x MiB", "10x MiB")
        pairs = {
            kernel: [self.best("check", kernel, folder=folder) for folder in (WORKLOADS, SCALED)]
            for kernel in self.kernels
            if (SCALED / f"{kernel}.sim").exists()
        }
        pairs["all faulty"] = [self._faulty(items) for items in (FAULTY_ITEMS, 10 * FAULTY_ITEMS)]
        ratios = {name: large.host_seconds / small.host_seconds for name, (small, large) in pairs.items()}
        for name, pair in pairs.items():
            times, sizes = (f"{run.host_seconds:.3f}" for run in pair), (f"{run.peak_bytes / MIB:.0f}" for run in pair)
            row(name, *times, f"{ratios[name]:.2f}x", *sizes)
        self.at_most("`check`, 10x groups: time", geometric_mean(ratios.values()), 11)
        self.at_most("`check`, 10x groups, all faulty: time", ratios["all faulty"], 11)
        growth = max(large.peak_bytes / small.peak_bytes for small, large in pairs.values())
        self.at_most("`check`, 10x groups: memory", growth, 10)

    def _faulty(self, items):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "faulty.cl").write_text(FAULTY)
            buffers = f"<size={4 * items} fill=0>\n" * 2
            Path(folder, "faulty.sim").write_text(f"faulty.cl faulty {items} 1 1 256 1 1\n{buffers}")
            runs = []
            for _ in range(self.repeats):
                command = [*LANEWISE, "check", "faulty.sim", "--json", "result.json"]
                runs.append(measure(command, folder, status=1))
                result = json.loads(Path(folder, "result.json").read_text())
                if {finding["kind"] for finding in result["findings"]} != FAULTY_KINDS:
                    sys.exit(f"The faulty kernel drew other findings than {FAULTY_KINDS}:\n{runs[-1].stderr}")
                runs[-1].host_seconds = result["launches"][0]["host_seconds"]
        return min(runs, key=lambda run: run.host_seconds)


if __name__ == "__main__":
    sys.exit(speed.main(Benchmark, ["process", "scaling"], __doc__))
