"""setSamplingFactor while sampling is off."""

import pytest

from lanewise.compiler import compile_source
from lanewise.model.errors import BuildError

LOOP = "for (int i = 0; i < n; i++) data[i] += i;"
THOROUGH = pytest.mark.thorough


def built(body):
    return compile_source(f"#include <lanewise.h>\nkernel void k(global int *data, int n) {{\n{body}\n}}")


def test_a_marked_kernel_has_the_code_of_an_unmarked_one():
    marked = built(
        f'int all = n; n = sampledIterations(SAMPLING_LOW, n); setSamplingFactor("i", 1.0f * all / n); {LOOP}'
    )
    assert marked.code.image.endswith(built(LOOP).code.image[marked["k"].info.entry :])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f'{LOOP} setSamplingFactor("x", 2);', r'\("x", ...\) has no loop after it'),
        (f'setSamplingFactor("x", 0.3f); {LOOP}', "factor 0.3, but it must be finite and at least 1"),
        (f'setSamplingFactor(n ? "x" : "y", 2); {LOOP}', "must be a literal"),
        pytest.param(f'while (n--) setSamplingFactor("x", 2); {LOOP}', "no loop after it", marks=THOROUGH),
        pytest.param(f'if (n) setSamplingFactor("x", 2); else {LOOP}', "no loop after it", marks=THOROUGH),
        pytest.param(f'setSamplingFactor("x", INFINITY); {LOOP}', "factor inf", marks=THOROUGH),
        pytest.param(f'setSamplingFactor("", 2); setSamplingFactor("y", 2); {LOOP}', "same loop", marks=THOROUGH),
        pytest.param('setSamplingFactor("x", 2); for (;;) data[n++] = 0;', "no condition", marks=THOROUGH),
    ],
)
def test_a_misuse_does_not_build(body, words):
    with pytest.raises(BuildError, match=f"^input.cl:3: .*{words}"):
        built(body)
