"""Adds two vectors. Try `lanewise time -- python add.py`, and `lanewise check` after taking out a mask."""

import numpy as np
import triton
import triton.language as tl


@triton.jit
def add_kernel(x, y, total, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    left = tl.load(x + at, mask=inside)
    right = tl.load(y + at, mask=inside)
    tl.store(total + at, left + right, mask=inside)


def add(x, y):
    total = np.empty_like(x)
    add_kernel[(triton.cdiv(x.size, 1024),)](x, y, total, x.size, BLOCK=1024)
    return total


if __name__ == "__main__":
    x, y = np.random.default_rng(0).random((2, 100_000), np.float32)
    np.testing.assert_array_equal(add(x, y), x + y)
    print("The sum matches NumPy's.")
