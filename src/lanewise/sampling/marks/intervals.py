"""Turns the doubts about an estimate into its intervals."""

from collections.abc import Sequence
from math import ceil, floor

from lanewise.model.counters import VACANT, Counters
from lanewise.model.result import Estimate
from lanewise.model.sampling import figures_of, is_mean

_DOUBT_WEIGHT = 1.5
# These are for what no run shows, as shares of each figure.
_CYCLE_ERROR = 0.025
_WORK_ERROR = 0.01
_COUNTER_ERROR = 0.03
_WORK = ("wavefront_instructions", "lane_instructions", "flops")
_SHIFTED = 0.015  # of the slots or of a cache's accesses, which may go from any count to any other
_SETTINGS = 2  # loads with which a wavefront learns where to cut its loops


def estimate_of(counters: Counters, doubts: Sequence[Sequence[Counters]], error: float, wavefronts: int) -> Estimate:
    """Each doubt has some other estimates that it would lead to. Besides, any figure may be out by the `error`."""
    cycles = counters.cycles
    margin = _DOUBT_WEIGHT * sum(max(abs(other.cycles - cycles) for other in doubt) for doubt in doubts)
    margin += (error + _CYCLE_ERROR) * cycles

    shifts = {"slots": _SHIFTED * sum(count for cause, count in counters.slots.items() if cause not in VACANT)}
    for level, cache in counters.caches.items():
        accesses = cache.hits + cache.misses + cache.writes
        shifts[f"caches.{level}"] = _SHIFTED * accesses + min(_SETTINGS * wavefronts, accesses)
    others, intervals = [[figures_of(other) for other in doubt] for doubt in doubts], {}
    for path, value in figures_of(counters).items():
        reach = _DOUBT_WEIGHT * sum(max(abs(other[path] - value) for other in doubt) for doubt in others)
        if reach or value:
            reach += (error + (_WORK_ERROR if path in _WORK else _COUNTER_ERROR)) * value
            reach += shifts.get(path.rpartition(".")[0], 0)
            low, high = max(value - reach, 0), value + reach
            intervals[path] = (low, high) if is_mean(path) else (floor(low), ceil(high))
    return Estimate(max(floor(cycles - margin), 1), ceil(cycles + margin), 0, margin / cycles, intervals)
