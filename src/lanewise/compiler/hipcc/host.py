"""Runs clang and lld for the host, on the user's terminal."""

import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from lanewise.compiler.hip.clang import CLANG
from lanewise.compiler.sections import c_string
from lanewise.compiler.toolchain import Workshop
from lanewise.model.errors import BuildError

FAT_BINARY_SECTION = '.hip_fatbin, "a"'


def clang(*arguments: str, failure: str) -> None:
    """`failure` is a whole sentence. Clang has given the details."""
    if subprocess.run([*CLANG, *arguments]).returncode:
        raise BuildError(failure)


def object_with(
    shop: Workshop, section: str, content: bytes, symbols: Iterable[str], handles: Iterable[str] = ()
) -> bytes:
    """The symbols all lead to the content, and the handles to one pointer that is null."""
    parts: Mapping[str, tuple[Iterable[str], str]] = {
        section: (symbols, f".incbin {c_string(bytes(Path(shop.file('content', content))))}"),
        '.bss, "aw", %nobits': (handles, ".zero 8"),
        '.note.GNU-stack, "", %progbits': ((), ""),
    }
    lines = []
    for name, (labels, data) in parts.items():
        definitions = [f".globl {label}\n.hidden {label}\n{label}:" for label in labels]
        lines += [f".section {name}", ".p2align 3", *definitions, data]
    path = shop.file("content.s", "\n".join([*lines, ""]).encode())
    return shop.run(*CLANG[1:], "-c", path, failure="its device code cannot be embedded.")
