"""Chooses how the further runs of a launch cut its marked loops short."""

import numpy as np
from numpy.typing import NDArray

from lanewise.compiler.marks import plan

LINE_ITERATIONS = 16  # that one cache line serves, if each reads a word
_UNEVEN = 1.02  # the greatest over the mean, of factors or of iterations

Cuts = dict[int, plan.Cut]
"""By the number of a mark."""


class Trials:
    """The longest run, then one with each loop halved, and if they are long enough, one with all cut to a quarter."""

    def __init__(self, marks: list[plan.Mark], tallies: NDArray[np.float64], sampled: list[int]) -> None:
        self.sampled = sampled
        self.shortest = float(min(tallies[sampled, plan.MOST_ITERATIONS]))
        self.can_show_a_bend = self.shortest >= 4
        self._tallies = tallies
        self._uneven = [number for number in sampled if _is_uneven(marks[number], tallies[number])]
        self.are_models = bool(self._uneven)
        # A model cannot show what short loops cost. So then it has only the skipped work, and adds to the sample.
        self.are_whole = self.are_models and not any(_is_short_in_model(tallies[number]) for number in self._uneven)
        self.cuts = [self._cuts(1, []), *(self._cuts(1 / 2, [number]) for number in sampled)]
        if self.can_show_a_bend:
            self.cuts.append(self._cuts(1 / 4, sampled))

    def _cuts(self, share: float, chosen: list[int]) -> Cuts:
        return {number: self._cut(number, share if number in chosen else 1) for number in self.sampled}

    def _cut(self, number: int, share: float) -> plan.Cut:
        """An uneven loop becomes a scale model, with its imbalance and its tail."""
        tally = self._tallies[number]
        if number in self._uneven:
            omitted = 0 if self.are_whole else 1
            return plan.Cut(int(tally[plan.MOST_ITERATIONS]), share / (tally[plan.MOST_FACTOR] - omitted), omitted)
        return plan.Cut() if share == 1 else plan.Cut(int(tally[plan.ITERATIONS] // tally[plan.ENTRIES] * share))


def _is_uneven(mark: plan.Mark, tally: NDArray[np.float64]) -> bool:
    """Whether work-items differ, in a way that a scale model can follow."""
    most, iterations = tally[plan.MOST_ITERATIONS], tally[plan.ITERATIONS]
    factors_differ = tally[plan.MOST_FACTOR] > _UNEVEN * tally[plan.FACTORS] / iterations
    lengths_differ = most > _UNEVEN * iterations / tally[plan.ENTRIES]
    return bool(most >= 4 and (factors_differ or (lengths_differ and mark.is_counted)))


def _is_short_in_model(tally: NDArray[np.float64]) -> bool:
    return bool(tally[plan.FACTORS] / tally[plan.ENTRIES] / tally[plan.MOST_FACTOR] < 2 * LINE_ITERATIONS)
