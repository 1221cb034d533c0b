"""The device's memory: which addresses an allocation gets, and how long it keeps them.

A part of a buffer is an allocation too, over the same bytes, so that an overrun of it is noticed. Only the trace gives
a part the addresses of the whole, so that the caches see one buffer.
"""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from msgspec.structs import replace
from numpy.typing import NDArray

from lanewise.memory.allocation import Allocation
from lanewise.memory.host import allocate, bytes_of, round_up
from lanewise.memory.layout import (
    ALLOCATED_WINDOWS,
    HOSTS_WINDOWS,
    PAGE,
    SPACING,
    address_in,
    window_of,
    windows_of,
)
from lanewise.memory.slots import LARGEST_CELL, LARGEST_POOLED, Slab, Slots
from lanewise.memory.snapshot import Contents, Snapshot
from lanewise.memory.sparse import never_written
from lanewise.memory.table import LARGEST_REGION, RegionTable
from lanewise.model.errors import InputError
from lanewise.model.launch import Buffer

MOST_BYTES = 1 << 40
UNCROWDED = 1024  # So many allocations get windows of their own, before small ones begin to share.
_REMEMBERED = 512  # freed allocations, under checks
_START = 1 << 30
_FIRST_OF_RUNS = 0x3000  # The windows from here on are kept for allocations that need several.
_FULL = "The device has no addresses left for another allocation. Free those that the program has finished with."

Item = TypeVar("Item")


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


