"""Measures how long `lanewise hipcc` takes to build a small program, and compares with the target.

    uv run python benchmarks/hip_build.py

The target is 3 s, or twice the time that g++ takes for the program's host code, whichever is longer. Each build is of
a new source, so that only the builtin library and the runtime's library come from the cache. The exit status is 1 if
the target is missed.
"""

import re
import sys
import tempfile
from pathlib import Path
from time import time_ns

from speed import LANEWISE, Benchmark, measure, parser_for, row

KERNEL = """
__global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * sqrtf(x[i]) + y[i];
}
"""
IN_C = """
#include <stdio.h>
int main() {
    static float values[1024];
    float *x, *y;
    for (float &each : values) each = 4;
    if (hipMalloc(&x, sizeof values) || hipMalloc(&y, sizeof values)) return 1;
    if (hipMemcpy(x, values, sizeof values, hipMemcpyHostToDevice) || hipMemset(y, 0, sizeof values)) return 1;
    saxpy<<<4, 256>>>(3, x, y, 1024);
    if (hipMemcpy(values, y, sizeof values, hipMemcpyDeviceToHost)) return 1;
    printf("%g\\n", values[0] + values[1023]);
}
"""
IN_CXX = """
#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <vector>
int main() {
    std::vector<float> values(1024, 4);
    std::mt19937 random(std::chrono::steady_clock::now().time_since_epoch().count());
    std::shuffle(values.begin(), values.end(), random);
    size_t bytes = values.size() * sizeof(float);
    float *x, *y;
    if (hipMalloc(&x, bytes) || hipMalloc(&y, bytes)) return 1;
    if (hipMemcpy(x, values.data(), bytes, hipMemcpyHostToDevice) || hipMemset(y, 0, bytes)) return 1;
    saxpy<<<4, 256>>>(3, x, y, 1024);
    if (hipMemcpy(values.data(), y, bytes, hipMemcpyDeviceToHost)) return 1;
    std::cout << std::accumulate(values.begin(), values.end(), 0.0f) / 512 << std::endl;
}
"""


def build(name, main, folder, rocm):
    """With hipcc, and its host code alone with g++."""
    Path(folder, "app.hip").write_text(f"#include <hip/hip_runtime.h> // {time_ns()}\n{KERNEL}{main}")
    Path(folder, "host.cpp").write_text("#include <hip/hip_runtime.h>\n" + re.sub(r"saxpy<<<.*", "", main))
    ours = measure([*LANEWISE, "hipcc", "-O2", "app.hip", "-o", "app"], folder)
    theirs = measure(["g++", "-O2", f"-I{rocm}/include", "host.cpp", f"-L{rocm}/lib", "-lamdhip64"], folder)
    if (output := measure([*LANEWISE, "run", "--", "./app"], folder).stdout) != "12\n":
        sys.exit(f"The {name} program printed {output!r}, not 12.")
    return ours, theirs


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the best counts (default: 3)")
    options, benchmark = parser.parse_args(), Benchmark()
    row("headers", "hipcc s", "hipcc CPU s", "g++ s", "g++ CPU s")
    with tempfile.TemporaryDirectory() as folder:
        rocm = measure([*LANEWISE, "hipconfig", "--rocmpath"], folder).stdout
        for name, text in (("C", IN_C), ("C++", IN_CXX)):
            builds = zip(*(build(name, text, folder, rocm) for _ in range(options.repeats)), strict=True)
            times = [
                min(getattr(run, field) for run in runs) for runs in builds for field in ("seconds", "cpu_seconds")
            ]
            row(name, *(f"{seconds:.2f}" for seconds in times))
            benchmark.at_most(f"a small program with {name}'s headers", times[0], round(max(3, 2 * times[2]), 2), " s")
    return benchmark.conclude()


if __name__ == "__main__":
    sys.exit(main())
