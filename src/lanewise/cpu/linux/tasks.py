"""Processes and threads, and the table of them all."""

import errno
import os
from collections import Counter
from collections.abc import Callable, Container, Iterable
from signal import SIGCHLD, SIGCONT, SIGKILL, SIGSTOP
from typing import Any, NoReturn, Protocol

from lanewise.cpu.engine.context import Context, Saved
from lanewise.cpu.engine.stops import Fault
from lanewise.cpu.linux.alarms import Alarm
from lanewise.cpu.linux.caller import Caller
from lanewise.cpu.linux.commons import Commons
from lanewise.cpu.linux.files import Descriptors, fail
from lanewise.cpu.linux.futexes import Futexes
from lanewise.cpu.linux.image import Image
from lanewise.cpu.linux.locks import Lock, Locks
from lanewise.cpu.linux.resources import UNLIMITED
from lanewise.cpu.linux.signals import (
    DEFAULT,
    FROM_USER,
    IGNORE,
    NO_NEWS_OF_STOPS,
    NO_ZOMBIES,
    STOPPING,
    Action,
    AlternateStack,
    Pending,
    enqueue,
)
from lanewise.cpu.linux.timers import Timer
from lanewise.cpu.linux.waiting import Blocking, Outcome, Wait, WaitQueue
from lanewise.model.limits import Limits

EXITED, KILLED, STOPPED, CONTINUED = 1, 2, 5, 6  # what has become of a child


class Thread(Caller):
    def __init__(self, process: "Process", number: int, context: Context) -> None:
        super().__init__(number, process.image)
        self.linux, self.process, self.context, self.name = process.linux, process, context, process.name
        self.affinity = self.linux.all_cpus
        self.cpu = 0  # where the scheduler last ran it
        self.is_alive = True
        self.is_ready = False
        self.is_spinning = False  # it has just given up its turn, and will do nothing of use until another has run
        self.instructions = 0
        self.busy_ns = 0
        self.ran_at: int | None = None  # up to when `busy_ns` counts, while it is on a processor

        self.is_at_call = False
        self.fault: Fault | None = None
        self.call_name = ""
        self.call: Blocking[Any] | None = None  # a system call that has blocked
        self.takes_result = True  # unless the call has replaced all the registers
        self.wait: Wait | None = None
        self._timeout: Alarm | None = None

        self.mask = 0
        self.mask_after_call: int | None = None
        self.awaited = 0  # the signals that it is in sigwait for
        self.pending: list[Pending] = []
        self.alternate_stack = AlternateStack()
        self.interrupted: dict[int, Saved] = {}  # its registers, by the address of a signal's frame
        self.niceness = 0

    def __str__(self) -> str:
        if len(self.process.threads) == 1 and self.id == self.process.id:
            return str(self.process)
        return f"thread {self.id} of {self.name}"

    # Scheduling

    @property
    def is_trapped(self) -> bool:
        """Whether `Linux.serve` is due, rather than `Linux.run`."""
        is_held = self.is_at_call or self.call is not None or self.fault is not None
        return is_held or self.has_signal or self.process.is_stopped

    def block(self, wait: Wait) -> None:
        self.wait = wait
        for queue in wait.queues:
            queue.threads[self] = None
        if wait.deadline is not None:
            self._timeout = self.linux.at(wait.deadline, self.wake)
        self.linux.set_ready(self, False)

    def wake(self) -> None:
        if self.wait:
            self._stop_waiting(self.wait)
            self.linux.set_ready(self, True)

    def _stop_waiting(self, wait: Wait) -> None:
        for queue in wait.queues:
            queue.threads.pop(self, None)
        if self._timeout:
            self.linux.alarms.cancel(self._timeout)
        self.wait = self._timeout = None

    def pin(self, cpus: Iterable[int]) -> None:
        self.affinity = frozenset(cpus)
        if self.is_ready:
            self.linux.scheduler.moved(self)

    def end(self) -> None:
        self.is_alive = self.is_at_call = False
        if self.wait:
            self._stop_waiting(self.wait)
        if self.call:
            self.call.close()
        self.call = self.fault = None
        self.linux.futexes.release(self)
        self.linux.set_ready(self, False)
        self.process.threads.remove(self)
        self.process.ended_ns += self.busy_ns
        del self.linux.threads[self.id]
        self.context.close()

    # Signals

    @property
    def has_signal(self) -> bool:
        return bool(self.pending or self.process.pending) and self.find_signal(~self.mask) is not None

    def find_signal(self, wanted: int) -> Pending | None:
        found = [each for each in (*self.pending, *self.process.pending) if wanted >> each.signal & 1]
        return min(found, key=lambda each: each.signal, default=None)

    def take_signal(self, wanted: int) -> Pending | None:
        if pending := self.find_signal(wanted):
            (self.pending if pending in self.pending else self.process.pending).remove(pending)
        return pending

    def accepts(self, signal: int) -> bool:
        return bool((~self.mask | self.awaited) >> signal & 1)

    def send(self, pending: Pending) -> None:
        self.process.heed(pending.signal)
        action, is_blocked = self.process.action(pending.signal), self.mask >> pending.signal & 1
        if pending.signal in STOPPING and action.handler == DEFAULT and not is_blocked:
            self.process.stop(pending.signal)  # It interrupts no system call.
        elif is_blocked or not action.ignores(pending.signal):
            enqueue(self.pending, pending)
            if self.accepts(pending.signal):
                self.wake()

    # System calls

    def set_result(self, value: int, error: int = 0) -> None:
        abi, error = self.abi, self.abi.errors.theirs(error)
        if abi.failure:
            self.context[abi.failure] = int(bool(error))
        self.context[abi.result] = (error if abi.failure else -error) or int(value)

    def lacks(self, what: str) -> NoReturn:
        self.linux.warn(f"the system call {what} is not simulated, and fails with ENOSYS.")
        fail(errno.ENOSYS)


