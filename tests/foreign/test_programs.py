"""A whole program, built by AMD's toolchain and linked as if to AMD's library."""

import subprocess
from functools import cache

import pytest

from tests import outside

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def program(amd_clang):
    @cache
    def program(machine):
        built = amd_clang("program.hip", machine, "-c", "-g", "-fgpu-allow-device-init", "--offload-compress")
        needed = subprocess.check_output([outside.program("nm"), "-uj", built], text=True).split()
        folder, compiler = built.parent, outside.program("g++")
        (folder / "stub.c").write_text("".join(f"void {name}(void) {{}}\n" for name in needed if "hip" in name))
        (folder / "versions").write_text("hip_6.0 { hipGetDevicePropertiesR0600; }; hip_4.2 { *; };")
        naming = "-Wl,-soname,libamdhip64.so.6,--version-script,versions"
        subprocess.run([compiler, "-shared", naming, "-x", "c", "stub.c", "-o", "stub.so"], cwd=folder, check=True)
        subprocess.run([compiler, built, "stub.so", "-o", "app"], cwd=folder, check=True)
        return folder / "app"

    return program


@pytest.mark.parametrize(
    ("name", "machine"), [("run", "w7800"), ("time", "mi300x"), ("check", "mi300x"), ("check", "w7800")]
)
def test_it_runs_on_its_own_family_with_its_variables_and_a_grid_sync(program, command, name, machine):
    done = command(name, "--", program(machine))
    device = {"mi300x": "gfx942 gfx942 64 64", "w7800": "gfx110 gfx110 32 32"}[machine]
    assert (done.status, done.out.splitlines()) == (0, [device, "8172 9", "130 129", "destroyed 43"]), done.err
    assert (done.err.count("came as machine code"), done.err.count("is not checked for")) == (
        (2, 1) if name == "check" else (0, 0)
    )


def test_textures_are_refused_rather_than_read_as_zeros(program, command):
    assert "hipErrorNotSupported" in command("run", "--", program("mi300x"), "texture").out


def test_on_another_family_it_is_told_what_it_has(program, command):
    done = command("run", "--machine", "w7800", "--", program("mi300x"))
    assert done.status and "has code for gfx942, but none for RDNA3 (gfx1100)" in done.err
