"""HIP's float, double and integer functions, against mpmath, NumPy and exact fractions."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from tests.compiler.evaluate import FLOATS, assert_within, combinations, edge_values, operands_of, random_floats
from tests.compiler.hip import accuracy
from tests.compiler.hip.evaluate import TYPES, assert_same, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
WHOLE = {"_rn": np.rint, "_rz": np.trunc, "_ru": np.ceil, "_rd": np.floor}


def test_the_standard_librarys_own_overloads_reach_the_builtin_library():
    """LLVM has no code for most of these. The last but one has the mangled name of the builtin that it calls."""
    x = np.linspace(0.1, 3, 64)
    n = np.arange(64, dtype=np.int32) * 1000
    meanings = {
        "std::sin(n)": np.sin(n),
        "std::pow(x, 2.5f)": x**2.5,
        "std::hypot(x, 2)": np.hypot(x, 2),
        "std::floorf(x)": np.floor(x),
        "__builtin_exp(x)": np.exp(x),
        "__builtin_erf(x)": list(map(math.erf, x)),
        "__builtin_powi(x, n / 1000)": x ** (n // 1000),
        "__builtin_elementwise_atan2(Two{x, 1}, Two{2, x})[1]": np.arctan2(1, x),
        "__builtin_fmod(1e300, x)": np.fmod(1e300, x),
        "native_exp(n * 0) + x": 2 + x,
        "erfcx(x) * exp(-x * x)": list(map(math.erfc, x)),
    }
    preamble = """
    typedef double Two __attribute__((ext_vector_type(2)));
    inline __device__ float native_exp(float x) { return 2 * __expf(x); }
    """
    for text, found in evaluate(dict.fromkeys(meanings, "double"), preamble, x=x, n=n).items():
        np.testing.assert_allclose(found, meanings[text], rtol=1e-14, err_msg=text)


@pytest.mark.thorough
@pytest.mark.parametrize("kind", FLOATS)
def test_inexact_functions_keep_their_bounds(kind):
    operands = accuracy.sample(kind, 12)
    for text, errors in accuracy.errors(kind, operands).items():
        bound = accuracy.CASES[text].bounds[kind == "double"] + 0.5
        assert errors.max() <= bound, f"{text} of {[each[errors.argmax()] for each in operands_of(text, operands)]}"


def rounded(exact, dtype, mode):
    """A fraction that is not zero, by the two numbers on either side of it."""
    limits, size = np.finfo(dtype), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    step = Fraction(2) ** (max(exponent - (Fraction(2) ** exponent > size), limits.minexp) - limits.nmant)
    is_away = mode == ("_ru" if exact > 0 else "_rd")
    result = step * (round if mode == "_rn" else math.ceil if is_away else math.floor)(size / step)
    result = (np.inf if is_away or mode == "_rn" else limits.max) if result > Fraction(float(limits.max)) else result
    return float(result) if exact > 0 else -float(result)


def root(x):
    """One that is not exact lies strictly between its neighbours."""
    below = math.isqrt(scaled := int(x * 4**700))
    return Fraction(2 * below + (below * below != scaled), 2**701)


@pytest.mark.thorough
@pytest.mark.parametrize(("kind", "prefix", "fma"), [("float", "__f", "__fmaf"), ("double", "__d", "__fma")])
def test_arithmetic_with_a_stated_rounding(kind, prefix, fma):
    dtype, rng = FLOATS[kind], np.random.default_rng(3)
    least = np.finfo(dtype).smallest_subnormal
    edges = np.append(edge_values(dtype), np.array([least, -3 * least], dtype))
    x, y = (np.append(each, random_floats(rng, dtype, 500)) for each in combinations(edges, edges))
    z = np.choose(rng.integers(3, size=len(x)), [rng.permutation(y), -x * y, random_floats(rng, dtype, len(x))])
    operations = {
        f"{prefix}add%s(x, y)": lambda x, y, z: x + y,
        f"{prefix}sub%s(x, y)": lambda x, y, z: x - y,
        f"{prefix}mul%s(x, y)": lambda x, y, z: x * y,
        f"{prefix}div%s(x, y)": lambda x, y, z: x / y,
        f"{prefix}rcp%s(x)": lambda x, y, z: 1 / x,
        f"{prefix}sqrt%s(x)": lambda x, y, z: root(x) if isinstance(x, Fraction) else np.sqrt(x),
        f"{fma}%s(x, y, z)": lambda x, y, z: x * y + z,
    }
    found = evaluate({text % mode: kind for text in operations for mode in WHOLE}, x=x, y=y, z=z)
    rows = list(zip(x, y, z, strict=True))
    for text, operation in operations.items():

        @cache
        def exact(at, text=text, operation=operation):
            used = {"x", *text.partition("(")[2]}
            try:
                return operation(
                    *(Fraction(float(v)) if name in used else 0 for name, v in zip("xyz", rows[at], strict=True))
                )
            except (ValueError, OverflowError, ZeroDivisionError):
                return 0

        special = operation(*(each.astype(np.longdouble) for each in (x, y, z)))
        downwards = special if "add" not in text and "sub" not in text else -operation(-x, -y, z)
        downwards = -operation(-x.astype(np.longdouble), y, -z) if "fma" in text else downwards
        for mode in WHOLE:
            zeros = downwards if mode == "_rd" else special  # A sum that cancels is -0 only when it is rounded down.
            expected = [rounded(exact(at), dtype, mode) if exact(at) else zeros[at] for at in range(len(x))]
            assert_same(found[text % mode], expected, x, y, z, label=text % mode)


@pytest.mark.thorough
def test_conversions():
    rng = np.random.default_rng(4)
    d = np.concatenate([edge_values(FLOATS["double"]), rng.uniform(-1, 1, 200) * 2.0 ** rng.integers(-2, 70, 200)])
    n = rng.integers(-(2**63), 2**63, len(d)) >> rng.integers(0, 50, len(d))
    integers = {"int": "int", "uint": "uint", "ll": "long", "ull": "ulong"}
    meanings = {}
    for mode, whole in WHOLE.items():
        for word, kind in integers.items():
            low, high = np.iinfo(TYPES[kind]).min, np.iinfo(TYPES[kind]).max
            for real, dtype in FLOATS.items():
                values = whole(d.astype(dtype)).tolist()
                meanings[f"__{real}2{word}{mode}(d)", kind] = [
                    int(min(max(v, low), high)) if v == v else 0 for v in values
                ]
                if real == "float" or "ll" in word:
                    values = n.astype(TYPES[kind]).tolist()
                    meanings[f"__{word}2{real}{mode}(n)", real] = [rounded(Fraction(v), dtype, mode) for v in values]
        narrowed = [rounded(Fraction(v), np.float32, mode) if v and np.isfinite(v) else v for v in d]
        meanings[f"__double2float{mode}(d)", "float"] = narrowed
    meanings["__hiloint2double(__double2hiint(d), __double2loint(d))", "double"] = d
    meanings["__float_as_int(d)", "int"] = d.astype("f4").view("i4")
    found = evaluate(dict(meanings.keys()), d=d, n=n)
    for (text, kind), expected in meanings.items():
        assert_same(found[text], np.array(expected, TYPES[kind]), d, n, label=text)


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def nth_bit(mask, base, n):
    places = [at for at in (range(base, 32) if n > 0 else range(base, -1 if n else base - 1, -1)) if mask >> at & 1]
    return places[max(abs(n), 1) - 1] if len(places) >= max(abs(n), 1) else -1


def dot(x, y, bits, field):
    return sum(field(x >> at, bits) * field(y >> at, bits) for at in range(0, 32, bits))


@pytest.mark.thorough
def test_integer_intrinsics():
    edges = np.array([0, 1, 5, 32, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x9E3779B9, 0x00C0FFEE], np.uint32)
    x, y, z = combinations(edges, edges, edges)
    meanings = {
        "__popc(x)": lambda x, y, z: x.bit_count(),
        "__clz(x)": lambda x, y, z: 32 - x.bit_length(),
        "__clzll(x)": lambda x, y, z: 64 - x.bit_length(),
        "__ffs(x)": lambda x, y, z: (x & -x).bit_length(),
        "__brev(x)": lambda x, y, z: int(f"{x:032b}"[::-1], 2),
        "__mul24(x, y)": lambda x, y, z: signed(x, 24) * signed(y, 24),
        "__umul24(x, y)": lambda x, y, z: x % 2**24 * (y % 2**24),
        "__mulhi(x, y)": lambda x, y, z: signed(x) * signed(y) >> 32,
        "__umulhi(x, y)": lambda x, y, z: x * y >> 32,
        "__mul64hi((long)x << 32, (long)y << 32)": lambda x, y, z: x * y,
        "__hadd((int)x, (int)y)": lambda x, y, z: signed(x) + signed(y) >> 1,
        "__urhadd(x, y)": lambda x, y, z: x + y + 1 >> 1,
        "__sad(x, y, z)": lambda x, y, z: abs(signed(x) - signed(y)) + z,
        "__usad(x, y, z)": lambda x, y, z: abs(x - y) + z,
        "__funnelshift_l(x, y, z)": lambda x, y, z: (y << 32 | x) << z % 32 >> 32,
        "__funnelshift_lc(x, y, z)": lambda x, y, z: (y << 32 | x) << min(z, 32) >> 32,
        "__funnelshift_r(x, y, z)": lambda x, y, z: (y << 32 | x) >> z % 32,
        "__funnelshift_rc(x, y, z)": lambda x, y, z: (y << 32 | x) >> min(z, 32),
        "__byte_perm(x, y, z)": lambda x, y, z: int.from_bytes(
            [(y << 32 | x).to_bytes(8, "little")[z >> 4 * at & 7] for at in range(4)], "little"
        ),
        "__bitextract_u32(x, y % 16, z % 17)": lambda x, y, z: (x >> y % 16) % 2 ** (z % 17),
        "__bitinsert_u32(x, y, 4, 8)": lambda x, y, z: x & ~0xFF0 | y % 256 * 16,
        "__fns(x, y % 32, (int)(z % 7) - 3)": lambda x, y, z: nth_bit(x, y % 32, z % 7 - 3),
        "amd_mixed_dot((int)x, (int)y, (int)z, false)": lambda x, y, z: dot(x, y, 4, signed) + z,
        "amd_mixed_dot(short2(x, x >> 16), short2(y, y >> 16), z, true)": lambda x, y, z: sorted(
            [-(2**31), dot(x, y, 16, signed) + signed(z), 2**31 - 1]
        )[1],
        "min(x, y)": lambda x, y, z: min(x, y),
        "max(x, 0)": lambda x, y, z: max(signed(x), 0),  # as two ints, unlike CUDA
        "min(x, (ulong)y << 8)": lambda x, y, z: min(x, y << 8),
        "abs((int)x)": lambda x, y, z: abs(signed(x)),
    }
    for text, found in evaluate(dict.fromkeys(meanings, "uint"), x=x, y=y, z=z).items():
        expected = [meanings[text](*row) % 2**32 for row in zip(x.tolist(), y.tolist(), z.tolist(), strict=True)]
        assert_same(found, expected, x, y, z, label=text)


@pytest.mark.thorough
@pytest.mark.parametrize(("machine", "options"), [("w7800", "-O0"), ("hd7970", "-std=c++11")])
def test_exact_functions_and_vectors(machine, options):
    x, y = combinations(*[edge_values(FLOATS["double"])[::2]] * 2)
    whole = np.nan_to_num(x.clip(-1e9, 1e9))
    meanings = {
        "frexp(x, &n)": np.frexp(x)[0],
        "(frexp(x, &n), n)": np.frexp(x)[1],
        "modf(x, &d)": np.modf(x)[0],
        "(std::modf(x, &d), d)": np.modf(x)[1],
        "(sincos(0.0, &d, &e), d + 2 * e)": 2 + np.zeros_like(x),
        "scalbln(x, -(1L << 40))": np.ldexp(x, -9999),
        "std::nearbyint(x)": np.rint(x),
        "__builtin_floor(x)": np.floor(x),
        "llrint(isnan(x) ? 0 : min(max(x, -1e9), 1e9))": np.rint(whole) + 0,
        "std::max(x, y)": np.where(x < y, y, x),
        "std::signbit(x) + 2 * isinf(x) + 4 * isless(x, y)": np.signbit(x) + 2 * np.isinf(x) + 4 * (x < y),
        "fpclassify(x) == FP_NORMAL": np.isfinite(x) & (x != 0),
        '__float_as_uint(nanf("0x1f"))': np.full(len(x), 0x7FC0001F),
        "(-double3(x, y, 1) / 2 * double3(1, x, 1)).y": -y / 2 * x,
        "(v = double2(x, y), v += 1, v--, v[1])": y + 1 - 1,
        "(~int4(1, 2, 3, 4) << 1 | 1).z + (double2(x, y) == x)": -7 + (x == y),
    }
    variables = [("int", "n"), ("double", "d"), ("double", "e"), ("double2", "v")]
    preamble = "".join(
        f"__device__ {kind} all_{name}s[512];\n#define {name} all_{name}s[i]\n" for kind, name in variables
    )
    found = evaluate(dict.fromkeys(meanings, "double"), preamble, options, machine, x=x, y=y)
    for text, expected in meanings.items():
        assert_same(found[text], expected, x, y, label=text)


@pytest.mark.thorough
def test_complex_numbers():
    rng = np.random.default_rng(5)
    a, b, c, d = rng.uniform(-3, 3, (4, 64))
    p, q = a + 1j * b, c + 1j * d
    meanings = {
        "Z(a, b) * Z(c, d)": p * q,
        "Z(a, b) * 1e200 / (Z(c, d) * 1e200)": p / q,
        "Z(std::abs(Z(a, b)), std::arg(Z(a, b)))": abs(p) + 1j * np.angle(p),
        "std::pow(Z(a, b), Z(c, d))": p**q,
        **{f"std::{name}(Z(a, b))": getattr(np, name)(p) for name in ("exp", "log", "sqrt", "sin", "tanh")},
        "std::asinh(Z(a, b))": np.arcsinh(p),
        "as_std(hipCdiv(hipCfma({a, b}, {c, d}, {1, 2}), hipConj({c, d})))": (p * q + 1 + 2j) / q.conj(),
    }
    parts = {f"({text}).{part}()": getattr(each, part) for text, each in meanings.items() for part in ("real", "imag")}
    parts["(Z(INFINITY, NAN) * Z(c, 0)).real()"] = c * np.inf
    parts["(Z(a, b) / Z(0, 0)).imag()"] = b * np.inf
    parts["(Z(a, b) / Z(INFINITY, 1)).real()"] = 0 * a
    preamble = """#include <complex>
    #include <hip/hip_complex.h>
    typedef std::complex<double> Z;
    __device__ Z as_std(hipDoubleComplex z) { return {hipCreal(z), hipCimag(z)}; }
    """
    for text, found in evaluate(dict.fromkeys(parts, "double"), preamble, a=a, b=b, c=c, d=d).items():
        np.testing.assert_allclose(found, parts[text], rtol=1e-11, err_msg=text)


@pytest.mark.thorough
def test_fast_intrinsics():
    x = np.linspace(0.01, 3, 64, dtype=np.float32)
    wide = x.astype(float)
    meanings = {
        "__expf(x)": np.exp(wide),
        "__exp10f(x)": 10**wide,
        "__logf(x)": np.log(wide),
        "__powf(x, x)": wide**wide,
    }
    meanings |= {"__sinf(x) + 2": np.sin(wide) + 2, "cosf(x) + 2": np.cos(wide) + 2, "__fdividef(2, x)": 2 / wide}
    meanings["__saturatef(x - 1) + 1"] = (wide - 1).clip(0, 1) + 1
    for text, found in evaluate(dict.fromkeys(meanings, "float"), options="-ffast-math", x=x).items():
        assert_within(10, found, meanings[text], x)
