"""All processes and threads, as a scheduler sees them. Times are simulated nanoseconds."""

import os
import sys
from collections import Counter, deque
from collections.abc import Callable
from itertools import count
from random import Random
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM
from time import perf_counter
from typing import Protocol
from weakref import WeakValueDictionary

from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.linux import deadlock, traps
from lanewise.cpu.linux.abis import X86_64
from lanewise.cpu.linux.calls import Handler
from lanewise.cpu.linux.files import File
from lanewise.cpu.linux.futexes import Futexes
from lanewise.cpu.linux.image import Image
from lanewise.cpu.linux.locks import Lock, Locks
from lanewise.cpu.linux.pipes import CAPACITY, STREAM, Pipe
from lanewise.cpu.linux.procfs import Found
from lanewise.cpu.linux.signals import Pending
from lanewise.cpu.linux.starting import start_program
from lanewise.cpu.linux.tasks import EXITED, KILLED, Process, Thread
from lanewise.cpu.linux.waiting import Alarm, Alarms
from lanewise.cpu.program import Program
from lanewise.cpu.result import CpuResult, ProgramResult
from lanewise.model.limits import Limits
from lanewise.model.result import Outcome

_FIRST_ID = 1000
_MOST_WARNINGS = 100
_INTERRUPTING = (SIGINT, SIGTERM, SIGHUP)


class Scheduler(Protocol):
    """Decides where and when threads run. While one is ready, it calls `serve` if that is trapped, and else `run`."""

    def ready(self, thread: Thread) -> None:
        """It has been born or woken."""

    def unready(self, thread: Thread) -> None:
        """It has blocked or ended."""

    def moved(self, thread: Thread) -> None:
        """The affinity of a ready thread has changed."""

    def alarm(self, time: int) -> None:
        """`Linux.advance` is to be called at this time. It replaces any later alarm, which will be asked for again."""


class _Unscheduled:
    def ready(self, thread: Thread) -> None: ...

    def unready(self, thread: Thread) -> None: ...

    def moved(self, thread: Thread) -> None: ...

    def alarm(self, time: int) -> None: ...


