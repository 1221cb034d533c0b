"""Adds up what the gaps would have taken, and how sure that is."""

from math import sqrt

from lanewise.timing.sampling.windows import Reading, Slice, Window

_UNSEEN = 0.005  # of the untimed cycles: allowed for whatever all windows have wrong in the same way
_UNSEEN_IN_TAIL = 0.03  # more, where the slowest work-groups decide and errors do not average out
_UNSEEN_IN_STRAGGLER = 0.15  # of the time for which one was moved on among short work-groups, whose rates say little
_THINNER = 1.4
_UNCONFIRMED = 0.02  # the standard error of cycles after which no window was measured


class Gap:
    def __init__(self, before: Window, is_leap: bool, is_first: bool) -> None:
        self.is_first = is_first
        self.before = before
        self.is_leap = is_leap
        self.instructions = 0.0  # that ran while work-groups waited, and so at a steady rate
        self.counts = before.span.issues  # of each instruction. Only their proportions matter.
        self.tail_cycles = 0.0  # that passed once none did, at the rates of the window before
        self.tail_exposure = 0.0  # those cycles, times the wavefronts that ran in them

    def cycles(self) -> float:
        return self.instructions * self.before.pace(self.counts) + self.tail_cycles

    def likeness(self, after: Window) -> float:
        """How far its tail is from the window before, at 0, to this one, at 1. Fewer wavefronts each run faster."""
        many, few = (each.span.wavefront_cycles / each.span.cycles for each in (self.before, after))
        if not self.tail_cycles or many < _THINNER * few:
            return 1 / 2
        return min(max((many - self.tail_exposure / self.tail_cycles) / (many - few), 0), 1)


class Timeline:
    """Its totals are what a full simulation would have beyond the timed one."""

    def __init__(self) -> None:
        self.cycles = 0.0
        self.idle_slots = 0.0
        self.wavefront_cycles = 0.0
        self.surprise = 0.0  # the share by which the latest window differed from the one before
        self._variance = 0.0
        self._tail_cycles = 0.0
        self._straggling_cycles = 0.0
        self._stands_for: dict[Window, float] = {}  # cycles

    def drop(self, span: Reading) -> None:
        """Takes back a timed stretch that a full simulation would not have."""
        self.cycles -= span.cycles
        self.idle_slots -= span.idle_slots
        self.wavefront_cycles -= span.wavefront_cycles

    def close(self, gap: Gap, after: Window | None) -> None:
        """A gap goes at the mean of the rates on its two sides, and their difference is its error."""
        before = gap.before
        self._tail_cycles += gap.tail_cycles
        steady, tail = gap.instructions * before.pace(gap.counts), gap.tail_cycles
        if gap.is_leap and before.has_turned_over:
            self._straggling_cycles += steady
        if after is None:
            self._add(before, steady + tail)
            self._variance += (max(self.surprise / 2, _UNCONFIRMED) ** 2) * (steady + tail) ** 2 / 4
            return
        if after.is_full:
            ratio = after.pace(gap.counts) / before.pace(gap.counts)
            confirmed, unconfirmed = steady + tail, 0.0
        else:
            ratio = before.expected(after.slices) / max(after.span.instructions, 1)
            confirmed, unconfirmed = tail, steady
        share = 1 / 2 if after.is_full else gap.likeness(after)
        self._add(before, confirmed * (1 - share) + unconfirmed)
        self._add(after, confirmed * share * ratio)
        self._variance += (confirmed * (ratio - 1)) ** 2 / 12 + (unconfirmed * max(self.surprise / 2, 0.005)) ** 2
        self.surprise = abs(ratio - 1)

    def redo(self, warming: Reading, slices: list[Slice], window: Window) -> None:
        """Wavefronts that have just been put back run at a false rate, so their work is charged at the window's."""
        span, expected = window.span, window.expected(slices)
        if warming.wavefront_cycles * span.cycles > _THINNER * span.wavefront_cycles * warming.cycles:
            return  # So many have ended since that the window says nothing about them.
        self.drop(warming)
        if window.is_full or not expected:
            self._add(window, warming.instructions * window.cycles_per_instruction)
        else:
            self._add(window, warming.cycles * warming.instructions / expected)

    def error(self, count_error: float, empty_cycles: float) -> float:
        """Two standard errors and the margins, in cycles. `count_error` is the relative one of the instructions.

        Where a straggler has got to matters only as far as the GPU then stands empty, and waits for it.
        """
        untimed = sum(self._stands_for.values())
        variance = self._variance + sum((window.error * cycles) ** 2 for window, cycles in self._stands_for.items())
        margin = _UNSEEN * untimed + _UNSEEN_IN_TAIL * self._tail_cycles
        margin += _UNSEEN_IN_STRAGGLER * min(self._straggling_cycles, empty_cycles)
        return 2 * sqrt(variance + (count_error * untimed) ** 2) + margin

    def _add(self, window: Window, cycles: float) -> None:
        self._stands_for[window] = self._stands_for.get(window, 0.0) + cycles
        self.cycles += cycles
        self.idle_slots += cycles * window.span.idle_slots / window.span.cycles
        self.wavefront_cycles += cycles * window.span.wavefront_cycles / window.span.cycles
