"""A process's address space: ranges of guest addresses, each over some of the host's memory."""

import mmap
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

PAGE = 4096
READ, WRITE, EXECUTE = 1, 2, 4  # as in mmap, and in Unicorn

INHERITED, OMITTED, ZEROED = range(3)  # what a fork has of a region

ROW = ("start", "end", "protection", "host")
"""The words that native code has for each region."""

_MAP_NORESERVE = 0x4000


class BadAddress(Exception):
    """The guest has handed over an address that it could not use itself."""

    def __init__(self, address: int) -> None:
        super().__init__(f"{address:#x}")
        self.address = address


class Source(Protocol):
    """A file that is mapped."""

    identity: tuple[int, int]
    size: int  # in whole pages. The host would kill us for touching a page past that.

    def measure(self) -> None:
        """Brings the size up to date."""

    def view(self, offset: int, size: int, shared: bool) -> memoryview: ...


class Region(NamedTuple):
    start: int
    end: int
    protection: int
    data: memoryview
    name: str = ""  # a file's path, or such as "[stack]"
    offset: int = 0  # in the file
    shared: bool = False  # a fork has the same memory, not a copy
    source: Source | None = None
    initial: bytes | memoryview = b""  # without a source, what it held at first, before zeros
    in_fork: int = INHERITED

    @property
    def usable_end(self) -> int:
        return max(self.start, min(self.end, self.start + self.source.size - self.offset)) if self.source else self.end

    def afresh(self) -> "Region":
        """A private one as it was when it was mapped."""
        size = self.end - self.start
        data = self.source.view(self.offset, size, False) if self.source else _private(size)
        data[: len(self.initial)] = self.initial
        return self._replace(data=data)

    def part(self, start: int, end: int) -> "Region":
        skipped = start - self.start
        data = self.data[skipped : end - self.start]
        initial = memoryview(self.initial)[skipped : end - self.start]
        return self._replace(start=start, end=end, data=data, offset=self.offset + skipped, initial=initial)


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
        source: Source | None = None,
        initial: bytes = b"",
    ) -> None:
        """Replaces what was there. `data`, such as an mmap or an array, is used in place."""
        data = (zeros if shared else _private)(size) if data is None else data.cast("B")[:size]
        if (start | size) % PAGE or len(data) != size:
            raise ValueError("a mapping must be of whole pages")
        self.put(Region(start, start + size, protection, data, name, offset, shared, source, initial))

    def put(self, region: Region) -> None:
        size = region.end - region.start
        self.unmap(region.start, size)
        self._replace(*self._isolate(region.start, size), [region])

    def parts(self, start: int, size: int) -> list[Region]:
        """Raises BadAddress if the range has a hole."""
        return [region.part(low, high) for region, low, high in self._cover(start, size, 0)]

    def set_in_fork(self, start: int, size: int, in_fork: int) -> None:
        parts = [part._replace(in_fork=in_fork) for part in self.parts(start, size)]
        self._replace(*self._isolate(start, size), parts)

    def reachable_end(self, region: Region) -> int:
        """Its usable end, as native code was last told it."""
        return self.table[bisect_left(self._starts, region.start) * len(ROW) + ROW.index("end")]

    def follow(self, identity: tuple[int, int]) -> None:
        """A file's size may have changed."""
        for index, region in enumerate(self.regions):
            if region.source and region.source.identity == identity:
                region.source.measure()
                if self.reachable_end(region) != region.usable_end:
                    self._replace(index, index + 1, [region])

    def unmap(self, start: int, size: int) -> None:
        first, last = self._isolate(start, size)
        for region in self.regions[first:last]:
            _release(region)
        self._replace(first, last, [])

    def protect(self, start: int, size: int, protection: int) -> None:
        """Raises BadAddress, and changes nothing, if the range has a hole."""
        parts = self.parts(start, size)
        if any(part.data.readonly for part in parts) and protection & WRITE:
            raise BadAddress(start)
        self._replace(*self._isolate(start, size), [part._replace(protection=protection) for part in parts])

    def move(self, start: int, size: int, to: int) -> None:
        """Without a copy."""
        parts = self.parts(start, size)
        self._replace(*self._isolate(start, size), [])
        moved = [part._replace(start=part.start - start + to, end=part.end - start + to) for part in parts]
        self._replace(*self._isolate(to, size), moved)

    def fork(self) -> "AddressSpace":
        child = AddressSpace()
        child._replace(0, 0, [_forked(region) for region in self.regions if region.in_fork != OMITTED])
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
        views = []
        for region, low, high in self._cover(address, size, need):
            if region.source and high > region.usable_end:
                self.follow(region.source.identity)
                if high > region.usable_end:
                    raise BadAddress(max(low, region.usable_end))
            views.append(region.data[low - region.start : high - region.start])
        return views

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
        rows = [(r.start, r.usable_end, usable(r.protection), host_address(r.data)) for r in regions]
        self.version += 1
        self.skews.update(row[-1] % PAGE for row in rows)
        self.table[first * len(ROW) : last * len(ROW)] = array("Q", [word for row in rows for word in row])


def usable(protection: int) -> int:
    """A page that can be used at all can be read."""
    return protection and protection | READ


def _forked(region: Region) -> Region:
    """Pages that are as they were mapped stay untouched, so that a stack or a reserved heap costs the child nothing."""
    if region.shared:
        return region
    if region.source:
        region.source.measure()
    child, size = region.afresh(), region.usable_end - region.start
    if region.in_fork != ZEROED:
        ours, theirs = (np.frombuffer(each.data[:size], np.uint64).reshape(-1, PAGE // 8) for each in (region, child))
        known = len(ours) if region.source else -(-len(region.initial) // PAGE)
        for page in range(known):
            if region.data[page * PAGE :][:PAGE].tobytes() != child.data[page * PAGE :][:PAGE].tobytes():
                theirs[page] = ours[page]
        for page in (known + np.flatnonzero(ours[known:].max(axis=1, initial=0))).tolist():
            theirs[page] = ours[page]
    return child
