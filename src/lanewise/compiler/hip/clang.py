"""How clang is run for HIP, on either side."""

import os
import platform
import re
from collections.abc import Sequence
from functools import cache as once
from pathlib import Path

from lanewise.compiler.fingerprint import ZIG
from lanewise.compiler.hip.options import without_modes
from lanewise.compiler.target import HEADER, HIP_INCLUDE
from lanewise.gpus.target import Target

_RESOURCES = ZIG.with_name("lib")  # Clang's own headers are in its include folder.
_SEARCHED = (HIP_INCLUDE / "wrappers", HIP_INCLUDE, HEADER.parent)
_ADVICE = {
    r"compiler/hip/include/\S+ fatal error: '.*' file not found": (
        "HIP needs the system's C++ headers. Install g++, as with `apt install g++`."
    ),
    r"Can't find declaration for hipLaunchKernel|undeclared identifier '(threadIdx|blockIdx|hipMalloc)'": (
        "a HIP program needs `#include <hip/hip_runtime.h>`."
    ),
    r"'(hip(blas|cub|fft|rand|solver|sparse)|roc(blas|fft|prim|rand|solver|sparse|wmma)|thrust|rccl)\b.*' file not": (
        "Lanewise has HIP itself, but none of ROCm's libraries."
    ),
}
_COUNT = re.compile(r"^\d+ (warning|error).* generated( when compiling for \S+)?\.\n", re.MULTILINE)
_DRIVER = re.compile(rf"^{ZIG.name}(?=: (error|warning|note): )", re.MULTILINE)  # Clang goes by its file's name.

CLANG = (
    *(str(ZIG), "clang", "--no-default-config", f"--target={platform.machine()}-linux-gnu"),
    *(f"-resource-dir={_RESOURCES}", "-fno-crash-diagnostics", "-Wno-unused-command-line-argument"),
)
"""Its driver, which finds the system's C++ library and knows the flags that builds use."""


def host_flags(target: Target, flags: Sequence[str]) -> list[str]:
    return [*_language_flags(target), "--cuda-host-only", *without_modes(flags)]


def device_flags(target: Target, flags: Sequence[str]) -> list[str]:
    own = (word for flag in target.machine_flags for word in ("-Xclang", flag))
    return [*_language_flags(target), "--cuda-device-only", "-fuse-cuid=none", *without_modes(flags), *own]


def _language_flags(target: Target) -> list[str]:
    return [
        *("--driver-mode=g++", "-nogpuinc", "-nogpulib", f"--offload-arch={target.processor}", "-std=gnu++17", "-O3"),
        *(f"-isystem{folder}" for folder in _SEARCHED),
        "-fshow-overloads=best",  # Our overloads come from macros, and all their notes would soon fill the log.
        *(f"-D__AMDGCN_WAVEFRONT_SIZE{end}={target.wavefront_size}" for end in ("", "__")),
        *("-D__LANEWISE__", "-include", "hip/prelude.h", "-x", "hip"),
    ]


@once
def is_own_header(path: str) -> bool:
    """Ours or clang's. A build may have reached it through a link."""
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in (*_SEARCHED, _RESOURCES))


def tidy_log(log: str) -> str:
    notes = (f"note: {advice}\n" for symptom, advice in _ADVICE.items() if re.search(symptom, log))
    return _DRIVER.sub("clang", _COUNT.sub("", log)) + "".join(notes)
