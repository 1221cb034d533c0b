"""The softmax of each row of a matrix, with one program for each row. Try `lanewise time -- python softmax.py`."""

import numpy as np
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(scores, shares, columns, row_stride, column_stride, BLOCK: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    inside = column < columns
    score = tl.load(scores + row * row_stride + column * column_stride, mask=inside, other=-float("inf"))
    weight = tl.exp(score - tl.max(score))
    tl.store(shares + row * columns + column, weight / tl.sum(weight), mask=inside)


def softmax(scores):
    """Any view will do. NumPy counts strides in bytes, and a kernel counts them in elements."""
    (rows, columns), shares = scores.shape, np.empty(scores.shape, scores.dtype)
    strides = (stride // scores.itemsize for stride in scores.strides)
    softmax_kernel[(rows,)](scores, shares, columns, *strides, BLOCK=triton.next_power_of_2(columns))
    return shares


if __name__ == "__main__":
    scores = np.random.default_rng(0).standard_normal((200, 750), np.float32)
    weights = np.exp(scores.astype(np.float64))
    np.testing.assert_allclose(softmax(scores), weights / weights.sum(axis=1, keepdims=True), rtol=1e-5)
    print("The softmax matches NumPy's.")
