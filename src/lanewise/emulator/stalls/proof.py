"""Proves that no resident wavefront can ever end, in whatever order they run.

Each is run ahead alone, or with its work-group if it meets barriers, until its trace repeats. A slice of that trace
gives the registers and words that decide its way. It is in an endless loop if those have come back to the same values,
whatever else it counts meanwhile. The launch is stuck if all are, and none changes a word that another relies on.
"""

import ctypes
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import count, pairwise, takewhile
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.stalls.cycles import Unproven, period_of, strides
from lanewise.emulator.stalls.flows import Flow, FlowReader
from lanewise.emulator.stalls.slicing import Read, Slice
from lanewise.emulator.stalls.stage import Moment, Stage, copying_effort
from lanewise.emulator.stalls.stall import Footprint, Holder, Poll, Spin, Stall, are_independent
from lanewise.emulator.state import Status
from lanewise.emulator.trace import ACCESS_HEADER_WORDS, RECORD_WORDS, SCATTERED
from lanewise.memory.layout import is_private
from lanewise.semantics.effects import Space

_FIRST_WINDOW = 12  # instructions, in each of its halves
_SLICING_EFFORT = 10  # for a byte of trace
_COMPARING_EFFORT = 400
_USUAL_EFFORT = 1 << 15  # of a wavefront in a short loop
_HOLDERS_TRIED, _HOLDER_INSTRUCTIONS = 8, 1000
_UNBOUNDED = 2**62

_Phases = tuple[tuple[tuple[int, bytes], ...], ...]
"""Between each two barriers, the place and the trace of each wavefront."""


class _Group(NamedTuple):
    worker: Worker
    slot: int
    number: int
    ready: list[int]  # places
    waiting: list[int]  # at a barrier
    steps: list[int]  # that the ready ones run next, in bytes from the first


