"""Builds as AMD's hipcc does: with Debian's clang, and the headers and the device library in Triton's wheel."""

import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests import outside

HERE = Path(__file__).parent
# What ROCm's oclc_*.bc files define, which the wheel lacks.
SETTINGS = """
constant int __oclc_ISA_version = ISA, __oclc_ABI_version = ABI;
constant bool __oclc_wavefrontsize64 = ISA < 10000, __oclc_daz_opt = 0, __oclc_finite_only_opt = 0;
constant bool __oclc_unsafe_math_opt = 0, __oclc_correctly_rounded_sqrt32 = 1;
"""
ISA_VERSIONS = {"gfx942": 9402, "gfx1100": 11000}
PROCESSORS = {"mi300x": "gfx942", "w7800": "gfx1100"}


@pytest.fixture(scope="session")
def amd_clang(tmp_path_factory):
    clang, _ = outside.program("clang++-22"), outside.program("ld.lld-22")
    wheel = Path((find_spec("triton") or outside.missing("triton")).origin).parent / "backends/amd"

    @cache
    def build(source, machine, *flags, version=6):
        """From a file of this folder, or a path."""
        folder, processor = tmp_path_factory.mktemp("amd"), PROCESSORS[machine]
        target = ["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-Xclang", "-mcode-object-version=none"]
        numbers = [f"-DISA={ISA_VERSIONS[processor]}", f"-DABI={version}00"]
        settings = [clang, "-x", "cl", *target, *numbers, "-emit-llvm", "-c", "-", "-o", folder / "oclc.bc"]
        subprocess.run(settings, input=SETTINGS, text=True, check=True)
        libraries = [f"--hip-device-lib-path={each}" for each in (wheel / "lib", folder)]
        libraries += [f"--hip-device-lib={name}.bc" for name in ("ocml", "ockl", "oclc")]
        headers = ["-nogpuinc", "-isystem", wheel / "include", "-include", "__clang_hip_runtime_wrapper.h"]
        resources = subprocess.check_output([clang, "-print-resource-dir"], text=True).strip()
        headers += ["-isystem", f"{resources}/include/cuda_wrappers"]
        code = [f"--offload-arch={processor}", f"-mcode-object-version={version}", "-O2"]
        command = [clang, *code, *libraries, *headers, "-x", "hip", HERE / source, *flags, "-o", folder / "built"]
        subprocess.run(command, check=True)
        return folder / "built"

    return build


@pytest.fixture(params=PROCESSORS)
def machine(request):
    return request.param
