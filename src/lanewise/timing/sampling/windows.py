"""A window: a stretch that is timed, first to warm the caches and queues, and then to measure."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lanewise.timing.clock import NEVER
from lanewise.timing.ledger import DISPATCH, NO_WAVEFRONT
from lanewise.timing.sampling.residents import Integers, Reals, Residents

_SLICES = 6  # that are measured, at the least
_ROUNDS = 2  # that are measured at the least, if work-groups are short
_PATIENCE = 4  # times either of those, for which a window waits for a steady rate
_SHORT = 300  # instructions in a wavefront of a short work-group, at the most
_RECENT_SLICES = 20
_SLICE_INSTRUCTIONS = 16  # for each running wavefront. A slice also ends when half of the slots have turned over.
_SHORTEST_SLICE = 3000  # instructions
_LONGEST_WARMING = 300_000  # instructions
_FEW_MISSES = 30
_EVENTS_PER_POINT = 500
_ALIKE = 0.1  # Rates that differ by less than this share are taken to be one.
_STEADY = 0.006  # a relative error that is good enough
_AGREEMENT = 0.004
_SATURATED = 0.9
_GRID = 128
_LAGS = np.arange(_GRID // 4, 3 * _GRID // 4 + 1)


class Slice(NamedTuple):
    """Its arrays have an element for each slot."""

    ranks: Integers
    exposure: Reals  # wavefronts times cycles
    instructions: Integers


class Reading(NamedTuple):
    """Running totals."""

    cycles: int
    instructions: int
    groups: int  # that have finished
    idle_slots: int  # in which a pool had no wavefront
    wavefront_cycles: int
    mix: Reals
    issues: Reals
    loads: Reals

    def since(self, earlier: "Reading") -> "Reading":
        return Reading(*(now - then for now, then in zip(self, earlier, strict=True)))  # type: ignore[operator]


class Window:
    def __init__(self, residents: Residents, span: Reading, slices: list[Slice], points: list[tuple[int, int]]) -> None:
        self.span = span
        self.slices = slices
        self.events = len(points) * _EVENTS_PER_POINT  # which is what it cost the host
        self.is_full = residents.unstarted() > 0  # Work-groups waited throughout.
        self.has_turned_over = span.groups >= residents.slots
        self.wavefronts = int(residents.running().sum())  # at its end
        self.cycles_per_instruction, self.error, self.period = _slope(points)
        self._demands: Reals = residents.demands()[span.loads.argmax()]  # on the busier unit
        ranks, exposure, instructions = map(np.concatenate, zip(*slices, strict=True))
        exposure, instructions = (np.bincount(ranks, each).astype(np.float64) for each in (exposure, instructions))
        (seen,) = exposure.nonzero()
        every = np.arange(residents.slots * residents.per_group + 1)
        self.rates: Reals = np.interp(every, seen, _pooled(instructions[seen], exposure[seen]))
        """Instructions a cycle for one wavefront, by its work-group's rank."""

    def pace(self, counts: Reals) -> float:
        """Cycles for each of these instructions. If a unit was never idle, they depend on how many need it."""
        span = self.span
        if not self.is_full or span.loads.max() < _SATURATED * span.cycles or not self._demands @ span.issues:
            return self.cycles_per_instruction
        pace = span.cycles * float(self._demands @ counts / (self._demands @ span.issues) / max(counts.sum(), 1))
        return max(pace, _SATURATED * self.cycles_per_instruction)  # Below that, something else may be the limit.

    def agrees_with(self, other: "Window") -> bool:
        difference = abs(self.cycles_per_instruction / other.cycles_per_instruction - 1)
        return difference <= max(_AGREEMENT, min(self.error, other.error))

    def expected(self, slices: list[Slice]) -> float:
        """The instructions that those slices would have issued at this window's rates."""
        return sum(float(self.rates[each.ranks] @ each.exposure) for each in slices)

    def own_rates(self) -> Reals:
        """What each slot's rate has beyond that of its rank. Only what both halves of the window agree on counts."""
        middle, halves = len(self.slices) // 2, []
        for half in (self.slices[:middle], self.slices[middle:]):
            surplus = np.sum([each.instructions - self.rates[each.ranks] * each.exposure for each in half], axis=0)
            halves.append(surplus / np.maximum(np.sum([each.exposure for each in half], axis=0), 1))
        mean: Reals = (halves[0] + halves[1]) / 2
        own = mean * max(float(halves[0] @ halves[1]), 0) / (float(mean @ mean) or 1)
        return np.where(abs(own) > _ALIKE * self.rates[self.slices[-1].ranks], own, 0)


