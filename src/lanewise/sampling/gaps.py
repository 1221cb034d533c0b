"""Gets through the work between two windows without timing it."""

from collections.abc import Callable
from random import Random

import numpy as np

from lanewise.sampling.errands import PIECE, Errands
from lanewise.sampling.residents import Integers, Reals, Residents
from lanewise.sampling.survey import Survey

_LONG = 4  # times the usual work-group
_PROBES = 256  # work-groups that are run however many are dropped
_PROBED_INSTRUCTIONS = 1 << 22  # likewise
_PROBES_AT_ONCE = 32
_COUNT_ERROR = 0.002  # that the probes aim at, for the whole launch


class Emulation:
    def __init__(self, residents: Residents, survey: Survey, drops: bool, watch: Callable[[], None]) -> None:
        """If it `drops` work-groups, it runs only enough of them to estimate what the others would have run."""
        self.residents = residents
        self.dropped = np.zeros((2, len(residents.stepper.steps)))  # executions and lanes, by instruction
        self.count_variance = 0.0  # of the dropped instructions in all
        self.passed_groups: list[tuple[int, int]] = []  # where each run of them began, and how many it had
        self.debts: dict[int, int] = {}  # by slot, the span by which a long work-group has got ahead
        self._drops = drops
        self._watch = watch
        self._errands = Errands(residents.stepper, survey.follow(residents.stepper), watch)
        self.forward = self._errands.forward
        self._random = Random(0)
        self._stride = 1
        self._variation = 0.0  # between neighbouring work-groups, squared and relative

    def instructions(self) -> float:
        """Those that were run or dropped."""
        return int(self.residents.stepper.state["executed"]) + float(self.dropped[0].sum())

    def pass_groups(self, slot: int, rounds: int, usual: float, has_changed: Callable[[], bool]) -> float | None:
        """Runs or drops so many rounds of the waiting work-groups, in a vacant slot, while they are like the `usual`.

        One so long that it might decide when the launch ends is left in the slot, and is noted in `debts`.
        If the work has changed, this returns about how many instructions ago.
        """
        residents, queue = self.residents, self.residents.queue
        first, changed_at = queue.started, None
        last, usual_span = first + rounds * residents.slots, usual * residents.per_group
        while queue.started < last:
            stride = self._next_stride(usual, last - queue.started)
            count = min(
                max(PIECE / 32 / usual, residents.slots, residents.group_count / stride / 256), PIECE / usual, 1 << 14
            )
            count = max(_PROBES_AT_ONCE, int(count)) * stride
            count = min(count, (last - queue.started) // stride * stride)
            longest = int(usual_span * max(_LONG, residents.unstarted() / residents.slots / 16))
            before = self.instructions()
            spans = self._run_groups(slot, count, stride, longest)
            if self.debts:
                break
            usual_span = float(spans.mean())
            self._watch()
            has_drifted = not usual / 1.5 < (self.instructions() - before) / count < usual * 1.5
            if changed_at is None and (has_changed() or has_drifted):
                changed_at = (before + self.instructions()) / 2
                last = queue.started + (first - queue.started) % residents.slots  # which ends the round
        self.passed_groups.append((first, queue.started - first))
        return None if changed_at is None else self.instructions() - changed_at

    def _next_stride(self, usual: float, left: int) -> int:
        """One work-group is run in so many."""
        if self._drops:
            probes = max(_PROBES, _PROBED_INSTRUCTIONS / usual, self._variation / _COUNT_ERROR**2)
            self._stride = max(1, min(4 * self._stride, int(self.residents.group_count / probes)))
        return min(self._stride, left)

    def _run_groups(self, slot: int, count: int, stride: int, longest: int) -> Integers:
        """Returns the spans of those that ran. They are fewer if one reaches the `longest`."""
        queue, before = self.residents.queue, self._counts()
        groups = np.arange(queue.started, queue.started + count, stride)
        if stride > 1:  # At a fixed stride they might all be in one column.
            groups += self._random.choices(range(stride), k=len(groups))
        spans = self._errands.run(slot, groups, longest)
        if spans[-1] == longest:
            self.debts[slot] = longest
        queue.started += len(spans) * stride
        queue.finished += len(spans) * stride
        if self._drops:
            self._note_dropped(spans, stride, self._counts() - before)
        return spans

    def _note_dropped(self, spans: Integers, stride: int, counts: Reals) -> None:
        """Differences between neighbours leave a steady trend out of the variance, as the probes follow that."""
        self.dropped += counts * (stride - 1)
        if len(spans) > 1:
            variation = float(np.mean((np.diff(spans) / spans.mean()) ** 2)) / 2
            self._variation = max(variation, 0.75 * self._variation)
        self.count_variance += self._variation * float(counts[0].sum()) ** 2 / len(spans) * stride * (stride - 1)

    def _counts(self) -> Reals:
        steps = self.residents.stepper.steps
        return np.array([steps["executed"], steps["lanes"]], np.float64)
