"""Finds accesses to the same bytes that nothing orders.

Work-groups run one after another, and an epoch is the time between two barriers that fence an address space. Two
accesses are ordered if one work-item made both, or one work-group made them in different epochs. Each word remembers
two of its readers, writers and atomics. That is enough: any later access is by someone other than one of the two.
A kernel that has other ways to order accesses needs `ordered_races.py`.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from lanewise.checks.log import RACE, Log
from lanewise.compiler.checking.plan import (
    ATOMIC,
    ATOMIC_READ,
    COPY_READ,
    GLOBAL_FENCE,
    LOCAL_FENCE,
    READ,
    WRITE,
)
from lanewise.memory.layout import WINDOW_BITS

PAGE_SHIFT: Final = 12
PAGE_BYTES: Final = 1 << PAGE_SHIFT
SHELF_SHIFT: Final = 24
SHELF_BYTES: Final = 1 << SHELF_SHIFT

# A stamp holds an epoch, a work-item's place in its work-group, and a site. 0 is none.
ITEM_SHIFT: Final = 22
EPOCH_SHIFT: Final = 32
SITE_MASK: Final = (1 << ITEM_SHIFT) - 1
ITEM_MASK: Final = (1 << EPOCH_SHIFT) - (1 << ITEM_SHIFT)
UNKNOWN_VALUE: Final = -1


def _for_each_byte(cells: vec[i64]) -> vec[i64]:
    return vec[i64]([cells[at >> 2] for at in range(4 * len(cells))])


@final
class Accessors:
    """Of one kind, for each cell of a page."""

    def __init__(self, cells: i64) -> None:
        self.first = vec[i64]([0] * cells)
        self.second = vec[i64]()


@final
class Page:
    """Its cells are words, until an access takes part of one."""

    def __init__(self, size: i64) -> None:
        self.shift: i64 = 2
        self.cells = (size + 3) >> 2
        self.readers: Accessors | None = None
        self.writers: Accessors | None = None
        self.atomics: Accessors | None = None
        self.atomic_readers: Accessors | None = None
        self.narrow_atomics: Accessors | None = None  # whose scope leaves out some who can reach the memory
        self.narrow_readers: Accessors | None = None
        self.values = vec[i64]()  # that were last written
        self.overwritten: Accessors | None = None  # the last write of another value than that

    def cell(self, offset: i64) -> i64:
        return (offset & (PAGE_BYTES - 1)) >> self.shift

    def current(self) -> list[Accessors | None]:
        return [self.readers, self.writers, self.atomics, self.atomic_readers, self.narrow_atomics, self.narrow_readers]

    def split(self) -> None:
        for accessors in [*self.current(), self.overwritten]:
            if accessors is not None:
                accessors.first, accessors.second = _for_each_byte(accessors.first), _for_each_byte(accessors.second)
        values = _for_each_byte(self.values)
        for at in range(len(values)):
            if values[at] != UNKNOWN_VALUE:
                values[at] = values[at] >> 8 * (at & 3) & 0xFF
        self.values, self.shift, self.cells = values, 0, 4 * self.cells


@final
class Shelf:
    """Some pages in a row, so that a large buffer costs little where it is not touched."""

    def __init__(self, size: i64) -> None:
        self.pages = vec[Page | None]([None] * ((min(size, SHELF_BYTES) >> PAGE_SHIFT) + 1))


@final
class History:
    """Of the accesses to some memory. Buffers that overlap share one."""

    def __init__(self, size: i64, is_global: bool, is_grid_barrier: bool = False) -> None:
        self.is_global = is_global
        self.is_grid_barrier = is_grid_barrier
        self.sequences: dict[int, int] = {}  # the release sequence of each atomic, by its offset
        self._size = size
        self._shelves = vec[Shelf | None]([None] * ((size >> SHELF_SHIFT) + 1))

    def page(self, offset: i64) -> Page:
        shelf = self._shelves[offset >> SHELF_SHIFT]
        if shelf is None:
            shelf = Shelf(self._size)
            self._shelves[offset >> SHELF_SHIFT] = shelf
        number = (offset & (SHELF_BYTES - 1)) >> PAGE_SHIFT
        page = shelf.pages[number]
        if page is None:
            page = Page(min(PAGE_BYTES, self._size - (offset & -PAGE_BYTES)))
            shelf.pages[number] = page
        return page

    def page_for(self, start: i64, size: i64, done: i64) -> Page:
        """With cells that are small enough for an access, of which so much is done."""
        page = self.page(start + done)
        if page.shift and (start | size) & 3:
            page.split()
        return page


def written_value(page: Page, mark: i64, data: vec[i64], at: i64, done: i64) -> i64:
    if mark != WRITE:
        return UNKNOWN_VALUE
    value = data[at + (done >> 3)] >> 8 * (done & 7) & 0xFFFFFFFF
    return value if page.shift else value & 0xFF


class Races:
    def __init__(self, log: Log, uniform_writes: bool, lanes_as_one: i64) -> None:
        """So many neighbouring work-items never race with each other."""
        self.local_epoch: i64 = 0
        self.global_epoch: i64 = 0
        self._log = log
        self._uniform_writes = uniform_writes
        self._as_one = lanes_as_one << ITEM_SHIFT
        self._latest: i64 = 0
        self._group_epoch: i64 = 0  # before any of its work-items' epochs, for the work-group's completed copies
        self._group_epochs = vec[i64]()
        self._groups = vec[i64]()
        # What the access at hand is not ordered with: all below the floor, and others from the epoch on.
        self._floor: i64 = 0
        self._epoch: i64 = 0
        self._is_resumed = False  # If so, some stamps below the floor are the work-group's own.
        self._in_lockstep = vec[i64]()  # for each site, if any is
        self._wavefront_mask: i64 = 0  # of a stamp

    def keep_lockstep(self, sites: list[bool], lanes: i64) -> None:
        """An access at one of these sites races with no other of its wavefront."""
        self._in_lockstep = vec[i64]([int(each) for each in sites])
        self._wavefront_mask = ITEM_MASK & -(lanes << ITEM_SHIFT)

    def start_group(self, group: i64) -> None:
        self._take_turn(group, False)
        self.fence(LOCAL_FENCE | GLOBAL_FENCE)

    def suspend_group(self) -> None:
        """Another will run before it ends."""

    def resume_group(self, group: i64) -> None:
        """Its local memory starts a new epoch, so a race across the break is missed."""
        self._take_turn(group, True)
        self._next_epoch(LOCAL_FENCE | GLOBAL_FENCE)

    def _take_turn(self, group: i64, is_resumed: bool) -> None:
        self._latest += 1 << EPOCH_SHIFT
        self._group_epoch, self._is_resumed = self._latest, is_resumed
        self._group_epochs, self._groups = append(self._group_epochs, self._latest), append(self._groups, group)

    def fence(self, flags: i64) -> None:
        self._next_epoch(flags)

    def _next_epoch(self, flags: i64) -> None:
        self._latest += 1 << EPOCH_SHIFT
        if flags & LOCAL_FENCE:
            self.local_epoch = self._latest
        if flags & GLOBAL_FENCE:
            self.global_epoch = self._latest

    def access(
        self,
        history: History,
        start: i64,
        size: i64,
        mark: i64,
        site: i64,
        item: i64,
        address: i64,
        data: vec[i64],
        at: i64,
    ) -> None:
        """What is written is in `data`, in 64-bit words from `at` on."""
        self._epoch = self.global_epoch if history.is_global else self.local_epoch
        other = self._visit(history, start, size, mark, self._epoch | item << ITEM_SHIFT | site, data, at)
        if other:
            self._report(site, item, address, other)

    def copied(self, history: History, start: i64, size: i64, mark: i64, site: i64, address: i64, since: i64) -> None:
        """An async copy has completed. It may have happened at any time from the epoch `since` on."""
        self._epoch = since
        other = self._visit(history, start, size, mark, self._group_epoch | site, self._groups, 0)
        if other:
            self._report(site, 0, address, other)

    def _visit(self, history: History, start: i64, size: i64, mark: i64, stamp: i64, data: vec[i64], at: i64) -> i64:
        """Returns the stamp of an access that this one races with, or 0."""
        self._floor = self._group_epoch if history.is_global else i64(0)
        other: i64 = 0
        done: i64 = 0
        while done < size:
            page = history.page_for(start, size, done)
            cell = page.cell(start + done)
            if mark == READ or mark == COPY_READ:  # noqa: SIM109 (mypyc)
                other = (
                    other or self._unordered(page.writers, cell, stamp) or self._unordered(page.atomics, cell, stamp)
                )
                page.readers = self._remember(page.readers, page, cell, stamp)
            elif mark == ATOMIC:
                other = (
                    other or self._unordered(page.writers, cell, stamp) or self._unordered(page.readers, cell, stamp)
                )
                page.atomics = self._remember(page.atomics, page, cell, stamp)
            elif mark == ATOMIC_READ:
                other = other or self._unordered(page.writers, cell, stamp)
                page.atomic_readers = self._remember(page.atomic_readers, page, cell, stamp)
            else:
                other = other or self._unordered(page.atomic_readers, cell, stamp)
                other = (
                    other or self._unordered(page.readers, cell, stamp) or self._unordered(page.atomics, cell, stamp)
                )
                writer = self._write(page, cell, stamp, written_value(page, mark, data, at, done))
                other = other or writer
            done += 1 << page.shift
        return other

    def _write(self, page: Page, cell: i64, stamp: i64, value: i64) -> i64:
        """Returns the stamp of a write that this one races with, or 0."""
        writers = page.writers
        other: i64 = 0
        if writers is None:
            page.values = vec[i64]([0] * page.cells)
        elif not self._uniform_writes and value != UNKNOWN_VALUE and value == page.values[cell]:
            other = self._unordered(page.overwritten, cell, stamp)
        elif last := writers.first[cell]:
            other = self._unordered(writers, cell, stamp)
            if page.overwritten is None:
                page.overwritten = Accessors(page.cells)
            page.overwritten.first[cell] = last
        page.values[cell] = value
        page.writers = self._remember(writers, page, cell, stamp)
        return other

    def _are_apart(self, one: i64, other: i64) -> bool:
        if self._as_one == 1 << ITEM_SHIFT:
            return (one ^ other) & ITEM_MASK != 0
        return (one & ITEM_MASK) // self._as_one != (other & ITEM_MASK) // self._as_one

    def _are_in_step(self, site: i64, other_site: i64, one: i64, other: i64) -> bool:
        """Of two stamps of one work-group."""
        if not self._wavefront_mask or (one ^ other) & self._wavefront_mask:
            return False
        return self._in_lockstep[site] != 0 or self._in_lockstep[other_site] != 0

    def _may_race(self, one: i64, other: i64) -> bool:
        return self._are_apart(one, other) and not self._are_in_step(one & SITE_MASK, other & SITE_MASK, one, other)

    def _is_own(self, stamp: i64) -> bool:
        """Whether it is of the work-group that is running."""
        return stamp >= self._floor or (self._is_resumed and self._groups[self._turn_of(stamp)] == self._log.group)

    def _unordered(self, accessors: Accessors | None, cell: i64, stamp: i64) -> i64:
        if accessors is None:
            return 0
        first = accessors.first[cell]
        if first < self._floor:
            return i64(0) if first and self._is_resumed and self._is_own(first) else first
        if first < self._epoch:
            return 0
        if self._may_race(first, stamp) or stamp < self._epoch:  # The stamp of a copy is older than any epoch.
            return first
        second = accessors.second[cell] if len(accessors.second) else i64(0)
        return second if second >= self._epoch and self._may_race(second, stamp) else i64(0)

    def _remember(self, accessors: Accessors | None, page: Page, cell: i64, stamp: i64) -> Accessors:
        if accessors is None:
            accessors = Accessors(page.cells)
        first = accessors.first[cell]
        if first == 0 or self._floor <= first < self._epoch:
            accessors.first[cell] = stamp
        elif first >= self._epoch and stamp >= self._epoch:
            if not self._are_apart(first, stamp):
                accessors.first[cell] = stamp
            else:
                if not len(accessors.second):
                    accessors.second = vec[i64]([0] * page.cells)
                second = accessors.second[cell]
                # Where lanes are in step, one of another wavefront is worth more.
                if (
                    second < self._epoch
                    or (stamp ^ first) & self._wavefront_mask
                    or not (second ^ first) & self._wavefront_mask
                ):
                    accessors.second[cell] = stamp
        return accessors

    def _report(self, site: i64, item: i64, address: i64, other: i64) -> None:
        race = self._log.note(RACE, site, other & SITE_MASK, address >> WINDOW_BITS, item, address)
        if race is not None:
            race.other_group, race.other_item = self._groups[self._turn_of(other)], (other & ITEM_MASK) >> ITEM_SHIFT

    def _turn_of(self, stamp: i64) -> i64:
        """How many work-groups ran before its own."""
        low: i64 = 0
        high: i64 = len(self._groups)
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if self._group_epochs[middle] <= stamp else (low, middle)
        return low
