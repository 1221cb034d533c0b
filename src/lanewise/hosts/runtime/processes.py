"""A process that uses an API, and its threads. Each API derives its own from these."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any, Protocol

from lanewise.hosts.runtime.owner import Building, Owner, fail, say
from lanewise.hosts.runtime.races import Advice, Races
from lanewise.hosts.transport.channel import Channel, DisconnectedError
from lanewise.system.engines import Engines
from lanewise.system.ordering import Operation
from lanewise.system.streams import Submitter

_CHECK_SECONDS = 0.1

Callback = tuple[int, ...]
"""A function in the program, then its arguments."""


class Subject(Protocol):
    """What a callback is about."""

    def before_callback(self, thread: Any) -> None: ...

    def after_callback(self, thread: Any) -> None: ...


class Site:
    """Where programs run, which decides how their threads wait: this computer, or in `guests/` the simulated CPU."""

    has_caches = False  # whether the programs' own accesses are simulated
    silent_seconds = 5.0  # for which a thread waits for the program itself before Lanewise says so

    def __init__(self, engines: Engines) -> None:
        self.engines = engines

    def admit(self, process: "Process") -> None:
        """It is new."""

    def admit_thread(self, thread: "Thread") -> None:
        """It is new."""

    def notify(self, process: "Process") -> None:
        """Its threads that wait look again."""
        process.changed.notify_all()

    def wait(self, thread: "Thread", done: Callable[[], object], seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not done():
            if (left := deadline - monotonic()) <= 0:
                return False
            if not thread.process.changed.wait(min(left, _CHECK_SECONDS)) and thread.channel.is_closed():
                raise DisconnectedError
        return True

    def drain(self, thread: "Thread") -> bool:
        """At the program's exit. After Ctrl-C, it is not kept waiting for what has been put off."""
        thread.hasten(lambda: thread.simulator.owner.interruptions)
        return True

    def keeps_callback_thread(self, process: "Process") -> bool:
        """Even if that has no callback to make. It then starts what has been put off, should the program poll."""
        return process.may_poll and process.submitter.under_way > 0

    def posted(self, thread: "Thread") -> None:
        """A callback."""
        if not thread.process.has_callback_thread:
            thread.process.has_callback_thread = thread.channel.start_callback_thread()

    def end_call(self, thread: "Thread") -> None:
        """No state is half changed."""
        if self.keeps_callback_thread(thread.process):
            self.posted(thread)

    def join_lines(self, key: Hashable, process: "Process", start: int, size: int, place: Callable[[], int]) -> None:
        """The caches are to take the program's memory there for the lines at an address of the device's."""

    def part_lines(self, key: Hashable) -> None:
        """If they were joined."""


class Simulator:
    """The simulated machine behind an API, which all of a command's processes share."""

    def __init__(self, owner: Owner, site: Site, building: Building) -> None:
        self.owner = owner
        self.site = site
        self.engines = site.engines
        self.machine = owner.device.machine
        self.checked = owner.checked
        self.build_options, self.builtins = building

    def say(self, message: str) -> None:
        say(message)

    def fail(self, error: Exception) -> None:
        fail(self.owner, error)


class Process:
    """Its state belongs to whichever of its threads has the lock."""

    def __init__(self, simulator: Simulator, channel: Channel, advice: Advice) -> None:
        self.simulator = simulator
        self.channel = channel  # It lasts as long as the process.
        self.lock = threading.Lock()
        self.changed = threading.Condition(self.lock)
        self.races = Races(simulator.owner.found, advice) if simulator.owner.finds_host_races else None
        # For the callback thread. The first stays until it has returned.
        self.callbacks: deque[tuple[Callback, Subject | None]] = deque()
        self.has_callback_thread = self.expects_callbacks = False
        self.calls: dict[Thread, float] = {}  # when each that is in a call began it
        self.calls_made = 0
        self.listened_for: set[Hashable] = set()  # whatever calls the program back when it ends
        self.submitter: Submitter[Any] = simulator.engines.connect(self.races.order if self.races else None)
        simulator.site.admit(self)

    @property
    def may_poll(self) -> bool:
        """Whether it can see what the device stores, without making a call."""
        return False

    def new_thread(self, channel: Channel) -> "Thread":
        raise NotImplementedError

    def close(self) -> None:
        """It has ended, and what it had is given back."""
        raise NotImplementedError

    def notify(self) -> None:
        """Threads that wait look again."""
        self.simulator.site.notify(self)


