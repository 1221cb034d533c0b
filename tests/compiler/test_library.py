"""The builtins other than math, against Python's unbounded integers and NumPy."""

import math
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import lanewise
from lanewise.compiler import compile_source
from lanewise.compiler.builtins import templates
from lanewise.gpus.amd.si.target import TARGET
from lanewise.model.launch import LocalMemory
from tests.compiler.evaluate import FLOATS, INTEGERS, TYPES, combinations, edge_values, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def saturate(value, dtype):
    return min(max(value, np.iinfo(dtype).min), np.iinfo(dtype).max)


def test_a_targets_file_overrides_the_generic_one_of_its_name(tmp_path):
    (tmp_path / "integer.cl").write_text("// special")
    found = templates(replace(TARGET, library=tmp_path), "*")
    assert found["integer.cl"] == "// special"
    assert found["common.cl"] == templates(TARGET, "*")["common.cl"]


@pytest.mark.parametrize("name", ["header", pytest.param("extra_header", marks=pytest.mark.thorough)])
def test_the_coefficients_are_those_that_the_script_writes(name):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/fit_polynomials.py"))
    assert script[name]() == script[name.upper()].read_text()


@pytest.mark.parametrize("kind", INTEGERS)
def test_integer_functions(kind):
    dtype = INTEGERS[kind]
    bits = 8 * dtype.itemsize
    span = 1 << bits
    meanings = {
        "abs(x)": lambda x, y, z: abs(x),
        "abs_diff(x, y)": lambda x, y, z: abs(x - y),
        "add_sat(x, y)": lambda x, y, z: saturate(x + y, dtype),
        "sub_sat(x, y)": lambda x, y, z: saturate(x - y, dtype),
        "mad_sat(x, y, z)": lambda x, y, z: saturate(x * y + z, dtype),
        "hadd(x, y)": lambda x, y, z: (x + y) >> 1,
        "rhadd(x, y)": lambda x, y, z: (x + y + 1) >> 1,
        "clamp(x, min(y, z), max(y, z))": lambda x, y, z: sorted([x, y, z])[1],
        "clz(x)": lambda x, y, z: bits - (x % span).bit_length(),
        "ctz(x)": lambda x, y, z: (x & -x).bit_length() - 1 if x else bits,
        "popcount(x)": lambda x, y, z: (x % span).bit_count(),
        "rotate(x, y)": lambda x, y, z: (x % span) * (span + 1) << y % bits >> bits,
        "mul_hi(x, y)": lambda x, y, z: x * y >> bits,
        "mad_hi(x, y, z)": lambda x, y, z: (x * y >> bits) + z,
        "bitselect(x, y, z)": lambda x, y, z: x & ~z | y & z,
        "select(x, y, z)": lambda x, y, z: y if z else x,
        f"select(({kind}2)x, ({kind}2)y, ({kind}2)z).y": lambda x, y, z: y if z >> bits - 1 else x,
    }
    if bits == 32:
        meanings["mad24(x >> 8, y >> 8, z)"] = lambda x, y, z: (x >> 8) * (y >> 8) + z
    if bits < 64:
        meanings[f"upsample(x, as_u{kind.lstrip('u')}(y)) >> 4"] = lambda x, y, z: (x * span + y % span) >> 4
    if dtype.kind == "i":
        meanings[f"any(({kind}3)(x, y, z))"] = lambda x, y, z: min(x, y, z) < 0
        meanings[f"all(({kind}3)(x, y, z))"] = lambda x, y, z: max(x, y, z) < 0
    x, y, z = combinations(*[edge_values(dtype)] * 3)
    rows = list(zip(x.tolist(), y.tolist(), z.tolist(), strict=True))
    for text, values in evaluate(dict.fromkeys(meanings, kind), "-cl-std=CL3.0", x=x, y=y, z=z).items():
        assert [value % span for value in values.tolist()] == [meanings[text](*row) % span for row in rows], text


@pytest.mark.parametrize("kind", FLOATS)
def test_a_relation_that_holds_is_1_for_scalars_and_minus_1_for_vectors(kind):
    x, y = combinations(*[edge_values(FLOATS[kind])] * 2)
    truths = {
        "isequal(X, Y)": x == y,
        "isnotequal(X, Y)": x != y,
        "isgreater(X, Y)": x > y,
        "isgreaterequal(X, Y)": x >= y,
        "isless(X, Y)": x < y,
        "islessequal(X, Y)": x <= y,
        "islessgreater(X, Y)": (x < y) | (x > y),
        "isordered(X, Y)": ~(np.isnan(x) | np.isnan(y)),
        "isunordered(X, Y)": np.isnan(x) | np.isnan(y),
        "isfinite(X)": np.isfinite(x),
        "isinf(X)": np.isinf(x),
        "isnan(X)": np.isnan(x),
        "isnormal(X)": np.isfinite(x) & (x != 0),
        "signbit(X)": np.signbit(x),
    }
    expected = {text.lower(): truth.astype(int) for text, truth in truths.items()}
    expected |= {f"{text}.z": -truth.astype(int) for text, truth in truths.items()}
    for text, values in evaluate(dict.fromkeys(expected, "int"), f"-DX=({kind}3)x -DY=({kind}3)y", x=x, y=y).items():
        np.testing.assert_array_equal(values, expected[text], text)


