"""What, besides the user's input, decides the result of a build."""

from collections.abc import Iterable
from functools import cache as once
from pathlib import Path

import ziglang

from lanewise.compiler.target import HEADER, LIBRARY
from lanewise.model import cache

ZIG = Path(ziglang.__file__).with_name("zig")
_COMPILER = LIBRARY.parent
_AMD = _COMPILER.parent / "gpus/amd"


@once
def of_library() -> str:
    zig = ZIG.stat()
    recipe = [_COMPILER / name for name in ("builtins.py", "lowering/unspecified.py", "overloads.py", "target.py")]
    return _of_files(
        f"{zig.st_size} {zig.st_mtime_ns}",
        [*recipe, *LIBRARY.glob("*/*"), *_AMD.glob("library/*"), _AMD / "si/target.py"],
    )


@once
def of_compiler() -> str:
    borrowed = [_COMPILER.parent / name for name in ("model/dominators.py", "model/codeobject.py", "gpus/amd/elf.py")]
    return _of_files(of_library(), [*borrowed, *_COMPILER.glob("*.py"), *_COMPILER.glob("*/*.py"), HEADER])


def _of_files(seed: str, paths: Iterable[Path]) -> str:
    return cache.key(seed, *(part for path in sorted(paths, key=str) for part in (path.name, path.read_bytes())))
