"""Evaluates HIP expressions on the emulator, over arrays of operands."""

import ml_dtypes
import numpy as np

import lanewise

TYPES = {
    name: np.dtype(kind)
    for name, kind in {
        **{"short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8", "uchar": "u1"},
        **{"half": "f2", "float": "f4", "double": "f8", "__hip_bfloat16": ml_dtypes.bfloat16},
    }.items()
}
_NAMES = {dtype: name for name, dtype in TYPES.items()}
_BLOCK = 64


def evaluate(expressions, preamble="", options="", machine="mi300x", **operands):
    """`expressions` maps each to the type that holds it. All go into one kernel, because builds are slow."""
    count = len(next(iter(operands.values())))
    padded = -(-count // _BLOCK) * _BLOCK
    lines = [f"auto {name} = (({_NAMES[array.dtype]} *)all_{name})[i];" for name, array in operands.items()]
    lines += [
        f"(({kind} *)(out + {row * padded}))[i] = ({text});" for row, (text, kind) in enumerate(expressions.items())
    ]
    parameters = "".join(f", uchar *all_{name}" for name in operands)
    body = "\n".join(["uint i = blockIdx.x * blockDim.x + threadIdx.x;", *lines])
    source = f"{preamble}\n__global__ void k(ulong *out{parameters})\n{{\n{body}\n}}"
    kernel = lanewise.compile(source, options)["k"]
    out = np.zeros((len(expressions), padded), np.uint64)
    inputs = (np.resize(array, padded).view(np.uint8) for array in operands.values())
    lanewise.run(kernel, (padded,), (_BLOCK,), out, *inputs, machine=machine, threads=1)
    return {text: row.view(TYPES[kind])[:count] for row, (text, kind) in zip(out, expressions.items(), strict=True)}


def assert_same(found, expected, *operands, label=""):
    """With the sign of a zero, but not that of a NaN."""
    expected = np.asarray(expected).astype(found.dtype)
    is_same = found.view(f"u{found.itemsize}") == expected.view(f"u{found.itemsize}")
    is_same |= (found != found) & (expected != expected)
    at = is_same.argmin()
    assert is_same[at], f"{label} of {[each[at] for each in operands]} gives {found[at]!r}, not {expected[at]!r}"
