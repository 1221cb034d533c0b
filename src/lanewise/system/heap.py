"""The memory from which another compiler's `malloc` gets its pages.

All of its state is in its own bytes, so that it is saved, restored and carried along as any variable is.
"""

from lanewise.memory.allocation import Allocation
from lanewise.memory.layout import PAGE
from lanewise.model.errors import ServiceError

HEAP_BYTES = 1 << 30
_SLAB_BYTES = 2 << 20  # The device finds the start of such a block by clearing the low bits of an address.
_PAGES = HEAP_BYTES // PAGE
# The first pages are the device's own to keep its books in. A byte for each page follows them.
_TABLE = 128 << 10
_FIRST_PAGE = (_TABLE + _PAGES) // PAGE
_FREE, _STARTS, _CONTINUES = b"\0", b"\1", b"\2"


class Heap:
    def __init__(self, allocation: Allocation) -> None:
        self._address, self._table = allocation.address, allocation.data[_TABLE:][:_PAGES].data

    def allocate(self, size: int) -> int:
        """The address, or 0 if there is no room."""
        if not 0 < size <= HEAP_BYTES:
            return 0
        pages, alignment = -(-size // PAGE), _SLAB_BYTES if size == _SLAB_BYTES else PAGE
        table, wanted, first = bytes(self._table), _FREE * pages, _FIRST_PAGE
        while (first := table.find(wanted, first)) >= 0:
            if not (short := -(self._address + first * PAGE) % alignment):
                self._table[first : first + pages] = _STARTS.ljust(pages, _CONTINUES)
                return self._address + first * PAGE
            first += short // PAGE
        return 0

    def free(self, address: int) -> None:
        first, within = divmod(address - self._address, PAGE)
        run = bytes(self._table[max(first, 0) :])
        if within or first < 0 or not run.startswith(_STARTS):
            raise ServiceError(f"it frees {address:#x}, which malloc did not give it, or which is free already")
        pages = len(run) - len(run[1:].lstrip(_CONTINUES))
        self._table[first : first + pages] = _FREE * pages
