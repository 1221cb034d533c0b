"""Remembers timed launches, so that one that repeats need not be timed again."""

from collections import deque
from collections.abc import Hashable
from math import ceil, floor
from typing import NamedTuple

from lanewise.counters import Counters
from lanewise.result import Estimate

_AGREEMENT = 0.01  # between the cycles of launches that count as steady
_UNSEEN = 0.005  # allowed for what the next launch may find different in the caches
_SAME_ARGUMENTS = 2  # launches that must agree
_OTHER_ARGUMENTS = 8
_FIRST_REUSES = 32  # after which one is timed again. Then their number doubles.
_REMEMBERED = 256
_FILLS = 100  # times that a launch fills the caches, if their first contents are to matter no more than _AGREEMENT


class Timed(NamedTuple):
    counters: Counters
    estimate: Estimate | None

    def counts(self) -> dict[int, tuple[int, int]]:
        """The executions and lanes of each instruction."""
        return {
            index: (row.issued, row.active_lanes) for index, row in self.counters.instructions.items() if row.issued
        }


class _History:
    def __init__(self, needed: int) -> None:
        self.latest: Timed | None = None
        self.cycles: deque[int] = deque(maxlen=needed)  # of the latest launches that did the same work
        self.reuses = 0
        self.reuses_allowed = _FIRST_REUSES

    def add(self, timed: Timed) -> None:
        if self.latest and not (timed.estimate or self.latest.counts() == timed.counts()):
            self.cycles.clear()
        self.latest = timed
        self.cycles.append(timed.counters.cycles)
        self.reuses_allowed = max(2 * self.reuses, _FIRST_REUSES)

    def reuse(self, cache_bytes: int) -> Timed | None:
        if self.latest is None or self.reuses >= self.reuses_allowed:
            return None
        counters, estimate = self.latest
        cycles, spread = counters.cycles, max(self.cycles) - min(self.cycles)
        # In a long one, such as any that was worth sampling, the caches' first contents hardly matter.
        is_long = estimate or counters.dram_read_bytes > _FILLS * cache_bytes
        needed = 1 if is_long and self.cycles.maxlen == _SAME_ARGUMENTS else self.cycles.maxlen
        if len(self.cycles) < (needed or 0) or spread > _AGREEMENT * cycles:
            return None
        self.reuses += 1
        margin, own = spread + _UNSEEN * cycles, estimate or Estimate(cycles, cycles, 0)
        low, high = floor(own.cycles_low - margin), ceil(own.cycles_high + margin)
        return Timed(counters, Estimate(low, high, 0, own.counter_error + margin / cycles))


class Repeats:
    """A launch is known by its shape, which is the kernel and all sizes, and by the values that it is passed."""

    def __init__(self, cache_bytes: int) -> None:
        self._cache_bytes = cache_bytes
        self._histories: dict[Hashable, _History] = {}  # the most recently used last

    def add(self, shape: Hashable, values: Hashable, timed: Timed) -> None:
        for history in self._of(shape, values):
            history.add(timed)

    def reuse(self, shape: Hashable, values: Hashable) -> Timed | None:
        """What such a launch takes, if earlier ones have settled on that."""
        same, alike = self._of(shape, values)
        return same.reuse(self._cache_bytes) or (None if same.reuses else alike.reuse(self._cache_bytes))

    def _of(self, shape: Hashable, values: Hashable) -> list[_History]:
        found = []
        for key, needed in (((shape, values), _SAME_ARGUMENTS), ((shape,), _OTHER_ARGUMENTS)):
            found.append(self._histories.pop(key, _History(needed)))
            self._histories[key] = found[-1]
        while len(self._histories) > _REMEMBERED:
            del self._histories[next(iter(self._histories))]
        return found
