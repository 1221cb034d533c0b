"""Which function or variable an address lies in, by the symbols of the file that is mapped there."""

from bisect import bisect_right
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lanewise.cpu.engine.memory import EXECUTE, PAGE, AddressSpace
from lanewise.model.errors import InputError

if TYPE_CHECKING:
    from lanewise.cpu.elf import Segment, Symbol


class Place(NamedTuple):
    function: str  # or variable; "" if no symbol covers it
    offset: int  # in the function, or else in the file
    path: str
    unnamed: str = ""  # where no symbol covers it, the file's name and the address of the function in that

    @property
    def symbol(self) -> str:
        return f"{self.function}+{self.offset:#x}" if self.function and self.offset else self.function

    def __str__(self) -> str:
        if self.function:
            return f"{self.symbol} in {self.path}"
        return self.path and f"{self.path}+{self.offset:#x}"


def file_name(path: str) -> str:
    return Path(path).name.encode(errors="replace").decode() or "anonymous memory"


def locate(space: AddressSpace, address: int) -> Place:
    here = space.region_at(address)
    if here is None:
        return Place("", 0, "")
    region = here if here.name else space.region_at(here.start - 1) or here  # .bss follows the file's last region
    segments, symbols, starts = _symbols(region.name)
    is_code, unnamed = bool(region.protection & EXECUTE), ""
    if found := [each for each in segments if each.is_code == is_code and each.offset & -PAGE <= region.offset]:
        linked = address - region.start + region.offset - found[-1].offset + found[-1].address
        if index := bisect_right(symbols, linked, key=lambda symbol: symbol.address):
            start, size, name = symbols[index - 1]
            if linked - start < size:
                return Place(name, linked - start, region.name)
        if is_code and (index := bisect_right(starts, linked)):
            unnamed = f"{file_name(region.name)}+{starts[index - 1]:#x}"
    return Place("", here.offset + address - here.start, here.name, unnamed)


@lru_cache(maxsize=64)
def _symbols(path: str) -> "tuple[list[Segment], list[Symbol], list[int]]":
    from lanewise.cpu.elf import Executable

    try:
        executable = Executable(Path(path))
    except InputError:
        return [], [], []
    functions = [function for section in executable.sections for function in section.functions]
    return sorted(executable.segments), sorted([*functions, *executable.variables]), executable.function_starts
