"""Parts that count cycles at another rate than the clock that wakes them."""

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from lanewise.timing.bits import divide_up
from lanewise.timing.clock import NEVER, Clock, Component

_GEAR_EVENTS: Final = 64  # that count as one of the clock that turns them
_GEAR_TICKS: Final = 1 << 20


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
    def tick_of(self, cycle: i64) -> i64:
        return cycle if self._cycles == self._ticks else cycle * self._ticks // self._cycles

    @final
    def wake(self, cycle: i64) -> None:
        self._due = min(self._due, cycle)
        tick = max(self.tick_of(cycle), self.clock.now + 1)
        if tick < self._wakes_at:
            self._wakes_at = tick
            self.clock.at(tick, self)

    def fire(self, now: i64) -> None:
        if now != self._wakes_at:
            return
        cycle = max(self._due, self.first_cycle(now))
        self._due = self._wakes_at = NEVER
        while cycle != NEVER:
            tick = self.tick_of(cycle)
            if tick > self.clock.now:
                if tick > self.clock.free_until():
                    self.wake(cycle)
                    return
                self.clock.skip_to(tick)
            cycle = self.run(cycle)


@final
class Gear(Domain):
    """Turns a second clock, for parts that count the CPU's cycles beside others that count the GPU's."""

    def __init__(self, clock: Clock, cycles: i64, ticks: i64, driven: Clock) -> None:
        super().__init__("the CPU's clock", clock, cycles, ticks)
        self.is_turning = False
        self._driven = driven

    def run(self, cycle: i64) -> i64:
        """While the first clock has nothing else to do, the second runs ahead of it."""
        last_tick = min(self.clock.free_until(), self.clock.now + _GEAR_TICKS)
        self.is_turning = True
        self._driven.run(self.first_cycle(last_tick + 1) - 1, _GEAR_EVENTS)
        self.is_turning = False
        self.catch_up()
        return max(self._driven.next_cycle(), cycle + 1)

    def catch_up(self) -> None:
        """Must go before anything that may read the first clock, pause it or give it work."""
        self._driven.pause()
        tick = self.tick_of(self._driven.now)
        if tick > self.clock.now:
            self.clock.skip_to(tick)


@final
class Timer(Domain):
    def __init__(self, clock: Clock, cycles: i64, ticks: i64, ring: Callable[[int], None]) -> None:
        super().__init__("the guest's timer", clock, cycles, ticks)
        self._ring = ring

    def run(self, cycle: i64) -> i64:
        self._ring(cycle)
        return NEVER