class Process:
    def __init__(self, linux: "Tasks", image: Image, name: str, parent: "Process | None" = None) -> None:
        self.linux, self.id, self.image, self.name, self.parent = linux, linux.new_id(), image, name, parent
        self.program: Process = parent.program if parent else self  # its ancestor on the command line
        self.threads: list[Thread] = []
        self.children: list[Process] = []
        self.changed = WaitQueue()  # a child has ended, or has stopped borrowing the memory
        self.status: tuple[int, int] | None = None  # EXITED or KILLED, and the status or the signal
        self.is_stopped = False
        self.news: tuple[int, int] | None = None  # STOPPED or CONTINUED, and the signal, until the parent has waited
        self.continued = WaitQueue()
        self.exit_signal = int(SIGCHLD)
        self.orphan_signal = 0  # what it is sent when its parent ends
        self.instructions = 0  # with those of its descendants, if it is a program of the command line
        self.ended_ns = self.children_ns = 0
        self.on_fault: Callable[[Thread, Fault], None] | None = None  # in the place of a signal
        self.pending: list[Pending] = []
        self.timers: dict[int, Timer] = {}

        self.descriptors: Descriptors = parent.descriptors.copy() if parent else Descriptors()
        self.folder: bytes = parent.folder if parent else b"/"
        self.umask: int = parent.umask if parent else 0o22
        self.actions: dict[int, Action] = dict(parent.actions) if parent else {}
        self.limits: dict[int, tuple[int, int]] = dict(parent.limits) if parent else {}
        self.group: int = parent.group if parent else self.id
        self.session: int = parent.session if parent else self.id

        image.users += 1
        linux.processes[self.id] = self
        linux.processes_made += 1
        if parent:
            parent.children.append(self)

    def __str__(self) -> str:
        return f"{self.name} (process {self.id})"

    @property
    def busy_ns(self) -> int:
        return self.ended_ns + sum(thread.busy_ns for thread in self.threads)

    def add_thread(self, like: Thread | None = None) -> Thread:
        """It runs once `Tasks.set_ready` has been called for it."""
        processor = self.image.processor
        processor.cores = self.linux.cpus
        number = self.linux.new_id() if self.threads else self.id
        thread = Thread(self, number, processor.context(like.context if like else None))
        if like:
            thread.mask, thread.affinity, thread.name, thread.cpu = like.mask, like.affinity, like.name, like.cpu
            thread.niceness = like.niceness
        self.threads.append(thread)
        self.linux.threads[number] = thread
        self.linux.threads_made += 1
        return thread

    def action(self, signal: int) -> Action:
        return self.actions.get(signal) or Action()

    def limit(self, resource: int) -> int:
        return self.limits[resource][0] if resource in self.limits else UNLIMITED

    def heed(self, signal: int) -> None:
        """What a signal does as it is sent, whether or not it is blocked, ignored or handled."""
        if signal in (SIGCONT, SIGKILL) and self.is_stopped:
            self.is_stopped, self.news = False, None
            self.continued.wake_all()
            if signal == SIGCONT:
                self._tell_parent(CONTINUED, signal)
        if cancelled := STOPPING if signal == SIGCONT else {SIGCONT} if signal in STOPPING else None:
            self.discard(cancelled)

    def discard(self, signals: Container[int]) -> None:
        for queue in (self.pending, *(thread.pending for thread in self.threads)):
            queue[:] = [each for each in queue if each.signal not in signals]

    def stop(self, signal: int) -> None:
        """As in Linux, only SIGSTOP stops a group that no shell could continue."""
        parents = (each.parent for each in self.linux.processes.values() if each.group == self.group)
        has_shell = any(each and each.group != self.group and each.session == self.session for each in parents)
        if not self.is_stopped and (has_shell or signal == SIGSTOP):
            self.is_stopped = True
            self._tell_parent(STOPPED, signal)

    def _tell_parent(self, what: int, signal: int) -> None:
        self.news = what, signal
        if parent := self.parent:
            if not parent.action(SIGCHLD).flags & NO_NEWS_OF_STOPS:
                parent.send(Pending(SIGCHLD, what, self.id, signal))
            parent.changed.wake_all()

    def send(self, pending: Pending) -> None:
        self.heed(pending.signal)
        if thread := next((thread for thread in self.threads if thread.accepts(pending.signal)), None):
            thread.send(pending)
        elif self.threads:
            enqueue(self.pending, pending)

    def cancel_timers(self, keep: Iterable[int] = ()) -> None:
        for number in self.timers.keys() - set(keep):
            self.timers.pop(number).set(None, 0)

    def end(self, how: int, value: int) -> None:
        for thread in list(self.threads):
            thread.end()
        self.status = how, value
        self.descriptors.close_all()
        self.cancel_timers()
        self.image.leave()
        for child in list(self.children):
            child.parent = None
            if child.status:
                child.forget()
            elif child.orphan_signal:
                child.send(Pending(child.orphan_signal, FROM_USER, self.id))
        if parent := self.parent:
            action = parent.action(SIGCHLD)
            if action.handler == IGNORE or action.flags & NO_ZOMBIES:
                self.forget()
            if self.exit_signal:
                parent.send(Pending(self.exit_signal, how, self.id, value))
            parent.changed.wake_all()
        else:
            self.forget()

    def forget(self) -> None:
        del self.linux.processes[self.id]
        if self.parent:
            self.parent.children.remove(self)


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


