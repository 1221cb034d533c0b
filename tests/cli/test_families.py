"""Which family a command builds for, and which machine it runs on."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.model.errors import InputError

PLAIN = "kernel void k(global int *a) { *a = 7; }"
HALVES = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global half2 *a, half x, half2 y) { a[get_global_id(0)] = a[get_global_id(0)] * x + y; }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(PLAIN)


def launch_of(program, arguments="<size=4 fill=0 dump>"):
    Path("k.sim").write_text(f"{program} k 1 1 1 1 1 1 {arguments}")
    return "k.sim"


@pytest.mark.parametrize(
    ("flags", "made"),
    [
        ([], "k.hsaco"),
        *(pytest.param(*each, marks=pytest.mark.thorough) for each in [(["-S"], "k.s"), (["--emit-llvm"], "k.bc")]),
    ],
)
def test_what_is_built_for_a_family_runs_on_its_first_machine_and_on_no_other_family(command, flags, made):
    assert command("cc", "--machine", "w7800", "k.cl", *flags).status == 0
    done = command("run", launch_of(made), "--json", "result.json")
    assert (done.status, "a[0] = 7" in done.out) == (0, True), done.err
    assert json.loads(Path("result.json").read_text())["machine"]["name"] == "rx7900xtx"
    for words in (("run", "k.sim"), ("disasm", made), ("cc", made, "-o", "again")):
        refused = command(*words, "--machine", "mi300x")
        assert (refused.status, "is built for RDNA3, not for CDNA3" in refused.err) == (2, True)
    assert lanewise.run(lanewise.compile(Path(made))["k"], 1, 1, out := np.zeros(1, np.int32)) and out[0] == 7


def test_disasm_shows_the_code_of_the_chosen_machine(command):
    assert "global_store_b32" in command("disasm", "--machine", "w7800", "k.cl").out
    assert "buffer_store_dword" in command("disasm", "k.cl").out


@pytest.mark.parametrize(
    "flags",
    [
        ["--machine", "w7800", "-mwavefrontsize64"],
        *(pytest.param(["--machine", name], marks=pytest.mark.thorough) for name in ("w7800", "mi300x")),
    ],
)
def test_a_disassembly_assembles_without_options_to_the_same_code(command, flags):
    Path("k.cl").write_text("kernel void k(global int *a) { if (a[get_local_id(0)] > 3) a[get_local_id(0)] = 7; }")
    assert command("cc", "k.cl", *flags).status == 0
    Path("again.s").write_text(command("disasm", "k.hsaco").out)
    assert (done := command("cc", "again.s")).status == 0, done.err
    first, again = (lanewise.compile(Path(name)).code for name in ("k.hsaco", "again.hsaco"))
    (kernel,), (text,) = first.functions, again.functions
    assert first.image[kernel.address :][: kernel.size] == again.image[text.address :][: text.size]


@pytest.mark.parametrize(
    ("target", "family"),
    [
        ("gfx942:sramecc+:xnack-", "cdna3"),
        ("gfx9-4-generic", "cdna3"),
        ("gfx1102", "rdna3"),
        ("gfx601", "southern_islands"),
    ],
)
def test_assembly_may_name_any_processor_of_a_family_and_its_settings(target, family):
    Path("k.s").write_text(f'.amdhsa_code_object_version 6\n.amdgcn_target "amdgcn-amd-amdhsa--{target}"\ns_endpgm')
    assert lanewise.compile(Path("k.s")).family == family


def test_code_that_no_machine_runs_is_told_what_they_do_run(command):
    assert command("cc", "--machine", "mi300x", "k.cl").status == 0
    binary = Path("k.hsaco").read_bytes().replace(b"gfx942", b"gfx90a")
    Path("k.hsaco").write_bytes(binary[:48] + b"\x3f" + binary[49:])  # EF_AMDGPU_MACH_AMDGCN_GFX90A
    Path("k.s").write_text('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"')
    for name in ("k.hsaco", "k.s"):
        refused = command("disasm", name)
        assert refused.status == 2 and all(each in refused.err for each in ("gfx90a", "gfx600", "gfx942", "gfx1100"))
    Path("k.co").write_bytes(b"__CLANG_OFFLOAD_BUNDLE__" + binary)
    assert "offload bundle cannot be read" in command("disasm", "k.co").err


@pytest.mark.thorough
def test_assembly_that_names_no_processor_is_told_which_machines_take_it(command):
    Path("k.s").write_text("v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3")
    assert "for the machines rx7900xtx and w7800." in command("cc", "k.s").err


@pytest.mark.thorough
def test_a_kernel_in_the_later_language_is_told_the_option(command):
    Path("k.cl").write_text("kernel void k(global int *a) { *a = work_group_reduce_add(1); }")
    assert "compiles with the option -cl-std=CL3.0.\n" in command("cc", "k.cl", "--machine", "w7800").err
    assert "-cl-std=CL3.0, for the machines mi300x," in command("cc", "k.cl", "-S").err
    Path("k.cl").write_text("kernel void k(global int *a) { *a = b; }")
    assert "-cl-std" not in command("cc", "k.cl").err


@pytest.mark.thorough
def test_python_reports_a_kernels_own_mistake_and_not_what_the_first_family_lacks():
    with pytest.raises(lanewise.BuildError, match="undeclared identifier 'z'") as caught:
        lanewise.compile(HALVES.replace("+ y", "+ z"))
    assert caught.value.log.count("error:") == 1 and "cl_khr_fp16" not in caught.value.log


def test_a_processor_is_not_taken_for_the_board_with_the_nearest_name(command):
    assert "Name a board" in command("cc", "k.cl", "--machine", "gfx942").err


def test_a_listed_mask_has_as_many_bits_as_the_wavefront(command):
    assert "(0,0,0) w0 00000001 " in command("run", launch_of("k.cl"), "--machine", "w7800", "--trace-isa").err


def test_a_kernel_that_needs_more_is_told_which_machines_have_it(command):
    Path("k.cl").write_text(HALVES)
    sim = launch_of("k.cl", "<size=4 dump> 1.5 -2 <> 0.5 <> 1 2")
    refused = command("run", sim)
    assert refused.status == 2 and all(name in refused.err for name in ("needs more than", "mi300x", "w7800"))
    assert "a[0] = 1.75\n  a[1] = 1\n" in command("run", sim, "--machine", "w7800").out


@pytest.mark.thorough
def test_so_is_one_that_needs_more_local_memory(command):
    Path("k.cl").write_text("kernel void k(global int *a) { volatile local int b[10000]; *a = b[*a]; }")
    assert "mi300x" in command("run", launch_of("k.cl")).err
    Path("k.cl").write_text("kernel void k(local int *a) {}")
    assert "mi300x" in command("run", launch_of("k.cl", "<size=40000>")).err


@pytest.mark.thorough
def test_python_builds_for_a_family_when_it_first_launches_there():
    kernel = lanewise.compile(HALVES)["k"]
    for machine in ("w7800", "mi300x"):
        lanewise.run(kernel, 2, 2, a := np.float16([1.5, -2, 3, 4]), 0.5, (1, 2), machine=machine)
        assert a.tolist() == [1.75, 1, 2.5, 4]
    with pytest.raises(InputError, match="needs more than Southern Islands has"):
        lanewise.run(kernel, 2, 2, a, 0.5, (1, 2))


@pytest.mark.thorough
def test_a_sweep_builds_for_the_family_of_each_point(command):
    done = command("sweep", launch_of("k.cl"), "--vary", "machine=hd7970,mi300x,w7800", "--out", "out", "--workers", 1)
    assert done.status == 0, done.err
    (table,) = Path("out").glob("*.csv")
    assert [row["status"] for row in csv.DictReader(table.read_text().splitlines())] == ["ok"] * 3
