"""Measures a sweep's throughput with one worker and with two, on local processes and through a scheduler.

    uv run python benchmarks/sweep.py

It needs two idle cores. Times are of the whole command, with warm caches, and each is the best of several.
The exit status is 1 if the results differ or the target is missed.
"""

import csv
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client
from speed import LANEWISE, WORKLOADS, Benchmark, measure, parser_for, row

TARGET = 1.8
PRIVATE = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


def sweep(points, options):
    """Its seconds, and each point's cycles."""
    with tempfile.TemporaryDirectory() as out:
        vary = f"--vary=gpu.clock_mhz=901..{900 + points}"
        command = [*LANEWISE, "sweep", "sgemm.sim", vary, "--out", out, *options]
        seconds = measure(command, WORKLOADS).seconds
        with Path(out, "results.csv").open(newline="") as file:
            return seconds, tuple(int(point["cycles"]) for point in csv.DictReader(file))


@contextmanager
def local(workers):
    yield [f"--workers={workers}"]


@contextmanager
def scheduler(workers):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        file = Path(folder, "scheduler.json")

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, f"--scheduler-file={file}", *PRIVATE]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process

        head = start("scheduler", "--port=0")
        while not file.exists():
            if head.poll() is not None:
                sys.exit("The scheduler did not start.")
            time.sleep(0.1)
        for _ in range(workers):
            start("worker", "--no-nanny", "--nthreads=1")
        with Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield [f"--scheduler={address}"]


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--points", type=int, default=100, help="machines to time sgemm on (default: 100)")
    parser.add_argument("--repeats", type=int, default=1, help="runs to take the best of (default: 1)")
    options = parser.parse_args()

    sweep(1, [])
    row("on", "1 worker s", "2 workers s", "points/s")
    results, benchmark = set(), Benchmark()
    for cluster in (local, scheduler):
        best = []
        for workers in (1, 2):
            with cluster(workers) as flags:
                runs = [sweep(options.points, flags) for _ in range(max(1, options.repeats))]
            best.append(min(seconds for seconds, _ in runs))
            results.update(cycles for _, cycles in runs)
        one, two = best
        row(cluster.__name__, f"{one:.1f}", f"{two:.1f}", f"{options.points / two:.2f}")
        benchmark.at_least(f"{cluster.__name__}: two workers against one", one / two, TARGET)
    if len(results) > 1:
        sys.exit("The runs gave different cycles.")
    return benchmark.conclude()


if __name__ == "__main__":
    sys.exit(main())
