"""Follows a loop's trace backwards, to find the registers and words that decide where it goes and what it touches."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanewise.emulator.stalls.cycles import Unproven
from lanewise.emulator.stalls.flows import Flow, Sources
from lanewise.emulator.stalls.stage import Record, Touch
from lanewise.memory.layout import is_private
from lanewise.semantics.effects import Access

EVERY_LANE = 2**64 - 1

Phase = dict[int, list[Record]]
"""What some wavefronts run between two barriers, by their place in the work-group."""


class Registers:
    """Some of a wavefront's."""

    def __init__(self) -> None:
        self.scalars = 0  # a bit for each of their bits
        self.vectors: defaultdict[int, int] = defaultdict(int)  # the lanes of each
        self.widths: defaultdict[int, int] = defaultdict(int)  # and how many low bits of those

    def add(self, sources: Sources, lanes: int) -> int:
        """Returns the loads among the sources."""
        if sources.clock:
            raise Unproven
        self.scalars |= sources.scalars
        for register, width in sources.vectors:
            self.vectors[register] |= lanes
            self.widths[register] = max(self.widths[register], width)
        for register in sources.whole_vectors:
            self.vectors[register], self.widths[register] = EVERY_LANE, 32
        return sources.loads

    def join(self, other: "Registers") -> bool:
        """Says whether that has added any."""
        has_grown = bool(other.scalars & ~self.scalars)
        self.scalars |= other.scalars
        for register, lanes in other.vectors.items():
            has_grown |= bool(lanes & ~self.vectors[register]) or other.widths[register] > self.widths[register]
            self.vectors[register] |= lanes
            self.widths[register] = max(self.widths[register], other.widths[register])
        return has_grown


class Read(NamedTuple):
    place: int
    record: Record
    access: Access
    touch: Touch


class Slice:
    """If `registers` and `words` are the same after a `cycle` as before, it goes the same way for ever.

    That holds so long as nobody else changes a word that it `relies` on. A shared word that it stores to but that is
    not among the `changed` counts as one, and what is stored there must repeat too. The `lead` runs once, first.
    """

    def __init__(
        self, lead: Sequence[Phase], cycle: Sequence[Phase], changed: frozenset[int], flow_of: Callable[[int], Flow]
    ) -> None:
        self.registers = {place: Registers() for phase in (*lead, *cycle) for place in phase}
        self.words: set[int] = set()
        self.relies: set[int] = set()
        self.reads: dict[int, Read] = {}  # the loads that matter, by instruction
        self.cycle = cycle
        self._changed, self._flow_of = changed, flow_of
        has_grown = True
        while has_grown:
            registers, words = self._before(cycle)
            has_grown = not words <= self.words
            for place, each in registers.items():
                has_grown |= self.registers[place].join(each)
            self.words |= words
        reads = dict(self.reads)
        self._before(lead)
        self.reads = reads

    def _before(self, phases: Sequence[Phase]) -> tuple[dict[int, Registers], set[int]]:
        registers, words = {place: Registers() for place in self.registers}, set(self.words)
        for place, each in registers.items():
            each.join(self.registers[place])
        for phase in reversed(phases):
            # They may run in any order, so none may read what another changes.
            turns = [_Turn(registers[place], set(words)) for place in phase]
            for turn, (place, records) in zip(turns, phase.items(), strict=True):
                for record in reversed(records):
                    self._step_back(turn, place, record)
            if any(one.read & other.stored & self._changed for one in turns for other in turns if one is not other):
                raise Unproven
            self.relies.update(*(turn.read for turn in turns))
            words = words.intersection(*(turn.words for turn in turns)).union(*(t.words & t.read for t in turns))
        return registers, words

    def _step_back(self, turn: "_Turn", place: int, record: Record) -> None:
        flow, registers, mask = self._flow_of(record.instruction), turn.registers, record.mask
        wanted, vectors = [(flow.control, EVERY_LANE)], registers.vectors
        for bits, is_certain, sources_of in flow.scalar_writes:
            if needed := bits & registers.scalars:
                wanted.append((sources_of((needed // (bits & -bits)).bit_length() if is_certain else 64), EVERY_LANE))
        for register, is_masked, sources_of in flow.vector_writes:
            if lanes := vectors[register] & (mask if is_masked else EVERY_LANE):
                wanted.append((sources_of(registers.widths[register]), lanes))
        for write in flow.scalar_writes:
            registers.scalars &= ~(write.bits * write.is_certain)
        for register, is_masked, _ in flow.vector_writes:
            vectors[register] &= ~(mask * is_masked)
            registers.widths[register] *= bool(vectors[register])
        loads = 0
        for sources, lanes in wanted:
            loads |= registers.add(sources, lanes)
        if len(flow.transfers) != len(record.touches):  # The trace does not say where one of them went.
            raise Unproven
        for number in reversed(range(len(flow.transfers))):
            (access, address, data), touch = flow.transfers[number], record.touches[number]
            loads |= registers.add(address, mask)
            if access.data:
                unchanged = frozenset() if is_private(touch.address) else touch.words - self._changed
                if unchanged or not touch.words.isdisjoint(turn.words):
                    loads |= registers.add(data, mask) | (access.update is not None) << number
                self.relies |= unchanged
                turn.stored |= touch.words
                turn.words -= touch.replaced
            if loads >> number & 1 and touch.words:
                turn.words |= touch.words
                turn.read |= touch.words
                self.reads[record.instruction] = Read(place, record, access, touch)


class _Turn:
    """One wavefront's part of a phase."""

    def __init__(self, registers: Registers, words: set[int]) -> None:
        self.registers, self.words = registers, words  # that matter at the point that has been reached
        self.read: set[int] = set()
        self.stored: set[int] = set()
