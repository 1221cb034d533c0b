"""Which thread runs on which hardware thread. It feeds each its batches, and serves its system calls at commit."""

from collections.abc import Callable
from functools import partial

from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread
from lanewise.machines.cpu import Cpu
from lanewise.timing.cpu.building import BuiltCore
from lanewise.timing.cpu.core import Core
from lanewise.timing.cpu.steps import SYNCHRONIZATION, SYSTEM_CALL
from lanewise.timing.cpu.thread import HardwareThread
from lanewise.timing.cpu.timebase import LAST_CYCLE, Timebase
from lanewise.timing.cpu.translation import Spaces

QUANTUM = 2000  # instructions that a thread's values may be ahead of its time
_QUANTUM_ALONE = 20_000


class Seat:
    """A hardware thread, and the thread that is on it."""

    def __init__(self, number: int, core: Core, hardware: HardwareThread) -> None:
        self.number, self.core, self.hardware = number, core, hardware
        self.thread: Thread | None = None
        self.turn_ends = 0
        self.must_pause = False


class Placement:
    """The scheduler of a `Linux`. A thread leaves its seat only between batches, with its pipeline empty."""

    def __init__(self, cpu: Cpu, linux: Linux, time: Timebase, spaces: Spaces, build: Callable[[int], BuiltCore]):
        self.cores: dict[int, BuiltCore] = {}  # built when they first have work
        self.seats: dict[int, Seat] = {}
        self.seat_of: dict[Thread, Seat] = {}
        self.switches = 0
        self.cycle = time.first_cycle  # of the latest batch or trap
        self.on_built: list[Callable[[Seat], None]] = []
        self.on_move: list[Callable[[Seat, Thread, bool, int], None]] = []  # whether it has come or gone, and when
        self.alarm = time.alarm_clock(lambda now: None if linux.is_over else linux.advance(now))
        self._cpu, self._linux, self._time, self._spaces, self._build = cpu, linux, time, spaces, build
        self._free = set(range(cpu.hardware_threads))
        self._taken = [0] * cpu.cores  # seats, by core
        self._waiting: dict[Thread, None] = {}  # for a seat, in order

    def ready(self, thread: Thread) -> None:
        if thread in self.seat_of:
            return
        if (number := self._best_seat(thread)) is None:
            self._waiting[thread] = None
        else:
            self._seat(thread, self._built(number), self._time.now + 1)

    def unready(self, thread: Thread) -> None:
        self._waiting.pop(thread, None)

    def moved(self, thread: Thread) -> None:
        self.unready(thread)
        self.ready(thread)

    def _best_seat(self, thread: Thread) -> int | None:
        """On the emptiest core, and its last if that will do. Most often it does, which spares a look at all."""
        taken, cores, last = self._taken, self._cpu.cores, thread.cpu
        if last in thread.affinity and not taken[last % cores]:
            return last
        free = self._free & thread.affinity
        return min(free, key=lambda number: (taken[number % cores], number != last, number), default=None)

    def _built(self, number: int) -> Seat:
        if number not in self.seats:
            first = number % self._cpu.cores
            built = self.cores[first] = self._build(first)
            for index, hardware in enumerate(built.threads):
                seat = Seat(first + index * self._cpu.cores, built.core, hardware)
                self.seats[seat.number] = seat
                hardware.accounted, hardware.on_spent = self._time.first_cycle, partial(self._go_on, seat)
                for tell in self.on_built:
                    tell(seat)
        return self.seats[number]

    def _seat(self, thread: Thread, seat: Seat, now: int) -> None:
        self._free.remove(seat.number)
        self._taken[seat.number % self._cpu.cores] += 1
        self.seat_of[thread] = seat
        seat.thread, thread.cpu = thread, seat.number
        seat.turn_ends, seat.must_pause = LAST_CYCLE, False  # Its turn counts from its first step, which is sure.
        hardware = seat.hardware
        hardware.is_busy = hardware.must_drain = True
        hardware.drain_cause = SYSTEM_CALL
        for tell in self.on_move:
            tell(seat, thread, True, now)
        self._time.wake(seat.core, now)

    def _leave(self, seat: Seat, thread: Thread, now: int) -> None:
        seat.hardware.vacate(now)
        for tell in self.on_move:
            tell(seat, thread, False, now)
        del self.seat_of[thread]
        seat.thread = None
        self._free.add(seat.number)
        self._taken[seat.number % self._cpu.cores] -= 1
        if self._linux.stop:
            return
        if successor := self._successor(seat):
            del self._waiting[successor]
            self._seat(successor, seat, now)
        if thread.is_ready:
            self.switches += successor is not None
            self._linux.preempt(thread, self._time.nanoseconds(now))
            self.ready(thread)

    def _successor(self, seat: Seat) -> Thread | None:
        return next((thread for thread in self._waiting if seat.number in thread.affinity), None)

    def _must_leave(self, seat: Seat, thread: Thread, now: int) -> bool:
        if not thread.is_ready or seat.number not in thread.affinity or self._linux.stop:
            return True
        has_had_its_turn = now >= seat.turn_ends or (thread.is_spinning and seat.must_pause)
        return has_had_its_turn and bool(self._waiting) and self._successor(seat) is not None

    def _go_on(self, seat: Seat, now: int) -> None:
        """The last batch has been fetched, and has committed too if it had to."""
        linux, thread, hardware = self._linux, seat.thread, seat.hardware
        assert thread is not None
        self._time.catch_up()
        self.cycle = max(self.cycle, now)
        must_leave = self._must_leave(seat, thread, now)
        seat.turn_ends = min(seat.turn_ends, now + self._cpu.context_quantum)
        if not hardware.must_drain and (must_leave or thread.is_trapped):
            hardware.must_drain, hardware.drain_cause = True, SYSTEM_CALL
        elif must_leave:
            self._leave(seat, thread, now)
        elif thread.is_trapped:
            linux.serve(thread, self._time.nanoseconds(now))
            seat.must_pause = thread.is_spinning
            if thread.is_ready and thread.call_name != "lanewise":  # Marks must not change what they measure.
                hardware.frontend.hold(now + self._cpu.pipeline.system_call_cycles, SYSTEM_CALL)
        elif seat.must_pause:
            seat.must_pause = False
            hardware.frontend.hold(now + self._cpu.pipeline.pause_cycles, hardware.drain_cause)
        else:
            self._run(seat, thread, now)

    def _run(self, seat: Seat, thread: Thread, now: int) -> None:
        linux, hardware, translator = self._linux, seat.hardware, self._spaces.translator(thread.image)
        quantum = _QUANTUM_ALONE if linux.ready_threads == 1 else min(QUANTUM, self._cpu.context_quantum)
        stop = linux.run(thread, self._time.nanoseconds(now), quantum)
        translator.refresh()
        hardware.frontend.begin(translator.program, thread.context.trace)
        hardware.issuer.link_cycles = translator.link_cycles
        hardware.must_drain, seat.must_pause = stop != Stop.QUANTUM, stop == Stop.PAUSE
        hardware.drain_cause = SYNCHRONIZATION if stop in (Stop.ORDERED, Stop.PAUSE) else SYSTEM_CALL
