"""A window: a stretch that is timed, first to warm the caches and queues, and then to measure."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np

from lanewise.timing.clock import NEVER
from lanewise.timing.ledger import DISPATCH, NO_WAVEFRONT
from lanewise.timing.sampling.residents import Integers, Reals, Residents

_SLICES = 6  # that are measured, at the least
_MOST_SLICES = 24  # unless more are asked for
_SLICE_INSTRUCTIONS = 16  # for each running wavefront. A slice also ends when half of the slots have turned over.
_SHORTEST_SLICE = 3000  # instructions
_LONGEST_WARMING = 300_000  # instructions
_FEW_MISSES = 30
_EVENTS_PER_POINT = 500
_ALIKE = 0.1  # Rates that differ by less than this share are taken to be one.
_STEADY = 0.01  # a relative error that is good enough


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

    def since(self, earlier: "Reading") -> "Reading":
        return Reading(*(now - then for now, then in zip(self, earlier, strict=True)))  # type: ignore[operator]


class Window:
    def __init__(self, residents: Residents, span: Reading, slices: list[Slice], points: list[tuple[int, int]]) -> None:
        self.span = span
        self.slices = slices
        self.events = len(points) * _EVENTS_PER_POINT  # which is what it cost the host
        self.is_full = residents.unstarted() > 0  # Work-groups waited throughout.
        self.wavefronts = int(residents.running().sum())  # at its end
        self.cycles_per_instruction, self.error = _slope(points)
        ranks, exposure, instructions = map(np.concatenate, zip(*slices, strict=True))
        exposure, instructions = (np.bincount(ranks, each).astype(np.float64) for each in (exposure, instructions))
        (seen,) = exposure.nonzero()
        every = np.arange(residents.slots * residents.per_group + 1)
        self.rates: Reals = np.interp(every, seen, _pooled(instructions[seen], exposure[seen]))
        """Instructions a cycle for one wavefront, by its work-group's rank."""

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

    def reading(self) -> Reading:
        residents, launch, now = self._residents, self._residents.launch, self._clock.now
        for pool in launch.pools:
            pool.charge_idle_turns(now + 1)
        idle = launch.ledger.nobody.slots[DISPATCH] + launch.ledger.nobody.slots[NO_WAVEFRONT]
        wavefront_cycles = sum(pool.wavefront_cycles() for pool in launch.pools)
        return Reading(now, residents.issued(), residents.queue.finished, idle, wavefront_cycles, residents.mix())

    def warm_up(self, slices: int) -> list[Slice]:
        return [self._slice() for _ in range(slices) if not self._clock.is_idle()]

    def warm_further(self, misses: Callable[[], int]) -> list[Slice]:
        """A few wavefronts take long to fill the caches, so this goes on in ever longer stages while misses fall."""
        residents, slices, began, before = self._residents, list[Slice](), self._residents.issued(), inf
        while residents.issued() - began < _LONGEST_WARMING and not self._clock.is_idle():
            missed, issued = misses(), residents.issued()
            slices += self.warm_up(max(len(slices), 3))
            rate = (misses() - missed) / max(residents.issued() - issued, 1)
            if misses() - missed < _FEW_MISSES or rate > 0.97 * before:
                break
            before = rate
        return slices

    def measure(self, instructions: float) -> Window | None:
        """Times at least so many, and more while the rate is unsteady. Gives nothing if the launch ends first."""
        start, slices = self.reading(), list[Slice]()
        self._points = [(start.instructions, start.cycles)]
        while not self._clock.is_idle():
            waiting = self._residents.unstarted()
            slices.append(self._slice())
            if len(slices) < _SLICES:
                continue
            if 0 < self._residents.unstarted() < 0.6 * waiting:
                break  # Another slice might reach into the launch's tail.
            is_steady = len(slices) >= _MOST_SLICES or _slope(self._points)[1] <= _STEADY
            if is_steady and self._residents.issued() - start.instructions >= instructions:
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
        issued = residents.issued()
        least, enough, turned_over = issued + _SHORTEST_SLICE, issued + _SLICE_INSTRUCTIONS * wavefronts, queue.finished
        while not clock.is_idle() and (
            issued < least or (issued < enough and 2 * (queue.finished - turned_over) < residents.slots)
        ):
            clock.run(NEVER, _EVENTS_PER_POINT)
            issued = residents.issued()
            self._points.append((issued, clock.now))
            if len(self._points) % 16 == 0:
                self._watch()
        return Slice(ranks, (running + residents.running()) / 2 * (clock.now - began), residents.traced() - traced)


def _pooled(instructions: Reals, exposure: Reals) -> Reals:
    """Neighbouring rates that are alike become one, or noise would pull apart wavefronts that share their misses."""
    rates, first = instructions / exposure, 0
    for end in range(1, len(rates) + 1):
        pooled = instructions[first:end].sum() / exposure[first:end].sum()
        if end == len(rates) or abs(rates[end] - pooled) > _ALIKE * pooled:
            rates[first:end], first = pooled, end
    return rates


def _slope(points: list[tuple[int, int]]) -> tuple[float, float]:
    """Cycles for each instruction, by least squares, and the relative error that the wavering about it suggests."""
    instructions, cycles = np.array(points, np.float64).T
    duration = cycles[-1] - cycles[0]
    overall = duration / max(instructions[-1] - instructions[0], 1)
    instructions, cycles = instructions - instructions.mean(), cycles - cycles.mean()
    if (covariance := float(instructions @ cycles)) <= 0:
        return overall, 1.0
    slope = float(cycles @ cycles) / covariance
    return slope, 1.5 * float((cycles - slope * instructions).std()) / duration
