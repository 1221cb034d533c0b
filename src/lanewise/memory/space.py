"""The device's address space.

Each buffer has a 4 GiB window of its own, named by the high half of an address. So native code finds an address's
buffer with one look-up, and an overrun lands in a gap instead of in the next buffer. So does an overrun of a part of a
buffer, since that has a window too. Only the trace gives a part the addresses of the whole, so that the caches see one
buffer.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lanewise.memory.host import address_of, allocate, record, round_up
from lanewise.model.errors import InputError
from lanewise.model.words import signed

REGION = record(
    "window",  # the high half of its addresses
    "start",  # the low half of its first address
    "size",
    "writable_size",
    "margin",  # an access this close to it is suppressed and noted, where any other miss is a fault
    "host",
)

WINDOWS = 1 << 16  # a buffer resource has 48 bits of address
SKEWS = WINDOWS * REGION.itemsize
"""Where a word for each window follows the regions: what the trace adds to its addresses."""
SKEW_COUNT = SKEWS + 8 * WINDOWS  # of those that are not 0
PRIVATE_WINDOW = 8
PRIVATE_START = 1 << 30
PRIVATE_ADDRESS = PRIVATE_WINDOW << 32 | PRIVATE_START
NEAR_NULL = 1 << 34  # as far as an index into words reaches
HOST_ALIGNMENT = 8
"""Atomics need it, and it keeps a widened load within the word that holds a buffer's last byte.

Only views that overlap may lack it. They lie in a block with room to spare, as their elements did in the user's memory.
"""

MAX_BUFFER_BYTES = 2 << 30
MAX_PRIVATE_BYTES = 2 << 30  # over all resident wavefronts
_SPACING = 8  # windows: more than any 32-bit index into words can cross
PAGE = 4096
"""Hardware lets an overrun pass within about a page, and working programs have them. So we report it and go on."""

_MOST_MARGIN = 1 << 29  # Native code adds twice the margin to a size, in 32 bits.

Item = TypeVar("Item")


class Mapping(Struct, frozen=True):
    name: str  # for reports, when no parameter points to it
    address: int
    array: NDArray[Any]


def private_offset(address: int, lanes: int) -> int:
    """Within a work-item's own private memory. The lanes' words are interleaved."""
    row, within = divmod(signed(address - PRIVATE_ADDRESS), 4 * lanes)
    return 4 * row + within % 4


def overlapping(items: Iterable[Item], bounds: Callable[[Item], tuple[int, int]]) -> list[list[Item]]:
    """Groups of those whose ranges overlap, directly or through others. Each begins with its lowest."""
    groups: list[list[Item]] = []
    end = 0
    for (start, stop), item in sorted(((bounds(item), item) for item in items), key=lambda pair: pair[0]):
        if not groups or start >= end:
            groups.append([])
        groups[-1].append(item)
        end = max(end, stop)
    return groups


def host_bounds(array: NDArray[Any]) -> tuple[int, int]:
    """Of a contiguous array."""
    return (start := address_of(array)), start + array.nbytes


def _windows() -> Iterator[int]:
    """Far apart, for as long as there is room."""
    for shift in range(_SPACING):
        yield from range(PRIVATE_WINDOW + _SPACING + shift, WINDOWS, _SPACING)


class AddressSpace:
    def __init__(self, margin: int = PAGE) -> None:
        self.margin = margin  # around a buffer or local memory, in which a miss is no fault
        table = allocate(SKEW_COUNT + 8)
        self.regions = table[:SKEWS].view(REGION)
        self._skews = table[SKEWS:].view(np.int64)
        self.mappings: dict[int, Mapping] = {}
        self.joins_parts = True  # Without timing, the trace's readers had better see which part an access is through.
        self._unused = _windows()
        self._released: list[int] = []
        self.packed = 0  # decides the low bits of the next address

    def map(self, array: NDArray[Any], name: str, writable: bool) -> int:
        """Makes a contiguous array visible to kernels, and returns its address."""
        assert array.flags.c_contiguous and array.nbytes <= MAX_BUFFER_BYTES
        window = self._released.pop() if self._released else next(self._unused, None)
        if window is None:
            raise InputError(
                f"There are {len(self.mappings)} buffers already, which is all that the device can address."
            )
        # The low bits are those that packed buffers would have, so that they do not compete for the same cache sets.
        start = (1 << 30) + self.packed
        self.packed = (self.packed + round_up(array.nbytes, PAGE)) % (1 << 30)
        self.place(window << 32 | start, array, name, writable=writable)
        return window << 32 | start

    def unmap(self, address: int) -> None:
        self.join(address, address)
        self.regions[address >> 32] = np.zeros((), REGION)
        del self.mappings[address >> 32]
        self._released.append(address >> 32)

    def join(self, part: int, within_whole: int) -> None:
        """The buffer at the first address is a part of another, where it has the second."""
        skew = (within_whole - part) * self.joins_parts
        if skew != (before := self._skews[part >> 32]):
            self._skews[WINDOWS] += bool(skew) - bool(before)
            self._skews[part >> 32] = skew

    def traced(self, address: int) -> int:
        return address + int(self._skews[address >> 32])

    def widen_margin(self, address: int, size: int) -> None:
        self.regions["margin"][address >> 32] = min(self.margin + size, _MOST_MARGIN)

    def move(self, address: int, array: NDArray[Any]) -> None:
        """The buffer's bytes are in this array from now on."""
        self.regions["host"][address >> 32] = address_of(array)
        self.mappings[address >> 32] = Mapping(self.mappings[address >> 32].name, address, array)

    def place(self, address: int, array: NDArray[Any], name: str, readable: bool = True, writable: bool = True) -> None:
        """At an address of the caller's choice."""
        window, start = divmod(address, 1 << 32)
        self.regions[window] = (
            window,
            start,
            array.nbytes * readable,
            array.nbytes * writable,
            self.margin,
            address_of(array),
        )
        self.mappings[window] = Mapping(name, address, array)

    def nearest(self, address: int) -> Mapping | None:
        """The buffer that a wild address most likely ran out of."""
        best = min(self.mappings.values(), key=lambda mapping: abs(address - mapping.address), default=None)
        return best if best and abs(address - best.address) <= _SPACING << 31 else None
