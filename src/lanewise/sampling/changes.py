"""Notices when untimed work is unlike the window before it, in its instructions or in how it uses memory."""

import numpy as np

from lanewise.sampling.residents import Reals, Residents
from lanewise.sampling.survey import Survey
from lanewise.sampling.windows import Window

_OTHER = 0.25  # a relative difference that counts
_FEW = 0.01  # lines for each instruction, which hardly cost anything
_FEW_MISSES = 0.002


class Changes:
    """Follows one gap, a piece at a time."""

    def __init__(self, residents: Residents, survey: Survey, window: Window) -> None:
        self._residents = residents
        self._survey = survey
        self._usual_mix, self._mix = window.span.mix, residents.mix()
        self._usual_lines = window.span.lines_per_instruction()
        self._first = self._latest = self._totals()
        self._usual_misses: float | None = None
        self._has_settled = False
        self._unlike = 0  # pieces in a row
        self._patience = 2 * window.depends_on_phase  # Work-groups that are in step all end and start at once.

    def start_again(self) -> None:
        """For when the work-groups run in another order, which changes the misses."""
        self._latest, self._mix = self._totals(), self._residents.mix()
        self._usual_misses, self._has_settled = None, False

    def has_changed(self) -> bool:
        """Since the last call."""
        self._unlike = self._unlike + 1 if self._is_unlike() else 0
        return self._unlike > self._patience

    def _is_unlike(self) -> bool:
        before, mix, self._latest, self._mix = self._latest, self._mix, self._totals(), self._residents.mix()
        instructions, lines, misses = (now - then for now, then in zip(self._latest, before, strict=True))
        if not instructions:
            return False
        lines, misses, usual = lines / instructions, misses / instructions, self._usual_misses
        if _differ(lines, self._usual_lines, _FEW) or _is_other_mix(self._mix - mix, self._usual_mix):
            return True
        if usual is not None and not _differ(misses, usual, _FEW_MISSES):
            self._has_settled = True
        elif usual is None or (misses < usual and not self._has_settled):
            self._usual_misses = misses  # The survey has not seen the windows, so at first it counts too many.
        else:
            return True
        return False

    def lines_per_instruction(self) -> float:
        """In the whole gap."""
        instructions, lines, _ = (now - then for now, then in zip(self._totals(), self._first, strict=True))
        return lines / instructions if instructions else self._usual_lines

    def reuses_lines(self) -> bool:
        _, lines, misses = (now - then for now, then in zip(self._totals(), self._first, strict=True))
        return misses < 0.9 * lines

    def _totals(self) -> tuple[float, float, float]:
        executed, lines = self._survey.counts().sum(axis=1)
        return float(executed), float(lines), float(self._survey.misses())


def _is_other_mix(one: Reals, other: Reals) -> bool:
    """Whether some class of instruction has a clearly different share. Rare ones count, as they may be dear."""
    one, other = one / max(one.sum(), 1), other / max(other.sum(), 1)
    return bool((abs(one - other) > 0.4 * np.maximum(one, other) + 0.01).any())


def _differ(one: float, other: float, least: float) -> bool:
    return abs(one - other) > _OTHER * max(one, other) + least
