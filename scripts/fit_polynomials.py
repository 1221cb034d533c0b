"""Writes the polynomials and constants of the builtin library. Run it after changing a fit."""

import textwrap
from collections.abc import Callable
from pathlib import Path

import mpmath as mp

HEADER = Path(__file__).parent.parent / "src/lanewise/compiler/library/generic/lanewise_coefficients.h"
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


QUARTER_TURN = (0, 0.64)  # (pi/4)^2, with room for a quadrant that was rounded the other way

# name, what P stands for, P, its interval, its number of terms for float and for double
FITS: list[tuple[str, str, Real, tuple[float, float], tuple[int, int]]] = [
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
    coefficients, error = mp.chebyfit(function, interval, terms, error=True, asc=True)
    first, *rest = (literal(coefficient, kind) for coefficient in reversed(coefficients))
    steps = "".join(f"    p = fma(p, x, {coefficient});\n" for coefficient in rest)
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


@mp.workdps(100)
def header() -> str:
    constants = (split_constant(kind, name, value(), count) for kind in PRECISIONS for name, value, count in CONSTANTS)
    tables = two_over_pi("float", "uint", 32, 8) + two_over_pi("double", "ulong", 64, 20)
    return "\n".join(
        [
            "// Written by scripts/fit_polynomials.py.\n#pragma once\n",
            "// Each constant is the sum of its elements.\n" + "".join(constants),
            "// 2/pi, from its integer part on.\n" + tables,
            *(
                polynomial(kind, name, meaning, function, interval, terms)
                for name, meaning, function, interval, counts in FITS
                for kind, terms in zip(PRECISIONS, counts, strict=True)
            ),
        ]
    )


if __name__ == "__main__":
    HEADER.write_text(header(), encoding="utf-8")
