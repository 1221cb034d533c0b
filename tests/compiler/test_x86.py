"""The CPU has its own exponentials and logarithms, and works out in software what x86-64-v2 has no instruction for."""

from fractions import Fraction

import numpy as np
import pytest

from tests.compiler import accuracy
from tests.compiler.accuracy import FUNCTIONS, exact_values
from tests.compiler.evaluate import FLOATS, assert_within, evaluate, random_floats

pytestmark = pytest.mark.thorough


def test_its_own_functions_are_within_their_bounds():
    x = accuracy.sample("float", 100)["x"]
    texts = [f"{name}(x)" for name in ("exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt")]
    for text, found in evaluate(dict.fromkeys(texts, "float"), device="cpu", x=x).items():
        assert_within(FUNCTIONS[text].bound, found, exact_values(FUNCTIONS[text], x), x)


@pytest.mark.parametrize("kind", FLOATS)
@np.errstate(all="ignore")
def test_what_is_done_in_software_is_exact(kind):
    dtype, rng = FLOATS[kind], np.random.default_rng(2)
    x, y, z = (np.ldexp(rng.uniform(-2, 2, 2000), rng.integers(-30, 18, 2000)).astype(dtype) for _ in range(3))
    z[::2] = -(x * y)[::2]  # Only the product's rounding error is left.
    w, n = random_floats(rng, dtype, 2000), rng.integers(-2, 3, 2000, np.int32) * np.int32(np.finfo(dtype).maxexp // 2)
    texts = ["fma(x, y, z)", "ldexp(w, n)", "({ int e; frexp(w, &e); })"]
    texts.append("({ ushort h; vstore_half(x, 0, (half *)&h); vload_half(0, (half *)&h); })")
    fused, scaled, mantissas, halves = evaluate(
        dict.fromkeys(texts, kind), device="cpu", x=x, y=y, z=z, w=w, n=n
    ).values()
    for found, *row in zip(fused, x.tolist(), y.tolist(), z.tolist(), strict=True):
        a, b, c = map(Fraction, row)
        assert abs(Fraction(float(found)) - a * b - c) <= Fraction(float(np.spacing(abs(found)))) / 2
    assert np.array_equal(scaled, np.ldexp(w, n)) and np.array_equal(mantissas, np.frexp(w)[0])
    assert np.array_equal(halves, x.astype(np.float16))
