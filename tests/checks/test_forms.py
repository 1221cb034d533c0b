"""A kernel gets the same verdict in whichever form it comes."""

import subprocess

import numpy as np
import pytest

import lanewise
from lanewise.compiler import load_program, units
from tests import outside
from tests.checks.cases import CASES, CORPUS, assert_found, built, cases_of, check, checked, unchecked

LIBCLC = "/usr/lib/clc/amdgcn--amdhsa.bc"
HELPER = "void put(local int *array, int index, int value) { array[index] = value; }\n"
KERNEL = """void put(local int *array, int index, int value);
typedef struct { char tag; int numbers[3]; } Bundle;
kernel void k(global int *out, Bundle bundle, int faulty)
{
    local int shared[8];
    int t = get_local_id(0), own[2];
    float whole;
    own[t & 1] = bundle.numbers[t % 3] + 2 * fract(t + 0.5f, &whole);
    put(shared, t + (faulty == 1 && t == 7), own[(t ^ faulty == 2) & 1] + whole);
    if (faulty != 3)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[t] = shared[t & 6] / (faulty != 4);
}
"""


def clang(source, folder, *flags):
    command = [outside.program("clang-14"), "-w", "-cl-std=CL1.2", "-emit-llvm", "-c", source, *flags]
    subprocess.run([*command, "-o", folder / "k.bc"], check=True)
    return load_program(folder / "k.bc")["k"]


def linked(source, folder):
    settings = units.Settings("-w", folder, None)
    parts = [units.compile_object(text, {}, settings).unit for text in (KERNEL, HELPER)]
    return units.build(units.from_binary(units.to_binary(units.link(parts).unit)), settings).executable["k"]


AMDGCN = ("-target", "amdgcn-amd-amdhsa", "-mcpu=tahiti", "-nogpulib")
FORMS = {
    "-cl-opt-disable": lambda source, _: built(source, "-cl-opt-disable"),
    "libclc": lambda source, _: load_program(source, "-w", builtins=outside.file(LIBCLC))["k"],
    "spir64": lambda source, folder: clang(source, folder, "-target", "spir64", "-O0", "-g"),
    "optimised spir": lambda source, folder: clang(source, folder, "-target", "spir", "-O2"),
    "amdgcn": lambda source, folder: clang(source, folder, *AMDGCN, "-O0"),
    "optimised amdgcn": lambda source, folder: clang(source, folder, *AMDGCN, "-O2", "-g"),
    "linked": linked,
}


@pytest.mark.parametrize("form", [pytest.param(f, marks=[pytest.mark.thorough] * (f != "linked")) for f in FORMS])
def test_a_fault_of_each_kind(form, tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL + HELPER)
    kernel = FORMS[form](tmp_path / "k.cl", tmp_path)

    def launch(faulty):
        out = np.zeros(8, np.int32)
        findings = check(kernel, 8, 8, out, np.int32([0, 10, 20, 30]).tobytes(), np.int32(faulty).tobytes())
        return findings, out.tolist()

    assert launch(0) == ([], [11, 11, 33, 33, 25, 25, 17, 17])
    assert [(each.cause, each.location.name, each.location.offset) for each in launch(1)[0]] == [
        ("outside", "shared", 32)
    ]
    assert [each.cause for each in launch(3)[0]] == ["read-write"]
    if "optimised" not in form:  # An optimiser takes it that these never happen, and removes them.
        assert [each.cause for each in launch(2)[0]] == ["uninitialized-store"]
        assert [each.cause for each in launch(4)[0]] == ["division-by-zero"]


@pytest.mark.thorough
@pytest.mark.parametrize("form", ["-cl-opt-disable", "optimised amdgcn"])
def test_the_idioms_are_silent(form, tmp_path):
    kernel = FORMS[form](CORPUS / "idioms.cl", tmp_path)
    # The optimiser turns a pointer into an index past the first array. The older clang lacks the last case.
    impossible = {"matrix as one row", "struct as an array of words", "double buffering"} if "amdgcn" in form else set()
    for name in sorted({*cases_of("idioms")} - impossible):
        assert checked(name, False, kernel) == ([], unchecked(name)), name


@pytest.mark.thorough
def test_values_are_followed_without_marks_of_lifetime():
    kernel = built(CORPUS / "values.cl", "-cl-opt-disable")
    for name in cases_of("values"):
        assert_found(name, checked(name, True, kernel)[0])
        assert checked(name, False, kernel)[0] == [], name


@pytest.fixture(scope="module")
def code_object(tmp_path_factory):
    kernels = {}
    for name in ("accesses", "races", "collectives"):
        path = tmp_path_factory.mktemp("code") / "k.hsaco"
        path.write_bytes(built(CORPUS / f"{name}.cl").program.binary)
        kernels[name] = lanewise.compile(path)["k"]
    return lambda name, faulty: checked(name, faulty, kernels[CASES[name].path.stem], machine_code=True)


@pytest.mark.parametrize(
    "name",
    [
        *("past a buffer", "atomic past a buffer", "past a constant buffer", "null buffer", "past a local buffer"),
        *("write to a read-only buffer", "wavefronts in local memory", "work-groups that both write"),
        *("flag that one clears and all set", "barrier that lanes skip", "barrier after a wavefront has returned"),
    ],
)
def test_machine_code_gets_the_checks_that_remain_possible(name, code_object):
    assert [finding.cause for finding in code_object(name, True)[0]] == [CASES[name].cause]


@pytest.mark.thorough
@pytest.mark.parametrize("name", cases_of("accesses", "races", "collectives"))
def test_correct_machine_code_is_silent(name, code_object):
    assert code_object(name, False) == ([], unchecked(name))
