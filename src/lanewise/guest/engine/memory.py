"""A process's address space: ranges of guest addresses, each over some of the host's memory."""

import mmap
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

PAGE = 4096
READ, WRITE, EXECUTE = 1, 2, 4  # as in mmap, and in Unicorn

ROW = ("start", "end", "protection", "host")
"""The words that native code has for each region."""

_MAP_NORESERVE = 0x4000


class BadAddress(Exception):
    """The guest has handed over an address that it could not use itself."""

    def __init__(self, address: int) -> None:
        super().__init__(f"{address:#x}")
        self.address = address


class Region(NamedTuple):
    start: int
    end: int
    protection: int
    data: memoryview
    name: str = ""  # a file's path, or such as "[stack]"
    offset: int = 0  # in the file
    shared: bool = False  # a fork has the same memory, not a copy

    def part(self, start: int, end: int) -> "Region":
        skipped = start - self.start
        data = self.data[skipped : end - self.start]
        return self._replace(start=start, end=end, data=data, offset=self.offset + skipped)


def host_address(data: memoryview) -> int:
    return int(np.frombuffer(data, np.uint8).__array_interface__["data"][0])


def zeros(size: int) -> memoryview:
    """Whole pages, which cost nothing until they are touched. Raises OSError if the host has no room."""
    return memoryview(mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE))


class _Private(mmap.mmap):
    """Memory that only one region can reach, so that it can be given back as soon as that is unmapped."""


def _private(size: int) -> memoryview:
    return memoryview(_Private(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE))


def _release(region: Region) -> None:
    if isinstance(owner := region.data.obj, _Private):
        owner.madvise(mmap.MADV_DONTNEED, host_address(region.data) - host_address(memoryview(owner)), len(region.data))


