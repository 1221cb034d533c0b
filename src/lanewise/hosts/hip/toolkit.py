"""A folder in the shape of ROCm's, for Makefiles and CMake. A program run by itself finds its libraries there."""

import fcntl
import os
import re
import shlex
import shutil
import sys
from functools import cache as once
from pathlib import Path

from lanewise.compiler.fingerprint import ZIG
from lanewise.compiler.target import HEADER, HIP_INCLUDE
from lanewise.gpus import HIP_FAMILY, target_of
from lanewise.model import cache
from lanewise.model.errors import InputError
from lanewise.model.files import write_atomically

_OWN = Path(__file__).parent
_BORROWED = ("clang-offload-bundler", "llvm-dis", "llvm-mc", "llvm-objdump")  # from the system, if it has our LLVM
_PACKAGES = ("hip", "hip-lang", "hiprtc")


@once
def version() -> str:
    header = (HIP_INCLUDE / "hip/hip_version.h").read_text()
    return ".".join(re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header))


@once
def folder() -> Path:
    """Each copy of Lanewise has its own, which is brought up to date here."""
    from platformdirs import user_data_path

    root = user_data_path("lanewise").absolute() / f"rocm-{cache.key(sys.prefix, str(_OWN))[:8]}"
    stamp, wanted = root / ".stamp", _fingerprint()
    try:
        if not stamp.exists() or stamp.read_text() != wanted:
            root.mkdir(parents=True, exist_ok=True)
            with (root / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # `make -j` starts many of us at once.
                _fill(root)
                write_atomically(stamp, wanted.encode())
    except OSError as error:
        raise InputError(f"{root}: cannot be made: {error.strerror}. Set XDG_DATA_HOME to another folder.") from None
    return root


def _fingerprint() -> str:
    folders = (
        _OWN,
        _OWN / "cmake",
        *map(_OWN.with_name, ("runtime", "transport")),
        HIP_INCLUDE / "hip",
        HIP_INCLUDE / "hip/api",
    )
    files = [entry for each in folders for entry in os.scandir(each) if entry.is_file()]
    return cache.key(str(ZIG), *sorted(f"{each.path} {each.stat().st_mtime_ns}" for each in files))


def _fill(root: Path) -> None:
    from lanewise.hosts.hip.library import install

    target = target_of(HIP_FAMILY)
    assert target
    lanewise = shlex.join([sys.executable, "-P", "-m", "lanewise"])
    scripts = {
        "bin/hipcc": f'exec {lanewise} hipcc "$@"',
        "bin/hipconfig": f'exec {lanewise} hipconfig "$@"',
        "bin/rocm_agent_enumerator": f"echo {target.processor}",
        "llvm/bin/offload-arch": f"echo {target.processor}",
        "llvm/bin/ld.lld": f'exec {shlex.quote(str(ZIG))} ld.lld "$@"',
    }
    for name, mode in (("clang++", "g++"), ("clang", "gcc")):
        scripts[f"llvm/bin/{name}"] = scripts[f"bin/amd{name}"] = f'exec {lanewise} hipcc --driver-mode={mode} "$@"'
    for name, line in scripts.items():
        _write(root / name, f"#!/bin/sh\n{line}\n", mode=0o755)
    for package in _PACKAGES:
        for name, template in ((f"{package}-config", package), (f"{package}-config-version", "version")):
            text = (_OWN / f"cmake/{template}.cmake").read_text()
            text = text.replace("@VERSION@", version()).replace("@PROCESSOR@", target.processor)
            _write(root / f"lib/cmake/{package}/{name}.cmake", text)
    _write(root / ".info/version", f"{version()}\n")
    links = {
        "include/hip": HIP_INCLUDE / "hip",
        f"include/{HEADER.name}": HEADER,
        "lib/llvm": root / "llvm",
        "hip": root,
    }
    links |= {f"llvm/bin/{name}": Path(found) for name in _BORROWED if (found := shutil.which(f"{name}-22"))}
    for name, place in links.items():
        (root / name).parent.mkdir(exist_ok=True)
        if not (root / name).is_symlink():
            (root / name).symlink_to(place)
    install(root / "lib")


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    """What is right already is left alone, as another build may be running it."""
    if not path.exists() or path.read_bytes() != os.fsencode(text):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, os.fsencode(text))
    path.chmod(mode)
