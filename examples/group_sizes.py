"""Checks a kernel against NumPy and times it with several local sizes: uv run python examples/group_sizes.py"""

import numpy as np

import lanewise

SOURCE = """
kernel void transpose(global const float *in, global float *out, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}
"""
N = 128

kernel = lanewise.compile(SOURCE)["transpose"]
matrix = np.random.default_rng(0).random((N, N), dtype=np.float32)

for local_size in [(64, 1), (16, 4), (8, 8), (1, 64)]:
    transposed = np.zeros_like(matrix)
    result = lanewise.time(kernel, (N, N), local_size, matrix, transposed, N, machine="hd7970")
    assert np.array_equal(transposed, matrix.T)
    print(f"local size {local_size}: {result.cycles} cycles")
