"""A checked launch is run again with the usual build, whose values it leaves."""

from functools import cache

import numpy as np
import pytest

import lanewise
from lanewise.checks.options import Checks
from lanewise.compiler.checking.settling import settled
from lanewise.machines import load_machine
from lanewise.model.launch import NDRange
from lanewise.model.limits import Limits
from lanewise.system.comparing import Comparison
from lanewise.system.device import Device
from tests.checks.cases import cases_of, checked

ITEMS = 128
START = "kernel void k(global int *a, global float *f, int n) { int i = get_global_id(0);\n"


@cache
def kernel(body, options=""):
    return lanewise.compile(f"{START}{body} }}", f"-w {options}")["k"]


def buffers():
    return np.arange(ITEMS, dtype=np.int32), np.linspace(0.1, 9, ITEMS, dtype=np.float32)


def check(built, n=1, **options):
    arrays = buffers()
    result = lanewise.check(built, ITEMS, ITEMS, *arrays, n, **options)
    assert not result.unchecked
    return result, [array.tobytes() for array in arrays]


def run(built, n=1):
    lanewise.run(built, ITEMS, ITEMS, *(arrays := buffers()), n)
    return [array.tobytes() for array in arrays]


def without_usual_build(built, n=1):
    arguments = [*(arrays := buffers()), np.int32(n).tobytes()]
    device = Device(load_machine(), Limits(), print_to=lambda text: None)
    device.check(built, NDRange((ITEMS, 1, 1), (ITEMS, 1, 1)), arguments, Checks(usual_build=False))
    return [array.tobytes() for array in arrays]


@pytest.fixture
def miscompiled(monkeypatch):
    """Makes a kernel whose usual builds come from another source than its builds for checking."""

    def miscompiled(body, old, new):
        right, wrong = kernel(body), lanewise.compile(f"{START}{body.replace(old, new)} }}")["k"]
        for mistaken, program in ((wrong.program, right.program), (settled(wrong.program), settled(right.program))):
            monkeypatch.setattr(mistaken, "for_checking", program.for_checking)
        return wrong

    return miscompiled


def test_an_overflow_that_the_optimiser_relies_on_is_found_and_named():
    built = kernel("if (i == 3)\n a[i] = n + 1 > n;")
    result, left = check(built, 2**31 - 1)
    (finding,) = result.findings
    assert (finding.kind, finding.line, finding.location.name, finding.location.offset) == ("build-differs", 3, "a", 12)
    assert (
        "leaves 0x00000001 at offset 12 of buffer 'a', where the build for checking leaves 0x00000000" in result.report
    )
    assert "--signed-overflow" in result.report
    skipped, same = check(built, 2**31 - 1, skip="build-differs")
    assert skipped.findings == []
    assert left == same == run(built, 2**31 - 1) != without_usual_build(built, 2**31 - 1)
    assert check(built, 5)[0].findings == []


def test_a_usual_build_that_never_ends_differs():
    built = kernel("int steps = 0; for (int j = n; j > 0; j++) steps += a[j & 63] > 7; f[i] = steps;")
    result, left = check(built, 2**31 - 3)
    assert (result.outcome, [each.kind for each in result.findings]) == ("finished", ["build-differs"])
    assert np.frombuffer(left[1], np.float32).tolist() == [3] * ITEMS


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("body", "old", "new", "words"),
    [
        ("a[i] += n;", "a[i]", "a[i + (1l << 31)]", "fails where the build for checking does not"),
        ("a[i] = -1 - (i == 5);", "5", "6", "leaves 0xffffffff at offset 20"),  # Both look like NaNs.
        ("f[i] = sin(f[i]) / 3 + (i == 5) * 1e-7f;", "5", "6", "at offset 20 of buffer 'f'"),
        ("int at = atomic_inc(a); if (at < 99) f[at] = i + 5;", "5", "6", "at offset 0 of buffer 'f'"),
        ("if (i != 5) atomic_add(a, i);", "!= 5", "> 5", "at offset 0 of buffer 'a'"),
        ('if (i == 5) printf("%d\\n", n + 5);', "+ 5", "+ 6", "prints other text"),
    ],
)
def test_a_miscompiled_kernel_is_found(miscompiled, body, old, new, words):
    (finding,) = check(miscompiled(body, old, new))[0].findings
    assert finding.kind == "build-differs"
    assert words in finding.message


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("if (i == 0) f[0] = nan(0u) + n;", "nan(0u) + n", "as_float(-2)"),
        (
            "int at = atomic_inc(a); f[at] = i;",
            "int at",
            "int at; if (i & 1) at = atomic_inc(a); barrier(0); if (~i & 1) at",
        ),
        ("atomic_cmpxchg(a, 0, i + 1);", "atomic_cmpxchg(a, 0, i + 1)", "if (i) atomic_cmpxchg(a, 0, i + 1)"),
        ("atomic_xchg(a, i);", "atomic_xchg(a, i)", "if (i) atomic_xchg(a, i); barrier(0); if (!i) atomic_xchg(a, 0)"),
        ("if (i < 8) ((global char3 *)a)[i] = n;", "char3 *)a)[i] = n", "char4 *)a)[i] = (char4)(n, n, n, 77)"),
    ],
)
def test_builds_may_differ_in_what_opencl_leaves_open(miscompiled, body, old, new):
    built = miscompiled(body, old, new)
    result, left = check(built)
    assert result.findings == []
    assert left == run(built) != without_usual_build(built)


