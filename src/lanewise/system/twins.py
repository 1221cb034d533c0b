"""Pairs the innermost loops of a build for sampling with those of the usual build, which they stand for."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from lanewise.counters import Counters
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.isa.instruction import Instruction, Timing

_LONGEST_LINE = 256  # bytes, of an instruction cache
_UNPAIRED = 0.5  # in place of the difference in length, if the usual build has unrolled the whole loop
_BOOKKEEPING = {Timing.SCALAR, Timing.VECTOR, Timing.WAIT}

Issues = dict[int, Literal[0, 2]]


class Twins:
    def __init__(self, sampled: Executable, usual: Executable) -> None:
        # Reading the hints and limits takes some instructions outside the loops.
        self.growth = _unlike(len(usual.instructions), len(sampled.instructions))
        loops = _innermost_loops(sampled)
        self._differences = dict.fromkeys(loops, _UNPAIRED)
        self._issues: Issues = {}
        distances = {}
        for loop, twin in _paired(loops, _innermost_loops(usual)).items():
            issues = _mended(sampled.instructions[loop.start : loop.stop], usual.instructions[twin.start : twin.stop])
            self._issues |= {loop[place]: times for place, times in issues.items()}
            self._differences[loop] = _unlike(len(loop) - len(issues) + sum(issues.values()), len(twin))
            distances[loop.start] = usual.instructions[twin.start].address - sampled.instructions[loop.start].address
        # A short loop can take twice as long if it straddles two cache lines. So from each loop on, instructions are
        # fetched as if that loop lay in its line where its twin does.
        self._fetch_shifts: dict[int, int] = {}
        shift = distances[min(distances)] % _LONGEST_LINE if distances else 0
        for index, instruction in enumerate(sampled.instructions):
            shift += (distances.get(index, shift) - shift) % _LONGEST_LINE
            self._fetch_shifts[index] = shift
            shift += instruction.size * (self._issues.get(index, 1) - 1)

    def disguise(self, dispatch: Dispatch) -> None:
        """Has its loops timed as their twins would be."""
        dispatch.fetch_shifts, dispatch.issues = self._fetch_shifts, self._issues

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


def _mended(loop: Sequence[Instruction], twin: Sequence[Instruction]) -> Issues:
    """The places to pass over or to issue twice, for the loop to ask of each unit what its twin does.

    Cutting can add a second test, and whether LLVM hoists a move or a wait out of a loop is a matter of luck.
    """
    own, wanted = (Counter(it.timing for it in each) for each in (loop, twin))
    surplus, lacking = own - wanted, wanted - own
    flops = sum(it.flops for it in loop)
    if not (surplus + lacking).keys() <= _BOOKKEEPING or flops != sum(it.flops for it in twin):
        return {}
    if len(twin) > len(loop) and not flops and own.keys() <= {*_BOOKKEEPING, Timing.BRANCH}:
        return {}  # Nothing shows that the twin is not just unrolled.
    spare, issues = Counter(it.mnemonic for it in loop) - Counter(it.mnemonic for it in twin), Issues()
    for place, it in enumerate(loop):
        is_needed = it.timing is Timing.WAIT and not _repeats_a_wait(loop, place)
        if lacking[it.timing] and not it.flops:
            lacking[it.timing] -= 1
            issues[place] = 2
        elif surplus[it.timing] and spare[it.mnemonic] and not it.flops and not is_needed:
            surplus[it.timing] -= 1
            spare[it.mnemonic] -= 1
            issues[place] = 0
    return issues


def _repeats_a_wait(loop: Sequence[Instruction], place: int) -> bool:
    """Whether nothing has asked memory for anything since the same wait, going round the loop."""
    before = (loop[place - back] for back in range(1, len(loop)))
    last = next((it for it in before if it.accesses or it.timing is Timing.WAIT), None)
    return last is not None and last.timing is Timing.WAIT and last.immediate == loop[place].immediate


def _unlike(length: int, other: int) -> float:
    return min(abs(other / length - 1), 1)
