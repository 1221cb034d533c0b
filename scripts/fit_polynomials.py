"""Writes the polynomials and constants of the builtin library. Run it after changing a fit."""

import textwrap
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import mpmath as mp

HEADER = Path(__file__).parent.parent / "src/lanewise/compiler/library/generic/lanewise_coefficients.h"
EXTRA_HEADER = HEADER.with_name("lanewise_extra_coefficients.h")
PREAMBLE = "// Written by scripts/fit_polynomials.py.\n#pragma once\n"
PRECISIONS = {"float": 24, "double": 53}

Real = Callable[[mp.mpf], mp.mpf]


def odd_tail(function: Real) -> Real:
    """P such that function(x) = x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 2 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 2)


def atanh_tail(z: mp.mpf) -> mp.mpf:
    return (odd_tail(mp.atanh)(z) - mp.mpf(1) / 3) / z


def lgamma_slope(x: mp.mpf) -> mp.mpf:
    return mp.loggamma(2 + x) / x if abs(x) > 1e-50 else mp.digamma(2)


def stirling_factor(t: mp.mpf) -> mp.mpf:
    x = 1 / t
    return mp.exp(mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1))


def near_erfinv(z: mp.mpf) -> mp.mpf:
    return (mp.erfinv(mp.sqrt(z)) / mp.sqrt(z) - mp.sqrt(mp.pi) / 2) / z


def erfcinv_beyond_root(v: mp.mpf) -> mp.mpf:
    s = 1 / (v * v)
    return mp.findroot(lambda r: mp.log(mp.erfc(r)) + s * s, s) - s


def far_erfcx(t: mp.mpf) -> mp.mpf:
    return mp.hyperu(0.5, 0.5, 1 / t) / mp.sqrt(mp.pi * t)


def near_bessel(function: Callable[[int, mp.mpf], mp.mpf], order: int, z: mp.mpf) -> mp.mpf:
    return (function(order, mp.sqrt(z)) / mp.sqrt(z) ** order - mp.mpf(1) / 2**order) / z


def near_y(order: int, z: mp.mpf) -> mp.mpf:
    x = mp.sqrt(z)
    return (mp.bessely(order, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(order, x) - order / x)) / x**order


def far_i(order: int, t: mp.mpf) -> mp.mpf:
    return mp.besseli(order, 1 / t) * mp.exp(8 - 1 / t) / mp.sqrt(t)


def far_bessel(order: int, part: int, t: mp.mpf) -> mp.mpf:
    """Hankel's P (0) or x Q (1), over the root of pi."""
    x = 1 / mp.sqrt(t)
    both = mp.hankel1(order, x) * mp.expj((2 * order + 1) * mp.pi / 4 - x) * mp.sqrt(x / 2)
    return x * both.imag if part else both.real


QUARTER_TURN = (0, 0.64)  # (pi/4)^2, with room for a quadrant that was rounded the other way

# name, what P stands for, P, its interval, its number of terms for float and for double
Fit = tuple[str, str, Real, tuple[float, float], tuple[int, int]]
FITS: list[Fit] = [
    ("sin", "sin x = x + x^3 P(x^2)", odd_tail(mp.sin), QUARTER_TURN, (3, 6)),
    ("cos", "cos x = 1 + x^2 P(x^2)", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, QUARTER_TURN, (4, 7)),
    ("tan", "tan x = x + x^3 P(x^2)", odd_tail(mp.tan), QUARTER_TURN, (7, 15)),
    ("asin", "asin x = x + x^3 P(x^2)", odd_tail(mp.asin), (0, 0.25), (5, 13)),
    ("atan", "atan x = x + x^3 P(x^2)", odd_tail(mp.atan), (0, 1), (9, 21)),
    ("sinh", "sinh x = x + x^3 P(x^2)", odd_tail(mp.sinh), (0, 1), (4, 7)),
    ("tanh", "tanh x = x + x^3 P(x^2)", odd_tail(mp.tanh), (0, 0.391), (5, 11)),
    ("atanh", "atanh x = x + x^3 / 3 + x^5 P(x^2)", atanh_tail, (0, 0.0295), (3, 7)),
    ("expm1", "e^x - 1 = x + x^2 P(x)", lambda x: mp.hyp1f1(1, 3, x) / 2, (-0.35, 0.35), (6, 11)),
    ("erf", "erf x = x P(x^2)", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), (0, 1), (7, 12)),
    ("erfc", "erfc x = e^(-x^2) P((x - 2) / (x + 2)) / (x + 2)", scaled_erfc, (-1, 0.87), (12, 27)),
    ("lgamma", "ln gamma(2 + x) = x P(x)", lgamma_slope, (-0.5, 0.5), (8, 18)),
    ("stirling", "gamma(x) = (x / e)^(x - 1/2) P(1 / x)", stirling_factor, (0, 0.125), (4, 10)),
]

