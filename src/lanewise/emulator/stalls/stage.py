"""Runs a copy of a resident work-group ahead, and undoes its stores, so that the launch notices nothing."""

import ctypes
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.dispatch import Dispatch, Host, Worker
from lanewise.emulator.records import Traced, records
from lanewise.emulator.stalls.cycles import Effort, Unproven
from lanewise.emulator.state import LAUNCH, ORDERED, REFUSED, WAVEFRONT, Status
from lanewise.emulator.trace import BATCH_WORDS
from lanewise.memory.host import address_of, allocate_records
from lanewise.memory.layout import PRIVATE_WINDOW, REGION, address_in, window_of
from lanewise.memory.table import RegionTable
from lanewise.semantics.effects import Space
from lanewise.semantics.facts import AccessFacts

_BATCH_EFFORT, _STORE_EFFORT, _ADDRESS_EFFORT = 150, 1000, 50
_BYTES_PER_EFFORT = 128
_word_at = ctypes.c_uint32.from_address


def _column(field: str, layout: np.dtype[np.void] = WAVEFRONT) -> int:
    assert layout.fields
    return layout.fields[field][1] // 8


_STEP, _STATUS, _ATTENTION, _TRACE, _LAUNCH = map(_column, ("step", "status", "attention", "trace", "launch"))
_LOCAL_WRITABLE = _column("local") + _column("writable_size", REGION)
_OWN_MEMORY = slice(_column("local"), _column("private_skew") + 1)


def copying_effort(dispatch: Dispatch) -> int:
    """Of a work-group's private memory, which is the only part of it that can be large."""
    return dispatch.addresses.private_bytes * dispatch.lanes * dispatch.wavefronts_per_group // _BYTES_PER_EFFORT


class Touch(NamedTuple):
    """The memory of one access. A word goes by its host address, so that two views of it are one."""

    words: frozenset[int]
    replaced: frozenset[int]  # those that a store leaves nothing of
    address: int = 0  # of its first lane that reaches memory, on the device
    host: int = 0  # and on the host


class Record(NamedTuple):
    instruction: int
    mask: int
    touches: list[Touch]  # for each traced access


class Moment(NamedTuple):
    wavefronts: NDArray[np.uint64]
    private: NDArray[np.uint32]
    words: dict[int, int]  # that had been changed by then


