"""-fopenmp. Clang's code calls LLVM's runtime, which its wheel lacks."""

import os
from pathlib import Path
from typing import NamedTuple

_SERIAL = Path(__file__).with_name("serial")
_SYSTEMS = ("/usr/local/lib", "/usr/lib64", "/usr/lib")
_HEADERS = ("../include/omp.h", "clang/*/include/omp.h", "../lib/clang/*/include/omp.h")


class OpenMp(NamedTuple):
    include_flags: list[str]  # The device's side must parse the host's code too.
    host_flags: list[str]
    link_flags: list[str]
    note: str = ""


def find(library_path: str) -> OpenMp:
    """The runtime in LIBRARY_PATH or on the system, or else one thread."""
    folders = [*map(Path, filter(None, library_path.split(os.pathsep))), *map(Path, _SYSTEMS)]
    for folder in (*folders, *sorted(Path("/usr/lib").glob("llvm-*/lib"), reverse=True)):
        headers = (header for pattern in _HEADERS for header in folder.glob(pattern))
        if (folder / "libomp.so").exists() and (header := next(headers, None)):
            link_flags = [f"-L{folder}", "-Xlinker", f"-rpath={folder.absolute()}", "-lomp"]
            return OpenMp(["-idirafter", str(header.parent)], ["-fopenmp=libomp"], link_flags)
    note = (
        "OpenMP's regions will run on one thread. For more, install LLVM's runtime, as with `apt install libomp-dev`."
    )
    return OpenMp([f"-isystem{_SERIAL}"], ["-fopenmp-simd", "-Wno-source-uses-openmp"], [], note)
