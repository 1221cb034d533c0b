"""Adds up what the gaps would have taken, and how sure that is."""

from math import sqrt

from lanewise.timing.sampling.windows import Reading, Slice, Window

_UNSEEN = 0.005  # of the untimed cycles: allowed for whatever all windows have wrong in the same way
_UNSEEN_IN_TAIL = 0.03  # more, where the slowest work-groups decide and errors do not average out
_THINNER = 1.4
_UNCONFIRMED = 0.02  # the standard error of cycles after which no window was measured


class Gap:
    def __init__(self, before: Window, is_leap: bool, is_first: bool) -> None:
        self.is_first = is_first
        self.before = before
        self.is_leap = is_leap
        self.instructions = 0.0  # that ran while work-groups waited, and so at a steady rate
        self.tail_cycles = 0.0  # that passed once none did, at the rates of the window before

    def cycles(self) -> float:
        return self.instructions * self.before.cycles_per_instruction + self.tail_cycles


class Timeline:
    """Its totals are what a full simulation would have beyond the timed one."""

    def __init__(self) -> None:
        self.cycles = 0.0
        self.idle_slots = 0.0
        self.wavefront_cycles = 0.0
        self.surprise = 0.0  # the share by which the latest window differed from the one before
        self._variance = 0.0
        self._tail_cycles = 0.0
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
        steady, tail = gap.instructions * before.cycles_per_instruction, gap.tail_cycles
        if after is None:
            self._add(before, steady + tail)
            self._variance += (max(self.surprise / 2, _UNCONFIRMED) ** 2) * (steady + tail) ** 2 / 4
            return
        if after.is_full:
            ratio = after.cycles_per_instruction / before.cycles_per_instruction
            confirmed, unconfirmed = steady + tail, 0.0
        else:
            ratio = before.expected(after.slices) / max(after.span.instructions, 1)
            confirmed, unconfirmed = tail, steady
        # The first window may still show the cold start, so it counts for less.
        weight = 0.25 if gap.is_first and after.is_full else 0.5
        self._add(before, confirmed * weight + unconfirmed)
        self._add(after, confirmed * (1 - weight) * ratio)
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

    def error(self, count_error: float) -> float:
        """Two standard errors and a margin, in cycles. `count_error` is the relative one of the instructions."""
        untimed = sum(self._stands_for.values())
        variance = self._variance + sum((window.error * cycles) ** 2 for window, cycles in self._stands_for.items())
        return (
            2 * sqrt(variance + (count_error * untimed) ** 2) + _UNSEEN * untimed + _UNSEEN_IN_TAIL * self._tail_cycles
        )

    def _add(self, window: Window, cycles: float) -> None:
        self._stands_for[window] = self._stands_for.get(window, 0.0) + cycles
        self.cycles += cycles
        self.idle_slots += cycles * window.span.idle_slots / window.span.cycles
        self.wavefront_cycles += cycles * window.span.wavefront_cycles / window.span.cycles
