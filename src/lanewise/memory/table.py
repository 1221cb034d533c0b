"""The regions that native code looks addresses up in, and the allocations that they stand for."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.allocation import Allocation
from lanewise.memory.host import Bytes, address_of, reserve
from lanewise.memory.layout import (
    LARGEST_SLOT_BITS,
    LOW_HALF,
    MOST_MARGIN,
    PAGE,
    REGION,
    SKEW_COUNT,
    SPACING,
    WINDOW_BYTES,
    address_in,
    region,
    window_of,
)
from lanewise.memory.slots import Slab, Slots

LARGEST_REGION = 1 << LARGEST_SLOT_BITS
_OVERHANG = PAGE  # A region goes on so far into the next of its allocation, for an access that straddles the two.
_NO_REGION = region(0, 0, 0, 0)


class RegionTable:
    def __init__(self, margin: int = PAGE) -> None:
        self.margin = margin  # around an allocation or local memory, in which a miss is no fault
        table = reserve(SKEW_COUNT + 8)
        self.regions = table[:SKEW_COUNT].view(REGION)
        self.windows: dict[int, Allocation | Slots] = {}  # those that are in use
        self._skew_count = table[SKEW_COUNT:].view(np.int64)
        self._skewed: set[int] = set()  # addresses

    def find(self, address: int) -> Allocation | None:
        """The live allocation that an address is in."""
        found = self.around(address)
        return found if found and not found.released and not found.distance_to(address) else None

    def around(self, address: int) -> Allocation | None:
        """The one whose window or slot an address is in."""
        holder = self.windows.get(window_of(address))
        return holder.owner(holder.slot_of(address)) if isinstance(holder, Slots) else holder

    def nearest(self, address: int) -> Allocation | None:
        """The one that a wild address most likely ran out of."""
        near: list[Allocation] = []
        for window in range(window_of(address) - SPACING // 2, window_of(address) + SPACING // 2 + 1):
            if holder := self.windows.get(window):
                near += holder.neighbours(address) if isinstance(holder, Slots) else [holder]
        best = min(near, key=lambda each: each.distance_to(address), default=None)
        return best if best and best.distance_to(address) <= SPACING // 2 * WINDOW_BYTES else None

    def blocks(self, windows: Iterable[int]) -> list[Allocation]:
        """The live allocations with addresses in some windows. A slab's pool stands for all that are in it."""
        found: list[Allocation] = []
        for holder in map(self.windows.__getitem__, windows):
            found += [holder.pool] if isinstance(holder, Slab) else []
            found += holder.members.values() if isinstance(holder, Slots) else [holder]
        return [each for each in dict.fromkeys(found) if not each.released]

    def slab_of(self, pool: int) -> Slab | None:
        """If that is the address of its pool, which no allocation has."""
        holder = self.windows.get(window_of(pool))
        return holder if isinstance(holder, Slab) and not pool & LOW_HALF else None

    def address_at(self, block: int, offset: int) -> int:
        """Of a byte of the block that has this address."""
        return slab.address_at(offset) if (slab := self.slab_of(block)) else block + offset

    def internal(self) -> list[Allocation]:
        return [each for each in self.windows.values() if isinstance(each, Allocation) and each.internal]

    def divided_windows(self) -> set[int]:
        return {window for window, holder in self.windows.items() if isinstance(holder, Slots)}

    def traced(self, address: int) -> int:
        return address + (found.skew if (found := self.around(address)) else 0)

    def region_at(self, address: int) -> np.void:
        """The one that native code would use."""
        holder = self.windows.get(window := window_of(address) % len(self.regions))
        found: np.void = holder.regions[holder.slot_of(address)] if isinstance(holder, Slots) else self.regions[window]
        return found

    def bounds(self, count: int) -> NDArray[np.uint32]:
        """For so many windows, the low halves of the addresses between which an access may be valid."""
        bounds = np.zeros((count, 2), np.uint32)
        used = [window for window in self.windows if window < count]
        start, size, slots = (self.regions[field][used] for field in ("start", "size", "slots"))
        bounds[used, 0], bounds[used, 1] = start, np.where(slots, LOW_HALF, start + size)
        return bounds

    def place_beside(self, address: int, windows: int, data: Bytes) -> None:
        """Gives an allocation or a pool a twin, such as a shadow, so many windows further on."""
        if slab := self.slab_of(address):
            self._divide(slab.mirrored(slab.window + windows, data))
            return
        twin = Allocation(address + address_in(windows), len(data), data, bookkeeping=True)
        for window in twin.windows:
            if window not in self.windows and isinstance(holder := self.windows.get(window - windows), Slots):
                self._divide(Slots(window, holder.bits))
        self.enter(twin)

    def enter(self, allocation: Allocation) -> None:
        """Its addresses must be free, or those of an earlier state of itself."""
        address, size, host = allocation.address, len(allocation.data), address_of(allocation.data)
        margin = min(self.margin + allocation.extra_margin, MOST_MARGIN) * (not allocation.released)
        self._count_skew(address, allocation.skew)
        for start, stop in self._pieces(allocation):
            window, length = window_of(start), max(min(stop + _OVERHANG, address + size) - start, 0)
            fields = region(start, length, host + start - address, margin, allocation.writable, allocation.skew)
            if window not in self.windows and stop - start < allocation.size:
                self._divide(Slots(window, LARGEST_SLOT_BITS))
            if isinstance(holder := self.windows.get(window), Slots):
                span = holder.span(start, stop)
                holder.regions[span], holder.owners[span], holder.members[address] = fields, address, allocation
            else:
                self.regions[window], self.windows[window] = fields, allocation

    def _remove(self, allocation: Allocation) -> None:
        self._count_skew(address := allocation.address, 0)
        for window in allocation.windows:
            if isinstance(holder := self.windows[window], Slots):
                span = holder.span(address, address + allocation.size)
                holder.regions[span], holder.owners[span] = _NO_REGION, 0
                holder.members.pop(address, None)
                if holder.members or isinstance(holder, Slab):
                    continue
            self.regions[window] = _NO_REGION
            del self.windows[window]

    def _pieces(self, allocation: Allocation) -> Iterator[tuple[int, int]]:
        """Where each of its regions starts and stops."""
        start, end = allocation.address, allocation.address + allocation.size
        if allocation.size > LARGEST_REGION or window_of(start) != window_of(max(end - 1, start)):
            for cut in range(start - start % LARGEST_REGION + LARGEST_REGION, end, LARGEST_REGION):
                yield start, cut
                start = cut
        yield start, end

    def _divide(self, slots: Slots) -> None:
        self.windows[slots.window] = slots
        self.regions[slots.window] = slots.window, 0, 0, LOW_HALF, 0, 0, 0, address_of(slots.regions) + slots.bits

    def _count_skew(self, address: int, skew: int) -> None:
        if skew or address in self._skewed:
            (self._skewed.add if skew else self._skewed.remove)(address)
            self._skew_count[0] = len(self._skewed)
