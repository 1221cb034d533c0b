"""LLVM divides in fewer bits when it knows that the operands are small, and by itself gets some cases wrong."""

import numpy as np
import pytest

import lanewise

CASES = [("uint", bits) for bits in (8, 16, 23, 24, 25, 32)] + [("ulong", bits) for bits in (24, 32, 33, 64)]
CASES += [("int", bits) for bits in (8, 16, 23, 24, 25)] + [("long", bits) for bits in (16, 24, 32, 33)]
COUNT = 4096


def operands(kind, bits):
    """Dividends at and just below multiples of the divisor, where rounding shows, and the ends of the range."""
    chance, signed = np.random.default_rng(bits), not kind.startswith("u")
    most = 2 ** (bits - signed) - 1
    sizes, shifts = (
        chance.integers(most // 2, most, (2, COUNT), np.uint64).astype(object),
        chance.integers(0, bits, COUNT),
    )
    b = np.maximum(sizes[0] >> shifts.astype(object), 1)
    a = np.maximum(sizes[1] // b * b - chance.integers(0, 2, COUNT).astype(object), 0)
    if signed:
        a, b = (each * chance.choice([-1, 1], COUNT).astype(object) for each in (a, b))
        a[:3], b[:3] = -most - 1, (-1, 1, -most - 1)
    return a, b


@pytest.mark.parametrize("options", ["", pytest.param("-cl-opt-disable", marks=pytest.mark.thorough)])
def test_quotients_and_remainders_are_exact_at_every_known_width(options):
    source = ""
    for kind, bits in CASES:
        unused = (64 if "long" in kind else 32) - bits
        source += f"""
        kernel void {kind}{bits}_bits(global {kind} *a, global {kind} *b, global {kind} *out) {{
            int i = get_global_id(0);
            {kind} x = a[i] << {unused} >> {unused}, y = b[i] << {unused} >> {unused};
            vstore2(({kind}2)(x / y, x % y), i, out);
        }}"""
    program = lanewise.compile(source, options)
    for kind, bits in CASES:
        a, b = operands(kind, bits)
        dtype = f"{'u' if kind.startswith('u') else 'i'}{8 if 'long' in kind else 4}"
        out = np.zeros((COUNT, 2), dtype)
        lanewise.run(program[f"{kind}{bits}_bits"], COUNT, 256, a.astype(dtype), b.astype(dtype), out)
        quotient = abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1).astype(object)
        assert out.T.tolist() == [quotient.tolist(), (a - quotient * b).tolist()], (kind, bits)
