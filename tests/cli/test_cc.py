from pathlib import Path

import pytest
from click.testing import CliRunner

from lanewise.cli.cc import cc
from lanewise.compiler import load_program
from lanewise.model.errors import InputError


def run(*arguments):
    return CliRunner().invoke(cc, arguments, catch_exceptions=False)


def machine_code(program):
    return [program.code.image[function.address :][: function.size] for function in program.code.functions]


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text("typedef float real;\nkernel void NAME(global real *a) { *a = sin(a[get_local_id(0)]); }")


def test_build_options_are_typed_as_for_a_compiler():
    run("-D", "NAME=Short", "k.cl", "-cl-opt-disable", "-DSIZE=4", "-I", "no where", "--build-options", "-w")
    assert load_program(Path("k.hsaco"))["Short"].info.private_bytes > 0


@pytest.mark.parametrize(
    ("flags", "made"), [([], "k.hsaco"), (["-S"], "k.s"), (["--emit-llvm"], "k.bc"), (["-S", "--emit-llvm"], "k.ll")]
)
def test_each_product_loads_as_the_same_program(flags, made):
    run("k.cl", *flags)
    program, direct = load_program(Path(made)), load_program(Path("k.cl"))
    assert machine_code(program) == machine_code(direct)
    assert (program["NAME"].info.parameters, program.log) == (direct["NAME"].info.parameters, "")
    assert program.code.lines == direct.code.lines


def test_bitcode_can_be_rebuilt_for_wide_groups_and_keeps_its_source():
    run("k.cl", "--emit-llvm", "-o", "out.bc")
    kernel = load_program(Path("out.bc"))["NAME"].for_group_size(1024)
    assert (kernel.info.max_group_size, kernel.code.sources) == (1024, {"k.cl": Path("k.cl").read_text()})


def test_warnings_go_to_standard_error_and_a_dash_is_standard_output():
    result = run("k.cl", "-S", "-o", "-", "-DA=1", "-DA=2")
    assert "s_endpgm" in result.stdout
    assert "'A' macro redefined" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["k.cl", "k.cl"], "one file at a time"),
        (["k.cl", "-o"], "needs a file name"),
        (["k.cl", "-o", "./k.cl"], "overwritten by its own output"),
        (["none.cl"], "none.cl: cannot be read"),
        (["k.cl", "--builtins", "k.cl"], "is not LLVM bitcode"),
        (["k.cl", "--emit-lvm"], "is not known"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments)


def test_assembly_of_a_kernel_with_much_local_memory_assembles(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *a) { volatile local int t[4000]; t[*a] = 1; }")
    run("-S", str(tmp_path / "k.cl"), "-o", str(tmp_path / "k.s"))
    assert load_program(tmp_path / "k.s")["k"].info.local_bytes == 16000
