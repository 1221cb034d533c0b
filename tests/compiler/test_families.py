"""A second family of AMD's needs only a target."""

import sys
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from lanewise import gpus
from lanewise.compiler import compile_source, load_program
from lanewise.compiler.checking.plan import Variant
from lanewise.compiler.job import from_text
from lanewise.compiler.pipeline import translate
from lanewise.gpus.amd.si.target import TARGET
from lanewise.gpus.amd.target import AmdTarget
from lanewise.model.errors import InputError

SOURCE = "kernel void k(global int *a) { a[get_global_id(0)] /= a[0]; }"
GFX900 = 0x2C  # EF_AMDGPU_MACH, from LLVM's "User Guide for AMDGPU Backend"
VEGA = AmdTarget(
    title="Vega",
    processor="gfx900",
    processor_family=("gfx900",),
    machines=(GFX900,),
    extensions=TARGET.extensions,
    flags=(),
)


@pytest.fixture
def vega(monkeypatch):
    monkeypatch.setitem(gpus.FAMILIES, "vega", "vega")
    monkeypatch.setitem(sys.modules, "lanewise.gpus.vega.target", SimpleNamespace(TARGET=VEGA, __spec__=True))
    monkeypatch.setitem(sys.modules, "lanewise.gpus.vega.family", SimpleNamespace(FAMILY=VEGA))
    yield compile_source(SOURCE).for_family("vega")
    gpus.target_of.cache_clear()


@pytest.mark.parametrize("family", gpus.FAMILIES)
def test_the_quick_way_to_a_target_finds_the_familys(family):
    assert gpus.target_of(family) is gpus.family_named(family).target


def test_a_program_serves_its_own_family_and_none_without_a_compiler():
    kernel = compile_source(SOURCE)["k"]
    assert kernel.for_family(kernel.program.family) is kernel
    with pytest.raises(InputError, match="is built for Southern Islands, not for Mini"):
        kernel.for_family("mini")


@pytest.mark.thorough
def test_source_is_built_again_for_another_family(vega):
    program = compile_source(SOURCE)
    assert program["k"].for_family("vega").program is program.for_family("vega")
    for built in (vega, vega.for_checking(Variant("k")), vega["k"].for_group_size(512).program):
        assert (built.family, built.binary[48]) == ("vega", GFX900)
    assert vega.for_family(program.family).binary == program.binary


@pytest.mark.thorough
@pytest.mark.parametrize("product", ["code object", "bitcode"])
def test_a_file_says_which_family_it_is_for(vega, tmp_path, product):
    job = replace(from_text("OpenCL C", SOURCE, "k.cl"), family="vega")
    (tmp_path / "k").write_bytes(translate(job, product).content)
    program = load_program(tmp_path / "k")
    assert (program.family, program.binary[48]) == ("vega", GFX900)
    with pytest.raises(InputError, match="is built for Vega, not for Southern Islands"):
        program.for_family("southern_islands")
