"""The types of operands, and the values to try for each. Integers are Python's, so a reference never overflows."""

from functools import cache

import numpy as np

from tests.gpus.amd.si.harness import unsigned

_INTEGER_EDGES = {
    32: [
        0, 1, 2, 3, 8, 31, 32, 33, 63, 64, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 0x80004, 0x200000, 0x400000, 0x7FFFFF,
        0x800000, 0x1000001, 0x7FFFFFFF, 0x80000000, 0x80000001, -0x8000, -150, -2, -1,
    ],
    64: [
        0, 1, 2, 63, 64, 2**31, 2**32 - 1, 2**32, 2**32 + 1, 0xF0 << 36, 2**62, 2**63 - 1, 2**63, 2**63 + 1, -(2**32),
        -(2**31), -2, -1,
    ],
}  # fmt: skip


def width(kind):
    return int(kind[1:])


def _float_edges(bits):
    dtype = np.dtype(f"f{bits // 8}")
    info = np.finfo(dtype)
    magnitudes = [
        0, info.smallest_subnormal, info.tiny - info.smallest_subnormal, info.tiny, 2**-24, 0.25, 0.5 - info.epsneg / 2,
        0.5, 1, 1 + info.eps, 1.5, 2.5, 255.5, 65520, 2**23 + 1, 2**31, 2**32, info.max, np.inf, np.nan,
    ]  # fmt: skip
    with np.errstate(over="ignore"):
        positive = unsigned(np.array(magnitudes, dtype))
    signalling = unsigned(dtype.type(np.inf)) | 1
    return np.concatenate([positive, positive | 1 << bits - 1, [signalling]])


@cache
def edges(kind):
    if kind[0] == "f":
        return _float_edges(width(kind))
    return unsigned(np.array(_INTEGER_EDGES[width(kind)], object)) & 2 ** width(kind) - 1


def random_bits(kind, count, generator):
    """A third each of edges, any bits, and numbers of moderate size."""
    bits = width(kind)
    anything = generator.integers(0, 2**bits, count, np.uint64)
    if kind[0] == "f":
        scale = 2.0 ** generator.integers(-8, 10, count)
        moderate = unsigned((generator.normal(size=count) * scale).astype(f"f{bits // 8}"))
    else:
        moderate = anything >> generator.integers(0, bits, count, np.uint64)
    return np.choose(generator.integers(0, 3, count), [generator.choice(edges(kind), count), anything, moderate])


def samples(kinds, shape):
    """Bits for each operand. The first half goes through every pair of edges of the first two operands."""
    generator, count = np.random.default_rng(0), np.prod(shape)
    columns, stride = [random_bits(kind, count, generator) for kind in kinds], 1
    for kind, column in zip(kinds[:2], columns, strict=False):
        column[: count // 2] = edges(kind)[np.arange(count // 2) // stride % len(edges(kind))]
        stride *= len(edges(kind))
    return [column.reshape(shape) for column in columns]


def signed(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def decoded(kind, bits):
    size = width(kind) // 8
    if kind[0] == "f":
        return bits.astype(f"u{size}").view(f"f{size}")
    return bits.astype(f"u{size}").view(f"{kind[0]}{size}").astype(object)


def flushed(value, kept=False):
    is_denormal = (abs(value) < np.finfo(value.dtype).tiny) & ~np.asarray(kept)
    return np.where(is_denormal, np.copysign(value.dtype.type(0), value), value)


def is_signalling(value):
    return np.isnan(value) & (unsigned(value) >> np.finfo(value.dtype).nmant - 1 & 1 == 0)


def elementwise(function):
    """Lifts a function of Python numbers to arrays."""
    return np.frompyfunc(function, function.__code__.co_argcount, 1)
