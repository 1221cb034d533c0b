"""A matrix product in half precision, tuned by simulated time. Try `lanewise time -- python matmul.py`."""

import numpy as np
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"ROWS": 16, "COLUMNS": 16, "DEPTH": 16}, num_warps=1),
    triton.Config({"ROWS": 32, "COLUMNS": 32, "DEPTH": 64}, num_warps=4),
    triton.Config({"ROWS": 64, "COLUMNS": 64, "DEPTH": 32}, num_warps=4),
]


@triton.autotune(CONFIGS, key=["m", "n", "k"])
@triton.jit
def matmul_kernel(a, b, c, m, n, k, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    row = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    column = (tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS))[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, k, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + row * k + inner[None, :], mask=(row < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(b + inner[:, None] * n + column, mask=(inner[:, None] < k) & (column < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + row * n + column, total, mask=(row < m) & (column < n))


def matmul(a, b):
    """Of two matrices that lie row by row."""
    (m, k), n = a.shape, b.shape[1]
    c = np.empty((m, n), np.float32)
    matmul_kernel[lambda size: (triton.cdiv(m, size["ROWS"]), triton.cdiv(n, size["COLUMNS"]))](a, b, c, m, n, k)
    return c


if __name__ == "__main__":
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in ((200, 176), (176, 144)))
    np.testing.assert_allclose(matmul(a, b), a.astype(np.float64) @ b, atol=1e-3)
    milliseconds = triton.testing.do_bench(lambda: matmul(a, b))
    print(
        f"The product matches NumPy's. It takes {1000 * milliseconds:.1f} us with {matmul_kernel.best_config.kwargs}."
    )
