"""Writes the polynomials and constants of the builtin library. Run it after changing a fit."""

from collections.abc import Callable
from pathlib import Path

import mpmath as mp
import numpy as np

HEADER = Path(__file__).parent.parent / "src/lanewise/compiler/library/generic/lanewise_coefficients.h"
mp.mp.dps = 100

Real = Callable[[mp.mpf], mp.mpf]


def odd_tail(function: Real) -> Real:
    """P such that function(x) = x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 2 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 2)


QUARTER_TURN = (0, 0.64)  # (pi/4)^2, with room for a quadrant that was rounded the other way

# name, what P stands for, P, its interval, its number of terms
FITS: list[tuple[str, str, Real, tuple[float, float], int]] = [
    ("SIN", "sin x = x + x^3 P(x^2)", odd_tail(mp.sin), QUARTER_TURN, 3),
    ("COS", "cos x = 1 + x^2 P(x^2)", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, QUARTER_TURN, 4),
    ("TAN", "tan x = x + x^3 P(x^2)", odd_tail(mp.tan), QUARTER_TURN, 7),
    ("ASIN", "asin x = x + x^3 P(x^2)", odd_tail(mp.asin), (0, 0.25), 5),
    ("ATAN", "atan x = x + x^3 P(x^2)", odd_tail(mp.atan), (0, 1), 9),
    ("SINH", "sinh x = x + x^3 P(x^2)", odd_tail(mp.sinh), (0, 1), 4),
    ("TANH", "tanh x = x + x^3 P(x^2)", odd_tail(mp.tanh), (0, 0.391), 5),
    ("ATANH", "atanh x = x + x^3 P(x^2)", odd_tail(mp.atanh), (0, 0.0295), 4),
    ("EXPM1", "e^x - 1 = x + x^2 P(x)", lambda x: mp.hyp1f1(1, 3, x) / 2, (-0.35, 0.35), 6),
    ("ERF", "erf x = x P(x^2)", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), (0, 1), 7),
    ("ERFC", "erfc x = e^(-x^2) P((x - 2) / (x + 2)) / (x + 2)", scaled_erfc, (-1, 0.67), 11),
]

# name, value, the number of floats whose sum it is
CONSTANTS = [("HALF_PI", mp.pi / 2, 3), ("PI", mp.pi, 2), ("ONE_OVER_PI", 1 / mp.pi, 2)]
CONSTANTS += [("LN2", mp.ln2, 2), ("LOG2E", 1 / mp.ln2, 2)]


def literal(value: mp.mpf) -> str:
    mantissa, exponent = float(np.float32(float(value))).hex().split("p")
    return f"{mantissa.rstrip('0')}p{exponent}f"


def polynomial(name: str, meaning: str, function: Real, interval: tuple[float, float], terms: int) -> str:
    """Interpolation at Chebyshev nodes is within a bit or two of the best fit."""
    coefficients, error = mp.chebyfit(function, interval, terms, error=True, asc=True)
    first, *rest = map(literal, reversed(coefficients))
    steps = "".join(f"    p = fma(p, x, {coefficient});\n" for coefficient in rest)
    return (
        f"// {meaning}. P is within {float(error):.1e} on [{interval[0]}, {interval[1]}].\n"
        f"HELPER float {name.lower()}_polynomial(float x)\n{{\n    float p = {first};\n{steps}    return p;\n}}\n"
    )


def split_constant(name: str, value: mp.mpf, parts: int) -> str:
    lines = ""
    for part in range(1, parts + 1):
        lines += f"#define {name}_{part} ({literal(value)})\n"
        value -= float(np.float32(float(value)))
    return lines


def header() -> str:
    words = (f"{int(2 / mp.pi * 2 ** (32 * word)) % 2**32:#x}" for word in range(8))
    return "\n".join(
        [
            "// Written by scripts/fit_polynomials.py.\n#pragma once\n",
            "// Constants as sums of floats.\n" + "".join(split_constant(*constant) for constant in CONSTANTS),
            f"// 2/pi, from its integer part on.\nstatic constant uint TWO_OVER_PI[] = {{{', '.join(words)}}};\n",
            *(polynomial(*fit) for fit in FITS),
        ]
    )


if __name__ == "__main__":
    HEADER.write_text(header(), encoding="utf-8")