def rounded(value, dtype, mode):
    """A Python number as a conversion must round and saturate it."""
    if dtype.kind != "f":
        to_integer = {"": math.trunc, "_rtz": math.trunc, "_rte": round, "_rtp": math.ceil, "_rtn": math.floor}[mode]
        return 0 if value != value else saturate(value if math.isinf(value) else to_integer(value), dtype)
    if not math.isfinite(value):
        return value
    step = Fraction(2) ** (math.frexp(value)[1] - 1 - np.finfo(dtype).nmant)
    step /= 2 if abs(value) < step * 2 ** np.finfo(dtype).nmant else 1  # frexp rounded an integer up
    to_integer = {"": round, "_rte": round, "_rtz": math.trunc, "_rtp": math.ceil, "_rtn": math.floor}[mode]
    result, largest = to_integer(Fraction(value) / step) * step, float(np.finfo(dtype).max)
    if abs(result) > largest:
        return math.copysign(largest if abs(to_integer(math.copysign(0.75, value))) == 0 else math.inf, value)
    return float(result)


@pytest.mark.parametrize("source", ["char", "int", "uint", "long", "ulong", "float", "double"])
def test_conversions_round_and_saturate(source):
    x = edge_values(TYPES[source])
    if source in FLOATS:
        limits = [sign * (2.0**bits + off) for bits in (7, 16, 31, 32, 63, 64) for off in (-0.5, 0) for sign in (1, -1)]
        x = np.concatenate([x[~(abs(x) == np.finfo(x.dtype).tiny)], np.array(limits, x.dtype)])
    modes = ["", "_rte", "_rtz", "_rtp", "_rtn"]
    cases = {
        f"convert_{kind}{'_sat' * (kind in INTEGERS)}{mode}(x)": (kind, mode)
        for kind in TYPES
        for mode in (modes if {kind, source} & FLOATS.keys() else [""])
    }
    for text, values in evaluate({text: kind for text, (kind, _) in cases.items()}, x=x).items():
        kind, mode = cases[text]
        expected = np.array([rounded(value, TYPES[kind], mode) for value in x.tolist()], TYPES[kind])
        np.testing.assert_array_equal(values, expected, text)


def test_vector_forms_keep_each_element_in_its_place():
    widths = [2, 3, 4, 8, 16]
    body = "".join(
        f"""{{
        float{n} x = vload{n}(1, in + 1), whole;
        global float *row = out + {3 * 32 * number};
        local int{n} *exponent = (local int{n} *)shared;
        vstore{n}(fract(x, &whole) * 100 + whole, 1, row);
        frexp(x, exponent);
        vstore{n}(convert_float{n}(*exponent), 1, row + 32);
        vstore{n}(fmin(x, 30.0f) + convert_float{n}(convert_uchar{n}_rtp(x)), 1, row + 64);
        }}"""
        for number, n in enumerate(widths)
    )
    kernel = compile_source(f"kernel void k(constant float *in, global float *out, local int16 *shared) {{{body}}}")
    values, out = np.arange(33, dtype=np.float32) * 1.75, np.zeros((len(widths), 3, 32), np.float32)
    lanewise.run(kernel["k"], (1,), (1,), values, out, LocalMemory(64))
    for n, found in zip(widths, out, strict=True):
        x, expected = values[1 + n :][:n], np.zeros((3, 32))
        expected[:, n : 2 * n] = [x % 1 * 100 + x // 1, np.frexp(x)[1], np.minimum(x, 30) + np.ceil(x)]
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("prefix", "kind"), [("atomic", "int"), ("atomic", "uint"), ("atom", "long")])
def test_atomics_count_every_work_item_in_global_and_local_memory(prefix, kind):
    source = """
        #define ALL(p) \
            tickets[i] += A(inc)(p); A(dec)(p + 1); A(add)(p + 2, v); A(sub)(p + 3, v); A(min)(p + 4, v); \
            A(max)(p + 5, v); A(and)(p + 6, v | 4); A(or)(p + 7, v & 99); A(xor)(p + 8, v); \
            A(add)(p + 9, A(xchg)(p + 10, v)); A(add)(p + 11, A(cmpxchg)(p + 12, (T)7, (T)8));
        kernel void k(global const T *values, global T *cells, global T *tickets)
        {
            local T shared[13];
            int i = get_local_id(0);
            T v = values[i];
            if (i < 13)
                shared[i] = 7;
            barrier(CLK_LOCAL_MEM_FENCE);
            ALL(cells) ALL(shared)
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i < 13)
                cells[13 + i] = shared[i];
        }"""
    dtype, count = TYPES[kind], 128
    limits = np.iinfo(dtype)
    values = np.random.default_rng(3).integers(limits.min, limits.max, count, dtype)
    cells, tickets = np.full((2, 13), 7, dtype), np.zeros(count, dtype)
    kernel = compile_source(source, options=f"-DT={kind} -DA(name)={prefix}_##name")["k"]
    lanewise.run(kernel, (count,), (count,), values, cells, tickets)
    total, span = sum(values.tolist()), 1 << limits.bits
    expected = [7 + count, 7 - count, 7 + total, 7 - total, min(7, values.min()), values.max(), 4, 103]
    expected += [np.bitwise_xor.reduce(values) ^ 7, 14 + total, 7 + 8 * count - 1, 8]
    for found in cells.tolist():
        found[9:11] = [found[9] + found[10]]  # Exchanges hand every value on, in whatever order.
        assert [value % span for value in found] == [int(value) % span for value in expected]
    assert tickets.sum() == 2 * sum(range(7, 7 + count))
