"""Compares what HIP's calls cost with what OpenCL's do, in one program under `lanewise run`.

    uv run python benchmarks/hip_calls.py

It needs g++ and OpenCL's headers and loader. The exit status is 1 if a target is missed.
"""

import os
import sys
import tempfile
from pathlib import Path

from speed import HERE, LANEWISE, Benchmark, measure, parser_for, row


def main():
    parser_for(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "calls")
        measure([*LANEWISE, "hipcc", "-O2", HERE / "hip/calls.hip", "-o", program, "-lOpenCL"], HERE)
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Otherwise a thread's placement decides.
        lines = measure([*LANEWISE, "run", "--", program], HERE).stdout.splitlines()
    figures = [(name, float(hip), float(opencl)) for name, hip, opencl in (line.split(",") for line in lines)]
    row("microseconds", "HIP", "OpenCL")
    for name, hip, opencl in figures:
        row(name, f"{hip * 1e6:,.0f}", f"{opencl * 1e6:,.0f}")
    benchmark = Benchmark()
    for name, hip, opencl in figures[:2]:
        benchmark.at_most(f"{name}, against OpenCL's", hip / opencl, 1)
    return benchmark.conclude()


if __name__ == "__main__":
    sys.exit(main())
