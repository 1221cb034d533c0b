"""Finds the device code in a HIP program's executable, shared library or object file."""

import re
from pathlib import Path

from elftools.elf.elffile import ELFFile

from lanewise.compiler.hip.fatbinary import Image, image_size
from lanewise.model.errors import InputError

_SECTION = ".hip_fatbin"
_NO_PADDING = re.compile(rb"[^\0]")


def images_in(path: Path) -> list[Image]:
    """One for each source file that has kernels or variables."""
    section, images, at = _section_of(path), [], 0
    while found := _NO_PADDING.search(section, at):
        rest = memoryview(section)[found.start() :]
        size = image_size(lambda offset, size: bytes(rest[offset : offset + size]), str(path))  # noqa: B023
        images.append(Image(bytes(rest[:size]), str(path)))
        at = found.start() + size
    return images


def _section_of(path: Path) -> bytes:
    with path.open("rb") as file:
        try:
            section = ELFFile(file).get_section_by_name(_SECTION)
        except Exception:  # pyelftools lets through whatever a damaged field causes. The CPU's reader will say more.
            return b""
        if section is None:
            return b""
        if section["sh_offset"] + section["sh_size"] > path.stat().st_size:
            raise InputError(f"{path}: its section {_SECTION} is cut short. Build it again.")
        file.seek(section["sh_offset"])
        return file.read(section["sh_size"])
