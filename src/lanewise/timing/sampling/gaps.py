"""Gets through the work between two windows without timing it."""

from collections.abc import Callable
from random import Random

import numpy as np

from lanewise.emulator.state import ERRAND, address_of, allocate_records
from lanewise.timing.clock import Halt
from lanewise.timing.sampling.residents import Integers, Reals, Residents

_PIECE = 1 << 20  # instructions that native code runs between two looks at the limits
_LONG = 4  # times the usual work-group
_PROBES = 256  # work-groups that are run however many are dropped
_PROBED_INSTRUCTIONS = 1 << 22  # likewise
_PROBES_AT_ONCE = 32
_COUNT_ERROR = 0.002  # that the probes aim at, for the whole launch


def is_other_mix(one: Reals, other: Reals) -> bool:
    """Whether some class of instruction has a clearly different share. Rare ones count, as they may be dear."""
    one, other = one / max(one.sum(), 1), other / max(other.sum(), 1)
    return bool((abs(one - other) > 0.4 * np.maximum(one, other) + 0.01).any())


class Emulation:
    def __init__(self, residents: Residents, drops: bool, watch: Callable[[], None]) -> None:
        """If it `drops` work-groups, it runs only enough of them to estimate what the others would have run."""
        self.residents = residents
        self.dropped = np.zeros((2, len(residents.stepper.steps)))  # executions and lanes, by instruction
        self.count_variance = 0.0  # of the dropped instructions in all
        self.passed_groups: list[tuple[int, int]] = []  # where each run of them began, and how many it had
        self.debts: dict[int, int] = {}  # by slot, the span by which a long work-group has got ahead
        self._drops = drops
        self._watch = watch
        self._forward = residents.stepper.bind("fast_forward")
        self._pass = residents.stepper.bind("pass_groups")
        self._errand = allocate_records(ERRAND)
        for function in ("start_group", "fast_forward"):
            self._errand[function] = residents.stepper.dispatch.executable.loops[function]
        self._random = Random(0)
        self._stride = 1
        self._variation = 0.0  # between neighbouring work-groups, squared and relative

    def instructions(self) -> float:
        """Those that were run or dropped."""
        return int(self.residents.stepper.state["executed"]) + float(self.dropped[0].sum())

    def forward(self, slot: int, span: int) -> int:
        """Runs the work-group in that slot for a span, and returns how much of it was used."""
        used = 0
        while True:
            piece = min(span - used, _PIECE)
            if (done := self._forward(slot * self.residents.per_group, piece)) < 0:
                raise Halt("fault", ~done)
            used += done
            if done < piece or used == span:
                return used
            self._watch()

    def pass_groups(self, slot: int, rounds: int, usual: float, mix: Reals) -> None:
        """Runs or drops so many rounds of the waiting work-groups, in a vacant slot, while they are like the `usual`.

        One so long that it might decide when the launch ends is left in the slot, and is noted in `debts`.
        """
        residents, queue = self.residents, self.residents.queue
        first = queue.started
        last, usual_span = first + rounds * residents.slots, usual * residents.per_group
        while queue.started < last:
            stride = self._next_stride(usual, last - queue.started)
            count = min(max(_PIECE / 8 / usual, residents.group_count / stride / 256), _PIECE / usual, 1 << 14)
            count = max(_PROBES_AT_ONCE, int(count)) * stride
            count = min(count, (last - queue.started) // stride * stride)
            longest = int(usual_span * max(_LONG, residents.unstarted() / residents.slots / 16))
            before, mix_before = self.instructions(), residents.mix()
            spans = self._run_groups(slot, count, stride, longest)
            if self.debts:
                break
            usual_span = float(spans.mean())
            self._watch()
            has_drifted = not usual / 1.5 < (self.instructions() - before) / count < usual * 1.5
            if has_drifted or is_other_mix(residents.mix() - mix_before, mix):
                last = queue.started + (first - queue.started) % residents.slots  # which ends the round
        self.passed_groups.append((first, queue.started - first))

    def _next_stride(self, usual: float, left: int) -> int:
        """One work-group is run in so many."""
        if self._drops:
            probes = max(_PROBES, _PROBED_INSTRUCTIONS / usual, self._variation / _COUNT_ERROR**2)
            self._stride = max(1, min(4 * self._stride, int(self.residents.group_count / probes)))
        return min(self._stride, left)

    def _run_groups(self, slot: int, count: int, stride: int, longest: int) -> Integers:
        """Returns the spans of those that ran. They are fewer if one reaches the `longest`."""
        queue, before = self.residents.queue, self._counts()
        spans = np.arange(queue.started, queue.started + count, stride)  # Their numbers, until they have run.
        if stride > 1:  # At a fixed stride they might all be in one column.
            spans += self._random.choices(range(stride), k=len(spans))
        errand, piece, ran = self._errand[0], min(longest, _PIECE), 0
        errand["first_wavefront"], errand["span"] = slot * self.residents.per_group, piece
        while ran < len(spans) and not self.debts:
            errand["groups"] = address_of(spans[ran:])
            if (more := self._pass(address_of(self._errand), len(spans) - ran)) < 0:
                raise Halt("fault", ~more)
            ran += more
            if spans[ran - 1] == piece < longest:
                self._watch()
                spans[ran - 1] += self.forward(slot, longest - piece)
            if spans[ran - 1] == longest:
                self.debts[slot] = longest
        queue.started += ran * stride
        queue.finished += ran * stride
        if self._drops:
            self._note_dropped(spans[:ran], stride, self._counts() - before)
        return spans[:ran]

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
