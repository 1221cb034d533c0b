"""The scheduler without timing: an instruction takes a cycle, and the processor that is furthest behind goes next."""

import heapq
from collections.abc import Callable
from math import ceil

from lanewise.cpu.linux.clock_waits import LONGEST_BATCH, ClockWait, reads_a_clock
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread

QUANTUM = 20_000  # instructions
CALL_NS = 1000
_QUANTUM_ALONE = 1_000_000


class Turns:
    def __init__(self, linux: Linux) -> None:
        self.last_instruction: int | None = None  # no batch runs far past this count
        self._linux = linux
        self._running: list[Thread | None] = [None] * linux.cpus
        self._turn_ends = [0] * linux.cpus
        self._idle = set(range(linux.cpus))
        self._next: list[tuple[int, int]] = []  # a heap, with the time at which each other processor goes on
        self._waiting: dict[Thread, None] = {}  # for a processor, in order
        self._clock_waits: dict[Thread, ClockWait] = {}
        self._alarm: int | None = None
        self._ns_per_cycle = 1000 / linux.clock_mhz
        linux.scheduler = self

    def run(self) -> None:
        self.run_until(lambda: False)

    def run_until(self, done: Callable[[], bool]) -> None:
        while not (self._linux.is_over or done()):
            if not self.step():
                self._linux.declare_deadlock()

    def step(self) -> bool:
        """Runs a batch, serves a trap or rings an alarm. Returns False if there is nothing to do."""
        linux = self._linux
        if self._alarm is not None and (not self._next or self._alarm <= self._next[0][0]):
            time, self._alarm = self._alarm, None
            linux.advance(time if linux.alarms.next == time else linux.now)
            return True
        if not self._next:
            return False
        now, cpu = heapq.heappop(self._next)
        if thread := self._choose(cpu, now):
            later = self._go_on(thread, now)
            heapq.heappush(self._next, (later, cpu))
        else:
            self._idle.add(cpu)
        return True

    def ready(self, thread: Thread) -> None:
        if free := self._idle & thread.affinity:
            cpu = thread.cpu if thread.cpu in free else min(free)
            self._idle.remove(cpu)
            self._place(thread, cpu, self._linux.now)
            heapq.heappush(self._next, (self._linux.now, cpu))
        else:
            self._waiting[thread] = None

    def unready(self, thread: Thread) -> None:
        self._waiting.pop(thread, None)
        self._clock_waits.pop(thread, None)
        if self._running[thread.cpu] is thread:
            self._running[thread.cpu] = None

    def moved(self, thread: Thread) -> None:
        if thread in self._waiting or thread.cpu not in thread.affinity:
            self.unready(thread)
            self.ready(thread)

    def alarm(self, time: int) -> None:
        self._alarm = time

    def _place(self, thread: Thread, cpu: int, now: int) -> None:
        self._running[cpu], thread.cpu = thread, cpu
        self._turn_ends[cpu] = now + int(QUANTUM * self._ns_per_cycle)

    def _choose(self, cpu: int, now: int) -> Thread | None:
        current = self._running[cpu]
        if not self._waiting or (current and now < self._turn_ends[cpu] and not current.is_spinning):
            return current
        if successor := next((thread for thread in self._waiting if cpu in thread.affinity), None):
            del self._waiting[successor]
            self._place(successor, cpu, now)
            if current:
                self._linux.preempt(current, now)
                self.ready(current)
        return successor or current

    def _go_on(self, thread: Thread, now: int) -> int:
        """Returns when its processor is free again."""
        later = self._serve(thread, now) if thread.is_trapped else self._run(thread, now)
        if thread.is_spinning and self._next and not self._waiting:
            return max(later, max(self._next)[0] + 1)  # Nothing can change until the others have had a turn.
        return later

    def _serve(self, thread: Thread, now: int) -> int:
        is_call = thread.is_at_call
        self._linux.serve(thread, now)
        if wait := self._clock_waits.get(thread):
            if not wait.after_call(thread):
                del self._clock_waits[thread]
        elif is_call and thread.is_ready and reads_a_clock(thread):
            self._clock_waits[thread] = ClockWait()
        return now + CALL_NS

    def _run(self, thread: Thread, now: int) -> int:
        linux, wait = self._linux, self._clock_waits.get(thread)
        quantum = _QUANTUM_ALONE if linux.ready_threads == 1 else QUANTUM
        if self._alarm is not None:
            quantum = min(quantum, ceil((self._alarm - now) / self._ns_per_cycle))
        if wait:
            wait.look(thread, now)
            quantum = LONGEST_BATCH if wait.loop else quantum
        if self.last_instruction is not None:
            quantum = min(quantum, self.last_instruction - linux.instructions)
        linux.run(thread, now, quantum, ordered=bool(wait and wait.loop))
        later = now + ceil(thread.context.executed * self._ns_per_cycle)
        if not wait:
            if thread.context.clock_reads and thread.is_ready:
                self._clock_waits[thread] = ClockWait()
        elif not wait.after_batch(thread):
            self._clock_waits.pop(thread, None)
        elif wait.loop:
            thread.is_spinning |= bool(self._waiting)
            if all(map(self._waits_for_clock, self._waiting)):  # Its leap would hold up any other.
                return max(later, now + wait.leap(now))
        return later

    def _waits_for_clock(self, thread: Thread) -> bool:
        return thread in self._clock_waits and bool(self._clock_waits[thread].loop)
