"""Compares the cost of timing a host and the GPU together with that of timing each alone.

    uv run python benchmarks/combined.py

The host sorts on one core or several while the GPU multiplies matrices. The host's part is the same program with no
launch, and the GPU's is its launches from a native host. Costs are CPU time, each less the start-up of a run that does
nothing, so that the two parts do not pay for it twice. It needs gcc and OpenCL's headers and loader on x86-64.
The exit status is 1 if an output is wrong or the target is missed.
"""

import json
import sys
import tempfile
from pathlib import Path

from speed import HERE, LANEWISE, WORKLOADS, Benchmark, measure, parser_for, row

TARGET = 1.3
LAUNCHES = 10  # about as long, in simulated time, as one round of the sort
SIDE = 256
PROBED = sum((i * (SIDE + 1) % 7) * (i * (SIDE + 1) % 5) for i in range(0, SIDE, 17))  # of two diagonal matrices


def timed(program, machine, options, *counts):
    arguments = ["time", "--machine", machine, "--json", "result.json", *options, "--", program, *map(str, counts)]
    return measure([*LANEWISE, *arguments, WORKLOADS / "sgemm.cl"], program.parent)


def compare(program, machine, cores, repeats):
    """Returns the cost of each part and of both, and the share of the simulated time in which both ran."""

    def best(options, *counts):
        return min((timed(program, machine, options, *counts) for _ in range(repeats)), key=lambda run: run.cpu_seconds)

    timed(program, machine, [], 1, 0, 1)  # It fills the disk cache.
    start_up = best([], 1, 0, 0).cpu_seconds
    host, gpu, both = best(["--cpu"], cores, 1, 0), best([], 1, 0, LAUNCHES), best(["--cpu"], cores, 1, LAUNCHES)
    overlap = json.loads(program.with_name("result.json").read_text())["overlap"]
    native = timed(program, machine, [], cores, 1, 0).stdout.split()[0]
    if both.stdout != f"{native} {PROBED}\n":
        sys.exit(f"Together they printed {both.stdout!r}, and not {native} {PROBED}.")
    return *(run.cpu_seconds - start_up for run in (host, gpu, both)), overlap["host+kernels"] / sum(overlap.values())


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--machines", nargs="+", default=["discrete", "apu"])
    parser.add_argument("--cores", nargs="+", type=int, default=[1, 4], help="that the host keeps busy (default: 1 4)")
    parser.add_argument("--repeats", type=int, default=2, help="runs to take the best of (default: 2)")
    options = parser.parse_args()
    benchmark = Benchmark()

    row("machine", "busy cores", "overlap", "host s", "GPU s", "together s")
    with tempfile.TemporaryDirectory() as folder:
        sources = [HERE / "cpu" / "beside_gpu.c", HERE / "cpu" / "sort.c"]
        measure(["gcc", "-O2", *sources, "-o", "beside_gpu", "-lOpenCL"], folder)
        for machine in options.machines:
            for cores in options.cores:
                host, gpu, both, overlap = compare(Path(folder, "beside_gpu"), machine, cores, max(1, options.repeats))
                row(machine, cores, f"{overlap:.0%}", *(f"{seconds:.2f}" for seconds in (host, gpu, both)))
                benchmark.at_most(f"{machine}, {cores} busy: together over apart", both / (host + gpu), TARGET)
    return benchmark.conclude()


if __name__ == "__main__":
    sys.exit(main())
