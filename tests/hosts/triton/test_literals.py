import math

import ml_dtypes
import numpy as np
import pytest

from lanewise.hosts.triton.literals import respelt


@pytest.mark.parametrize(
    ("kind", "literal", "bits"),
    [
        ("float", "f0x3FB8AA3B", "i32 1069066811"),
        ("float", "1.000000e-01", f"i32 {0x3DCCCCCD}"),
        ("float", "-0.000000e+00", f"i32 {0x80000000}"),
        ("float", "-inf", f"i32 {0xFF800000}"),
        ("float", "+snan(0x200001)", f"i32 {0x7FA00001}"),
        ("float", "-nan(0x3FFFFF)", f"i32 {0xFFFFFFFF}"),
        ("half", "1.234380e+00", f"i16 {0x3CF0}"),
        ("half", "+qnan", f"i16 {0x7E00}"),
        ("bfloat", "+inf", f"i16 {0x7F80}"),
        ("double", "+qnan", f"i64 {0x7FF8 << 48}"),
    ],
)
def test_a_constant_keeps_its_bits(kind, literal, bits):
    assert (
        respelt(f"%b = fmul {kind} %a, {literal}, !dbg !5")
        == f"%b = fmul {kind} %a, bitcast ({bits} to {kind}), !dbg !5"
    )


def test_names_strings_and_comments_are_no_constants():
    text = '%1.5 = call float @llvm.exp2.f32(float %x.1.0, i32 -1) "a 1.5 +inf" ; 2.5\na1.5:\n  br label %f0x12'
    assert respelt(text) == text


@pytest.mark.parametrize(
    ("kind", "numbers"), [("half", np.float16), ("bfloat", ml_dtypes.bfloat16), ("float", np.float32)]
)
def test_a_decimal_gives_back_the_number_that_it_was_printed_from(kind, numbers):
    size = np.dtype(numbers).itemsize
    values = np.frombuffer(np.random.default_rng(0).bytes(500 * size), numbers)
    for value, bits in zip(values.tolist(), values.view(f"u{size}").tolist(), strict=True):
        if math.isfinite(value):
            literal = f"{value:.{6 if size == 2 else 8}e}"
            assert respelt(f"{kind} {literal}") == f"{kind} bitcast (i{8 * size} {bits} to {kind})"
