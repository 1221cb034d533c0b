"""Causal attention that never stores its scores. Try `lanewise time -- python attention.py`."""

import numpy as np
import triton
import triton.language as tl


@triton.jit
def attention_kernel(queries, keys, values, results, length, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """A program has some queries of one head. It keeps each one's highest score so far, and rescales as that grows."""
    features = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    asker = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    query = tl.load(queries + asker * WIDTH + features, mask=asker < length, other=0.0)
    highest = tl.full((BLOCK, 1), -float("inf"), tl.float32)
    weight_sum = tl.zeros((BLOCK, 1), tl.float32)
    mixture = tl.zeros((BLOCK, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        token = start + tl.arange(0, BLOCK)
        at, inside = token[:, None] * WIDTH + features, token[:, None] < length
        key = tl.load(keys + at, mask=inside, other=0.0)
        value = tl.load(values + at, mask=inside, other=0.0)
        score = tl.where(token[None, :] <= asker, tl.dot(query, key.T) * scale, -float("inf"))
        higher = tl.maximum(highest, tl.max(score, axis=1, keep_dims=True))
        weight, fading = tl.exp(score - higher), tl.exp(highest - higher)
        weight_sum = weight_sum * fading + tl.sum(weight, axis=1, keep_dims=True)
        mixture = tl.dot(weight.to(value.dtype), value, mixture * fading)
        highest = higher
    tl.store(results + asker * WIDTH + features, mixture / weight_sum, mask=asker < length)


def attention(queries, keys, values):
    """Each is contiguous, and has the shape (heads, length, width)."""
    (heads, length, width), results = queries.shape, np.empty_like(queries)
    grid = (triton.cdiv(length, 32), heads)
    attention_kernel[grid](queries, keys, values, results, length, width**-0.5, WIDTH=width, BLOCK=32, num_warps=2)
    return results


if __name__ == "__main__":
    queries, keys, values = np.random.default_rng(0).standard_normal((3, 4, 150, 64)).astype(np.float16)
    weights = np.tril(np.exp(queries.astype(np.float64) @ keys.mT / np.sqrt(64)))
    expected = weights / weights.sum(axis=-1, keepdims=True) @ values
    np.testing.assert_allclose(attention(queries, keys, values), expected, atol=3e-3)
    print("The attention matches NumPy's.")
