"""Pairs the innermost loops of a build for sampling with those of the usual build, which they stand for."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from lanewise.counters import Counters
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.isa.instruction import Instruction, Timing

_LONGEST_LINE = 256  # bytes, of an instruction cache
_UNPAIRED = 0.5  # in place of the difference in length, if the usual build has unrolled the whole loop
_MOST_SURPLUS = 6  # instructions. More would mean that the two loops are unrolled differently.


class Twins:
    def __init__(self, sampled: Executable, usual: Executable) -> None:
        # Reading the hints and limits takes some instructions outside the loops.
        self.growth = _unlike(len(usual.instructions), len(sampled.instructions))
        loops = _innermost_loops(sampled)
        self._differences = dict.fromkeys(loops, _UNPAIRED)
        self._hidden: list[int] = []
        distances = {}
        for loop, twin in _paired(loops, _innermost_loops(usual)).items():
            surplus = _surplus(*([code.instructions[at] for at in it] for code, it in ((sampled, loop), (usual, twin))))
            self._hidden += [loop[place] for place in surplus]
            self._differences[loop] = _unlike(len(loop) - len(surplus), len(twin))
            distances[loop.start] = usual.instructions[twin.start].address - sampled.instructions[loop.start].address
        # A short loop can take twice as long if it straddles two cache lines. So from each loop on, instructions are
        # fetched as if that loop lay in its line where its twin does.
        self._fetch_shifts: dict[int, int] = {}
        shift = distances[min(distances)] % _LONGEST_LINE if distances else 0
        for index, instruction in enumerate(sampled.instructions):
            shift += (distances.get(index, shift) - shift) % _LONGEST_LINE
            self._fetch_shifts[index] = shift
            shift -= instruction.size * (index in self._hidden)

    def disguise(self, dispatch: Dispatch) -> None:
        """Has its loops timed as their twins would be."""
        dispatch.fetch_shifts, dispatch.hidden = self._fetch_shifts, self._hidden

    def difference(self, counters: Counters) -> float:
        """The share by which the loops' lengths are out, weighted by how much each ran."""
        rows = counters.instructions
        out = sum(
            rows[index].issued * share for loop, share in self._differences.items() for index in loop if index in rows
        )
        return out / counters.wavefront_instructions


twins_of = lru_cache(maxsize=64)(Twins)


Loops = dict[range, Counter[object]]
"""The indexes of each one's instructions, and how many of them each source line has."""


def _innermost_loops(executable: Executable) -> Loops:
    """Each reaches from the target of a branch backwards to that branch."""
    operations = executable.operations
    index_at: dict[int | None, int] = {operation.address: index for index, operation in enumerate(operations)}
    loops: Loops = {}
    stop = 0
    for index, operation in enumerate(operations):
        if stop <= (start := index_at.get(operation.target, -1)) <= index:
            stop = index + 1
            loops[range(start, stop)] = Counter(
                executable.code.line_at(each.address) for each in operations[start:stop]
            )
    return loops


def _paired(sampled: Loops, usual: Loops) -> dict[range, range]:
    """Each with the one whose source lines are most like its own, and of those the nearest."""
    twins = {}
    for loop, own in sampled.items():
        related = [twin for twin, lines in usual.items() if not own.keys().isdisjoint(lines)]
        ranks = {
            twin: ((own - usual[twin] + (usual[twin] - own)).total(), abs(twin.start - loop.start)) for twin in related
        }
        if ranks:
            twins[loop] = min(ranks, key=ranks.__getitem__)
    return twins


def _surplus(loop: Sequence[Instruction], twin: Sequence[Instruction]) -> list[int]:
    """The places of instructions that only make the loop longer: its second test, or moves that LLVM did not hoist."""
    work, twins_work = (Counter(it.timing for it in each if not _is_bookkeeping(it)) for each in (loop, twin))
    does_the_same = work == twins_work and sum(it.flops for it in loop) == sum(it.flops for it in twin)
    if not does_the_same or not 0 < len(loop) - len(twin) <= _MOST_SURPLUS:
        return []
    spare, places = Counter(it.mnemonic for it in loop) - Counter(it.mnemonic for it in twin), []
    for place, instruction in enumerate(loop):
        if spare[instruction.mnemonic] and _is_bookkeeping(instruction):
            spare[instruction.mnemonic] -= 1
            places.append(place)
    return places[: len(loop) - len(twin)]


def _is_bookkeeping(instruction: Instruction) -> bool:
    return instruction.timing in (Timing.SCALAR, Timing.VECTOR) and not instruction.flops


def _unlike(length: int, other: int) -> float:
    return min(abs(other / length - 1), 1)