class Timer:
    def __init__(self, residents: Residents, watch: Callable[[], None]) -> None:
        self._residents = residents
        self._clock = residents.queue.clock
        self._watch = watch
        self._points: list[tuple[int, int]] = []  # of instructions and cycles
        self._recent = deque[tuple[int, int]](maxlen=_RECENT_SLICES)  # each slice's instructions and finished groups

    def sees_short_groups(self) -> bool:
        """Whether a window can afford to cover their whole lives."""
        instructions, groups = map(sum, zip(*self._recent, strict=True))
        return bool(instructions <= _SHORT * self._residents.per_group * groups)

    def reading(self) -> Reading:
        residents, launch, now = self._residents, self._residents.launch, self._clock.now
        for pool in launch.pools:
            pool.charge_idle_turns(now + 1)
        idle = launch.ledger.nobody.slots[DISPATCH] + launch.ledger.nobody.slots[NO_WAVEFRONT]
        totals = now, residents.issued(), residents.queue.finished, idle, residents.wavefront_cycles()
        return Reading(*totals, residents.mix(), residents.issues(), residents.loads())

    def warm_up(self, slices: int) -> list[Slice]:
        return [self._slice() for _ in range(slices) if not self._clock.is_idle()]

    def may_see_short_groups(self) -> bool:
        """They all start together, so none may have ended yet."""
        residents = self._residents
        return self.sees_short_groups() or residents.issued() < _SHORT * residents.slots * residents.per_group

    def turn_over(self) -> None:
        """Goes on until a round of short work-groups has finished."""
        queue = self._residents.queue
        enough = queue.finished + self._residents.slots
        while queue.finished < enough and self.may_see_short_groups() and not self._clock.is_idle():
            self._slice()

    def refill(self, misses: Callable[[], int], lines: int) -> list[Slice]:
        """A few wavefronts take long to warm the caches. This goes on until misses are rare, or have filled them."""
        residents, slices = self._residents, list[Slice]()
        most_issued, most_misses = residents.issued() + _LONGEST_WARMING, misses() + lines
        while residents.issued() < most_issued and (missed := misses()) < most_misses:
            slices += self.warm_up(3)
            if misses() - missed < _FEW_MISSES:
                break
        return slices

    def measure(self, instructions: float) -> Window | None:
        """Times at least so many, and more while the rate is unsteady. Gives nothing if the launch ends first."""
        start, slices = self.reading(), list[Slice]()
        self._points = [(start.instructions, start.cycles)]
        while not self._clock.is_idle():
            waiting = self._residents.unstarted()
            slices.append(self._slice())
            length = len(slices) / _SLICES
            if self._residents.unstarted() and self.sees_short_groups():
                rounds = (self._residents.queue.finished - start.groups) / self._residents.slots
                length = min(rounds / _ROUNDS, len(slices) / 4)
            if length < 1:
                continue
            if 0 < self._residents.unstarted() < 0.6 * waiting:
                break  # Another slice might reach into the launch's tail.
            is_long = self._residents.issued() - start.instructions >= instructions
            if is_long and (length >= _PATIENCE or _slope(self._points)[1] <= _STEADY):
                break
        if self._residents.issued() == start.instructions or not any(each.exposure.any() for each in slices):
            return None
        return Window(self._residents, self.reading().since(start), slices, self._points)

    def finish(self) -> None:
        while not self._clock.is_idle():
            self._slice()

    def _slice(self) -> Slice:
        residents, clock, queue = self._residents, self._clock, self._residents.queue
        ranks, running, traced, began = residents.ranks(), residents.running(), residents.traced(), clock.now
        wavefronts = residents.slots * residents.per_group if residents.unstarted() else int(running.sum())
        length, is_tail = _SLICE_INSTRUCTIONS * wavefronts, not residents.unstarted()
        wavefront_cycles = residents.wavefront_cycles()
        if is_tail:  # Few wavefronts are cheap to follow for long enough to see their rare misses.
            length = max(length, min(3 * length, 4 * _SHORTEST_SLICE))
        first = issued = residents.issued()
        least, enough, turned_over = first + _SHORTEST_SLICE, first + length, queue.finished
        while not clock.is_idle() and (
            issued < least or (issued < enough and 2 * (queue.finished - turned_over) < residents.slots)
        ):
            clock.run(NEVER, _EVENTS_PER_POINT)
            issued = residents.issued()
            self._points.append((issued, clock.now))
            if len(self._points) % 16 == 0:
                self._watch()
        self._recent.append((issued - first, queue.finished - turned_over))
        cycles, ended = clock.now - began, running - residents.running()
        stay = cycles / 2  # of those that ended
        if is_tail and ended.any():  # A slice can outlast them by far.
            others = int((running - ended).sum()) * cycles
            stay = min(max((residents.wavefront_cycles() - wavefront_cycles - others) / ended.sum(), 1), cycles)
        return Slice(ranks, (running - ended) * float(cycles) + ended * stay, residents.traced() - traced)


def _pooled(instructions: Reals, exposure: Reals) -> Reals:
    """Neighbouring rates that are alike become one, or noise would pull apart wavefronts that share their misses."""
    rates, first = instructions / exposure, 0
    for end in range(1, len(rates) + 1):
        pooled = instructions[first:end].sum() / exposure[first:end].sum()
        if end == len(rates) or abs(rates[end] - pooled) > _ALIKE * pooled:
            rates[first:end], first = pooled, end
    return rates


def _slope(points: list[tuple[int, int]]) -> tuple[float, float, float]:
    """Cycles for each instruction, their relative error, and the instructions after which progress repeats.

    Wavefronts that are in step, and refreshes of DRAM, make progress come in waves. So this looks for the length of
    stretch whose cycles depend least on where in the window it starts, which is a whole number of those waves.
    """
    instructions, cycles = np.array(points, np.float64).T
    grid, step = np.linspace(instructions[0], instructions[-1], _GRID + 1, retstep=True)
    curve = np.interp(grid, instructions, cycles)
    slopes = np.append(curve, np.full(_GRID, np.nan))[_LAGS[:, None] + np.arange(_GRID + 1)] - curve
    slopes /= _LAGS[:, None] * (step or 1)
    means = np.maximum(np.nanmean(slopes, axis=1), 1e-9)
    errors = np.nanstd(slopes, axis=1) / means / 2 * np.sqrt(_GRID / (_GRID - _LAGS))
    best = errors.argmin()
    return float(means[best]), float(errors[best]), float(_LAGS[best] * step)
