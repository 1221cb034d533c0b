"""HIP's inexact math against mpmath. The tests take a small sample, scripts/measure_ulp.py a large one.

A bound is how many numbers AMD's own tests let a result lie from the exact one rounded, for float and for double.
For J and Y of doubles those allow an absolute error of 5e-12, and the bound here is tighter.
"""

from typing import NamedTuple

import mpmath as mp
import numpy as np

from tests.compiler import accuracy as opencl
from tests.compiler.accuracy import Function, exact_values
from tests.compiler.evaluate import FLOATS, operands_of, ulp_errors
from tests.compiler.hip.evaluate import evaluate


class Case(NamedTuple):
    bounds: tuple[int, int]
    function: Function
    is_absolute: bool = False  # It oscillates, so an ulp is taken at a size of at least 1.


def _at(values, otherwise=np.nan):
    return lambda x: values.get(float(x), otherwise if x == x else x)


def _odd(at_infinity):
    return lambda x: x if x == 0 or x != x else np.copysign(at_infinity, x)


def _erfcinv(y):
    if not 0 < y < 2:
        raise ValueError
    if y > 1e-6:
        with mp.extraprec(40):
            return mp.erfinv(1 - y)
    return mp.findroot(lambda r: mp.log(mp.erfc(r) / y), mp.sqrt(-mp.log(y)))


def _erfcx(x):
    if x > 1e12:
        return 1 / (x * mp.sqrt(mp.pi))
    with mp.extraprec(100):
        return mp.erfc(x) * mp.exp(x * x) if x > -99 else mp.mpf(2) ** 9999


def _modified(order):
    return lambda x: mp.besseli(order, min(max(x, -999), 999)).real


def _length(*parts):
    return mp.sqrt(sum(part * part for part in parts))


def _special_length(*parts):
    return np.inf if np.isinf(parts).any() else np.sqrt(sum(part * part for part in parts))


def _case(bounds, exact, special, is_absolute=False):
    return Case(bounds, Function(0, exact, special), is_absolute)


_STANDARD = {
    **dict.fromkeys(["acos", "asin", "atan", "cos", "cospi", "erf", "sin", "sinpi"], (2, 2)),
    **dict.fromkeys(["asinh", "atan2", "atanh", "hypot", "sinh"], (3, 2)),
    **dict.fromkeys(["cosh", "exp", "exp10", "exp2", "log10", "rsqrt", "tanh"], (2, 1)),
    **dict.fromkeys(["cbrt", "expm1", "log", "log1p", "log2"], (1, 1)),
    **dict.fromkeys(["acosh", "pow", "tan"], (4, 2)),
    **{"erfc": (4, 5), "lgamma": (6, 4), "tgamma": (5, 10)},
}
_OF_Y = _at({0: -np.inf, np.inf: 0.0})
CASES = {
    text: Case(_STANDARD[name], each)
    for text, each in opencl.FUNCTIONS.items()
    if (name := text.split("(")[0]) in _STANDARD
}
CASES |= {
    "powi(x, n)": Case((4, 2), opencl.FUNCTIONS["pown(x, n)"]),
    "erfinv(x)": _case((2, 5), mp.erfinv, lambda x: x if x == 0 else x * np.inf if abs(x) == 1 else np.nan),
    "erfcinv(x)": _case((4, 6), _erfcinv, _at({0: np.inf, 1: 0.0, 2: -np.inf})),
    "erfcx(x)": _case((4, 4), _erfcx, _at({0: 1, np.inf: 0.0, -np.inf: np.inf})),
    "normcdf(x)": _case((5, 5), lambda x: mp.ncdf(min(max(x, -99), 99)), _at({0: 0.5, np.inf: 1, -np.inf: 0.0})),
    "normcdfinv(x)": _case((5, 5), lambda p: -mp.sqrt(2) * _erfcinv(2 * p), _at({0: -np.inf, 0.5: 0.0, 1: np.inf})),
    "rcbrt(x)": _case((1, 1), lambda x: mp.sign(x) / mp.cbrt(abs(x)), lambda x: 1 / x),
    "rhypot(x, y)": _case((2, 1), lambda *v: 1 / _length(*v), lambda *v: 1 / _special_length(*v)),
    "norm3d(x, y, x)": _case((3, 2), lambda x, y: _length(x, y, x), lambda x, y: _special_length(x, y, x)),
    "rnorm4d(y, x, x, y)": _case((2, 1), lambda *v: 1 / _length(*v, *v), lambda *v: 1 / _special_length(*v, *v)),
    "cyl_bessel_i0(x)": _case((6, 6), _modified(0), lambda x: 1 + abs(x)),
    "cyl_bessel_i1(x)": _case((6, 6), _modified(1), _odd(np.inf)),
    "j0(x)": _case((9, 16), mp.j0, _at({0: 1}, 0.0), True),
    "j1(x)": _case((9, 16), mp.j1, _odd(0), True),
    "y0(x)": _case((9, 16), lambda x: mp.bessely(0, x), _OF_Y, True),
    "y1(x)": _case((9, 16), lambda x: mp.bessely(1, x), _OF_Y, True),
    "jn(25, x)": _case((9, 16), lambda x: mp.besselj(25, x), _odd(0), True),
    "yn(5, x)": _case((9, 16), lambda x: mp.bessely(5, x), _OF_Y, True),
}


def sample(kind, count):
    """As for OpenCL, with more numbers just inside 0 and 1, where the inverse functions have their tails."""
    operands = opencl.sample(kind, count, flushes=False)
    near = 2.0 ** -np.random.default_rng(2).uniform(0, np.finfo(FLOATS[kind]).nmant, count)
    more = {"x": np.concatenate([near, 1 - near]), "y": np.resize(near[::-1], 2 * count), "n": np.full(2 * count, 5)}
    return {name: np.append(array, more[name].astype(array.dtype)) for name, array in operands.items()}


def errors(kind, operands, texts=CASES, machine="mi300x"):
    """In ulp, for each operand."""
    spelt = {text: text.replace("(", "f(", 1) if kind == "float" else text for text in texts}
    results = evaluate(dict.fromkeys(spelt.values(), kind), machine=machine, **operands)
    found = {}
    for text in texts:
        result, exact = results[spelt[text]], exact_values(CASES[text].function, *operands_of(text, operands))
        found[text] = ulp_errors(result, exact, flushes=False)
        if CASES[text].is_absolute:
            with np.errstate(all="ignore"):
                found[text] = np.fmin(found[text], (abs(result - exact) / np.finfo(result.dtype).eps).astype(float))
    return found
