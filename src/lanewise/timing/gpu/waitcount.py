"""The counts behind s_waitcnt: a wavefront's unanswered accesses of one kind, which count down in order."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.timing.clock import NEVER

ENTRIES: Final = 16


@final
class WaitCount:
    def __init__(self) -> None:
        self.slowest: i64 = 0  # the instruction that decided the last answer of `falls_at`
        self._added: i64 = 0
        self._removed: i64 = 0
        self._done_at = vec[i64]([0] * ENTRIES)
        self._lines_left = vec[i64]([0] * ENTRIES)
        self._instruction = vec[i64]([0] * ENTRIES)

    def add(self, instruction: i64, done_at: i64) -> None:
        """Counts an access whose end is known."""
        self._done_at[self.add_unanswered(instruction, 0)] = done_at

    def add_unanswered(self, instruction: i64, lines: i64) -> i64:
        """Counts an access that ends when so many lines have been answered. Returns its entry."""
        entry = self._added & (ENTRIES - 1)
        self._added += 1
        self._done_at[entry] = NEVER
        self._lines_left[entry] = lines
        self._instruction[entry] = instruction
        return entry

    def answer(self, entry: i64, cycle: i64) -> bool:
        """Notes one line's answer, and says whether it was the last."""
        self._lines_left[entry] -= 1
        if self._lines_left[entry]:
            return False
        self._done_at[entry] = cycle
        return True

    def falls_at(self, allowed: i64) -> i64:
        """When the count is down to `allowed`, or NEVER if that is not known yet."""
        latest: i64 = 0
        for access in range(self._removed, self._added - allowed):
            entry = access & (ENTRIES - 1)
            if self._done_at[entry] >= latest:
                latest = self._done_at[entry]
                self.slowest = self._instruction[entry]
        if latest != NEVER:
            self._removed = max(self._removed, self._added - allowed)
        return latest