class AddressSpace:
    """Addresses and sizes of mappings are multiples of PAGE."""

    def __init__(self) -> None:
        self.regions: list[Region] = []  # in order
        self.table = array("Q")  # a ROW for each
        self.on_change: list[Callable[[Region], None]] = []  # told of what is unmapped or protected anew
        self.version = 0  # changes with the table
        self.skews = {0}  # how far into a host page regions have started
        self._starts: list[int] = []

    def map(
        self,
        start: int,
        size: int,
        protection: int,
        data: memoryview | None = None,
        name: str = "",
        offset: int = 0,
        shared: bool = False,
    ) -> None:
        """Replaces what was there. `data`, such as an mmap or an array, is used in place."""
        data = (zeros if shared else _private)(size) if data is None else data.cast("B")[:size]
        if (start | size) % PAGE or len(data) != size:
            raise ValueError("a mapping must be of whole pages")
        self.unmap(start, size)
        self._replace(
            *self._isolate(start, size), [Region(start, start + size, protection, data, name, offset, shared)]
        )

    def unmap(self, start: int, size: int) -> None:
        first, last = self._isolate(start, size)
        for region in self.regions[first:last]:
            _release(region)
        self._replace(first, last, [])

    def protect(self, start: int, size: int, protection: int) -> None:
        """Raises BadAddress, and changes nothing, if the range has a hole."""
        parts = [region.part(low, high) for region, low, high in self._cover(start, size, 0)]
        if any(part.data.readonly for part in parts) and protection & WRITE:
            raise BadAddress(start)
        self._replace(*self._isolate(start, size), [part._replace(protection=protection) for part in parts])

    def move(self, start: int, size: int, to: int) -> None:
        """Without a copy."""
        parts = [region.part(low, high) for region, low, high in self._cover(start, size, 0)]
        self._replace(*self._isolate(start, size), [])
        moved = [part._replace(start=part.start - start + to, end=part.end - start + to) for part in parts]
        self._replace(*self._isolate(to, size), moved)

    def fork(self) -> "AddressSpace":
        child = AddressSpace()
        child._replace(0, 0, [r if r.shared else r._replace(data=_copy(r.data)) for r in self.regions])
        return child

    def rows(self) -> list[tuple[int, ...]]:
        return [tuple(self.table[at : at + len(ROW)]) for at in range(0, len(self.table), len(ROW))]

    def region_at(self, address: int) -> Region | None:
        index = bisect_right(self._starts, address) - 1
        return self.regions[index] if index >= 0 and address < self.regions[index].end else None

    def is_free(self, start: int, size: int) -> bool:
        index = bisect_left(self._starts, start + size) - 1
        return index < 0 or self.regions[index].end <= start

    def find_free(self, size: int, low: int, high: int) -> int | None:
        """The highest place between the two."""
        for index in reversed(range(bisect_left(self._starts, high))):
            if high - self.regions[index].end >= size:
                break
            high = self._starts[index]
        return high - size if high - size >= low else None

    def views(self, address: int, size: int, need: int = READ) -> list[memoryview]:
        """The bytes in place, a piece for each region. With `need` 0, protections do not count."""
        return [r.data[low - r.start : high - r.start] for r, low, high in self._cover(address, size, need)]

    def read(self, address: int, size: int, need: int = READ) -> bytes:
        return b"".join(self.views(address, size, need))

    def write(self, address: int, data: bytes | memoryview, need: int = WRITE) -> None:
        done = 0
        for view in self.views(address, len(data), need):
            view[:] = data[done : done + len(view)]
            done += len(view)

    def read_string(self, address: int, limit: int) -> bytes:
        """Up to its terminator, or `limit` bytes."""
        text = b""
        while len(text) < limit:
            at = address + len(text)
            piece, terminator, _ = self.read(at, min(PAGE - at % PAGE, limit - len(text))).partition(b"\0")
            text += piece
            if terminator:
                break
        return text

    def fetch(self, address: int, most: int) -> bytes:
        """As much as is executable."""
        try:
            return self.read(address, most, EXECUTE)
        except BadAddress as bad:
            return self.read(address, bad.address - address, EXECUTE)

    def _cover(self, address: int, size: int, need: int) -> Iterator[tuple[Region, int, int]]:
        end = address + size
        while address < end:
            region = self.region_at(address)
            if region is None or usable(region.protection) & need != need:
                raise BadAddress(address)
            yield region, address, min(end, region.end)
            address = region.end

    def _isolate(self, start: int, size: int) -> tuple[int, int]:
        """Splits regions at both ends, and returns the indices of those between."""
        for edge in (start, start + size):
            if (region := self.region_at(edge)) and region.start != edge:
                index = bisect_left(self._starts, region.start)
                self._splice(index, index + 1, [region.part(region.start, edge), region.part(edge, region.end)])
        return bisect_left(self._starts, start), bisect_left(self._starts, start + size)

    def _replace(self, first: int, last: int, regions: list[Region]) -> None:
        for old in self.regions[first:last]:
            for listener in self.on_change:
                listener(old)
        self._splice(first, last, regions)

    def _splice(self, first: int, last: int, regions: list[Region]) -> None:
        self.regions[first:last] = regions
        self._starts[first:last] = [region.start for region in regions]
        rows = [(r.start, r.end, usable(r.protection), host_address(r.data)) for r in regions]
        self.version += 1
        self.skews.update(row[-1] % PAGE for row in rows)
        self.table[first * len(ROW) : last * len(ROW)] = array("Q", [word for row in rows for word in row])


def usable(protection: int) -> int:
    """A page that can be used at all can be read."""
    return protection and protection | READ


def _copy(data: memoryview) -> memoryview:
    """Pages of zeros stay untouched, so that a stack or a reserved heap costs the child nothing."""
    copy = _private(len(data))
    source, target = (np.frombuffer(view, np.uint64).reshape(-1, PAGE // 8) for view in (data, copy))
    for page in np.flatnonzero(source.max(axis=1)):
        target[page] = source[page]
    return copy