class Prover:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._flow_of = cache(partial(_flow, dispatch))
        self._slices: dict[tuple[_Phases, _Phases, frozenset[int]], Slice] = {}
        self._window = _FIRST_WINDOW  # The next wavefront is likely to be in the same loop as the last.

    @cached_property
    def _stage(self) -> Stage:
        return Stage(self._dispatch)

    def prove(self, workers: Sequence[Worker], effort: int, effort_in_all: int) -> Stall | None:
        """It gives up at the first loop that takes more than the `effort`, which counts in instructions."""
        groups = sorted((group for worker in workers for group in _resident_groups(worker)), key=attrgetter("number"))
        if not groups or 2 * copying_effort(self._dispatch) > effort:
            return None
        # One that works while the rest spin is likely to be where few are.
        crowds = Counter(step for group in groups for step in group.steps)
        order = sorted(range(len(groups)), key=lambda at: min(map(crowds.__getitem__, groups[at].steps)))
        self._stage.see_memory()
        self._stage.effort.left_in_all = effort_in_all + _USUAL_EFFORT * crowds.total()
        try:
            found = {at: self._spins_of(groups[at], effort) for at in order}
            spins = [spin for at in sorted(found) for spin in found[at]]
            if not are_independent(spin.footprint for spin in spins):
                return None
            stuck = [group for at, group in enumerate(groups) if not found[at][0].has_barrier]
            waiting = [(group.worker, self._number(group, place)) for group in stuck for place in group.waiting]
            return Stall(spins, waiting, len(groups), self._holder(spins, waiting))
        except Unproven:
            return None
        finally:
            self._stage.forget()
            self._slices, self._window = {}, _FIRST_WINDOW

    def _number(self, group: _Group, place: int) -> int:
        return group.slot * self._dispatch.wavefronts_per_group + place

    def _spins_of(self, group: _Group, effort: int) -> list[Spin]:
        spins = []
        for place in group.ready:
            self._stage.effort.left = effort
            if not (loop := self._loop_alone(group, place)):
                return [self._spin(group, self._loop_together(group), has_barrier=True)]
            spins.append(self._spin(group, loop, has_barrier=False))
        return spins

    def _loop_alone(self, group: _Group, place: int) -> Slice | None:
        """None if it comes to a barrier."""
        stage, window, tried = self._stage, self._window, (b"", b"")

        def again(instructions: int, cycle: bytes, times: int) -> bool:
            return stage.run(place, instructions * times) == cycle * times

        while True:
            stage.load(group.worker, group.slot)
            halves = []
            for _ in range(2):
                halves.append(stage.run(place, window))
                if stage.is_at_barrier(place):
                    return None
            lead, (instructions, cycle) = b"", self._period(b"".join(halves))
            if not cycle:  # It may not have reached its loop yet.
                lead, (instructions, cycle) = halves[0], self._period(halves[1])
            if cycle and (lead, cycle) != tried:  # An inner loop fills the first windows.
                tried = lead, cycle
                stage.rewind()
                stage.run(place, window if lead else 0)
                repeat = partial(again, instructions, cycle)
                if loop := self._returning((((place, lead),),) if lead else (), (((place, cycle),),), repeat):
                    self._window = max(_FIRST_WINDOW, instructions)
                    return loop
            window *= 4

    def _loop_together(self, group: _Group) -> Slice:
        stage, everyone, window, tried = self._stage, sorted(group.ready + group.waiting), 1, 0

        def phases(number: int, places: list[int] = everyone) -> _Phases:
            ran = []
            for _ in range(number):
                ran.append(tuple((place, stage.run(place, _UNBOUNDED)) for place in places))
                stage.pass_barrier()
            return tuple(ran)

        def again(cycle: _Phases, times: int) -> bool:
            return all(phases(len(cycle)) == cycle for _ in range(times))

        while True:
            stage.rewind()
            lead, seen = phases(1, group.ready), phases(window := 2 * window)
            period = next((shift for shift in range(1, window // 2 + 1) if seen[shift:] == seen[:-shift]), 0)
            if period not in (0, tried):
                stage.rewind()
                phases(1, group.ready)
                cycle = seen[: (tried := period)]
                if loop := self._returning(lead, cycle, partial(again, cycle)):
                    return loop

    def _period(self, trace: bytes) -> tuple[int, bytes]:
        """The instructions and the trace of what fills it by repeating, if anything does. This is only a guess."""
        if not (size := period_of(trace)):
            return 0, b""
        self._stage.effort.spend(size // 4)
        words, instructions, at = memoryview(trace).cast("q"), self._dispatch.instructions, 0
        for done in count(1):
            accesses, at = instructions[words[at]].accesses, at + RECORD_WORDS
            for _ in range(accesses):
                at += ACCESS_HEADER_WORDS + (self._dispatch.lanes if words[at + 1] == SCATTERED else 1)
            if 8 * at % size == 0 or at == len(words):
                return done, trace[: 8 * at]
        raise AssertionError

    def _returning(self, lead: _Phases, cycle: _Phases, again: Callable[[int], bool]) -> Slice | None:
        """Runs the cycle `again` until what matters is as at first. None if it takes another way before that."""
        stage, start = self._stage, self._stage.moment()
        first = self._dispatch.executable.registers.scalars // 8
        for _ in takewhile(again, strides()):
            stage.effort.spend(_COMPARING_EFFORT)
            moved = stage.words_changed_since(start)
            is_same = not moved and not (stage.rows[: len(start.wavefronts)] != start.wavefronts)[:, first:].any()
            if is_same and not lead and (loop := self._same_but_turned(cycle, start)):
                return loop
            loop = self._slice((), cycle, is_promising=is_same)
            if moved.isdisjoint(loop.words) and self._has_same_registers(start, loop):
                loop = self._slice(lead, cycle, is_promising=True)
                if not loop.relies.isdisjoint(stage.contested):
                    raise Unproven
                return loop
        return None

    def _same_but_turned(self, cycle: _Phases, start: Moment) -> Slice | None:
        """The slice of a lone wavefront's cycle that began elsewhere. Only its registers and words would differ."""
        if len(cycle) == len(cycle[0]) == 1 and self._stage.is_at_same_step(cycle[0][0][0], start):
            (place, trace), changed = cycle[0][0], self._stage.original.keys()
            for (lead, ((first, *others), *later), its_changed), loop in reversed(self._slices.items()):
                is_alike = not (lead or others or later) and first[0] == place and len(first[1]) == len(trace)
                if is_alike and its_changed == changed and trace in 2 * first[1]:
                    return loop
        return None

    def _slice(self, lead: _Phases, cycle: _Phases, is_promising: bool) -> Slice:
        """Many wavefronts share one."""
        stage = self._stage
        if (key := (lead, cycle, changed := frozenset(stage.original))) not in self._slices:
            size = sum(len(trace) for phase in lead + cycle for _, trace in phase)
            stage.effort.spend(_SLICING_EFFORT * size, is_promising)
            decoded = [[{at: stage.decode(at, trace) for at, trace in each} for each in it] for it in (lead, cycle)]
            self._slices[key] = Slice(decoded[0], decoded[1], changed, self._flow_of)
        return self._slices[key]

    def _has_same_registers(self, start: Moment, loop: Slice) -> bool:
        stage, layout = self._stage, self._dispatch.executable.registers
        for place, needed in loop.registers.items():
            now, then = stage.rows[place], start.wavefronts[place]
            if not stage.is_at_same_step(place, start):
                return False
            differs = now.view(np.uint32) ^ then.view(np.uint32)
            if needed.scalars & int.from_bytes(differs[layout.scalars // 4 : layout.vectors // 4].tobytes(), "little"):
                return False
            vectors = differs[layout.vectors // 4 :].reshape(-1, layout.lanes)
            for register, lanes in needed.vectors.items():
                if lanes and lanes & _bits(vectors[register] & (1 << needed.widths[register]) - 1 != 0):
                    return False
        return True

    def _spin(self, group: _Group, loop: Slice, has_barrier: bool) -> Spin:
        stage, poll = self._stage, None
        footprint = Footprint(self._names(group[:2], loop.relies), self._names(group[:2], stage.original))
        reads = [read for read in loop.reads.values() if self._is_poll(read, has_barrier)]
        if read := max(reads, key=lambda read: (self._is_ordered(read), read.record.instruction), default=None):
            place, record, access, touch = read
            value = int.from_bytes(ctypes.string_at(touch.host, min(access.size, 8)), "little", signed=True)
            poll = Poll(touch.address, value, access.space is Space.LOCAL, access.update is not None, touch.words)
        else:
            place = min(loop.cycle[0])
            records = [record for phase in loop.cycle for record in phase[place]]
            operations, code = self._dispatch.executable.operations, self._dispatch.executable.code

            def likeness(step: tuple[int, int]) -> tuple[bool, bool, int]:
                """To the branch that closes the outermost loop."""
                operation = operations[step[0]]
                goes_back = operation.target is not None and step[1] <= step[0]
                return code.line_at(operation.address) is not None, goes_back, step[0]

            index, _ = max(set(pairwise(each.instruction for each in [*records, records[0]])), key=likeness)
            record = next(each for each in records if each.instruction == index)
        number = self._number(group, place)
        return Spin(group.worker, number, record.mask, record.instruction, poll, has_barrier, footprint)

    def _names(self, slot: tuple[Worker, int], words: Iterable[int]) -> frozenset[Hashable]:
        """All work-groups have their own memory at one place on the stage."""
        return frozenset((*slot, word) if self._stage.is_own(word) else word for word in words)

    def _is_ordered(self, read: Read) -> bool:
        return read.access.update is not None or self._dispatch.instructions[read.record.instruction].coherent

    def _is_poll(self, read: Read, has_barrier: bool) -> bool:
        if read.touch.host & ~3 in self._stage.original or is_private(read.touch.address):
            return False
        if has_barrier or self._is_ordered(read):
            return self._is_ordered(read)
        if read.access.space is Space.LOCAL:
            return True
        found = self._dispatch.memory.around(read.touch.address)
        return bool(found and found.writable and not found.bookkeeping)

    def _holder(self, spins: list[Spin], waiting: list[tuple[Worker, int]]) -> Holder | None:
        """Lets some of those run on that are masked off or at a barrier, and sees whether they end a wait."""
        stage, per_group = self._stage, self._dispatch.wavefronts_per_group

        def polled_by(spin: Spin) -> frozenset[Hashable]:
            return self._names((spin.worker, spin.wavefront // per_group), spin.poll.words if spin.poll else ())

        awaited = {word: spin for spin in reversed(spins) for word in polled_by(spin)}
        kinds = Counter((spin.instruction, spin.lanes) for spin in spins)
        masked = [spin for spin in spins if spin.lanes.bit_count() < self._dispatch.lanes and not spin.has_barrier]
        masked.sort(key=lambda spin: kinds[spin.instruction, spin.lanes])  # The holder is the odd one out.
        tried = [spin[:3] for spin in masked[:_HOLDERS_TRIED]]
        tried += [(worker, number, 0) for worker, number in waiting[:_HOLDERS_TRIED]]
        for worker, number, spinning in tried if awaited else ():
            slot, place = divmod(number, per_group)
            stage.effort.left = stage.effort.left_in_all = _UNBOUNDED
            stage.load(worker, slot)
            with suppress(Unproven):
                for _ in range(_HOLDER_INSTRUCTIONS):
                    stage.switch_off(place, spinning)
                    changed, trace = len(stage.original), stage.run(place, 1)
                    for word in self._names((worker, slot), [*stage.original][changed:]) & awaited.keys():
                        (record,) = stage.decode(place, trace)
                        own = (spin for spin in spins if spin[:2] == (worker, number) and spin.poll)
                        waiter = next((spin for spin in own if word in polled_by(spin)), awaited[word])
                        return Holder(worker, number, record.mask, record.instruction, waiter)
        return None


def _flow(dispatch: Dispatch, index: int) -> Flow:
    executable, vector_registers = dispatch.executable, int(dispatch.record["vector_registers"])
    return FlowReader(executable.architecture, vector_registers, executable.operations[index]).flow()


def _bits(flags: np.ndarray[tuple[int], np.dtype[np.bool_]]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _resident_groups(worker: Worker) -> Iterable[_Group]:
    """Under timing, a wavefront's status lags behind its barrier. It waits if another has come to fewer."""
    wavefronts, per_group = worker.wavefronts, worker.dispatch.wavefronts_per_group
    is_live = ((wavefronts["status"] != Status.ENDED) & (wavefronts["step"] != 0)).tolist()
    barriers, numbers, steps = (wavefronts[field].tolist() for field in ("barriers", "group", "step"))
    first_step = int(worker.state["steps"])
    for slot, first in enumerate(range(0, len(wavefronts), per_group)):
        if live := [place for place in range(per_group) if is_live[first + place]]:
            fewest = min(barriers[first + place] for place in live)
            ready = [place for place in live if barriers[first + place] == fewest]
            waiting = [place for place in live if place not in ready]
            next_steps = [steps[first + place] - first_step for place in ready]
            yield _Group(worker, slot, numbers[first + ready[0]], ready, waiting, next_steps)
