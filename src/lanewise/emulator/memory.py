"""The device's address space.

Each buffer has a 4 GiB window of its own, named by the high half of an address. So native code finds an address's
buffer with one look-up, and an overrun lands in a gap instead of in the next buffer.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lanewise.emulator.state import REGION, address_of, allocate_records, round_up
from lanewise.errors import InputError
from lanewise.isa.words import signed

WINDOWS = 1 << 16  # a buffer resource has 48 bits of address
PRIVATE_WINDOW = 8
PRIVATE_START = 1 << 30
PRIVATE_ADDRESS = PRIVATE_WINDOW << 32 | PRIVATE_START
NEAR_NULL = 1 << 34  # as far as an index into words reaches
HOST_ALIGNMENT = 8
"""Atomics need it, and it keeps a widened load within the word that holds a buffer's last byte."""

MAX_BUFFER_BYTES = 2 << 30
MAX_PRIVATE_BYTES = 2 << 30  # over all resident wavefronts
_SPACING = 8  # windows: more than any 32-bit index into words can cross
PAGE = 4096
"""Hardware lets an overrun pass within about a page, and working programs have them. So we report it and go on."""


class Mapping(Struct, frozen=True):
    name: str  # for reports, when no parameter points to it
    address: int
    array: NDArray[Any]


def private_offset(address: int, lanes: int) -> int:
    """Within a work-item's own private memory. The lanes' words are interleaved."""
    row, within = divmod(signed(address - PRIVATE_ADDRESS), 4 * lanes)
    return 4 * row + within % 4


def _windows() -> Iterator[int]:
    """Far apart, for as long as there is room."""
    for shift in range(_SPACING):
        yield from range(PRIVATE_WINDOW + _SPACING + shift, WINDOWS, _SPACING)


class AddressSpace:
    def __init__(self, margin: int = PAGE) -> None:
        self.margin = margin  # around a buffer or local memory, in which a miss is no fault
        self.regions = allocate_records(REGION, WINDOWS)
        self.mappings: dict[int, Mapping] = {}
        self._unused = _windows()
        self._released: list[int] = []
        self.packed = 0  # decides the low bits of the next address

    def map(self, array: NDArray[Any], name: str, writable: bool) -> int:
        """Makes a contiguous array visible to kernels, and returns its address."""
        assert array.flags.c_contiguous and array.nbytes <= MAX_BUFFER_BYTES
        assert array.nbytes == 0 or address_of(array) % HOST_ALIGNMENT == 0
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
        self.regions[address >> 32] = np.zeros((), REGION)
        del self.mappings[address >> 32]
        self._released.append(address >> 32)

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
