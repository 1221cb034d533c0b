"""Says which window stands for which untimed work, and how far the windows around each gap disagree."""

from typing import NamedTuple

from lanewise.sampling.readings import Reading
from lanewise.sampling.windows import Slice, Window

_THINNER = 1.4
_FADING = 0.5
_MOST_SURPRISE = 0.2


class Gap:
    def __init__(self, before: Window, is_leap: bool, is_first: bool) -> None:
        self.is_first = is_first
        self.before = before
        self.is_leap = is_leap
        self.instructions = 0.0  # that ran while work-groups waited, and so at a steady rate
        self.work = 0.0  # all of its instructions
        self.counts = before.span.issues  # of each instruction. Only their proportions matter.
        self.lines_per_instruction = before.span.lines_per_instruction()
        self.changed: float | None = None  # if it ended because its work changed, the instructions since then
        self.tail_cycles = 0.0  # that passed once no work-group waited, at the rates of the window before
        self.tail_exposure = 0.0  # those cycles, times the wavefronts that ran in them

    def cycles(self) -> float:
        return self.instructions * self.before.pace(self.counts) + self.tail_cycles

    def likeness(self, after: Window) -> float:
        """How far it is from the window before, at 0, to this one, at 1."""
        many, few = (each.span.wavefront_cycles / each.span.cycles for each in (self.before, after))
        if self.tail_cycles and many >= _THINNER * few:  # Fewer wavefronts each run faster.
            return min(max((many - self.tail_exposure / self.tail_cycles) / (many - few), 0), 1)
        if self.lines_tell(after):
            first, last = (each.span.lines_per_instruction() for each in (self.before, after))
            return min(max((self.lines_per_instruction - first) / (last - first), 0), 1)
        return 1 / 2 if self.changed is None else min(self.changed / max(self.work, 1), 1 / 2)

    def lines_tell(self, after: Window) -> bool:
        """Whether the two windows differ so much in the lines that they touch, that its own show which it is like."""
        first, last = (each.span.lines_per_instruction() for each in (self.before, after))
        return abs(last - first) > max(first, last) / 2 + 0.01


class Closed(NamedTuple):
    gap: Gap
    after: Window | None
    began: float  # the cycle
    cycles: float
    share: float  # of it that goes at the rates of the window after
    doubt: float  # the cycles by which the two windows' rates disagree over it


class Timeline:
    def __init__(self) -> None:
        self.cycles = 0.0  # that a full simulation would have beyond the timed one
        self.surprise = 0.0  # the share by which the latest windows differed from those before them
        self.surprises: list[float] = []  # all of them, but for those that a change of work explains
        self.dropped: list[Reading] = []
        self.charges: dict[Window, tuple[float, float]] = {}  # cycles and instructions
        self.gaps: list[Closed] = []
        self.windows: list[Window] = []

    def drop(self, span: Reading) -> None:
        """Takes back a timed stretch that a full simulation would not have."""
        self.cycles -= span.cycles
        self.dropped.append(span)

    def close(self, gap: Gap, after: Window | None) -> None:
        """A gap goes at a mean of the rates on its two sides."""
        before, began = gap.before, self.cycles
        steady, tail = gap.instructions * before.pace(gap.counts), gap.tail_cycles
        if after is None:
            self._charge(before, steady + tail, gap.work)
            self.gaps.append(
                Closed(
                    gap, None, before.ended + began, steady + tail, 0, max(self.surprise, 0.04) * (steady + tail) / 2
                )
            )
            return
        if after.is_full:
            ratio = after.pace(gap.counts) / before.pace(gap.counts)
            confirmed, unconfirmed = steady + tail, 0.0
        else:
            ratio = before.expected(after.slices) / max(after.span.instructions, 1)
            confirmed, unconfirmed = tail, steady
        share, part = gap.likeness(after), confirmed / max(steady + tail, 1)
        self._charge(before, confirmed * (1 - share) + unconfirmed, gap.work * (1 - share * part))
        self._charge(after, confirmed * share * ratio, gap.work * share * part)
        doubt = confirmed * abs(ratio - 1) + unconfirmed * max(self.surprise, 0.01)
        self.gaps.append(Closed(gap, after, before.ended + began, self.cycles - began, share * part, doubt))
        is_explained = gap.changed is not None or gap.lines_tell(after) or after.is_full != before.is_full
        self.compare(ratio, is_explained)

    def compare(self, ratio: float, is_explained: bool = False) -> None:
        """Of the latest window's pace to that of the one before. One agreement may be luck, so a surprise fades."""
        self.surprise = max(abs(ratio - 1), min(self.surprise, _MOST_SURPRISE) * _FADING)
        if not is_explained:
            self.surprises.append(min(abs(ratio - 1), _MOST_SURPRISE))

    def redo(self, warming: Reading, slices: list[Slice], window: Window) -> None:
        """Wavefronts that have just been put back run at a false rate, so their work is charged at the window's."""
        span, expected = window.span, window.expected(slices)
        if warming.wavefront_cycles * span.cycles > _THINNER * span.wavefront_cycles * warming.cycles:
            return  # So many have ended since that the window says nothing about them.
        self.drop(warming)
        if window.is_full or not expected:
            self._charge(window, warming.instructions * window.cycles_per_instruction, warming.instructions)
        else:
            self._charge(window, warming.cycles * warming.instructions / expected, warming.instructions)

    def _charge(self, window: Window, cycles: float, instructions: float) -> None:
        before = self.charges.get(window, (0, 0))
        self.charges[window] = before[0] + cycles, before[1] + instructions
        self.cycles += cycles
