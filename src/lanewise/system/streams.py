"""Streams and events: which of a program's commands wait for which. It knows no API.

A host derives its commands from `Event`. Each method here is given the `Caller`, which is the thread of the program
on whose behalf it runs, and hands that on to the command. `engines.py` carries out the commands that are ready.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from lanewise.compiler import Kernel
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.result import Result
from lanewise.system.ordering import Operation, Order, Succession

COMPLETE, RUNNING, SUBMITTED, QUEUED = range(4)
"""An event's status. That of one that has failed is negative."""


class Line(Protocol):
    """The way to a thread of a program."""

    def print(self, text: bytes) -> None: ...

    def is_closed(self) -> bool: ...

    def drain_at_exit(self) -> None: ...


class AnyCaller(Protocol):
    has_left: bool  # Its call has returned in the middle of a launch, so its channel is no longer to be used.

    @property
    def channel(self) -> Line: ...

    def unlocked(self) -> AbstractContextManager[None]:
        """Lets the program's other threads use its streams meanwhile."""


Caller = TypeVar("Caller", bound=AnyCaller)


@dataclass(eq=False)
class Launch:
    kernel: Kernel
    ndrange: NDRange
    device: DeviceName = "gpu"
    claims: Sequence[range] = ()  # Launches of one program whose claims overlap take turns.
    arguments: Sequence[Argument] = ()  # by the end of its event's `start`


class Event(Generic[Caller]):
    """The end of a command. As it stands, it has no work: it is a marker, or a gate that the host opens."""

    def __init__(self, has_work: bool = False, launch: Launch | None = None) -> None:
        self.has_work, self.launch = has_work, launch
        self.status = QUEUED
        self.stream: Stream[Caller] | None = None
        self.times: list[int] = []  # nanoseconds: when it was queued, submitted, started and ended
        self.operation: Operation | None = None  # if races are looked for
        self.follows_all = False  # the commands before it in its stream
        self.is_doomed = False  # An event that it was told to wait for has failed.
        self._awaited = 0
        self._followers: list[tuple[Event[Caller], bool]] = []  # and whether each fails with this one

    def start(self, caller: Caller) -> int:
        """Moves its values, or prepares its launch. Returns the cost of the copies that it has booked."""
        return 0

    def conclude(self, caller: Caller, result: Result) -> None:
        """After its launch."""

    def submitted(self, caller: Caller) -> None:
        """It has its place in a stream, and has not started."""

    def failure(self, caller: Caller, error: Exception | None) -> int:
        """Its status, after `start`, its launch or `conclude` has raised the error, or without one if it is doomed."""
        return -1

    def advance(self, caller: Caller, status: int) -> None:
        self.status = status

    def retire(self, caller: Caller) -> None:
        """It has finished, well or not."""

    def follow(self, earlier: "Event[Caller]", fails_with_it: bool) -> None:
        if earlier.status > COMPLETE:
            earlier._followers.append((self, fails_with_it))
            self._awaited += 1
        elif earlier.status < COMPLETE:
            self.is_doomed |= fails_with_it

    def finish(self, caller: Caller, status: int) -> list["Event[Caller]"]:
        """Returns the commands that were waiting only for this."""
        if stream := self.stream:
            del stream.unfinished[self]
            stream.barrier = None if stream.barrier is self else stream.barrier
        self.advance(caller, status)
        followers, self._followers, ready = self._followers, [], []
        for follower, fails_with_it in followers:
            follower.is_doomed |= fails_with_it and status < COMPLETE
            follower._awaited -= 1
            if not follower._awaited:
                ready.append(follower)
        self.retire(caller)
        return ready


