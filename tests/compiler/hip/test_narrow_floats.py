"""Half, bfloat16 and the floats of 8 bits, against NumPy and ml_dtypes."""

import subprocess

import ml_dtypes
import numpy as np
import pytest

import lanewise
from lanewise.compiler.target import HIP_INCLUDE
from tests import outside
from tests.compiler.hip.evaluate import TYPES, assert_same, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
HEADERS = "#include <hip/hip_fp8.h>\n#include <hip/hip_bfloat16.h>\n"
NARROW = [("half", "half"), ("__hip_bfloat16", "bfloat16")]
FP8 = {
    "E4M3": ml_dtypes.float8_e4m3fn,
    "E5M2": ml_dtypes.float8_e5m2,
    "E4M3_FNUZ": ml_dtypes.float8_e4m3fnuz,
    "E5M2_FNUZ": ml_dtypes.float8_e5m2fnuz,
}


def every(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(dtype)


def rounded(exact, dtype, mode="_rn"):
    """By a search among all numbers of the type. ml_dtypes would round a double twice."""
    numbers = every(dtype)[: 2**15].astype(np.longdouble)
    numbers = numbers[~np.isnan(numbers)]
    size = abs(np.asarray(exact, np.longdouble))
    above = np.searchsorted(numbers, size).clip(1, len(numbers) - 1)
    middle = (numbers[above - 1] + np.fmin(numbers[above], 2 * numbers[-2] - numbers[-3])) / 2
    is_away = {"_rn": (size > middle) | ((size == middle) & (above % 2 == 0)), "_rz": False}
    is_away |= {"_ru": exact > 0, "_rd": exact < 0}
    result = numbers[above - 1 + (is_away[mode] | (size == numbers[above]))]
    return np.where(np.isnan(size), np.nan, np.copysign(result, exact)).astype(float)


@pytest.mark.thorough
@pytest.mark.parametrize(("kind", "word"), NARROW)
def test_arithmetic_and_conversions(kind, word):
    dtype, rng = TYPES[kind], np.random.default_rng(6)
    edges = np.array([0, -0.0, 1, 0.5, 2.5, -1.5, np.inf, -np.inf, np.nan]).astype(dtype)
    a, b, c = (np.append(each, rng.choice(every(dtype), 2000)) for each in (edges.repeat(9), *[np.tile(edges, 9)] * 2))
    x, y, z = (each.astype(np.float32).astype(float) for each in (a, b, c))
    a, b = (np.where(np.isnan(each), np.nan, each).astype(dtype) for each in (x, y))  # quiet
    ties = (x + (a.view("u2") + 1).view(dtype).astype(float)) / 2
    d = ties * rng.choice([1, 1, 1 + 1e-12, 1 - 1e-12, 1.7, 1e-9], len(x))
    f = d.astype(np.float32)
    n = (rng.integers(-1024, 1024, len(x)) << rng.choice([0, 3, 5, 20, 53], len(x))) + rng.integers(-1, 2, len(x))
    pair = f"__halves2{word}2"
    fused = x * y + z if word == "half" else (x * y + z).astype(np.float32)
    to_round = {
        **{"a + b": x + y, "a * b": x * y, "a / b": x / y, "-a": -x, "__habs(a)": abs(x), "__hfma(a, b, c)": fused},
        **{"hsqrt(a)": np.sqrt(x), "hrint(a)": np.rint(x), "hrcp(a)": 1 / x, "d": d, "n": n, "__hsub(a, b)": x - y},
        "__hmul_sat(a, b)": np.where(rounded(x * y, dtype) < 0, 0, np.minimum(x * y, 1)),
        "__hmax_nan(a, __habs(b) + a)": np.maximum(x, rounded(abs(y) + x, dtype)),
        f"({pair}(a, b) * {pair}(c, c)).y": y * z,
        f"__hfma2({pair}(a, c), {pair}(b, c), {pair}(c, a)).x": fused,
        f"__hgeu2({pair}(c, a), {pair}(c, b)).y": 1.0 * ~(x < y),
    }
    meanings = {(text, kind): rounded(exact, dtype) for text, exact in to_round.items()}
    meanings["__hne(a, b) + 2 * (a != b) + 4 * (a <= b)", "int"] = ((x < y) | (x > y)) + 2 * (x != y) + 4 * (x <= y)
    for mode, whole in {"_rn": np.rint, "_rz": np.trunc, "_ru": np.ceil, "_rd": np.floor}.items():
        meanings[f"__float2{word}{mode}(f)", kind] = rounded(f, dtype, mode)
        meanings[f"__ll2{word}{mode}(n)", kind] = rounded(n, dtype, mode)
        meanings[f"__{word}2short{mode}(a)", "short"] = np.nan_to_num(whole(x).clip(-32768, 32767))
        meanings[f"__{word}2uint{mode}(a)", "uint"] = np.nan_to_num(whole(x).clip(0, 2**32 - 1))
    if word == "bfloat16":
        meanings["hip_bfloat16(f).data", "ushort"] = np.where(np.isnan(f), 0x7FC0, f.astype(dtype).view("u2"))
        f = np.where(np.isnan(f), np.float32(np.nan), f)
    inexact = {"hexp(a)": np.exp(x), "hlog(a)": np.log(x), "hsin(a)": np.sin(x), "hrsqrt(a)": 1 / np.sqrt(x)}
    found = evaluate(dict(meanings.keys()) | dict.fromkeys(inexact, kind), HEADERS, a=a, b=b, c=c, d=d, f=f, n=n)
    for (text, _), expected in meanings.items():
        assert_same(found[text], expected, a, b, c, d, n, label=text)
    for text, exact in inexact.items():
        below, above = (rounded(exact, dtype, mode) for mode in ("_rd", "_ru"))
        assert_same(found[text], np.where(found[text].astype(float) == below, below, above), a, label=text)


@pytest.mark.thorough
def test_floats_of_8_bits():
    f = every(np.float16)[::8].astype(np.float32)
    f = np.concatenate([f, np.nextafter(f, np.float32(np.inf)), f / 8, 2 * f])
    byte = np.resize(every(np.uint8), len(f))
    meanings = {}
    for name, dtype in FP8.items():
        one, four, most = f"__hip_fp8_{name.lower()}", f"__hip_fp8x4_{name.lower()}", float(ml_dtypes.finfo(dtype).max)
        saturated = np.where(np.isinf(f) & ("FNUZ" in name), np.nan, f.clip(-most, most)).astype(dtype)
        meanings[f"__builtin_bit_cast({one}, byte)"] = byte.view(dtype)
        meanings[f"__builtin_bit_cast({one}, __hip_cvt_float_to_fp8(f, __HIP_NOSAT, __HIP_{name}))"] = f.astype(dtype)
        meanings[f"{one}((double)f)"] = meanings[f"((float4){four}(float4(0, 1, 2, f))).w"] = saturated
    for text, found in evaluate(dict.fromkeys(meanings, "float"), HEADERS, f=f, byte=byte).items():
        assert_same(found, meanings[text], f, byte, label=text)


SUMS = """
template <class One, class Two> __device__ void sums(One *out) {
    One own = threadIdx.x % 4;
    atomicAdd(out + 1, own);
    unsafeAtomicAdd((Two *)out + 1, Two(One(1), own));
    out[4 + threadIdx.x] = __shfl_xor(own, 1) + __shfl_down_sync(~0ull, Two(One(0), own), 1, 4).y * One(4);
}
__global__ void k(half *halves, ushort *others) {
    sums<half, half2>(halves);
    sums<__hip_bfloat16, __hip_bfloat162>((__hip_bfloat16 *)others);
}
"""


@pytest.mark.parametrize("machine", ["mi300x", pytest.param("w7800", marks=pytest.mark.thorough)])
def test_atomics_and_shuffles(machine):
    halves, others = np.zeros(68, np.float16), np.zeros(68, ml_dtypes.bfloat16)
    lanewise.run(lanewise.compile(HEADERS + SUMS)["k"], 64, 64, halves, others.view(np.uint16), machine=machine)
    assert halves.tolist() == others.tolist() == [0, 96, 64, 96, *[1 + 4, 0 + 8, 3 + 12, 2 + 12] * 16]


ON_THE_HOST = """
#include <hip/hip_complex.h>
#include <hip/hip_math_constants.h>
#include <stdio.h>
int main(void) {
    hipComplex z = hipCmulf(make_hipComplex(1, 2), make_hipComplex(3, 4));
    printf("%zu %zu %zu %zu %g %g", sizeof(float3), __alignof__(float3), __alignof__(char4), __alignof__(double4),
           hipCimagf(z), HIP_PI);
#ifdef __cplusplus
    printf(" %g %g %g %g", (float)__hfma(half(3), half(0.1), half(1)), (float)(__hip_bfloat16(257) * __hip_bfloat16(3)),
           (float)__hip_fp8_e4m3(1000), (z * 2 + z).x);
#endif
}
"""


@pytest.mark.thorough
@pytest.mark.parametrize(("compiler", "language", "more"), [("gcc", "c", ""), ("g++", "c++", " 1.2998 768 448 -15")])
def test_the_headers_serve_the_hosts_own_compiler(tmp_path, compiler, language, more):
    command = [
        outside.program(compiler),
        "-Wall",
        "-Werror",
        f"-I{HIP_INCLUDE}",
        "-x",
        language,
        "-",
        "-o",
        tmp_path / "a",
    ]
    subprocess.run(command, input=HEADERS * bool(more) + ON_THE_HOST, text=True, check=True)
    assert subprocess.check_output(tmp_path / "a", text=True) == "12 4 4 32 10 3.14159" + more