class _View:
    """The launch with an address space of our own, which traces a part of a buffer by the part's own addresses."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.regions, self.launch = RegionTable().regions, allocate_records(LAUNCH)
        self.launch[0] = dispatch.record
        self.launch["hides_values"] = 1  # A count that the checks watch would keep the trace from repeating.
        self.launch["interrupt"] = REFUSED * bool(dispatch.interrupts)  # What the host does could not be undone.
        self.launch["regions"], self.address = address_of(self.regions), address_of(self.launch)


class Stage(Worker):
    """Its first slot holds the copy, with local and private memory of its own. Buffers are the launch's.

    Only private memory can be written freely. Any other store faults, and is then run by an understudy that can reach
    no memory, whose trace says which words to keep. Only after that is it let through.
    """

    def __init__(self, dispatch: Dispatch) -> None:
        super().__init__(dispatch, 2)
        self.effort = Effort()
        self.original: dict[int, int] = {}  # what each word held that has been changed, even if only for a while
        self.contested: set[int] = set()  # words in which two wavefronts left different values between barriers
        self._left: dict[int, set[tuple[int, int]]] = {}  # since the last barrier, each word's writers and values
        self._awake_host: Host | None = None
        self._source: tuple[Worker, int] | None = None
        self._touches: dict[object, Touch] = {}
        self._understudy = count = dispatch.wavefronts_per_group
        self._trace = np.zeros((count + 1, BATCH_WORDS), np.int64)
        self._advance = self.bind("advance")
        self.steps["flags"] &= ~np.uint64(ORDERED)
        self.state["traces"] = self._first_trace = address_of(self._trace)
        self._first_step = address_of(self.steps)

        self.bind("start_group")(0, 0)
        self.wavefronts["private_skew"] = self.wavefronts["local"]["writable_size"] = 0
        self.rows = self._registers.view(np.uint64).reshape(2 * count, -1)
        self._own_memory = self.rows[:count, _OWN_MEMORY].copy()
        self._open, self._guarded, self._dry = (_View(dispatch) for _ in range(3))
        self._guarded.launch["forgiving"], self._dry.launch["forgiving"] = 0, 1
        self._private_words = self.slot_bytes(0)[-1].view(np.uint32)
        self._first_private = address_of(self._private_words)

    def see_memory(self) -> None:
        self._awake_host = host if (host := self.dispatch.host) and not host.stands_still() else None
        windows = list(self.dispatch.memory.windows)
        self._open.regions[windows] = self._guarded.regions[windows] = self.dispatch.memory.regions[windows]
        self._guarded.regions["writable_size"][windows] = 0

    def load(self, worker: Worker, slot: int) -> None:
        self._source = worker, slot
        self.rewind()

    def rewind(self) -> None:
        assert self._source
        (worker, slot), rows = self._source, self.rows[: self._understudy]
        self.effort.spend(copying_effort(self.dispatch))
        self.undo()
        for own, theirs in zip(self.slot_bytes(0), worker.slot_bytes(slot), strict=True):
            own[:] = theirs
        rows[:, _OWN_MEMORY], rows[:, _LAUNCH] = self._own_memory, self._guarded.address
        rows[:, _STEP] += np.uint64((self._first_step - int(worker.state["steps"])) % 2**64)

    def undo(self) -> None:
        for word, value in self.original.items():
            _word_at(word).value = value
        self.original, self.contested, self._left = {}, set(), {}

    def forget(self) -> None:
        self.undo()
        self._source, self._touches = None, {}

    def run(self, place: int, most: int) -> bytes:
        """The trace of so many instructions, or of those up to a barrier."""
        row, pieces, traced = self.rows[place].data, [], self.wavefronts["traced"].data
        last = traced[place] + most
        while left := last - traced[place]:
            pieces.append(self._batch(place, left))
            if row[_STATUS] == Status.WILD_ACCESS:
                traced[place] -= 1  # It has counted the store that faulted.
                pieces.append(self._store(place))
            if row[_STATUS] >= Status.ENDED:
                raise Unproven
            if row[_STATUS] == Status.AT_BARRIER:
                break
        return b"".join(pieces)

    def is_at_barrier(self, place: int) -> bool:
        return bool(self.rows[place, _STATUS] == Status.AT_BARRIER)

    def pass_barrier(self) -> None:
        for word, left in self._left.items():
            if all(len(set(column)) > 1 for column in zip(*left, strict=True)):
                self.contested.add(word)
        self._left = {}

    def switch_off(self, place: int, lanes: int) -> None:
        layout, row = self.dispatch.executable.registers, self.rows[place]
        row[layout.mask // 8] = mask = int(row[layout.mask // 8]) & ~lanes
        expanded = row.view(np.int32)[layout.expanded_mask // 4 :][: layout.lanes]
        expanded[:] = [-(mask >> lane & 1) for lane in range(layout.lanes)]

    def moment(self) -> Moment:
        words = {word: _word_at(word).value for word in self.original}
        return Moment(self.rows[: self._understudy].copy(), self._private_words.copy(), words)

    def words_changed_since(self, moment: Moment) -> set[int]:
        self.effort.spend(copying_effort(self.dispatch))
        private = self._first_private + 4 * (self._private_words != moment.private).nonzero()[0]
        then = self.original | moment.words
        return {*private.tolist(), *(word for word, value in then.items() if _word_at(word).value != value)}

    def is_at_same_step(self, place: int, moment: Moment) -> bool:
        return all(self.rows[place, field] == moment.wavefronts[place, field] for field in (_STEP, _ATTENTION))

    def is_own(self, word: int) -> bool:
        """Whether it is in local or private memory."""
        return 0 <= word - self.address < self.size

    def decode(self, place: int, trace: bytes) -> list[Record]:
        facts = self.dispatch.executable.facts
        return [
            Record(index, mask, [*self._touched(place, facts[index].accesses, accesses)] if accesses else [])
            for index, mask, accesses in records(self.dispatch, [*memoryview(trace).cast("q"), -1])
        ]

    def _batch(self, place: int, most: int) -> bytes:
        self.state["limit"] = most
        self._advance(place, 0)
        words = (int(self.rows[place, _TRACE]) - self._first_trace) // 8 - place * BATCH_WORDS - 1
        self.effort.spend(_BATCH_EFFORT + words // 2)
        return self._trace[place, :words].tobytes()

    def _store(self, place: int) -> bytes:
        row, before = self.rows[place], {word: _word_at(word).value for word in self._stored_by_next(place)}
        if self._awake_host and any(map(self._awake_host.can_write, before)):
            raise Unproven  # It might act on the store, which is to be undone.
        row[_LAUNCH], row[_LOCAL_WRITABLE] = self._open.address, self.dispatch.local_bytes
        try:
            return self._batch(place, 1)
        finally:  # even at Ctrl-C
            for word, old in before.items():
                if (new := _word_at(word).value) != old:
                    self.original.setdefault(word, old)
                self._left.setdefault(word, set()).add((place, new))
            row[_LAUNCH], row[_LOCAL_WRITABLE] = self._guarded.address, 0

    def _stored_by_next(self, place: int) -> set[int]:
        understudy = self.rows[self._understudy]
        understudy[:] = self.rows[place]
        understudy[_OWN_MEMORY], understudy[_LAUNCH], self.state["limit"] = 0, self._dry.address, 1
        self._advance(self._understudy, 0)
        words: set[int] = set()
        for index, _, accesses in records(self.dispatch, self._trace[self._understudy].data):
            facts = self.dispatch.executable.facts[index].accesses
            if not all(access.traced for access in facts):
                raise Unproven
            words.update(*(touch.words for touch in self._touched(place, facts, accesses)))
        self.effort.spend(_STORE_EFFORT + _ADDRESS_EFFORT * len(words))
        return words

    def _touched(self, place: int, facts: Iterable[AccessFacts], accesses: list[Traced]) -> Iterable[Touch]:
        for access, traced in zip((each for each in facts if each.traced), accesses, strict=True):
            key = place, access, traced.mask, traced.stride, *traced.words
            if key not in self._touches:
                self._touches[key] = self._touch(place, access, traced)
            yield self._touches[key]

    def _touch(self, place: int, access: AccessFacts, traced: Traced) -> Touch:
        words, replaced, first = set[int](), set[int](), None
        may_be_read_only = access.data_words and access.space is not Space.LOCAL
        start = size = host = 0
        for address in dict.fromkeys(traced.addresses() if access.space is not Space.NOWHERE else ()):
            if not start <= address <= start + size - access.size:
                window, low, size, writable_size, _, host, *_ = self._region(place, access.space, address).item()
                start, size = address_in(window, low), writable_size if may_be_read_only else size
            # An access that is partly outside still moves the words that are inside.
            begin, end = host + max(address - start, 0), host + min(address - start + access.size, size)
            if begin < end:
                words.update(range(begin & ~3, end, 4))
                first = first or (address, begin)
                if end - begin == access.size:
                    replaced.update(range(begin + 3 & ~3, end & ~3, 4))
        return Touch(frozenset(words), frozenset(replaced), *first or ())

    def _region(self, place: int, space: Space, address: int) -> np.void:
        is_own = space is Space.LOCAL or window_of(address) == PRIVATE_WINDOW
        own = self.wavefronts[place]["local" if space is Space.LOCAL else "private"]
        region: np.void = own if is_own else self.dispatch.memory.region_at(address)
        return region
