"""The math that NumPy can judge; test_accuracy.py has the rest.

The bounds are those of section 7.4 of the OpenCL 1.2 specification, and the special values those of 7.5.
"""

import math
from functools import cache

import numpy as np
import pytest

from tests.compiler.evaluate import (
    FLOATS,
    assert_within,
    combinations,
    edge_values,
    evaluate,
    operands_of,
    random_floats,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SAMPLES = 4000
ROUNDED = 0.5001  # The reference is rounded too, if far more finely.


@np.vectorize
def remainder(x, y):
    return math.remainder(x, y) if y and math.isfinite(x) else math.nan


def fract(x, dtype):
    fraction = np.minimum(x - np.floor(x), 1 - np.finfo(dtype).epsneg)
    return np.where(np.isinf(x) | (x == 0), np.copysign(0, x), fraction)


def by_magnitude(x, y, order, tie):
    return np.where(order(abs(x), abs(y)), x, np.where(order(abs(y), abs(x)), y, tie(x, y)))


# expression: (bound in ulp, exact value). Zeros of either sign are equally right where the expression ends in + 0.
FLOAT_ONLY = {
    "half_divide(x, y)": (8192, np.divide),
    "half_exp(x)": (8192, np.exp),
    "half_exp10(x)": (8192, lambda x: 10**x),
    "half_log(x)": (8192, np.log),
    "half_log10(x)": (8192, np.log10),
    "half_recip(x)": (8192, np.reciprocal),
    "half_rsqrt(x)": (8192, lambda x: 1 / np.sqrt(x)),
}


def for_both_precisions(kind):
    dtype = FLOATS[kind]
    return {
        "ceil(x)": (0, np.ceil),
        "copysign(x, isnan(y) ? 1 : y)": (0, lambda x, y: np.copysign(x, np.where(np.isnan(y), 1, y))),
        "fabs(x)": (0, abs),
        "fdim(x, y)": (ROUNDED, lambda x, y: np.where(x <= y, 0, x - y)),
        "floor(x)": (0, np.floor),
        "fmax(x, y) + 0": (0, lambda x, y: np.fmax(x, y) + 0),
        "fmin(x, y) + 0": (0, lambda x, y: np.fmin(x, y) + 0),
        "fmod(x, y)": (0, np.fmod),
        "ldexp(x, n % 3000)": (ROUNDED, lambda x, n: np.ldexp(x, np.fmod(n, 3000))),
        "logb(x)": (0, lambda x: np.where(np.isfinite(np.log(abs(x))), np.frexp(x)[1] - 1, np.log(abs(x)))),
        "maxmag(x, y) + 0": (0, lambda x, y: by_magnitude(x, y, np.greater, np.fmax) + 0),
        "minmag(x, y) + 0": (0, lambda x, y: by_magnitude(x, y, np.less, np.fmin) + 0),
        "nextafter(x, y)": (0, lambda x, y: np.where(x == y, y, np.nextafter(x.astype(dtype), y.astype(dtype)))),
        "pow(x, 2)": (16, np.square),
        "remainder(x, y)": (0, lambda x, y: remainder(x.astype(float), y.astype(float))),
        "rint(x)": (0, np.rint),
        "round(x)": (0, lambda x: np.copysign(np.trunc(abs(x)) + (abs(x) % 1 >= 0.5), x)),
        "sign(x)": (0, lambda x: np.where(x == 0, x, np.nan_to_num(np.sign(x)))),
        "sqrt(x)": (3 if kind == "float" else ROUNDED, np.sqrt),
        "step(x, y)": (0, lambda x, y: ~(y < x)),
        "degrees(x)": (2, np.degrees),
        "radians(x)": (2, np.radians),
        "trunc(x)": (0, np.trunc),
        "({ int e; frexp(x, &e); })": (0, lambda x: np.frexp(x)[0]),
        "({ int e; frexp(x, &e); e; })": (0, lambda x: np.where(np.isfinite(x), np.frexp(x)[1], 0)),
        "({ typeof(x) w; modf(x, &w); })": (0, lambda x: np.modf(x)[0]),
        "({ typeof(x) w; modf(x, &w); w; })": (0, np.trunc),
        "({ typeof(x) w; fract(x, &w); })": (ROUNDED, lambda x: fract(x, dtype)),
        "({ typeof(x) c; sincos(x, &c); })": (4, np.sin),
        "({ typeof(x) c; sincos(x, &c); c; })": (4, np.cos),
        "length((T2)(x, y))": (4, lambda x, y: np.sqrt(x * x + y * y)),
        "normalize((T2)(x, y)).x": (5, normalized),
    }


def normalized(x, y):
    infinite = np.isinf(x) | np.isinf(y)
    x, y = (np.where(infinite & ~np.isnan(v), np.copysign(np.isinf(v), v), v) for v in (x, y))
    return np.where((x == 0) & (y == 0), x, x / np.sqrt(x * x + y * y))


FUNCTIONS = {"float": FLOAT_ONLY | for_both_precisions("float"), "double": for_both_precisions("double")}


@cache
def operands(kind):
    dtype, rng = FLOATS[kind], np.random.default_rng(1)
    edges = combinations(edge_values(dtype), edge_values(dtype))
    x, y = random_floats(rng, dtype, SAMPLES), random_floats(rng, dtype, SAMPLES)
    n = rng.integers(-40, 40, SAMPLES)
    whole = np.resize([0, 1, -1, 2, -2, 3, -3, 2**31 - 1, -(2**31)], len(edges[0]))
    return {
        "x": np.concatenate([edges[0], x]),
        "y": np.concatenate([edges[1], y]),
        "n": np.concatenate([whole, n]).astype(np.int32),
    }


@cache
def results(kind):
    return evaluate(dict.fromkeys(FUNCTIONS[kind], kind), f"-DT2={kind}2 -Dtypeof=__typeof__", **operands(kind))


def exact_value(kind, expression):
    wide = np.float64 if kind == "float" else np.longdouble
    used = operands_of(expression, operands(kind))
    return FUNCTIONS[kind][expression][1](*(a.astype(wide) if a.dtype.kind == "f" else a for a in used)), used


@pytest.mark.parametrize(("kind", "expression"), [(kind, text) for kind in FUNCTIONS for text in FUNCTIONS[kind]])
def test_a_function_is_within_its_bound(kind, expression):
    exact, used = exact_value(kind, expression)
    assert_within(FUNCTIONS[kind][expression][0], results(kind)[expression], exact, *used)


@pytest.mark.parametrize("kind", FLOATS)
def test_values_that_the_specification_gives_exactly(kind):
    exactly = {
        "exp(zero)": 1,
        "exp10(zero)": 1,
        "exp2(zero + 10)": 1024,
        "log2(zero + 1024)": 10,
        "tgamma(zero + 5)": 24,
        "cos(zero)": 1,
        "cosh(zero)": 1,
        "cospi(zero)": 1,
        "erfc(zero - INFINITY)": 2,
        "tanh(zero + INFINITY)": 1,
        "atanpi(zero + INFINITY)": 0.5,
        "atan2pi(zero, -zero)": 1,
        "atan2pi(zero + 1, zero)": 0.5,
        "atan2pi(zero + INFINITY, zero + INFINITY)": 0.25,
        "atan2pi(zero + INFINITY, zero - INFINITY)": 0.75,
        "powr(1 + zero, zero + 77)": 1,
        "ilogb(zero) == FP_ILOGB0 && ilogb(zero / zero) == FP_ILOGBNAN && ilogb(zero + 9) == 3": 1,
        "isnan(nan(AS_UNSIGNED(zero)))": 1,
        "({ int q; remquo(zero - 1000, zero + 3, &q); q; })": -(333 % 128),
        "fma(zero + 0x1.001p0f, zero + 0x1.001p0f, zero - 0x1.002p0f)": 2**-24,
    }
    options = "-DAS_UNSIGNED=" + {"float": "as_uint", "double": "as_ulong"}[kind]
    found = evaluate(dict.fromkeys(exactly, kind), options, zero=np.zeros(1, FLOATS[kind]))
    assert {text: values[0] for text, values in found.items()} == exactly


def test_division_and_square_root_round_correctly_on_request():
    x, y = operands("float")["x"], operands("float")["y"]
    found = evaluate({"sqrt(x)": "float", "x / y": "float"}, "-cl-fp32-correctly-rounded-divide-sqrt", x=x, y=y)
    assert_within(ROUNDED, found["sqrt(x)"], np.sqrt(x.astype(float)), x)
    assert_within(ROUNDED, found["x / y"], x.astype(float) / y, x, y)


def test_functions_without_a_bound_are_close_on_everyday_values():
    x, y = np.random.default_rng(2).uniform(0.1, 1.4, (2, 64)).astype(np.float32)
    expected = {f"native_{name}(x)": getattr(np, name)(x) for name in ["sin", "cos", "tan", "exp2", "log2", "sqrt"]} | {
        "native_powr(x, y)": x**y,
        "native_divide(x, y)": x / y,
        "mad(x, y, 3)": x * y + 3,
        "mix(x, y, 0.25f)": 0.75 * x + 0.25 * y,
        "clamp(x, 0.5f, 1.0f)": np.clip(x, 0.5, 1),
        "smoothstep(0.0f, 2.0f, x)": 3 * (x / 2) ** 2 - 2 * (x / 2) ** 3,
        "dot((float4)(x, y, 2, 3), (float4)(y, 5, x, y))": x * y + 8 * y + 2 * x,
        "cross((float4)(x, y, 2, 9), (float4)(5, 7, 3, 9)).y": 10 - 3 * x,
        "distance((float3)(x, y, 1), (float3)(y, 2, 3))": np.sqrt((x - y) ** 2 + (y - 2) ** 2 + 4),
        "fast_distance((float2)(x, 0), (float2)(0, y))": np.hypot(x, y),
        "fast_normalize((float2)(x, y)).y": y / np.hypot(x, y),
    }
    for text, values in evaluate(dict.fromkeys(expected, "float"), x=x, y=y).items():
        np.testing.assert_allclose(values, expected[text], rtol=1e-5, atol=1e-6, err_msg=text)


def test_common_and_geometric_functions_keep_the_precision_of_a_double():
    x, y = np.random.default_rng(2).uniform(0.1, 1.4, (2, 64))
    expected = {
        "mix((double2)x, (double2)y, 0.1).y": 0.9 * x + 0.1 * y,
        "clamp((double3)x, 0.3, 1.1).z": np.clip(x, 0.3, 1.1),
        "smoothstep(0.0, 3.0, x)": 3 * (x / 3) ** 2 - 2 * (x / 3) ** 3,
        "dot((double4)(x, y, 2, 3), (double4)(y, 5, x, y))": x * y + 8 * y + 2 * x,
        "cross((double3)(x, y, 2), (double3)(5, 7, 3)).y": 10 - 3 * x,
        "distance((double3)(x, y, 1), (double3)(y, 2, 3))": np.sqrt((x - y) ** 2 + (y - 2) ** 2 + 4),
    }
    for text, values in evaluate(dict.fromkeys(expected, "double"), x=x, y=y).items():
        np.testing.assert_allclose(values, expected[text], rtol=1e-15, err_msg=text)
