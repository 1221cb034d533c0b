"""Conversions and builtins, just inside and just outside the operands for which OpenCL C defines them."""

import math
from functools import cache

import numpy as np
import pytest

import lanewise

INF, NAN = math.inf, math.nan
ROUNDINGS = {"": math.trunc, "_rtz": math.trunc, "_rte": round, "_rtp": math.ceil, "_rtn": math.floor}
INTEGERS = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}

# An expression of the floats x, y and z or the ints i, j and k; operands that are defined; and some that are not.
BUILTINS = {
    "clamp(x, y, z)": ([(9, 1, 1), (NAN, 0, 1)], [(0, 2, 1)]),
    "clamp((float4)x, y, z).w": ([(9, 1, 2)], [(0, 2, 1)]),
    "clamp(i, j, k)": ([(0, -1, 1)], [(0, 1, -1)]),
    "clamp((uint2)i, (uint2)(0, j), (uint2)k).x": ([(0, 1, -1)], [(0, -1, 1)]),
    "mul24(i, j)": ([(-(2**23), 2**23 - 1, 0)], [(2**23, 1, 0), (1, -(2**23) - 1, 0)]),
    "mad24((uint3)i, (uint3)j, (uint3)k).z": ([(2**24 - 1, 0, -1)], [(2**24, 1, 0), (1, -1, 0)]),
    "max(x, y)": ([(3e38, -3e38, 0)], [(-INF, 0, 0), (0, NAN, 0)]),
    "min((float2)x, y).x": ([(1, 2, 0)], [(0, INF, 0)]),
    "fmax(x, y) + convert_int_sat(x)": ([(INF, NAN, 0)], []),
    "mix(x, y, z)": ([(1, 2, 0), (1, 2, 1)], [(1, 2, 1.001), (1, 2, -0.001), (1, 2, NAN)]),
    "smoothstep(x, y, (float2)z).y": ([(0, 1, 7)], [(1, 1, 0), (NAN, 1, 0), (0, 1, NAN)]),
    "half_sin(x) + half_cos(y) + half_tan(z)": ([(65536, -65536, INF)], [(65537, 0, 0), (0, -65537, 0), (0, 0, 1e9)]),
    "native_powr(x, y)": ([(0, 1, 0)], [(-1, 2, 0)]),
    "fast_normalize((float2)(x, y)).x": ([(1e19, 1e19, 0)], [(1.5e19, 1.5e19, 0)]),
}


@cache
def builtins():
    cases = "\n".join(f"case {number}: *out = {text}; break;" for number, text in enumerate(BUILTINS))
    return lanewise.compile(
        "kernel void f(global float *out, int which, float x, float y, float z, int i, int j, int k)"
        f"{{ switch (which) {{ {cases} }} }}"
    )["f"]


def call(text, operands):
    floats, ints = ((0, 0, 0), operands) if {*text} & {"j"} else (operands, (0, 0, 0))
    return lanewise.check(builtins(), 1, 1, np.zeros(1, np.float32), [*BUILTINS].index(text), *floats, *ints).findings


@pytest.mark.parametrize("text", BUILTINS)
def test_a_builtin_is_reported_only_outside_its_domain(text):
    inside, outside = BUILTINS[text]
    assert [call(text, operands) for operands in inside] == [[]] * len(inside)
    assert [[each.cause for each in call(text, operands)] for operands in outside] == [["builtin-domain"]] * len(
        outside
    )


def test_the_message_has_the_operands_of_the_faulty_element():
    (finding,) = call("clamp((uint2)i, (uint2)(0, j), (uint2)k).x", (0, -1, 1))
    assert "gives clamp a minimum of 4294967295, which is above its maximum of 1." in finding.message
    assert "gives mix a share of 1.001," in call("mix(x, y, z)", (1, 2, 1.001))[0].message


def _edges(kind, target):
    """The floats on either side of each place where some rounding leaves the range."""
    limits = np.iinfo(INTEGERS[target])
    centres = [kind(end + step) for end in (limits.min, limits.max) for step in (-1, -0.5, 0, 0.5, 1)]
    values = [np.nextafter(centre, kind(toward)) for centre in centres for toward in (-INF, centre, INF)]
    return [value for value in values if not 0 < abs(value) < 1e-30] + [kind(INF), kind(-INF), kind(NAN)]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        pytest.param(source, target, marks=[pytest.mark.thorough] * ((source, target) != ("float", "char")))
        for source in ("float", "double")
        for target in INTEGERS
    ],
)
def test_a_conversion_is_reported_exactly_when_the_rounded_value_does_not_fit(source, target):
    forms = {f"convert_{target}{mode}(x)": rounded for mode, rounded in ROUNDINGS.items()}
    forms |= {f"({target})x": math.trunc, f"convert_{target}3_rte(({source}3)(0, x, 1)).x": round}
    lines = "\n".join(f"*out = {form};" for form in forms)
    kernel = lanewise.compile(f"kernel void k(global ulong *out, {source} x) {{\n{lines} }}")["k"]
    limits = np.iinfo(INTEGERS[target])
    for value in map(float, _edges(np.float32 if source == "float" else np.float64, target)):
        fits = [math.isfinite(value) and limits.min <= rounded(value) <= limits.max for rounded in forms.values()]
        findings = lanewise.check(kernel, 1, 1, np.zeros(1, np.uint64), value).findings
        expected = [("conversion-range", line) for line, fit in enumerate(fits, 2) if not fit]
        assert [(each.cause, each.line) for each in findings] == expected, value


def test_unset_elements_and_a_stride_of_zero():
    source = """kernel void k(global int *out, float x, int stride) {
        float4 part;
        part.x = x;
        *out = convert_int4(clamp(part, part, 9.0f)).x;
        local int copy[2];
        event_t event = async_work_group_strided_copy(copy, out + 1, 2, stride, 0);
        wait_group_events(1, &event);
    }"""
    kernel, out = lanewise.compile(source)["k"], np.zeros(4, np.int32)
    assert lanewise.check(kernel, 1, 1, out, 1, 2).findings == []
    assert [(each.cause, each.line) for each in lanewise.check(kernel, 1, 1, out, 1, 0).findings] == [
        ("builtin-domain", 6)
    ]
    assert lanewise.check(kernel, 1, 1, out, NAN, 0, skip="arithmetic").findings == []