def _to_standard_error(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Linux:
    def __init__(self, cpus: int, clock_mhz: float, limits: Limits | None = None, threads_per_core: int = 1) -> None:
        self.cpus, self.clock_mhz = cpus, clock_mhz
        self.all_cpus = frozenset(range(cpus))
        self.cores = cpus // threads_per_core  # Processors are dealt out to them in turn.
        self.limits = limits or Limits()
        self.traced = False  # whether batches leave a trace, and end before whatever timing has to put in order
        self.reserved: dict[int, Handler] = {}  # system calls of our own
        self.reserved_names: dict[int, str] = {}  # of those that are counted apart, and cost what others do
        self.substitute: Callable[[bytes], Found | None] = lambda path: None  # for one of the host's files
        self.on_ready: Callable[[Thread], None] | None = None  # when a thread has become ready, or ceased to be
        self.say: Callable[[str], None] = _to_standard_error
        self.on_batch: list[Callable[[Thread], None]] = []
        self.on_call: list[Callable[[Thread, int | None], None]] = []  # as it starts, and with its result or -errno
        self.outside_signals: deque[int] = deque()  # for the programs. A signal's handler may add to it.

        self.now = 0
        self.instructions = 0
        self.outcome: Outcome = "finished"
        self.stop: str | None = None  # why the run has been ended early
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}
        self.ready_threads = 0
        self.call_counts: Counter[str] = Counter()

        self.alarms = Alarms()
        self.futexes = Futexes()
        self.random = Random(0)
        self.named_pipes: dict[tuple[int, int], Pipe] = {}  # by device and inode
        self.file_locks = WeakValueDictionary[tuple[tuple[int, int], str], Locks]()  # by file and system call
        self.lock_requests: dict[Thread, tuple[Locks, Lock]] = {}  # that are waiting
        self.foreground = 0  # the process group that has the terminal
        self.last_id = _FIRST_ID - 1
        self.processes_made = self.threads_made = 0

        self._scheduler: Scheduler = _Unscheduled()
        self._programs: list[tuple[Program, Process, str]] = []
        self._services: list[Process] = []
        self._images, self._inodes = count(), count(2)
        self._faults: list[str] = []
        self._warnings: list[str] = []
        self._was_interrupted = False
        self._began = perf_counter()

    # For whoever sets up a run

    def spawn(self, program: Program) -> Process:
        process = start_program(self, program)
        self._programs.append((program, process, process.image.abi.cpu.name))
        self.set_ready(process.threads[0], True)
        self._began = perf_counter()
        return process

    def create_service(self, name: str) -> Process:
        """An x86-64 process with no memory or threads yet. It is no program, so the run does not wait for it."""
        self._services.append(process := Process(self, Image(self.new_image_id(), X86_64), name))
        return process

    @property
    def scheduler(self) -> Scheduler:
        return self._scheduler

    @scheduler.setter
    def scheduler(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        for thread in self.threads.values():
            if thread.is_ready:
                scheduler.ready(thread)
        if (time := self.alarms.next) is not None:
            scheduler.alarm(time)

    def result(self) -> CpuResult:
        programs = []
        for program, process, isa in self._programs:
            how, value = process.status or (None, None)
            ends = (value if how == each else None for each in (EXITED, KILLED))
            programs.append(ProgramResult(list(map(_text, program.arguments)), isa, process.instructions, *ends))
        was_ended = self._was_interrupted and any(program.signal in (*_INTERRUPTING, SIGKILL) for program in programs)
        return CpuResult(
            outcome="interrupted" if was_ended else self.outcome,
            stop=self.stop and _text(self.stop),
            instructions=self.instructions,
            cycles=self.cycle,
            simulated_seconds=self.now / 1e9,
            host_seconds=perf_counter() - self._began,
            cpus=self.cpus,
            processes=self.processes_made,
            threads=self.threads_made,
            programs=programs,
            system_calls=dict(self.call_counts.most_common()),
            faults=list(map(_text, self._faults)),
            warnings=list(map(_text, self._warnings)),
        )

    def close(self) -> None:
        """Ends whatever has not ended, without telling the scheduler."""
        self._scheduler = _Unscheduled()
        for process in [process for process in self.processes.values() if not process.status]:
            process.end(KILLED, 0)

    # For the scheduler

    @property
    def is_over(self) -> bool:
        return self.stop is not None or len(self.processes) == len(self._services)

    @property
    def cycle(self) -> int:
        return int(self.now * self.clock_mhz) // 1000

    def run(
        self,
        thread: Thread,
        now: int,
        quantum: int,
        cycle: int | None = None,
        exact: bool = False,
        ordered: bool = False,
    ) -> Stop:
        """The thread's next batch, on `thread.cpu`. Its count and its trace are then in `thread.context`."""
        self._account(thread, now)
        context, processor, most = thread.context, thread.image.processor, self.limits.instructions
        if processor.traced != self.traced:
            processor.traced = self.traced
        if most is not None:
            quantum = max(min(quantum, most - self.instructions), 1)
        context.number = thread.cpu
        stop = context.run(quantum, self.cycle if cycle is None else cycle, self.traced or ordered, exact)
        self.instructions += context.executed
        thread.instructions += context.executed
        thread.process.program.instructions += context.executed
        thread.is_at_call, thread.is_spinning = stop == Stop.SYSTEM_CALL, stop == Stop.PAUSE
        for tell in self.on_batch:
            tell(thread)
        if stop == Stop.FAULT:
            thread.fault = context.fault
        if most is not None and self.instructions >= most:
            self.end_early("max-instructions", f"stopped at the limit of {most:,} instructions")
        self._look_outside()
        return stop

    def serve(self, thread: Thread, now: int) -> None:
        """Makes a trapped thread's system call, or goes on with it, and delivers its signals."""
        self._account(thread, now)
        thread.is_spinning = False
        traps.serve(thread)

    def preempt(self, thread: Thread, now: int) -> None:
        """A ready thread has been taken off its processor, so its CPU time stands still."""
        self._account(thread, now)
        thread.ran_at = None

    def advance(self, now: int) -> None:
        self.now = max(self.now, now)
        self.alarms.ring(self.now)
        self._look_outside()
        if (time := self.alarms.next) is not None:
            self._scheduler.alarm(time)

    def declare_deadlock(self) -> None:
        """No thread is ready and no alarm is set. That is no failure if only processes in the background are left."""
        if all(process.status for _, process, _ in self._programs):
            for process in [each for each in self.processes.values() if not each.status and each not in self._services]:
                process.end(KILLED, 0)
        else:
            self.end_early("deadlock", "deadlock: every thread waits, and none for a time")

    def end_early(self, outcome: Outcome, reason: str) -> None:
        if self.stop is None:
            threads = [thread for thread in self.threads.values() if thread.process not in self._services]
            self.outcome, self.stop = outcome, "\n".join([f"{reason}.", *deadlock.describe(threads)])

    # For system calls

    @property
    def is_wanted_outside(self) -> bool:
        seconds = self.limits.seconds
        return bool(self.outside_signals) or (seconds is not None and perf_counter() - self._began > seconds)

    def at(self, time: int, action: Callable[[], None]) -> Alarm:
        alarm = self.alarms.add(time, action)
        if self.alarms.next == time:
            self._scheduler.alarm(time)
        return alarm

    def set_ready(self, thread: Thread, is_ready: bool) -> None:
        if thread.is_ready != is_ready:
            thread.is_ready, thread.ran_at = is_ready, None
            self.ready_threads += 1 if is_ready else -1
            (self._scheduler.ready if is_ready else self._scheduler.unready)(thread)
            if self.on_ready:
                self.on_ready(thread)

    def is_service(self, process: Process) -> bool:
        return process in self._services

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def new_image_id(self) -> int:
        return next(self._images)

    def new_pipe(self, kind: int = STREAM, capacity: int = CAPACITY) -> Pipe:
        return Pipe(next(self._inodes), kind, capacity)

    def file_shrank(self, identity: tuple[int, int]) -> None:
        for image in {process.image for process in self.processes.values() if not process.status}:
            image.space.follow(identity)

    def describe_file(self, file: File) -> str:
        return deadlock.describe_file(self.processes.values(), file)

    def warn(self, text: str) -> None:
        """Once for each text."""
        if text not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(text)
            self.say(f"lanewise: warning: {text}")

    def report_fault(self, thread: Thread, description: str) -> None:
        if len(self._faults) < _MOST_WARNINGS:
            self._faults.append(f"{thread}: {description}")
            self.say(f"lanewise: fault in {self._faults[-1]}")
        if thread.process.program is thread.process:
            self.outcome = "fault"

    def _account(self, thread: Thread, now: int) -> None:
        if now > self.now:
            self.now = now
        if thread.ran_at is not None:
            thread.busy_ns += self.now - thread.ran_at
        thread.ran_at = self.now

    def _look_outside(self) -> None:
        if not self.is_wanted_outside:
            return
        if not self.outside_signals:
            self.end_early("max-seconds", f"stopped at the limit of {self.limits.seconds:g} seconds")
        while self.outside_signals:
            signal = self.outside_signals.popleft()
            self._was_interrupted |= signal in _INTERRUPTING
            for process in list(self.processes.values()):
                if process not in self._services:
                    process.send(Pending(signal))


def _text(text: str) -> str:
    """JSON has no way to write a name that is not UTF-8."""
    return os.fsencode(text).decode(errors="replace")
