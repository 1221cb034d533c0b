"""The code in an ELF file for a CPU, with its symbols."""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from lanewise.cpu.kinds import ARM, cpu_of
from lanewise.model import files
from lanewise.model.errors import InputError

MOST_BYTES = 1 << 30
_LONGEST_NAME = 4096

_MAPPING_SYMBOL = re.compile(r"\$([atd])(\..*)?")
_PF_X = 1
_NO_TYPE, _VARIABLE, _FUNCTION, _INDIRECT_FUNCTION = 0, 1, 2, 10
_USUAL_UNWIND_INDEX = b"\x01\x1b\x03\x3b"  # version 1, with a count and offsets of 32 bits


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class Segment(NamedTuple):
    offset: int
    address: int
    size: int  # in the file
    is_code: bool


class Section(NamedTuple):
    name: str
    address: int
    code: bytes
    functions: list[Symbol]  # in order, one for an address
    modes: dict[int, str]  # ARM: from an address on, "a" is ARM code, "t" Thumb and "d" data


class Executable:
    def __init__(self, path: Path) -> None:
        content = files.read_bytes(path, MOST_BYTES)
        cpu = cpu_of(content[:20])
        if cpu is None:
            raise InputError(f"{path}: not an ELF file for x86-64, i386, ARM or MIPS.")
        self.path, self.cpu = path, cpu
        try:
            elf = ELFFile(io.BytesIO(content))
            self.variables: list[Symbol] = []
            self.segments = [
                Segment(each["p_offset"], each["p_vaddr"], each["p_filesz"], bool(each["p_flags"] & _PF_X))
                for each in elf.iter_segments("PT_LOAD")
            ]
            self.sections = self._sections(elf, content) or self._bare_segments(content)
            self.function_starts = self._function_starts(elf)  # in order. A stripped file has them too.
        except (ELFError, struct.error, ValueError, OverflowError, AssertionError) as error:
            raise InputError(f"{path}: the ELF file is damaged ({error}). Build or copy it again.") from None
        if cpu == ARM:  # a stripped file says only how it starts
            for section in self.sections:
                section.modes.setdefault(section.address, "t" if elf["e_entry"] % 2 else "a")

    def _sections(self, elf: ELFFile, content: bytes) -> list[Section]:
        sections = {
            index: Section(each.name, each["sh_addr"], content[at : at + each["sh_size"]], [], {})
            for index, each in enumerate(elf.iter_sections())
            if each["sh_flags"] & SH_FLAGS.SHF_EXECINSTR and each["sh_type"] != "SHT_NOBITS"
            for at in [each["sh_offset"]]
        }
        for (address, size, name), kind, index in self._symbols(elf, content):
            if kind == _VARIABLE and size:
                self.variables.append(Symbol(address, size, name))
            if (section := sections.get(index)) is None or not name:
                continue
            if mapping := _MAPPING_SYMBOL.fullmatch(name):
                section.modes[address] = mapping[1]
            elif kind in (_FUNCTION, _INDIRECT_FUNCTION, _NO_TYPE):
                if self.cpu == ARM and kind != _NO_TYPE:
                    section.modes.setdefault(address & ~1, "t" if address % 2 else "a")
                    address &= ~1
                section.functions.append(Symbol(address, size, name))
        for section in sections.values():
            section.functions[:] = _tidy(section)
        return list(sections.values())

    def _symbols(self, elf: ELFFile, content: bytes) -> Iterator[tuple[Symbol, int, int]]:
        """Each with its type and section. pyelftools takes thirty times as long, which is seconds for a large file."""
        layout = ("<" if elf.little_endian else ">") + ("IBxHQQ" if self.cpu.word == 8 else "IIIBxH")
        for table in (each for each in elf.iter_sections() if isinstance(each, SymbolTableSection)):
            rows, names = (content[each["sh_offset"] :][: each["sh_size"]] for each in (table, table.stringtable))
            for at, *fields in struct.iter_unpack(layout, rows):
                info, index, address, size = fields if self.cpu.word == 8 else fields[2:] + fields[:2]
                name = names[at : at + _LONGEST_NAME].partition(b"\0")[0]
                yield Symbol(address, size, name.decode(errors="replace")), info & 0xF, index

    def _function_starts(self, elf: ELFFile) -> list[int]:
        """From the index of the unwinding tables."""
        for segment in elf.iter_segments("PT_GNU_EH_FRAME"):
            if (index := segment.data()).startswith(_USUAL_UNWIND_INDEX):
                rows = struct.iter_unpack(
                    "<i4x" if elf.little_endian else ">i4x", index[12 : 12 + (len(index) - 12 & -8)]
                )
                return sorted(segment["p_vaddr"] + offset for (offset,) in rows)
        return []

    def _bare_segments(self, content: bytes) -> list[Section]:
        return [Section("LOAD", to, content[at : at + size], [], {}) for at, to, size, code in self.segments if code]


def _tidy(section: Section) -> list[Symbol]:
    """Keeps the plainest of a function's names. One without a size lasts until the next."""
    end, kept = section.address + len(section.code), list[Symbol]()
    for function in sorted(section.functions, key=lambda f: (f.address, not f.size, f.name.count("_"), f.name)):
        if section.address <= function.address < end and not (
            kept and function.address < kept[-1].address + max(kept[-1].size, 1)
        ):
            kept.append(function)
    ends = [*(function.address for function in kept[1:]), end]
    return [f._replace(size=f.size or following - f.address) for f, following in zip(kept, ends, strict=False)]
