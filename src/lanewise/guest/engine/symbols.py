"""Which function an address lies in, by the symbols of the file that is mapped there."""

from bisect import bisect_right
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lanewise.guest.engine.memory import AddressSpace


class Place(NamedTuple):
    function: str  # "" if no symbol covers it
    offset: int  # in the function, or else in the file
    path: str

    def __str__(self) -> str:
        if self.function:
            return f"{self.function}{f'+{self.offset:#x}' if self.offset else ''} in {self.path}"
        return self.path and f"{self.path}+{self.offset:#x}"


def locate(space: AddressSpace, address: int) -> Place:
    region = space.region_at(address)
    if region is None:
        return Place("", 0, "")
    offset = region.offset + address - region.start
    starts, functions = _functions(region.name)
    if index := bisect_right(starts, offset):
        name, size = functions[index - 1]
        if offset - starts[index - 1] < size:
            return Place(name, offset - starts[index - 1], region.name)
    return Place("", offset, region.name)


@lru_cache(maxsize=64)
def _functions(path: str) -> tuple[list[int], list[tuple[str, int]]]:
    """Their offsets in the file, and their names and sizes."""
    from lanewise.errors import InputError
    from lanewise.isa.executable import Executable

    try:
        executable = Executable(Path(path))
    except InputError:
        return [], []
    found = sorted(
        (section.offset + symbol.address - section.address, symbol.name, symbol.size)
        for section in executable.sections
        for symbol in section.functions
    )
    return [offset for offset, _, _ in found], [(name, size) for _, name, size in found]