class Unscheduled:
    def ready(self, thread: Thread) -> None: ...

    def unready(self, thread: Thread) -> None: ...

    def moved(self, thread: Thread) -> None: ...

    def alarm(self, time: int) -> None: ...


class Tasks(Commons):
    """Every process and thread. It is all that a system call sees of `Linux`."""

    def __init__(self, cpus: int, clock_mhz: float, limits: Limits, threads_per_core: int) -> None:
        super().__init__(cpus, clock_mhz, limits, threads_per_core)
        self.reserved: dict[int, Callable[[Thread], Outcome]] = {}  # system calls of our own
        self.reserved_names: dict[int, str] = {}  # of those that are counted apart, and cost what others do
        self.on_ready: Callable[[Thread], None] | None = None  # when a thread has become ready, or ceased to be
        self.on_call: list[Callable[[Thread, int | None], None]] = []  # as it starts, and with its result or -errno

        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}
        self.ready_threads = self.processes_made = self.threads_made = 0
        self.call_counts: Counter[str] = Counter()
        self.futexes = Futexes()
        self.lock_requests: dict[Thread, tuple[Locks, Lock]] = {}  # that are waiting
        self._scheduler: Scheduler = Unscheduled()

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

    def set_ready(self, thread: Thread, is_ready: bool) -> None:
        if thread.is_ready != is_ready:
            thread.is_ready, thread.ran_at = is_ready, None
            self.ready_threads += 1 if is_ready else -1
            (self._scheduler.ready if is_ready else self._scheduler.unready)(thread)
            if self.on_ready:
                self.on_ready(thread)

    def file_shrank(self, identity: tuple[int, int]) -> None:
        for image in {process.image for process in self.processes.values() if not process.status}:
            image.space.follow(identity)

    def report_fault(self, thread: Thread, description: str) -> None:
        self._note_fault(f"{thread}: {description}")
        if thread.process.program is thread.process:
            self.outcome = "fault"

    def _ask_for_alarm(self, time: int) -> None:
        self._scheduler.alarm(time)


def name_of(path: bytes) -> str:
    return os.fsdecode(os.path.basename(path))
