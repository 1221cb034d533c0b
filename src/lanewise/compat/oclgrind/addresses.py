"""Oclgrind's addresses: in each memory, blocks are numbered from 1, and the number is an address's high bits."""

from collections.abc import Sequence

from lanewise.model.findings import Location
from lanewise.model.launch import Argument, Buffer, Image, LocalMemory

_OFFSET_BITS = {"global": 48, "local": 48, "private": 32}


def memory_of(location: Location | None) -> str:
    """Oclgrind keeps constants in global memory."""
    return location.space if location and location.space in _OFFSET_BITS else "global"


class Addresses:
    """Of one launch. Its arguments come first, and then variables as they are asked for."""

    def __init__(self, arguments: Sequence[Argument]) -> None:
        self.buffers: dict[int, Buffer] = {}  # by address
        self._numbers: dict[str, dict[int | str, int]] = {memory: {} for memory in _OFFSET_BITS}
        for position, argument in enumerate(arguments):
            storage = argument.pixels if isinstance(argument, Image) else argument
            if isinstance(storage, Buffer):
                self.buffers[self._start("global", position)] = storage
            elif isinstance(storage, LocalMemory):
                self._start("local", position)

    def of(self, location: Location | None) -> int:
        if location is None:
            return 0
        block = location.name if location.parameter is None else location.parameter
        return ((self._start(memory_of(location), block) if location.name else 0) + location.offset) % 2**64

    def _start(self, memory: str, block: int | str) -> int:
        numbers = self._numbers[memory]
        return numbers.setdefault(block, len(numbers) + 1) << _OFFSET_BITS[memory]
