"""An ELF file for a CPU as text: addresses, bytes and instructions, under the names of functions."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from lanewise.cpu.elf import Executable, Section, Symbol
from lanewise.cpu.listing import texts
from lanewise.model.errors import InputError

_BRANCHES = {
    "x86": r"(bnd )?(j\w+|call|loop\w*)",
    "arm": r"(b|bl|blx|cbn?z)(\w\w)?(\.w)?",
    "mips": r"b(?!reak)\w*|j|jal",
}
_TARGET = re.compile(r"(?:^|, )#?(0x[0-9a-f]+|\d)$")


def disassemble(executable: Executable, only: str | None = None) -> Iterator[str]:
    """`only` names a function."""
    if only and not any(each.name == only for section in executable.sections for each in section.functions):
        raise InputError(f"{executable.path}: has no function {only!r}. Leave the name out to see those that it has.")
    everywhere = sorted(function for section in executable.sections for function in section.functions)
    for section in executable.sections:
        if not only:
            yield f"section {_plain(section.name)}"
        # In an object file every section starts at 0.
        yield from _section(executable, section, everywhere if section.address else section.functions, only)
        if not only:
            yield ""


def _section(executable: Executable, section: Section, known: list[Symbol], only: str | None) -> Iterator[str]:
    cpu, end = executable.cpu, section.address + len(section.code)
    names = {function.address: function.name for function in section.functions}
    starts = sorted({section.address, *names, *(at for at in section.modes if section.address <= at < end)})
    width, name, mode = 32 if cpu.family == "x86" else 11, "", ""
    for start, stop in pairwise([*starts, end]):
        name, mode = names.get(start, name), section.modes.get(start, mode)
        if only and name != only:
            continue
        if start in names:
            yield from ([""] * (not only)) + [f"{_plain(name)}:"]
        code = section.code[start - section.address : stop - section.address]
        for at, size, mnemonic, operands in _data(code, start) if mode == "d" else texts(cpu, code, start, mode == "t"):
            target = _TARGET.search(operands) if re.fullmatch(_BRANCHES[cpu.family], mnemonic) else None
            label = _label(known, int(target[1], 0)) if target else ""
            encoding = code[at - start : at - start + size].hex(" ")
            yield f"{at:8x}:  {encoding:<{width}}  {mnemonic} {operands}{label}".rstrip()


def _data(code: bytes, address: int) -> Iterator[tuple[int, int, str, str]]:
    for at in range(0, len(code), 4):
        word = code[at : at + 4]
        yield address + at, len(word), ".word", f"{int.from_bytes(word, 'little'):#010x}"


def _label(functions: list[Symbol], address: int) -> str:
    index = bisect_right(functions, address, key=lambda function: function.address)
    if not index or (offset := address - functions[index - 1].address) >= functions[index - 1].size:
        return ""
    return f"  <{_plain(functions[index - 1].name)}{f'+{offset:#x}' if offset else ''}>"


def _plain(name: str) -> str:
    return name if name.isprintable() else ascii(name)
