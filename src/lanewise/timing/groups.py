"""Starts work-groups as room for them comes free, and keeps each one's barrier."""

from collections import deque
from collections.abc import Callable

from mypy_extensions import i64

from lanewise.timing.clock import Clock, Component
from lanewise.timing.ledger import NO_WAVEFRONT, Ledger
from lanewise.timing.pool import Pool
from lanewise.timing.scheduling import Contender, Gate


class Member(Contender):
    """A wavefront, as far as its work-group is concerned."""

    def __init__(self, number: i64, gate: Gate) -> None:
        super().__init__(gate)
        self.number = number  # in the emulator
        self.running = False
        self.at_barrier = False


class GroupSlot:
    """Room for one work-group. It is held until the work-group's last wavefront ends."""

    def __init__(self, number: int, queue: "GroupQueue") -> None:
        self.number = number
        self.members: list[Member] = []
        self.group = 0  # the one that holds it
        self.running: i64 = 0
        self._at_barrier: i64 = 0
        self._queue = queue

    def start_member(self, place: int, launched: i64, now: i64) -> None:
        raise NotImplementedError

    def join_barrier(self, now: i64) -> None:
        self._at_barrier += 1
        if self._at_barrier == self.running:
            self.release_barrier(now)

    def leave(self, now: i64) -> None:
        """A wavefront that has ended is no longer waited for at barriers."""
        self.running -= 1
        if self.running == 0:
            self._queue.vacate(self)
        elif self._at_barrier == self.running:
            self.release_barrier(now)

    def release_barrier(self, now: i64) -> None:
        if self._queue.on_barrier is not None:
            self._queue.on_barrier(self)
        self._at_barrier = 0
        for member in self.members:
            if member.at_barrier:
                member.at_barrier = False
                member.resume(now + 1)


class GroupQueue(Component):
    def __init__(
        self,
        clock: Clock,
        ledger: Ledger,
        pools: list[Pool],
        start_group: Callable[[int, int], int],
        groups: int,
        cycles_per_wavefront: i64,
    ) -> None:
        super().__init__("dispatcher", clock)
        self.groups = groups
        self.finished = 0
        self._ledger = ledger
        self._pools = pools
        self._start_group = start_group
        self._cycles_per_wavefront = cycles_per_wavefront
        self.started = 0
        self.wavefronts_started: i64 = 0
        self.vacant: deque[GroupSlot] = deque()
        self._free_at: i64 = 0
        self.pauses_at_end = False  # for a clock that others keep busy
        self.on_room: Callable[[], None] | None = None  # after a work-group has left
        self.on_last_start: Callable[[], None] | None = None
        self.on_move: Callable[[GroupSlot], None] | None = None  # as a work-group takes a slot, and as it leaves
        self.on_barrier: Callable[[GroupSlot], object] | None = None  # as one completes

    def take_over(self, earlier: "GroupQueue") -> None:
        """Goes on from one that has started all its work-groups."""
        self._free_at = earlier._free_at
        self.wavefronts_started = earlier.wavefronts_started

    def offer(self, slot: GroupSlot) -> None:
        if not self.vacant and self.started < self.groups:
            self.clock.at(self._free_at, self)
        self.vacant.append(slot)

    def vacate(self, slot: GroupSlot) -> None:
        self.finished += 1
        if self.pauses_at_end and self.finished == self.groups:
            self.clock.pause()
        if self.on_move is not None:
            self.on_move(slot)
        self.offer(slot)
        if self.on_room is not None:
            self.on_room()

    def fire(self, now: i64) -> None:
        while self.vacant and self.started < self.groups:
            if self._free_at > now:
                self.clock.at(self._free_at, self)
                return
            self._start(self.vacant.popleft(), now)
        if self.started == self.groups:
            for pool in self._pools:
                pool.charge_idle_turns(now)
            self._ledger.vacancy = NO_WAVEFRONT
            if self.on_last_start is not None:
                self.on_last_start()

    def _start(self, slot: GroupSlot, now: i64) -> None:
        slot.group = self.started
        slot.running = self._start_group(slot.number, self.started)
        self.started += 1
        if self.on_move is not None:
            self.on_move(slot)
        self._free_at = now + slot.running * self._cycles_per_wavefront
        for place in range(slot.running):
            slot.start_member(place, self.wavefronts_started, now)
            self.wavefronts_started += 1

    def waiting_for(self) -> str:
        left = self.groups - self.started
        return f"{left} work-groups wait for room on a compute unit" if left else ""