@pytest.mark.parametrize(
    ("body", "options"),
    [
        (
            "float t[2] = {3, 7}, x = f[i]; for (int j = 0; j < 2; j++) x /= t[j]; a[i] = as_int(x) % 5;",
            "-cl-fast-relaxed-math",
        ),
        (
            "constant float t[] = {7, 1234.5f}; for (int j = 0; j < 2; j++) a[i] = as_int(native_sin(t[j])) % 99;",
            "",
        ),
        ("local int shared[4]; int own[4]; a[i] = (size_t)(shared + n) + (size_t)own;", ""),
    ],
)
def test_builds_that_really_differ_for_a_good_reason_pass(body, options):
    result, left = check(built := kernel(body, options))
    assert result.findings == []
    assert left == run(built) != without_usual_build(built)


@pytest.mark.thorough
def test_a_loop_that_only_the_usual_build_keeps_is_no_hang():
    built = kernel("if (i == 0) { volatile int j = 0; while (j < n) j++; a[0] = j; }")
    result, left = check(built, 700_000)
    assert (result.findings, left) == ([], run(built, 700_000))


def test_text_warnings_plugins_and_updates_happen_once(capfd):
    class Counting:
        launches = 0

        def on_launch(self, launch):
            self.launches += 1

    built = kernel('a[i] += n; if (i == 5) printf("five %d %d\\n", a[i]);')
    _, left = check(built, plugins=[plugin := Counting()])
    out, err = capfd.readouterr()
    assert (out.count("five 6"), err.count("warning"), plugin.launches) == (1, 1, 1)
    assert np.frombuffer(left[0], np.int32).tolist() == [*range(1, ITEMS + 1)]


def test_an_interruption_of_the_usual_build_leaves_the_checked_values(miscompiled):
    built = miscompiled("a[i] += n;", "a[i] += n", "for (int j = 0; j < 99999; j++) atomic_inc(a + i)")

    def interrupt(finished, total):
        if arrays[0][0] > 1:
            raise KeyboardInterrupt

    arguments = [*(arrays := buffers()), np.int32(1).tobytes()]
    result = Device(load_machine(), Limits(), interrupt).check(
        built, NDRange((1, 1, 1), (1, 1, 1)), arguments, Checks()
    )
    assert (result.outcome, result.findings, arrays[0][0]) == ("interrupted", [], 1)


@pytest.mark.thorough
@pytest.mark.parametrize("name", cases_of("idioms", "races"))
def test_further_runs_find_no_fault_with_correct_builds(name, monkeypatch):
    monkeypatch.setattr(Comparison, "_agree", lambda *_: False)
    assert checked(name, faulty=False)[0] == []


def test_the_build_that_decides_takes_builtins_of_uniform_operands():
    built = kernel("a[i] = as_int(sqrt((float)n) / 3 + (float)sqrt((double3)(n, 4, 9)).y);")
    strict = settled(built.program)
    assert strict is not built.program
    assert run(strict["k"], 81)[0] == np.full(ITEMS, 5, np.float32).tobytes()