class DeviceMemory(RegionTable):
    def __init__(self, margin: int = PAGE, capacity: int = MOST_BYTES) -> None:
        super().__init__(margin)
        self.available = capacity  # bytes, for `allocate`
        self.is_checked = False  # If so, new allocations get shadows, and freed ones keep their addresses for a while.
        self.joins_parts = True  # Without timing, the trace's readers had better see which part an access is through.
        self.packed = 0  # decides the low bits of the next address
        self.variables: dict[Hashable, dict[str, int]] = {}  # for each program, the addresses of its own by name
        self._taken = bytearray(ALLOCATED_WINDOWS.stop)  # for each window
        self._reusable: list[int] = []  # windows, the most recently freed last
        self._claims: dict[int, range] = {}  # by address, the windows of each allocation that shares none
        self._lent: set[int] = set()  # the addresses of those whose bytes are the caller's
        self._slabs: dict[int, list[Slab]] = {}  # those with room, by the size of their cells
        self._freed: deque[Allocation] = deque()

    def allocate(self, size: int, name: str = "", at: int | None = None, may_pool: bool = True) -> Allocation:
        """Zeroed bytes that count as never written. Without a name, reports call it by its address.

        One that is pooled cannot be moved.
        """
        if not 0 <= size <= self.available:
            raise InputError(f"{size:,} bytes cannot be allocated, since the device has {self.available:,} left.")
        if may_pool and at is None and size <= LARGEST_POOLED and len(self._claims) >= UNCROWDED:
            made = self._slab_for(size).add_pooled(size, name, self.margin)
        else:
            data, undefined = allocate(size), never_written(size) if self.is_checked else None
            self.enter(made := Allocation(self._address_for(size, at, False), size, data, name, undefined))
        self.available -= size
        return made

    def map(
        self,
        array: NDArray[Any],
        name: str,
        writable: bool,
        *,
        at: int | None = None,
        internal: bool = False,
        alone: bool = False,
        describe: Callable[[], Buffer] | None = None,
    ) -> int:
        """Makes an allocation of a contiguous array, and returns its address. If it is `alone`, it shares no window."""
        assert array.flags.c_contiguous
        address = self._address_for(array.nbytes, at, alone or internal)
        self.enter(Allocation(address, array.nbytes, bytes_of(array), name, None, writable, internal, False, describe))
        self._lent.add(address)
        return address

    def free(self, address: int) -> None:
        freed = self._starting_at(address)
        self.available += 0 if address in self._lent else freed.size
        self._lent.discard(address)
        if not self.is_checked:
            self._forget(freed)
            return
        self._freed.append(Allocation(address, freed.size, allocate(0), freed.name, released=True))
        self.enter(self._freed[-1])  # A stale pointer is then known for what it is.
        if len(self._freed) > _REMEMBERED:
            self._forget(self._freed.popleft())

    def string_at(self, address: int) -> bytes | None:
        """Up to a NUL, or to the end of its allocation."""
        if (found := self.find(address)) is None:
            return None
        string = re.match(rb"[^\0]*", found.data.data[address - found.address :])
        return bytes(string[0]) if string else None

    def snapshot(self, windows: Iterable[int] | None = None) -> Snapshot:
        """Of all that a kernel can write, since a stored pointer reaches beyond its arguments, or of some windows."""
        blocks = self.blocks(self.windows if windows is None else windows)
        contents = Contents([each.data for each in blocks if each.writable])
        return Snapshot(contents, contents.save())

    def restore(self, snapshot: Snapshot) -> None:
        """Puts back the bytes. It neither allocates nor frees."""
        snapshot.contents.restore(snapshot.state)

    def view(self, windows: Iterable[int], internal: bool = True) -> "DeviceMemory":
        """A memory with the allocations of some windows. What is added to it is not seen here, and ends with it."""
        left_out = set() if internal else {window_of(each.address) for each in self.internal()}
        view, shared = DeviceMemory(self.margin), [window for window in windows if window not in left_out]
        view.windows = {window: self.windows[window] for window in shared}
        view.regions[shared], view._taken[:] = self.regions[shared], self._taken
        view.variables = dict(self.variables)
        return view

    def join(self, part: int, within_whole: int, margin: int = 0) -> None:
        """The allocation at the first address is a part of another, where it has the second. Its margin is widened."""
        self.enter(replace(self._starting_at(part), skew=(within_whole - part) * self.joins_parts, extra_margin=margin))

    def move(self, address: int, array: NDArray[Any]) -> Allocation:
        """The allocation's bytes are in this array from now on."""
        self.enter(moved := replace(self._starting_at(address), data=bytes_of(array)))
        return moved

    def _starting_at(self, address: int) -> Allocation:
        found = self.around(address)
        if found is None or found.address != address:
            raise InputError(f"No allocation starts at address {address:#x}.")
        if found.released:
            raise InputError(f"The allocation at {address:#x} has been freed already.")
        return found

    def _forget(self, freed: Allocation) -> None:
        self._remove(freed)
        if isinstance(slab := self.windows.get(window_of(freed.address)), Slab):
            if slab not in (with_room := self._slabs[slab.cell]):
                with_room.append(slab)
            slab.give_back(freed.address)
        claim = self._claims.pop(freed.address, None)
        for window in claim or freed.windows:
            if window in ALLOCATED_WINDOWS and window not in self.windows:
                self._taken[window] = False
        self._reusable += claim if claim and len(claim) == 1 else ()

    def _address_for(self, size: int, chosen: int | None, alone: bool) -> int:
        if chosen is not None:
            self._claim_pages(chosen, size)
            return chosen
        if not alone and size <= LARGEST_CELL and len(self._claims) >= UNCROWDED:
            return self._slab_for(size).take()
        # The low bits are those that packed buffers would have, so that they do not compete for the same cache sets.
        start = _START + self.packed
        if size <= LARGEST_REGION:
            claim, gap = range(window := self._take_window(), window + 1), 0
        else:
            claim, gap = self._take_run(len(windows_of(start, size)) + SPACING), SPACING
        self.packed = (self.packed + round_up(size, PAGE)) % _START
        self._claims[address := address_in(claim[gap], start)] = claim
        return address

    def _take_window(self) -> int:
        """Far from the others, for as long as there is room."""
        while self._reusable:
            if not self._taken[window := self._reusable.pop()]:
                self._taken[window] = True
                return window
        for first in ALLOCATED_WINDOWS[:SPACING]:
            if (index := self._taken[first:_FIRST_OF_RUNS:SPACING].find(False)) >= 0:
                self._taken[window := first + index * SPACING] = True
                return window
        raise InputError(_FULL)

    def _take_run(self, count: int) -> range:
        """From the top down, so that the gap with which one run starts also ends the next."""
        if (first := self._taken.rfind(bytes(count), ALLOCATED_WINDOWS.start)) < 0:
            raise InputError(_FULL)
        self._taken[first : first + count] = b"\1" * count
        return range(first, first + count)

    def _slab_for(self, size: int) -> Slab:
        with_room = self._slabs.setdefault(cell := Slab.cell_for(size), [])
        while with_room and with_room[-1].is_full:
            with_room.pop()
        if not with_room:
            with_room.append(Slab(self._take_window(), cell, self.is_checked))
            self._divide(with_room[-1])
        return with_room[-1]

    def _claim_pages(self, address: int, size: int) -> None:
        """Allocations at chosen addresses may be as close as a program's own mappings, so each page is a slot."""
        windows, page_bits = windows_of(address, size), PAGE.bit_length() - 1
        if not any(windows[0] in allowed and windows[-1] in allowed for allowed in (ALLOCATED_WINDOWS, HOSTS_WINDOWS)):
            ranges = " or ".join(
                f"from {address_in(each.start):#x} to {address_in(each.stop):#x}"
                for each in (ALLOCATED_WINDOWS, HOSTS_WINDOWS)
            )
            raise InputError(f"{size:,} bytes cannot be allocated at {address:#x}. Choose addresses {ranges}.")
        for freed in [each for each in self._freed if each.address < address + size + PAGE]:
            if address < freed.address + freed.size + PAGE:
                self._freed.remove(freed)
                self._forget(freed)
        for window in windows:
            if isinstance(holder := self.windows.get(window), Slots) and holder.bits == page_bits:
                is_taken = bool(holder.owners[holder.span(address, address + size)].any())
            else:
                is_taken = holder is not None or (window in ALLOCATED_WINDOWS and bool(self._taken[window]))
            if is_taken:
                raise InputError(
                    f"{size:,} bytes cannot be allocated at {address:#x}, since those addresses are in use."
                )
        for window in windows:
            if window in ALLOCATED_WINDOWS:
                self._taken[window] = True
            if window not in self.windows and window in (windows[0], windows[-1]):
                self._divide(Slots(window, page_bits))
