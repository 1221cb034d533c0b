"""Pairs the innermost loops of a build for sampling with those of the usual build, which they stand for."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.model.counters import Counters
from lanewise.semantics.instruction import Instruction, Timing

_LONGEST_LINE = 256  # bytes, of an instruction cache
_UNPAIRED = 0.5  # in place of the difference in length, if the usual build has unrolled the whole loop

StandIns = dict[int, list[Instruction]]


class LoopPairs:
    def __init__(self, sampled: Executable, usual: Executable) -> None:
        # Reading the hints and limits takes some instructions outside the loops.
        self.growth = _unlike(len(usual.instructions), len(sampled.instructions))
        loops = _innermost_loops(sampled)
        self._differences = dict.fromkeys(loops, _UNPAIRED)
        self._stand_ins: StandIns = {}
        distances = {}
        for loop, twin in _paired(loops, _innermost_loops(usual)).items():
            mended = _mended(sampled.instructions[loop.start : loop.stop], usual.instructions[twin.start : twin.stop])
            self._stand_ins |= {loop[place]: each for place, each in mended.items()}
            self._differences[loop] = _unlike(len(loop) + sum(len(each) - 1 for each in mended.values()), len(twin))
            distances[loop.start] = usual.instructions[twin.start].address - sampled.instructions[loop.start].address
        # A short loop can take twice as long if it straddles two cache lines. So from each loop on, instructions are
        # fetched as if that loop lay in its line where its twin does.
        self._fetch_shifts: dict[int, int] = {}
        shift = distances[min(distances)] % _LONGEST_LINE if distances else 0
        for index, instruction in enumerate(sampled.instructions):
            shift += (distances.get(index, shift) - shift) % _LONGEST_LINE
            self._fetch_shifts[index] = shift
            shift += sum(each.size for each in self._stand_ins.get(index, [instruction])) - instruction.size

    def disguise(self, dispatch: Dispatch) -> None:
        """Has its loops timed as their twins would be."""
        dispatch.fetch_shifts, dispatch.stand_ins = self._fetch_shifts, self._stand_ins

    def difference(self, counters: Counters) -> float:
        """The share by which the loops' lengths are out, weighted by how much each ran."""
        rows = counters.instructions
        out = sum(
            rows[index].issued * share for loop, share in self._differences.items() for index in loop if index in rows
        )
        return out / counters.wavefront_instructions


pairs_of = lru_cache(maxsize=64)(LoopPairs)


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


def _mended(loop: Sequence[Instruction], twin: Sequence[Instruction]) -> StandIns:
    """What to issue at some of its places, for the loop to ask of each unit what its twin does.

    Cutting can add a test or move a counter to the SIMD, and whether LLVM hoists a move or a wait is a matter of luck.
    """
    own, wanted = ([it for it in each if not _is_bookkeeping(each, it)] for each in (loop, twin))
    if Counter((it.timing, it.flops) for it in own) != Counter((it.timing, it.flops) for it in wanted):
        return {}
    if len(twin) > len(loop) and all(it.timing is Timing.BRANCH for it in own):
        return {}  # Nothing shows that the twin is not just unrolled.
    # A wait that would not wait only takes its slot.
    lacking = [replace(it, timing=Timing.HINT) if it.timing is Timing.WAIT else it for it in _surplus(twin, loop)]
    mended = {loop.index(it): [lacking.pop()] if lacking else [] for it in _surplus(loop, twin)}
    # The rest come with another instruction, which gets their counts. So that is best one of their kind.
    hosts = {place: it for place, it in enumerate(loop) if place not in mended and not it.accesses and not it.flops}
    for extra in lacking[: len(hosts)]:
        place = max(hosts, key=lambda at: (hosts[at].mnemonic == extra.mnemonic, hosts[at].timing is extra.timing))
        host = hosts.pop(place)
        mended[place] = [host if host.mnemonic == extra.mnemonic else extra, host]
    return mended


def _surplus(loop: Sequence[Instruction], other: Sequence[Instruction]) -> list[Instruction]:
    """The bookkeeping by which it asks more of a unit than the other does."""
    own, others = ([it for it in each if _is_bookkeeping(each, it)] for each in (loop, other))
    units = Counter(it.timing for it in own) - Counter(it.timing for it in others)
    mnemonics = Counter(it.mnemonic for it in own) - Counter(it.mnemonic for it in others)
    surplus = []
    for it in own:
        if units[it.timing] and mnemonics[it.mnemonic]:
            units[it.timing] -= 1
            mnemonics[it.mnemonic] -= 1
            surplus.append(it)
    return surplus


def _is_bookkeeping(loop: Sequence[Instruction], instruction: Instruction) -> bool:
    """Simple work on integers, or a wait for what has been waited for already."""
    if instruction.timing is not Timing.WAIT:
        return instruction.timing in (Timing.SCALAR, Timing.VECTOR) and not instruction.flops
    place = loop.index(instruction)
    before = (loop[place - back] for back in range(1, len(loop)))  # going round the loop
    last = next((it for it in before if it.accesses or it.timing is Timing.WAIT), None)
    return last is None or (last.timing is Timing.WAIT and last.immediate == instruction.immediate)


def _unlike(length: int, other: int) -> float:
    return min(abs(other / length - 1), 1)