# For the functions that OpenCL lacks. Those without terms for float are worked out in double.
EXTRA_FITS: list[Fit] = [
    ("erfinv", "erfinv x = x sqrt(pi) / 2 + x^3 P(x^2)", near_erfinv, (0, 0.391), (8, 19)),
    ("erfcinv", "erfcinv e^(-s^2) = s + P(1 / sqrt s)", erfcinv_beyond_root, (0.19, 1.01), (13, 33)),
    ("far_erfcx", "erfcx x = P(1 / x^2) / x", far_erfcx, (0, 0.0013), (3, 6)),
    *(
        fit
        for n, first in enumerate(["1", "x / 2"])
        for fit in (
            (f"i{n}", f"I{n} x = {first} + x^{n + 2} P(x^2)", partial(near_bessel, mp.besseli, n), (0, 64), (0, 16)),
            (f"j{n}", f"J{n} x = {first} + x^{n + 2} P(x^2)", partial(near_bessel, mp.besselj, n), (0, 64), (0, 16)),
            (f"y{n}", f"Y{n} x = 2 / pi (ln x J{n} x - {n} / x) + x^{n} P(x^2)", partial(near_y, n), (0, 64), (0, 17)),
            (f"far_i{n}", f"I{n} x = e^(x - 8) P(1 / x) / sqrt x", partial(far_i, n), (0, 0.125), (0, 25)),
            (f"far_p{n}", f"Hankel's P{n} = sqrt(pi) P(1 / x^2)", partial(far_bessel, n, 0), (0, 1 / 64), (0, 13)),
            (f"far_q{n}", f"Hankel's Q{n} = sqrt(pi) P(1 / x^2) / x", partial(far_bessel, n, 1), (0, 1 / 64), (0, 13)),
        )
    ),
]
# In powers of x, these would have large terms that cancel.
CENTRES = {"erfcinv": 0.625, "far_i0": 0.0625, "far_i1": 0.0625, **dict.fromkeys(["j0", "j1", "y0", "y1"], 32)}

# name, value, the number of parts whose sum it is
CONSTANTS: list[tuple[str, Callable[[], mp.mpf], int]] = [
    ("HALF_PI", lambda: mp.pi / 2, 3),
    ("PI", lambda: +mp.pi, 2),
    ("ONE_OVER_PI", lambda: 1 / mp.pi, 2),
    ("THIRD", lambda: mp.mpf(1) / 3, 2),
    ("LN2", lambda: +mp.ln2, 2),
    ("LOG2E", lambda: 1 / mp.ln2, 2),
    ("LOG2_OF_10", lambda: mp.log(10, 2), 2),
    ("LOG10_OF_2", lambda: mp.log10(2), 2),
]


def rounded(value: mp.mpf, kind: str) -> float:
    return float(mp.mpf(value, prec=PRECISIONS[kind]))


def literal(value: mp.mpf, kind: str) -> str:
    mantissa, exponent = rounded(value, kind).hex().split("p")
    return f"{mantissa.rstrip('0')}p{exponent}{'f' if kind == 'float' else ''}"


def polynomial(kind: str, name: str, meaning: str, function: Real, interval: tuple[float, float], terms: int) -> str:
    """Interpolation at Chebyshev nodes is within a bit or two of the best fit."""
    centre = CENTRES.get(name, 0)
    around = [end - centre for end in interval]
    coefficients, error = mp.chebyfit(cache(lambda x: function(x + centre)), around, terms, error=True, asc=True)
    first, *rest = (literal(coefficient, kind) for coefficient in reversed(coefficients))
    steps = f"    x -= ({kind}){centre};\n" if centre else ""
    steps += "".join(f"    p = fma(p, x, {coefficient});\n" for coefficient in rest)
    return (
        f"// {meaning}. P is within {float(error):.1e} on [{interval[0]}, {interval[1]}].\n"
        f"HELPER {kind} {name}_polynomial({kind} x)\n{{\n    {kind} p = {first};\n{steps}    return p;\n}}\n"
    )


def split_constant(kind: str, name: str, value: mp.mpf, count: int) -> str:
    parts = []
    for _ in range(count):
        parts.append(literal(value, kind))
        value -= rounded(value, kind)
    return f"#define {name}_{kind} (({kind}{count})({', '.join(parts)}))\n"


def two_over_pi(kind: str, word: str, bits: int, count: int) -> str:
    with mp.workprec(bits * (count + 1)):
        words = ", ".join(f"{int(2 / mp.pi * 2 ** (bits * index)) % 2**bits:#x}" for index in range(count))
    lines = textwrap.fill(words, 120, initial_indent="    ", subsequent_indent="    ")
    return f"static constant {word} TWO_OVER_PI_{kind}[] = {{\n{lines}\n}};\n"


def polynomials(fits: list[Fit]) -> list[str]:
    return [
        polynomial(kind, name, meaning, function, interval, terms)
        for name, meaning, function, interval, counts in fits
        for kind, terms in zip(PRECISIONS, counts, strict=True)
        if terms
    ]


@mp.workdps(100)
def header() -> str:
    constants = (split_constant(kind, name, value(), count) for kind in PRECISIONS for name, value, count in CONSTANTS)
    tables = two_over_pi("float", "uint", 32, 8) + two_over_pi("double", "ulong", 64, 20)
    return "\n".join(
        [
            PREAMBLE,
            "// Each constant is the sum of its elements.\n" + "".join(constants),
            "// 2/pi, from its integer part on.\n" + tables,
            *polynomials(FITS),
        ]
    )


@mp.workdps(60)
def extra_header() -> str:
    constants = (split_constant(kind, "HALF_ROOT_PI", mp.sqrt(mp.pi) / 2, 2) for kind in PRECISIONS)
    return "\n".join([PREAMBLE, "".join(constants), *polynomials(EXTRA_FITS)])


if __name__ == "__main__":
    HEADER.write_text(header(), encoding="utf-8")
    EXTRA_HEADER.write_text(extra_header(), encoding="utf-8")
