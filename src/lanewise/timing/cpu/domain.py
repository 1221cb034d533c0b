"""Parts that count cycles at another rate than the clock that wakes them."""

from collections.abc import Callable
from typing import final

from mypy_extensions import i64

from lanewise.timing.bits import divide_up
from lanewise.timing.clock import NEVER, Clock, Component


class Domain(Component):
    """So many of its `cycles` last as long as so many `ticks`, which are the clock's cycles."""

    def __init__(self, name: str, clock: Clock, cycles: i64, ticks: i64) -> None:
        super().__init__(name, clock)
        self._cycles = cycles
        self._ticks = ticks
        self._due: i64 = NEVER  # a cycle
        self._wakes_at: i64 = NEVER  # a tick

    def run(self, cycle: i64) -> i64:
        """Simulates one cycle, and returns the next in which anything can happen, or NEVER."""
        raise NotImplementedError

    @final
    def first_cycle(self, tick: i64) -> i64:
        return tick if self._cycles == self._ticks else divide_up(tick * self._cycles, self._ticks)

    @final
    def wake(self, cycle: i64) -> None:
        self._due = min(self._due, cycle)
        tick = max(cycle if self._cycles == self._ticks else cycle * self._ticks // self._cycles, self.clock.now + 1)
        if tick < self._wakes_at:
            self._wakes_at = tick
            self.clock.at(tick, self)

    def fire(self, now: i64) -> None:
        if now != self._wakes_at:
            return
        cycle, end = max(self._due, self.first_cycle(now)), self.first_cycle(now + 1)
        self._due = self._wakes_at = NEVER
        while cycle < end:
            cycle = self.run(cycle)
        if cycle != NEVER:
            self.wake(cycle)


@final
class Gear(Domain):
    """Turns a second clock, for parts that count the CPU's cycles beside others that count the GPU's."""

    def __init__(self, clock: Clock, cycles: i64, ticks: i64, driven: Clock) -> None:
        super().__init__("the CPU's clock", clock, cycles, ticks)
        self._driven = driven

    def run(self, cycle: i64) -> i64:
        self._driven.run(cycle, NEVER)
        return max(self._driven.next_cycle(), cycle + 1)


@final
class Timer(Domain):
    def __init__(self, clock: Clock, cycles: i64, ticks: i64, ring: Callable[[int], None]) -> None:
        super().__init__("the guest's timer", clock, cycles, ticks)
        self._ring = ring

    def run(self, cycle: i64) -> i64:
        self._ring(cycle)
        return NEVER
