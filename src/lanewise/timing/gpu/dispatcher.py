"""Starts work-groups as room for them comes free, and keeps each one's barrier."""

from collections import deque
from collections.abc import Callable
from typing import final

from mypy_extensions import i64

from lanewise.counters import ComputeUnitCounters
from lanewise.isa.instruction import KINDS
from lanewise.timing.clock import Clock, Component
from lanewise.timing.gpu.units import Units
from lanewise.timing.gpu.wavefront import Group, Kernel, Wavefront
from lanewise.timing.ledger import NO_WAVEFRONT, Ledger


@final
class ComputeUnit:
    def __init__(self, pools: list[Units]) -> None:
        self.pools = pools
        self._groups: i64 = 0  # that it has started
        self._resident_groups: i64 = 0
        self._residence: i64 = 0  # the cycles at which it fell empty, less those at which it stopped being so
        self._next_pool = 0

    def counters(self, now: i64) -> ComputeUnitCounters:
        mix = {kind: sum(int(units.issued[place]) for units in self.pools) for place, kind in enumerate(KINDS)}
        lanes = [sum(int(units.local_lanes[direction]) for units in self.pools) for direction in (0, 1)]
        passes = [sum(int(units.local_passes[direction]) for units in self.pools) for direction in (0, 1)]
        cycles = self._residence + (now if self._resident_groups else 0)
        return ComputeUnitCounters(self._groups, cycles, mix, lanes[0], lanes[1], passes[0], passes[1])

    def add_group(self, now: i64) -> None:
        if self._resident_groups == 0:
            self._residence -= now
        self._groups += 1
        self._resident_groups += 1

    def remove_group(self, now: i64) -> None:
        self._resident_groups -= 1
        if self._resident_groups == 0:
            self._residence += now

    def emptiest_pool(self) -> Units:
        """Of equally empty pools, each gets its turn."""
        best = self._next_pool
        for offset in range(1, len(self.pools)):
            other = (self._next_pool + offset) % len(self.pools)
            if len(self.pools[other].pool.wavefronts) < len(self.pools[best].pool.wavefronts):
                best = other
        self._next_pool = (best + 1) % len(self.pools)
        return self.pools[best]


@final
class GroupSlot(Group):
    """Room for one work-group on one compute unit. It is held until the work-group's last wavefront ends."""

    def __init__(self, number: int, compute_unit: ComputeUnit, dispatcher: "Dispatcher") -> None:
        self.number = number
        self.compute_unit = compute_unit
        self.wavefronts: list[Wavefront] = []
        self.running: i64 = 0
        self._at_barrier: i64 = 0
        self._dispatcher = dispatcher

    def join_barrier(self, now: i64) -> None:
        self._at_barrier += 1
        self._release_barrier(now)

    def leave(self, now: i64) -> None:
        """A wavefront that has ended is no longer waited for at barriers."""
        self.running -= 1
        if self.running:
            self._release_barrier(now)
        else:
            self.compute_unit.remove_group(now)
            self._dispatcher.vacate(self)

    def _release_barrier(self, now: i64) -> None:
        if self._at_barrier < self.running:
            return
        self._at_barrier = 0
        for wavefront in self.wavefronts:
            if wavefront.at_barrier:
                wavefront.at_barrier = False
                wavefront.resume(now + 1)


@final
class Dispatcher(Component):
    def __init__(
        self,
        clock: Clock,
        ledger: Ledger,
        compute_units: list[ComputeUnit],
        start_group: Callable[[int, int], int],
        *,
        groups: int,
        cycles_per_wavefront: i64,
    ) -> None:
        super().__init__("dispatcher", clock)
        self.finished = 0
        self.slots: list[GroupSlot] = []
        self._ledger = ledger
        self._compute_units = compute_units
        self._start_group = start_group
        self._groups = groups
        self._cycles_per_wavefront = cycles_per_wavefront
        self._started = 0
        self._wavefronts_started: i64 = 0
        self._vacant: deque[GroupSlot] = deque()
        self._free_at: i64 = 0

    def begin(self, kernel: Kernel, slots: int, wavefronts_per_group: int) -> None:
        """Deals the slots out to the compute units in turn, so that a small launch spreads over all of them."""
        for number in range(slots):
            compute_unit = self._compute_units[number % len(self._compute_units)]
            slot = GroupSlot(number, compute_unit, self)
            for wavefront in range(number * wavefronts_per_group, (number + 1) * wavefronts_per_group):
                slot.wavefronts.append(Wavefront(wavefront, kernel, slot, compute_unit.pools[0]))
            self.slots.append(slot)
            self._offer(slot)

    def vacate(self, slot: GroupSlot) -> None:
        self.finished += 1
        self._offer(slot)

    def _offer(self, slot: GroupSlot) -> None:
        if not self._vacant and self._started < self._groups:
            self.clock.at(self._free_at, self)
        self._vacant.append(slot)

    def fire(self, now: i64) -> None:
        while self._vacant and self._started < self._groups:
            if self._free_at > now:
                self.clock.at(self._free_at, self)
                return
            self._start(self._vacant.popleft(), now)
        if self._started == self._groups:
            for compute_unit in self._compute_units:
                for units in compute_unit.pools:
                    units.pool.charge_idle_turns(now)
            self._ledger.vacancy = NO_WAVEFRONT

    def _start(self, slot: GroupSlot, now: i64) -> None:
        slot.running = self._start_group(slot.number, self._started)
        slot.compute_unit.add_group(now)
        self._started += 1
        self._free_at = now + slot.running * self._cycles_per_wavefront
        for place in range(slot.running):
            slot.wavefronts[place].start(slot.compute_unit.emptiest_pool(), self._wavefronts_started, now)
            self._wavefronts_started += 1

    def waiting_for(self) -> str:
        left = self._groups - self._started
        return f"{left} work-groups wait for room on a compute unit" if left else ""
