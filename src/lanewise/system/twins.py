"""Pairs the innermost loops of a build for sampling with those of the usual build, which they stand for."""

from collections import Counter
from collections.abc import Sized
from functools import lru_cache

from lanewise.counters import Counters
from lanewise.emulator.executable import Executable

_LONGEST_LINE = 256  # bytes, of an instruction cache
_UNPAIRED = 0.5  # in place of the difference in length, if the usual build has unrolled the whole loop


class Twins:
    def __init__(self, sampled: Executable, usual: Executable) -> None:
        # A short loop can take twice as long if it straddles two cache lines. So from each loop on, instructions are
        # fetched as if that loop lay in its line where its twin does.
        self.fetch_shifts: dict[int, int] = {}
        # Reading the hints and limits takes some instructions outside the loops.
        self.growth = _unlike_in_length(usual.instructions, sampled.instructions)
        loops = _innermost_loops(sampled)
        twins = _paired(loops, _innermost_loops(usual))
        self._differences = {
            loop: _unlike_in_length(loop, twins[loop]) if loop in twins else _UNPAIRED for loop in loops
        }
        distances = {
            loop.start: (usual.instructions[twin.start].address - sampled.instructions[loop.start].address)
            for loop, twin in twins.items()
        }
        shift = distances[min(distances)] % _LONGEST_LINE if distances else 0
        for index in range(len(sampled.instructions)):
            shift += (distances.get(index, shift) - shift) % _LONGEST_LINE
            self.fetch_shifts[index] = shift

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


def _unlike_in_length(one: Sized, other: Sized) -> float:
    return min(abs(len(other) / len(one) - 1), 1)
