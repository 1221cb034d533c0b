"""Relates the CPU's cycles to the clock that runs them, and to the guest's nanoseconds."""

from collections.abc import Callable
from fractions import Fraction

from lanewise.model.counters import Rate
from lanewise.timing.clock import Clock
from lanewise.timing.cpu.domain import Domain, Gear, Timer

LAST_CYCLE = 1 << 50  # four days at 3 GHz, which leaves room in 64 bits to convert and to count slots
_MOST_TICKS = 1000


def rate_of(cpu_mhz: float, clock_mhz: float) -> Rate:
    ratio = max(Fraction(cpu_mhz / clock_mhz).limit_denominator(_MOST_TICKS), Fraction(1, _MOST_TICKS))
    return Rate(ratio.numerator, ratio.denominator)


class Timebase:
    """If `is_geared`, the cores have a clock of their own that counts their cycles, and `outer` turns it."""

    def __init__(self, outer: Clock, rate: Rate, is_geared: bool, mhz: float) -> None:
        self.outer, self.outer_rate = outer, rate
        self.clock, self.rate = (Clock(), Rate(1, 1)) if is_geared else (outer, rate)
        self._gear = Gear(outer, rate.cycles, rate.ticks, self.clock) if is_geared else None
        self._khz = round(mhz * 1000)
        self.first_cycle = self.now
        self.first_ns = 0  # the guest's time in that cycle

    @property
    def now(self) -> int:
        return max(self.outer_rate.first_cycle(self.outer.now), self.rate.first_cycle(self.clock.now))

    def nanoseconds(self, cycle: int) -> int:
        return self.first_ns + (cycle - self.first_cycle) * 1_000_000 // self._khz

    def wake(self, part: Domain, cycle: int) -> None:
        part.wake(cycle)
        if self._gear and not self._gear.is_turning:
            self._gear.wake(cycle)

    def catch_up(self) -> None:
        """For an event of the cores' clock, before it lets Linux act: a system call may reach the GPU."""
        if self._gear:
            self._gear.catch_up()

    def alarm_clock(self, ring: Callable[[int], None]) -> Callable[[int], None]:
        """Returns a function that sets it. Both take nanoseconds."""

        def ring_in(cycle: int) -> None:
            self.catch_up()
            ring(self.nanoseconds(cycle))

        timer = Timer(self.clock, self.rate.cycles, self.rate.ticks, ring_in)

        def set_to(nanoseconds: int) -> None:
            cycle = self.first_cycle - (self.first_ns - nanoseconds) * self._khz // 1_000_000
            if cycle < LAST_CYCLE:
                self.wake(timer, max(cycle, self.now + 1))

        return set_to