class Thread:
    """A thread of the program, while it is inside a call."""

    def __init__(self, process: Process, channel: Channel) -> None:
        self.process = process
        self.channel = channel
        self.simulator = process.simulator
        self.serves_callbacks = self.has_left = False
        self.successor: threading.Thread | None = None  # that serves its channel once it has left a call
        self.function = "a command"  # that it is in, for reports
        self.due: list[tuple[Callback, Callable[[], None]]] = []  # for this thread to call before it returns, and then

    def answer(self, number: int, arguments: Sequence[int]) -> int:
        """Makes one of the API's calls, and returns its result."""
        raise NotImplementedError

    def close(self) -> None:
        """It has ended."""

    def sees_finished(self, operations: Iterable[Operation | None]) -> None:
        """The program is about to learn that they have."""
        if races := self.process.races:
            races.see(self.channel, self.function, filter(None, operations))

    def reads_for_program(self, address: int, size: int) -> None:
        if races := self.process.races:
            races.read_by_call(self.channel, self.function, address, size)

    def uses_programs_memory(self, start: int, stop: int) -> None:
        """For a command. It is about to."""
        if races := self.process.races:
            races.let_in(self.channel, self.function, start, stop)

    def call_back_later(self, callback: Callback, subject: Subject | None = None) -> None:
        """On the callback thread, because this one may hold a lock that the callback takes."""
        self.process.callbacks.append((callback, subject))
        self.process.notify()
        self.simulator.site.posted(self)

    def pace(self) -> None:
        """Commands may have become ready."""
        self.simulator.engines.pace(self.process.submitter, self)

    def hasten(self, is_done: Callable[[], object]) -> None:
        """Runs commands that have been put off, until that holds or none can run."""
        self.simulator.engines.wait(self.process.submitter, self, is_done)

    def drain(self) -> bool:
        """At the program's exit."""
        is_drained = self.simulator.site.drain(self)
        if self.process.races and not self.simulator.owner.interruptions:
            self.process.races.at_exit(self.channel)
        return is_drained

    def settle(self) -> None:
        """At the end of a call. The program may go on to wait for a callback, in a way that cannot be seen."""
        process = self.process
        self.simulator.engines.await_copies(process.submitter, self)
        if process.listened_for:
            self.hasten(lambda: not process.listened_for)
        self.simulator.site.end_call(self)

    def wait(self, done: Callable[[], object], seconds: float) -> bool:
        """Lets other threads in until `done` holds, or the time is up."""
        return self.simulator.site.wait(self, done, seconds)

    def wait_for_commands(self, done: Callable[[], object], if_idle: str) -> bool:
        """Returns False after Ctrl-C. `if_idle` is said once if the wait is long while the device has nothing to do."""
        owner = self.simulator.owner
        interruptions = owner.interruptions

        def is_over() -> object:
            if owner.interruptions == interruptions and not done():
                self.hasten(done)
            return owner.interruptions != interruptions or done()

        while not self.wait(is_over, self.simulator.site.silent_seconds):
            if if_idle and not self.process.submitter.under_way:
                self.simulator.say(if_idle)
                if_idle = ""
        return owner.interruptions == interruptions

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Lets other threads in during slow work that touches no object."""
        self.process.lock.release()
        try:
            yield
        finally:
            self.process.lock.acquire()
