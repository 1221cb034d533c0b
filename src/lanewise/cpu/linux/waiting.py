"""How a system call blocks: it is a generator, which yields what it waits for and is resumed when that may be there."""

import errno
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from lanewise.cpu.linux.alarms import Timeline

RESTART = 512  # an interruption after which the call starts again, if the signal's handler asks for that

Value = TypeVar("Value")
Description = str | Callable[[], str]  # completes "thread 7 waits for ..."


class Sleeper(Protocol):
    """What waiting needs of a thread."""

    @property
    def linux(self) -> Timeline: ...

    @property
    def has_signal(self) -> bool: ...

    def wake(self) -> None: ...


class WaitQueue:
    """The threads that wait for one thing to change."""

    def __init__(self) -> None:
        self.threads: dict[Sleeper, None] = {}  # in order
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
Outcome = int | None | Blocking[int] | Blocking[None]  # of a system call. None stands for 0.


def wait_until(
    thread: Sleeper,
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


def sleep(thread: Sleeper, what: Description, deadline: int | None = None) -> Blocking[bool]:
    return wait_until(thread, lambda: False, what, (), deadline, errno.EINTR)
