"""How a system call blocks: it is a generator, which yields what it waits for and is resumed when that may be there."""

import errno
import heapq
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from lanewise.cpu.linux.tasks import Thread

RESTART = 512  # an interruption after which the call starts again, if the signal's handler asks for that

Value = TypeVar("Value")
Description = str | Callable[[], str]  # completes "thread 7 waits for ..."


class WaitQueue:
    """The threads that wait for one thing to change."""

    def __init__(self) -> None:
        self.threads: dict[Thread, None] = {}  # in order
        self.changes = 0

    def wake_all(self) -> None:
        self.changes += 1
        for thread in list(self.threads):
            thread.wake()


class Wait(NamedTuple):
    what: Description
    queues: Sequence[WaitQueue] = ()
    deadline: int | None = None


Blocking = Generator[Wait, None, Value]


def wait_until(
    thread: "Thread",
    condition: Callable[[], object],
    what: Description,
    queues: Sequence[WaitQueue] = (),
    deadline: int | None = None,
    interruption: int | None = RESTART,
) -> Blocking[bool]:
    """Returns False at the deadline. A signal ends the wait with the error `interruption`, unless that is None."""
    while not condition():
        if deadline is not None and thread.linux.now >= deadline:
            return False
        if interruption and thread.has_signal:
            raise OSError(interruption, "")
        yield Wait(what, queues, deadline)
    return True


def sleep(thread: "Thread", what: Description, deadline: int | None = None) -> Blocking[bool]:
    return wait_until(thread, lambda: False, what, (), deadline, errno.EINTR)


@dataclass(order=True)
class Alarm:
    time: int
    order: int
    action: Callable[[], None] | None = field(compare=False)


class Alarms:
    """What is to happen at given simulated times."""

    def __init__(self) -> None:
        self._heap: list[Alarm] = []
        self._order = count()
        self._cancelled = 0

    @property
    def next(self) -> int | None:
        while self._heap and self._heap[0].action is None:
            heapq.heappop(self._heap)
        return self._heap[0].time if self._heap else None

    def add(self, time: int, action: Callable[[], None]) -> Alarm:
        heapq.heappush(self._heap, alarm := Alarm(time, next(self._order), action))
        return alarm

    def cancel(self, alarm: Alarm) -> None:
        alarm.action = None
        self._cancelled += 1
        if self._cancelled > len(self._heap):  # Long time-outs that never expire would pile up.
            self._heap, self._cancelled = sorted(each for each in self._heap if each.action), 0

    def ring(self, now: int) -> None:
        while (time := self.next) is not None and time <= now:
            if action := heapq.heappop(self._heap).action:
                action()