class Submitter(Generic[Caller]):
    """One process's streams, and its commands on their way through the device."""

    def __init__(self, now: Callable[[], int], order: Order | None = None) -> None:
        """With an `order`, each command also becomes an operation there."""
        self.now, self.order = now, order
        self.streams: dict[Stream[Caller], None] = {}
        self.under_way = 0  # commands with work that wait for no event, and have not finished
        self.ready: deque[Event[Caller]] = deque()  # those of them that the device has not looked at yet
        self.launches: deque[Event[Caller]] = deque()  # those that wait for their turn on the GPU
        self.due: deque[Callable[[Caller], None]] = deque()  # what the device has left for a caller to do
        self.is_gone = False
        self.on_ready: Callable[[Event[Caller]], object] = lambda _: None  # as nothing holds one back any longer
        self.wake: Callable[[], None] = lambda: None  # is called when it has something for a caller to do

    @property
    def may_overlap(self) -> bool:
        """Whether its streams allow two commands at once."""
        return len(self.streams) > 1 or not all(stream.is_in_order for stream in self.streams)

    def open(self, caller: Caller, gate: Event[Caller], status: int = COMPLETE) -> None:
        """Finishes an event that is in no stream."""
        if self.order and gate.operation:
            self.order.open(gate.operation)
        self.release(caller, gate.finish(caller, status))

    def release(self, caller: Caller, events: Iterable[Event[Caller]]) -> None:
        """Nothing holds them back any longer. One without work finishes at once, and may release more."""
        ready = deque(events)
        while ready:
            self.on_ready(event := ready.popleft())
            if event.is_doomed:
                ready += event.finish(caller, event.failure(caller, None))
            elif event.has_work:
                self.under_way += 1
                self.ready.append(event)
                event.advance(caller, SUBMITTED)
            else:
                event.advance(caller, RUNNING)
                event.start(caller)
                event.times += [self.now()] * 3
                ready += event.finish(caller, COMPLETE)


class Stream(Generic[Caller]):
    """If it is not in order, only barriers and the events that they are told to wait for hold its commands back."""

    def __init__(self, submitter: Submitter[Caller], is_in_order: bool = True) -> None:
        self.submitter, self.is_in_order = submitter, is_in_order
        self.unfinished: dict[Event[Caller], None] = {}  # in order
        self.barrier: Event[Caller] | None = None  # what every later command follows
        self.operations = Succession(submitter.order) if submitter.order else None
        submitter.streams[self] = None

    def close(self) -> None:
        del self.submitter.streams[self]

    def submit(
        self,
        caller: Caller,
        event: Event[Caller],
        after: Sequence[Event[Caller]] = (),
        *,
        follows_all: bool = False,
        holds_back: bool = False,
        name: Hashable = None,
    ) -> None:
        """In order or not, it may follow all that came before it, and hold back all that come after it.

        Commands that do the same thing should have one `name`.
        """
        event.stream, event.times = self, [self.submitter.now()]
        event.follows_all, holds_back = follows_all or self.is_in_order, holds_back or self.is_in_order
        for earlier in after:
            event.follow(earlier, fails_with_it=True)
        if event.follows_all:
            for earlier in reversed(self.unfinished):
                event.follow(earlier, fails_with_it=False)
                if earlier.follows_all:
                    break
        elif self.barrier:
            event.follow(self.barrier, fails_with_it=False)
        self.barrier = event if holds_back else self.barrier
        if self.operations:
            awaited = filter(None, (each.operation for each in after))
            event.operation = self.operations.submit(name, awaited, event.follows_all, holds_back)
        self.unfinished[event] = None
        event.submitted(caller)
        if not event._awaited:
            self.submitter.release(caller, [event])

    def record(self, caller: Caller, marker: Event[Caller]) -> None:
        """The marker finishes once all that has been submitted so far has."""
        self.submit(caller, marker, follows_all=True)

    def wait(self, caller: Caller, barrier: Event[Caller], events: Sequence[Event[Caller]] = ()) -> None:
        """All later commands wait for these events, or without any, for all earlier commands."""
        self.submit(caller, barrier, events, follows_all=not events, holds_back=True)
