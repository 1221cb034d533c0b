"""Gives the buffers of a checked launch their addresses, which are the same for each build that runs it.

A kernel may store a buffer's address, for a later launch to go through. Such a buffer keeps its address for as long as
it lives, and is there for each later kernel that may take a pointer from memory.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, finalize

import numpy as np
from numpy.typing import NDArray

from lanewise.compiler.checking.plan import FIRST_WINDOW, LOCAL, Plan
from lanewise.memory.space import PAGE, AddressSpace
from lanewise.model.errors import InputError
from lanewise.model.launch import Argument, Buffer, Image

# The driver's own windows come before these, and those of variables after them.
_PASSING_WINDOWS = range(0x1000, 0x1800)
_LASTING_WINDOWS = range(_PASSING_WINDOWS.stop, FIRST_WINDOW[LOCAL] - 8)
_SPACING = 8  # more than any 32-bit index into words can cross
_START = 1 << 30


class Placed(NamedTuple):
    buffer: Buffer
    address: int
    parameter: int | None  # the first that points to it, if any does

    @property
    def bytes(self) -> NDArray[np.uint8]:
        return np.asarray(self.buffer.data).reshape(-1).view(np.uint8)


def _addresses(windows: range) -> Iterator[int]:
    """Far apart, for as long as there is room."""
    return (window << 32 | _START for shift in range(_SPACING) for window in windows[shift::_SPACING])


def buffer_of(argument: Argument) -> Buffer | None:
    given = argument.pixels if isinstance(argument, Image) else argument
    if isinstance(given, np.ndarray):
        return Buffer(given, writable=given.flags.writeable)  # type: ignore[arg-type]
    return given if isinstance(given, Buffer) else None


class Residents:
    """The buffers whose addresses a kernel may have stored."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Any, tuple[int, Callable[[Any], Buffer]]] = WeakKeyDictionary()
        self._unused = _addresses(_LASTING_WINDOWS)
        self._freed: list[int] = []  # These are used last, so that a stale pointer points to nothing.

    def place(self, arguments: Sequence[Argument], built: Plan | None) -> list[Placed]:
        """The buffers that a launch can reach. Without a plan, its kernel may do anything with pointers."""
        passing, placed = _addresses(_PASSING_WINDOWS), dict[int, Placed]()
        for number, buffer in enumerate(map(buffer_of, arguments)):
            if buffer and id(buffer.data) not in placed:
                address = self._lasting_address(buffer, built is None or built.stores_pointers) or next(passing, 0)
                if not address:
                    raise InputError(f"A checked launch can take {len(_PASSING_WINDOWS):,} buffers. Pass fewer.")
                placed[id(buffer.data)] = Placed(buffer, address, number)
        given = {each.address for each in placed.values()}
        others = list(self._known.items()) if built is None or built.loads_pointers else []
        return [
            *placed.values(),
            *(Placed(describe(owner), at, None) for owner, (at, describe) in others if at not in given),
        ]

    def _lasting_address(self, buffer: Buffer, may_be_stored: bool) -> int:
        """0 if it needs none."""
        if buffer.describe is None:
            return 0
        if buffer.owner not in self._known:
            if not may_be_stored:
                return 0
            if not (address := next(self._unused, 0) or (self._freed and self._freed.pop(0))):
                raise InputError(
                    f"Checked kernels may have stored the addresses of {len(_LASTING_WINDOWS):,} buffers, which is all "
                    "that `check` can follow. Release those that the program has finished with."
                )
            self._known[buffer.owner] = address, buffer.describe
            finalize(buffer.owner, self._freed.append, address)
        return self._known[buffer.owner][0]


class PlacedSpace(AddressSpace):
    """An address space for one launch, which holds only what that may use."""

    def __init__(self, placed: Sequence[Placed], margin: int = PAGE) -> None:
        super().__init__(margin)
        self._fixed = {id(each.buffer.data): each.address for each in placed}
        for each in placed:
            self.place(each.address, each.buffer.data, "a buffer", writable=each.buffer.data.flags.writeable)

    def map(self, array: NDArray[Any], name: str, writable: bool) -> int:
        return self._fixed.get(id(array)) or super().map(array, name, writable)
