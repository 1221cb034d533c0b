"""A window: a stretch that is timed, first to warm the caches and queues, and then to measure."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lanewise.sampling.readings import Reading, reading_of
from lanewise.sampling.residents import Integers, Reals, Residents
from lanewise.semantics.instruction import Timing
from lanewise.timing.clock import NEVER

_SLICES = 6  # that are measured, at the least
_PHASED_SLICES = 20  # likewise, if rates depend on phase. Otherwise a window would see only the jostling.
_ROUNDS = 2  # that are measured at the least, if work-groups are short
_PATIENCE = 4  # times either of those, for which a window waits for a steady rate
_SHORT = 300  # instructions in a wavefront of a short work-group, at the most
_RECENT_SLICES = 20
_SLICE_INSTRUCTIONS = 16  # for each running wavefront. A slice also ends when half of the slots have turned over.
_SHORTEST_SLICE = 3000  # instructions
_EVENTS_PER_POINT = 500
_ALIKE = 0.1  # Rates that differ by less than this share are taken to be one.
_STEADY = 0.006  # a relative error that is good enough
_AGREEMENT = 0.004
_SATURATED = 0.9
_MANY_LOADS = 0.01  # of the instructions
_GRID = 128
_LAGS = np.arange(_GRID // 4, 3 * _GRID // 4 + 1)


class Slice(NamedTuple):
    """Its arrays have an element for each slot."""

    ranks: Integers
    exposure: Reals  # wavefronts times cycles
    instructions: Integers


class Window:
    def __init__(self, residents: Residents, span: Reading, slices: list[Slice], points: list[tuple[int, int]]) -> None:
        self.span = span
        self.slices = slices
        self.events = len(points) * _EVENTS_PER_POINT  # which is what it cost the host
        self.is_full = residents.unstarted() > 0  # Work-groups waited throughout.
        self.ended = int(residents.queue.clock.now - residents.launch.start)  # after so many timed cycles
        self.started = residents.queue.started  # work-groups, by its end
        self.has_turned_over = span.groups >= residents.slots
        self.wavefronts = int(residents.running().sum())  # at its end
        self.cycles_per_instruction, self.error, self.period = _slope(points)
        self.is_saturated = _is_saturated(span)
        self.depends_on_phase = _depends_on_phase(residents, span)
        self._demands: Reals = residents.demands()[span.loads.argmax()]  # on the busier unit
        self._ranks = np.arange(residents.slots * residents.per_group + 1)
        self.rates = self._by_rank(slices)
        """Instructions a cycle for one wavefront, by its work-group's rank."""
        self.drift = 0.0
        """How fast work-groups move apart for no reason that a leap knows of, as a share of their rate."""
        if self.depends_on_phase and len(slices) > 1:
            self.rates = self._lasting(self.rates)
            self.drift = float(abs(self.own_rates()).mean() / self.rates[slices[-1].ranks].mean())

    def is_in_step(self) -> bool:
        return self.depends_on_phase and self.drift < _ALIKE / 4 and self.rates.min() == self.rates.max()

    def _by_rank(self, slices: list[Slice]) -> Reals:
        ranks, exposure, instructions = map(np.concatenate, zip(*slices, strict=True))
        exposure, instructions = (np.bincount(ranks, each).astype(np.float64) for each in (exposure, instructions))
        (seen,) = exposure.nonzero()
        if not len(seen):
            return np.zeros(len(self._ranks))
        return np.interp(self._ranks, seen, _pooled(instructions[seen], exposure[seen]))

    def _lasting(self, rates: Reals) -> Reals:
        """Work-groups that wait for the same lines keep in step, and only jostle. A leap must not part them."""
        ranks, exposure, instructions = map(np.concatenate, zip(*self.slices, strict=True))
        weights, mean = np.bincount(ranks, exposure, len(rates)), float(instructions.sum() / exposure.sum())
        first, second = (self._by_rank(half) for half in self._halves())
        first, second = (each - np.average(each, weights=weights) for each in (first, second))
        lasting: Reals = mean + (rates - mean) * _reliability(first, second, weights.astype(float), _ALIKE * mean)
        return lasting

    def _halves(self) -> tuple[list[Slice], list[Slice]]:
        middle = len(self.slices) // 2
        return self.slices[:middle], self.slices[middle:]

    def pace(self, counts: Reals) -> float:
        """Cycles for each of these instructions. If a unit was never idle, they depend on how many need it."""
        span = self.span
        if not self.is_full or not self.is_saturated or not self._demands @ span.issues:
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
        halves = []
        if len(self.slices) < 2:
            return np.zeros(len(self.slices[0].ranks))
        for half in self._halves():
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
        self._reading: tuple[int, Reading] | None = None  # the latest, and its cycle
        self._points: list[tuple[int, int]] = []  # of instructions and cycles
        self._recent = deque[tuple[int, int]](maxlen=_RECENT_SLICES)  # each slice's instructions and finished groups

    def sees_short_groups(self) -> bool:
        """Whether a window can afford to cover their whole lives."""
        instructions, groups = map(sum, zip(*self._recent, strict=True))
        return bool(instructions <= _SHORT * self._residents.per_group * groups)

    def reading(self) -> Reading:
        if self._reading is None or self._reading[0] != self._clock.now:
            self._reading = self._clock.now, reading_of(self._residents, self._residents.launch.counters())
        residents = self._residents  # A gap changes these two in no time.
        return self._reading[1]._replace(groups=residents.queue.finished, mix=residents.mix())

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

    def measure(self, instructions: float) -> Window | None:
        """Times at least so many, and more while the rate is unsteady. Gives nothing if the launch ends first."""
        start, slices, least = self.reading(), list[Slice](), _SLICES
        self._points = [(start.instructions, self._clock.now)]
        while not self._clock.is_idle():
            waiting = self._residents.unstarted()
            slices.append(self._slice())
            if len(slices) == _SLICES and self._sees_phases(start):
                least = _PHASED_SLICES
            length = len(slices) / least
            if least == _SLICES and self._residents.unstarted() and self.sees_short_groups():
                rounds = (self._residents.queue.finished - start.groups) / self._residents.slots
                length = min(rounds / _ROUNDS, len(slices) / 4)
            if length < 1:
                continue
            if 0 < self._residents.unstarted() < 0.6 * waiting:
                break  # Another slice might reach into the launch's tail.
            is_long = self._residents.issued() - start.instructions >= instructions
            if is_long and (length >= (_PATIENCE if least == _SLICES else 1.5) or _slope(self._points)[1] <= _STEADY):
                break
        if self._residents.issued() == start.instructions or not any(each.exposure.any() for each in slices):
            return None
        return Window(self._residents, self.reading().since(start), slices, self._points)

    def _sees_phases(self, start: Reading) -> bool:
        """Since then. A whole reading would take too long."""
        residents = self._residents
        span = start._replace(
            cycles=self._clock.now - residents.launch.start,
            instructions=residents.issued(),
            loads=residents.loads(),
            mix=residents.mix(),
        )
        return _depends_on_phase(residents, span.since(start))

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


def _is_saturated(span: Reading) -> bool:
    return bool(span.loads.max() >= _SATURATED * span.cycles)


def _depends_on_phase(residents: Residents, span: Reading) -> bool:
    """Whether memory sets the pace of long work-groups. Then each one's depends on who has just fetched its lines."""
    are_long = residents.executed().sum() > _SHORT * residents.per_group * max(residents.ended(), residents.slots / 4)
    return bool(are_long and not _is_saturated(span) and span.mix[Timing.LOAD.value] > _MANY_LOADS * span.instructions)


def _reliability(first: Reals, second: Reals, weights: Reals, least: float) -> float:
    """The share of a pattern that two measurements of it have in common, or 0 if it is faint."""
    common, whole = np.average(first * second, weights=weights), np.average((first + second) ** 2, weights=weights) / 4
    return float(common / whole) if common > max(whole / 2, (least / 2) ** 2) else 0.0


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
