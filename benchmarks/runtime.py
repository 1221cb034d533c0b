"""Measures the OpenCL runtime from a pyopencl program under `lanewise run`, and compares with the targets.

    uv run python benchmarks/runtime.py

Times include pyopencl's own, and are the best of several batches. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import re
import sys
import tempfile
import timeit
from pathlib import Path

from speed import HERE, LANEWISE, MEMORY_NOISE_MIB, MIB, Benchmark, measure, parser_for, row

BATCHES = 10
TRANSFER_BYTES = 256 * MIB
ROW_OVERHEAD_BYTES = 100  # what Python adds to the text of a report row


def best_seconds(action, number):
    return min(timeit.repeat(action, number=number, repeat=BATCHES)) / number


def runtime_bytes():
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{os.getppid()}/status").read_text())[1]) << 10


def host(launches):
    """The program. Its parent process is the runtime."""
    import numpy as np
    import pyopencl as cl

    context = cl.Context(dev_type=cl.device_type.GPU)
    queue = cl.CommandQueue(context)
    kernel = cl.Program(context, "kernel void count(global int *n) { n[get_global_id(0)]++; }").build().count
    counts = np.zeros(64, np.int32)
    counters = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=counts)
    kernel.set_arg(0, counters)

    def launch():
        cl.enqueue_nd_range_kernel(queue, kernel, (64,), (64,))
        queue.finish()

    figures = {
        "query": best_seconds(lambda: queue.get_info(cl.command_queue_info.REFERENCE_COUNT), 2000),
        "argument": best_seconds(lambda: kernel.set_arg(0, counters), 2000),
        "launch": best_seconds(launch, 200),
    }
    before = runtime_bytes()
    for _ in range(launches):
        cl.enqueue_nd_range_kernel(queue, kernel, (64,), (64,))
    figures["growth"] = runtime_bytes() - before
    cl.enqueue_copy(queue, counts, counters)
    assert (counts == 200 * BATCHES + launches).all()

    sent, received = np.arange(TRANSFER_BYTES // 4, dtype=np.int32), np.empty(TRANSFER_BYTES // 4, np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, TRANSFER_BYTES)
    figures["write"] = best_seconds(lambda: cl.enqueue_copy(queue, buffer, sent), 1)
    figures["read"] = best_seconds(lambda: cl.enqueue_copy(queue, received, buffer), 1)
    assert (sent == received).all()
    print(json.dumps(figures))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--launches", type=int, default=100_000, help="to measure memory over (default: 100000)")
    parser.add_argument("--host", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.host:
        return host(options.launches)

    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "result.json")
        program = [sys.executable, Path(__file__).resolve(), "--host", "--launches", str(options.launches)]
        figures = json.loads(measure([*LANEWISE, "run", "--json", report, "--", *program], HERE).stdout)
        row_bytes = len(json.dumps(json.loads(report.read_text())["launches"][-1])) + ROW_OVERHEAD_BYTES

    row("launches", "growth MiB", "bytes a launch")
    row(options.launches, f"{figures['growth'] / MIB:.1f}", f"{figures['growth'] / max(1, options.launches):.0f}")
    benchmark = Benchmark()
    benchmark.at_most("clGetCommandQueueInfo", figures["query"] * 1e6, 100, " us")
    benchmark.at_most("clSetKernelArg", figures["argument"] * 1e6, 100, " us")
    benchmark.at_most("a tiny launch, with clFinish", figures["launch"] * 1e3, 1, " ms")
    benchmark.at_least("clEnqueueWriteBuffer", TRANSFER_BYTES / figures["write"] / 1e6, 500, " MB/s")
    benchmark.at_least("clEnqueueReadBuffer", TRANSFER_BYTES / figures["read"] / 1e6, 500, " MB/s")
    beyond_rows = max(0, figures["growth"] - options.launches * row_bytes) / MIB
    benchmark.at_most("growth beyond the report's rows", beyond_rows, MEMORY_NOISE_MIB, " MiB")
    return benchmark.conclude()


if __name__ == "__main__":
    sys.exit(main())
