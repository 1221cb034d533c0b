"""Linux, as a scheduler and whoever sets up a run see it. Times are simulated nanoseconds."""

import os
from collections.abc import Callable
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM
from time import perf_counter

from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.linux import deadlock, traps
from lanewise.cpu.linux.abis import X86_64
from lanewise.cpu.linux.image import Image
from lanewise.cpu.linux.signals import Pending
from lanewise.cpu.linux.starting import start_program
from lanewise.cpu.linux.tasks import EXITED, KILLED, Process, Tasks, Thread, Unscheduled
from lanewise.cpu.program import Program
from lanewise.cpu.result import CpuResult, ProgramResult
from lanewise.model.limits import Limits
from lanewise.model.result import Outcome

_INTERRUPTING = (SIGINT, SIGTERM, SIGHUP)


class Linux(Tasks):
    def __init__(self, cpus: int, clock_mhz: float, limits: Limits | None = None, threads_per_core: int = 1) -> None:
        super().__init__(cpus, clock_mhz, limits or Limits(), threads_per_core)
        self.traced = False  # whether batches leave a trace, and end before whatever timing has to put in order
        self.on_batch: list[Callable[[Thread], None]] = []
        self.instructions = 0

        self._programs: list[tuple[Program, Process, str]] = []
        self._services: list[Process] = []
        self._was_interrupted = False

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
        self._scheduler = Unscheduled()
        for process in [process for process in self.processes.values() if not process.status]:
            process.end(KILLED, 0)

    # For the scheduler

    def is_service(self, process: Process) -> bool:
        return process in self._services

    @property
    def is_over(self) -> bool:
        return self.stop is not None or len(self.processes) == len(self._services)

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
