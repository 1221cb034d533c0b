"""A range of the device's addresses, with its bytes in the host's memory."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from lanewise.memory.host import Bytes, bytes_of
from lanewise.memory.layout import windows_of
from lanewise.model.errors import InputError
from lanewise.model.launch import Buffer


class Allocation(Struct, frozen=True, eq=False):
    address: int
    size: int
    data: Bytes  # empty once it is released
    name: str = ""
    undefined: Bytes | None = None  # its shadow: a 1 for each bit that was never written. None if all were.
    writable: bool = True
    internal: bool = False  # whether it is the driver's own, such as a kernel's code
    released: bool = False
    describe: Callable[[], Buffer] | None = None  # its present state, if its owner keeps the shadow and the rights
    bookkeeping: bool = False  # whether it is the checks' own, such as a shadow
    extra_margin: int = 0
    skew: int = 0  # from its addresses to those by which the caches know it

    @property
    def noun(self) -> str:
        """For reports, when no parameter points to it."""
        return self.name or f"the allocation at {self.address:#x}"

    @property
    def windows(self) -> range:
        return windows_of(self.address, self.size)

    def distance_to(self, address: int) -> int:
        """0 if it is inside."""
        return max(self.address - address, address - self.address - max(self.size - 1, 0), 0)

    def write(self, offset: int, values: ArrayLike) -> None:
        """For the host. These bytes count as defined from now on."""
        given = bytes_of(np.ascontiguousarray(values))
        if not 0 <= offset <= len(self.data) - len(given):
            raise InputError(f"{len(given)} bytes at offset {offset} are not within the {self.size} of {self.noun}.")
        self.data[offset : offset + len(given)] = given
        if self.undefined is not None:
            self.undefined[offset : offset + len(given)] = 0
