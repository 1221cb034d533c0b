"""Builds the library that a program loads, and tells the program's OpenCL loader about it."""

import ctypes
from collections.abc import Mapping
from pathlib import Path

from lanewise.hosts.opencl.status import Status
from lanewise.hosts.opencl.table import ENCLOSED, ENTRY_POINTS, WITHOUT_STATUS, EntryPoint
from lanewise.hosts.runtime.library import library_of, link_to
from lanewise.hosts.transport.protocol import ApiName
from lanewise.model.files import write_atomically

LOADER = "libOpenCL.so.1"
_WRITTEN_IN_C = ("clGetExtensionFunctionAddress", "clGetExtensionFunctionAddressForPlatform")


def install(folder: Path) -> Path:
    """Writes the library into the folder, and returns the .icd file that names it."""
    library, icd = folder / "liblanewise-opencl.so", folder / "lanewise.icd"
    write_atomically(library, _library())
    write_atomically(icd, bytes(library) + b"\n")
    link_to(library, "libOpenCL.so", LOADER)
    return icd


def environment(inherited: Mapping[str, str], folder: Path) -> dict[str, str]:
    """In which the library that is installed in the folder is the only platform."""
    variables = {**inherited, "OCL_ICD_VENDORS": f"{folder}/"}
    variables.pop("OCL_ICD_FILENAMES", None)
    if not _has_loader():
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(folder), inherited.get("LD_LIBRARY_PATH")]))
    return variables


def _has_loader() -> bool:
    try:
        ctypes.CDLL(LOADER)
    except OSError:
        return False
    return True


def _library() -> bytes:
    def generate() -> dict[str, str]:
        status = f"#define OUT_OF_RESOURCES {Status.OUT_OF_RESOURCES.value}\n"
        return {"status.h": status, "entry_points.h": _entry_points(), "versions": _versions()}

    beside = Path(__file__).with_name
    inputs = map(beside, ("library.py", "table.py", "status.py"))
    return library_of(ApiName.OPENCL, "OpenCL", beside("forwarder.c"), inputs, generate)


def _entry_points() -> str:
    functions = [_function(*each) for each in enumerate(ENTRY_POINTS) if each[1].name not in _WRITTEN_IN_C]
    table = ", ".join(entry.name for entry in ENTRY_POINTS)
    return "\n".join([*functions, f"const void *const dispatch_table[] = {{{table}}};\n"])


def _function(number: int, entry: EntryPoint) -> str:
    """Every parameter is an integer or a pointer, and so is passed as a word. The runtime knows which bits count."""
    names = [f"a{index}" for index in range(entry.parameters)]
    size, pointers = ENCLOSED.get(entry.name, ("", ()))
    enclosures = ", ".join(f"enclose(a{index}, {size})" for index in pointers)
    call = f"&(struct call){{{number}, {{{', '.join(names)}}}, {{{enclosures}}}}}"
    result = f"created_by({call}, {names[-1]})" if entry.creates else f"status_of({call})"
    result = f"created_by({call}, 0)" if entry.name in WITHOUT_STATUS else result
    return f"word {entry.name}({', '.join(f'word {name}' for name in names) or 'void'}) {{ return {result}; }}"


def _versions() -> str:
    """The symbol versions of a real loader, which programs that were linked to one ask for."""
    script = "LANEWISE { global: clIcdGetPlatformIDsKHR; local: *; };\n"
    for version in sorted({entry.version for entry in ENTRY_POINTS} - {""}):
        names = " ".join(f"{entry.name};" for entry in ENTRY_POINTS if entry.version == version)
        script += f"OPENCL_{version} {{ global: {names} }};\n"
    return script
