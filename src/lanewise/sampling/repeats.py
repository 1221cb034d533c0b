"""Remembers timed launches, so that one that does exactly the same need not be timed again."""

from collections import deque
from collections.abc import Hashable
from math import ceil, floor
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from lanewise.model.counters import Counters
from lanewise.model.result import Estimate
from lanewise.model.sampling import figures_of, is_mean
from lanewise.sampling.intervals import BY_INSTRUCTION, bounds

_AGREEMENT = 0.01  # between the cycles of launches that count as steady
_UNSEEN = 0.005  # allowed for what the next launch may find different in the caches
_UNSEEN_IN_COUNTER = 0.02
_FEW = 8  # events, likewise
_REFRESH_NS = 200  # for which a launch may or may not wait
_UNSTEADY = 8  # timings that are enough, even if they do not agree
_FIRST_REUSES = 32  # after which one is timed again. Then their number doubles.
_REMEMBERED = 256
_STATES = 8  # of the caches that are remembered for one launch
_FILLS = 100  # times that a launch fills the caches, if their first contents are to matter no more than _AGREEMENT

Value = TypeVar("Value")


class Timed(NamedTuple):
    counters: Counters
    estimate: Estimate | None


class History:
    """The timings of one launch, from one state of the caches."""

    def __init__(self, misses: int, cache_lines: int) -> None:
        self.misses = misses
        self._is_streaming = misses > _FILLS * cache_lines
        self._timings: deque[Timed] = deque(maxlen=_UNSTEADY)
        self._usable: list[Timed] = []
        self._reuses = 0
        self._reuses_allowed = _FIRST_REUSES

    def is_known(self) -> bool:
        return bool(self._timings)

    def add(self, timed: Timed) -> None:
        self._timings.append(timed)
        self._reuses_allowed = max(2 * self._reuses, _FIRST_REUSES)
        if timed.estimate or self._is_streaming:
            self._usable = _widened(list(self._timings)[-2:])
            return
        # A short launch may meet a refresh of DRAM, or not. Then its timings are taken in turn.
        latest = [it.counters.cycles for it in self._timings][-3:]
        agree = len(latest) > 1 and max(latest) - min(latest) <= _AGREEMENT * max(latest)
        self._usable = _widened(list(self._timings)) if agree or len(self._timings) == _UNSTEADY else []

    def reuse(self) -> Timed | None:
        if not self._usable or self._reuses >= self._reuses_allowed:
            return None
        self._reuses += 1
        return self._usable[self._reuses % len(self._usable)]


def after_untimed_work(counters: Counters) -> Estimate:
    """For a launch that was timed in full, from caches and a DRAM that were not quite as they would have been."""
    ((_, estimate),) = _widened([Timed(counters, None)])
    assert estimate
    refresh = ceil(_REFRESH_NS * counters.clock_mhz / 1000)
    low, high = max(estimate.cycles_low - refresh, 0), estimate.cycles_high + refresh
    return replace(estimate, cycles_low=low, cycles_high=high, timed_instructions=counters.wavefront_instructions)


def _widened(timings: list[Timed]) -> list[Timed]:
    """Each gets intervals that cover them all."""
    estimates = [it.estimate or Estimate(it.counters.cycles, it.counters.cycles, 0) for it in timings]
    low, high = min(it.cycles_low for it in estimates), max(it.cycles_high for it in estimates)
    figures, intervals = [figures_of(it.counters) for it in timings], {}
    for path in figures[0]:
        ends = [end for it, own in zip(estimates, figures, strict=True) for end in it.counters.get(path, [own[path]])]
        if max(ends) and not (path in BY_INSTRUCTION and min(ends) == max(ends)):
            values = [own[path] for own in figures]
            margin = max(values) - min(values) + _UNSEEN_IN_COUNTER * max(values) + (0 if is_mean(path) else _FEW)
            intervals[path] = bounds(path, (min(ends) + max(ends)) / 2, (max(ends) - min(ends)) / 2 + margin)
    cycles = [it.counters.cycles for it in timings]
    margin = _UNSEEN * max(cycles) + (max(cycles) - min(cycles)) / len(cycles)
    error = max(it.counter_error for it in estimates) + _UNSEEN_IN_COUNTER + margin / max(cycles)
    estimate = Estimate(max(floor(low - margin), 0), ceil(high + margin), 0, error, intervals)
    return [Timed(it.counters, estimate) for it in timings]


class Repeats:
    def __init__(self, cache_lines: int) -> None:
        self._cache_lines = cache_lines
        self._histories: dict[Hashable, deque[History]] = {}

    def history_of(self, launch: Hashable, misses: int) -> History:
        """`misses` stands for the state of the caches: how many of the launch's lines had not been used lately."""
        histories = remembered(self._histories, launch, deque[History](maxlen=_STATES))
        for history in histories:
            if abs(history.misses - misses) <= _AGREEMENT * misses:
                return history
        histories.append(History(misses, self._cache_lines))
        return histories[-1]


def remembered(table: dict[Hashable, Value], key: Hashable, default: Value) -> Value:
    """Like `setdefault`, for a table that forgets what it was asked for least lately."""
    table[key] = table.pop(key, default)
    if len(table) > _REMEMBERED:
        del table[next(iter(table))]
    return table[key]
