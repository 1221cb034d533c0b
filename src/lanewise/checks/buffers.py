"""The buffers that a checked launch can reach, at addresses that are the same for each build that runs it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lanewise.compiler.checking.plan import Plan
from lanewise.memory.allocation import Allocation
from lanewise.memory.host import Bytes, allocate, bytes_of
from lanewise.memory.space import DeviceMemory
from lanewise.model.launch import Argument, Buffer, Image, Pointer


class Placed(NamedTuple):
    buffer: Buffer
    address: int
    parameter: int | None  # the first that points to it, if any does

    @property
    def bytes(self) -> Bytes:
        return bytes_of(self.buffer.data)


def state_of(allocation: Allocation) -> Buffer:
    if allocation.released:
        return Buffer(allocate(allocation.size), released=True)
    if allocation.describe:
        return allocation.describe()
    return Buffer(allocation.data, allocation.undefined, writable=allocation.writable, owner=allocation.address)


def _words_in(arguments: Sequence[Argument]) -> Iterator[tuple[int, int]]:
    """Of what is passed by value, each with its parameter's number. A packed struct may have an address anywhere."""
    for number, value in enumerate(arguments):
        if isinstance(value, bytes):
            yield from ((int.from_bytes(value[at : at + 8], "little"), number) for at in range(len(value) - 7))


class Reach:
    """Its arguments' buffers, its program's variables and, if it may take a pointer from memory, all other buffers."""

    def __init__(
        self, memory: DeviceMemory, arguments: Sequence[Argument], built: Plan | None, variables: Iterable[int] = ()
    ) -> None:
        """Without a plan, the kernel may do anything with pointers."""
        reaches_all, is_cpp = built is None or built.loads_pointers, built is not None and built.globals is not None
        self.follows_pointers = reaches_all or is_cpp
        buffers = [each.pixels if isinstance(each, Image) else each for each in arguments]
        given = [memory.around(each.address) if isinstance(each, Pointer) else None for each in buffers]
        own = [*given, *map(memory.around, variables)]
        words = [(word, number, memory.around(word)) for word, number in _words_in(arguments if is_cpp else ())]
        own += (found for _, _, found in words)
        windows = [*(memory.windows if reaches_all else {at: None for each in own if each for at in each.windows})]
        others = memory.blocks(windows) if self.follows_pointers else []
        # To describe a buffer may move it, so this comes before the view.
        states = {each.address: state_of(each) for each in (*own, *others) if each and not each.internal}
        self._memory = memory.view(memory.windows if reaches_all else windows, internal=False)
        self._passing: dict[int, Placed] = {}  # those that have addresses for this launch only, by their arrays
        self.arguments = list(arguments)  # with a pointer for each buffer
        placed: dict[int, Placed] = {}
        for number, (argument, buffer, found) in enumerate(zip(arguments, buffers, given, strict=True)):
            if isinstance(buffer, np.ndarray | Buffer):
                each = self._place(buffer, number)
                placed[each.address], pointer = each, Pointer(each.address)
                self.arguments[number] = replace(argument, pixels=pointer) if isinstance(argument, Image) else pointer
            elif found and found.address in states:
                placed.setdefault(found.address, Placed(states[found.address], found.address, number))
        for word, number, found in words:
            if found and found.address in states and 0 <= word - found.address <= found.size:
                placed.setdefault(found.address, Placed(states[found.address], found.address, number))
        self.placed = [*placed.values(), *(Placed(state, at, None) for at, state in states.items() if at not in placed)]

    def memory(self) -> DeviceMemory:
        """For one build, which adds its code, its variables and the shadows."""
        return self._memory.view(self._memory.windows)

    def _place(self, given: Buffer | np.ndarray, number: int) -> Placed:
        buffer = given if isinstance(given, Buffer) else Buffer(given, writable=given.flags.writeable)
        if id(data := buffer.data) not in self._passing:
            address = self._memory.map(data, "a buffer", data.flags.writeable, alone=True)
            self._passing[id(data)] = Placed(buffer, address, number)
        return self._passing[id(data)]
