"""Signals as data. Their numbers are the host's, and in a mask a signal's bit is its number."""

from signal import SIGCHLD, SIGCONT, SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH
from typing import NamedTuple

from lanewise.cpu.engine.stops import Fault

DEFAULT, IGNORE = 0, 1
NO_NEWS_OF_STOPS, NO_ZOMBIES, HAS_RESTORER = 1, 2, 0x0400_0000
ON_STACK, RESTARTS, NO_DEFER, ONCE = 0x0800_0000, 0x1000_0000, 0x4000_0000, 0x8000_0000
FIRST_QUEUED = 32  # Below it, a signal that is pending already is not sent again.
UNBLOCKABLE = 1 << SIGKILL | 1 << SIGSTOP
STOPPING = frozenset((SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU))
_HARMLESS = frozenset((SIGCHLD, SIGCONT, SIGURG, SIGWINCH))

FROM_USER, FROM_TIMER, FROM_THREAD, FROM_KERNEL = 0, -2, -6, 0x80


class Action(NamedTuple):
    handler: int = DEFAULT
    flags: int = 0
    restorer: int = 0
    mask: int = 0

    def ignores(self, signal: int) -> bool:
        return self.handler == IGNORE or (self.handler == DEFAULT and signal in _HARMLESS)


class Pending(NamedTuple):
    signal: int
    code: int = FROM_KERNEL
    sender: int = 0
    value: int = 0  # or a child's status
    fault: Fault | None = None


class AlternateStack(NamedTuple):
    base: int = 0
    size: int = 0

    def holds(self, address: int) -> bool:
        return self.base < address <= self.base + self.size


def enqueue(queue: list[Pending], pending: Pending) -> None:
    if pending.signal >= FIRST_QUEUED or all(each.signal != pending.signal for each in queue):
        queue.append(pending)
