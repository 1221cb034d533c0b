"""Chooses how the further runs of a launch cut its marked loops short."""

from collections.abc import Iterator
from itertools import count
from math import prod

import numpy as np
from numpy.typing import NDArray

from lanewise.compiler.marks import plan

_LEAST = 8  # iterations in the longest of the first runs
_LINE_ITERATIONS = 16  # that one cache line serves, if each reads a word
_LEAST_INNER = 256  # Cutting an inner loop changes which lines the outer one finds again, and which sets they share.
_LEAST_SAVING = 8  # The runs of a loop that is cut by less would cost about as much as the whole.
_UNEVEN = 1.02  # the greatest over the mean
_LATE = 0.95  # of the mean length, which nearly all work-items of an even loop reach

Cuts = dict[int, plan.Cut]
"""By the number of a mark."""


class Loop:
    """What the sample's tally says of a marked loop. Lengths are in iterations, from one entry."""

    def __init__(self, number: int, mark: plan.Mark, tally: NDArray[np.float64]) -> None:
        self.number = number
        self.is_counted = mark.is_counted
        self.ran = int(tally[plan.MOST_ITERATIONS])
        self.factor = float(tally[plan.MOST_FACTOR])
        self.longest = self.ran * self.factor
        self.mean = float(tally[plan.LANE_FACTORS] / tally[plan.LANE_ENTRIES])
        self.unevenness = self.longest / self.mean
        self.is_uneven = self.longest > _UNEVEN * self.mean + 1
        self.can_start_late = self.is_counted and not self.is_uneven
        self.iterations, self.wanted = float(tally[plan.ITERATIONS]), float(tally[plan.WEIGHTS])
        self.outer_factor = float(tally[plan.WEIGHTS] / tally[plan.FACTORS])

    @property
    def least(self) -> float:
        """A short run can miss what happens only at a new cache line, unless a late one can be laid across one."""
        return _LEAST if self.can_start_late else 2 * _LINE_ITERATIONS * self.unevenness

    def cut(self, length: float) -> plan.Cut:
        """An uneven loop becomes a scale model, with its imbalance and its tail."""
        return plan.Cut(self.ran, length / self.longest) if self.is_uneven else plan.Cut(int(length))

    def late(self, cut: plan.Cut) -> plan.Cut:
        if not self.can_start_late:
            return cut
        skip = int(min(_LATE * self.mean, 2**31) - cut.limit) // 64 * 64
        return cut._replace(skip=max(skip - cut.limit // 2 * (cut.limit < _LINE_ITERATIONS), 0))


class Trials:
    """The longest run, then one with each loop halved, and if they are long enough, one with all cut to a quarter."""

    def __init__(self, lengths: dict[Loop, int], has_hints: bool) -> None:
        self.lengths = lengths
        self.loops = list(lengths)
        self.purpose = plan.Purpose(
            has_hints,
            cut=tuple(loop.number for loop in lengths if not loop.is_uneven),
            shaped=tuple(loop.number for loop in lengths if loop.is_uneven),
        )
        # Of the whole work, roughly. Nested loops multiply, and those of one depth are cut alike.
        self.share = prod({round(it.outer_factor): length / it.longest for it, length in lengths.items()}.values())
        # Whether every entry of every loop runs up to its limit, so that there is no need to count iterations
        is_nest = max(it.outer_factor for it in lengths) > _UNEVEN * min(it.outer_factor for it in lengths)
        self.are_plain = not (has_hints or self.purpose.shaped or is_nest)
        self.can_show_a_bend = min(lengths.values()) >= 4
        self.is_short = any(length < 2 * _LINE_ITERATIONS * it.unevenness for it, length in lengths.items())
        self.cuts = [self._cuts(1, []), *(self._cuts(1 / 2, [loop]) for loop in lengths)]
        if self.can_show_a_bend:
            self.cuts.append(self._cuts(1 / 4, self.loops))
        # The second run again, at the far end of the loops. A loop that the kernel shortens has no far end.
        self.late = self.cuts[1] if has_hints else {it.number: it.late(self.cuts[1][it.number]) for it in lengths}

    def growth(self, loops: list[Loop]) -> float:
        """At most, from the sample's instructions to those of the longest run."""
        return prod(max(self.lengths.get(loop, loop.longest) / loop.ran, 1) for loop in loops)

    def _cuts(self, share: float, chosen: list[Loop]) -> Cuts:
        return {it.number: it.cut(length * (share if it in chosen else 1)) for it, length in self.lengths.items()}


def within_the_sample(loops: list[Loop], most: int = 2**32) -> Trials:
    return Trials({loop: min(loop.ran, most) for loop in loops}, has_hints=True)


def ever_longer(loops: list[Loop]) -> Iterator[Trials]:
    """Of the kernel as it is without sampling. They double for as long as that is much less than the whole."""
    is_nest = any(loop.outer_factor > _UNEVEN for loop in loops)
    starts = {
        loop: max(loop.least, 0 if is_nest else _rounded(min(loop.ran, loop.longest / 4 / _LEAST_SAVING)))
        for loop in loops
        if loop.is_counted or not loop.is_uneven
    }
    for growth in (2**step for step in count()):
        long = [loop for loop, start in starts.items() if _LEAST_SAVING * start * growth <= loop.longest]
        if not long:
            return
        outer = [loop for loop in long if loop.outer_factor <= _UNEVEN * min(it.outer_factor for it in long)]
        # Loops that follow each other keep their proportions, since one's waits can hide behind another's work.
        share = max(starts[loop] * growth / loop.longest for loop in outer)
        lengths = {loop: share * loop.longest if loop in outer else _LEAST_INNER * growth for loop in long}
        cut = {loop: length for loop, length in lengths.items() if loop in outer or 2 * length <= loop.longest}
        yield Trials({loop: _rounded(length) for loop, length in cut.items()}, has_hints=False)


def _rounded(length: float) -> int:
    """Down, so that its half and its quarter hold whole cache lines and whole passes of an unrolled loop."""
    whole = max(round(length), 1)
    return whole - whole % min(1 << whole.bit_length() - 1, 4 * _LINE_ITERATIONS)
