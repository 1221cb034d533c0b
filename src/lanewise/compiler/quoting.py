"""Finds the source text for a code object that names its files, but does not carry them."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lanewise.compiler.includes import MAX_SOURCE_BYTES
from lanewise.model.codeobject import CodeObject, SourceFile
from lanewise.model.errors import InputError
from lanewise.model.files import read_bytes


def with_sources_on_disk(code: CodeObject) -> CodeObject:
    if code.sources or not code.source_files:
        return code
    return replace(code, sources={file.name: text for file in code.source_files if (text := _text_of(file))})


def _text_of(file: SourceFile) -> str:
    """From where it was built, or else from here. One that has changed since would be quoted wrongly."""
    from hashlib import md5

    for path in map(Path, (file.path, file.name)):
        with suppress(InputError, OSError):
            content = read_bytes(path, MAX_SOURCE_BYTES) if path.is_file() else b""
            if content and file.md5 in (b"", md5(content, usedforsecurity=False).digest()):
                return content.decode("utf-8-sig", errors="replace")
    return ""
