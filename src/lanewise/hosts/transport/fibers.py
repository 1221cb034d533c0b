"""The runtime's threads as coroutines. One runs at a time, in an order that only simulated events decide."""

from collections import deque
from collections.abc import Callable

from greenlet import getcurrent, greenlet

from lanewise.cpu.linux.kernel import Linux

Waiters = dict[greenlet, None]  # in order


class Fibers:
    """Each runs until it waits, in no simulated time."""

    def __init__(self, linux: Linux) -> None:
        self.linux = linux
        self._main = getcurrent()
        self._ready: deque[greenlet] = deque()

    def start(self, function: Callable[[], None]) -> greenlet:
        self._ready.append(fiber := greenlet(function, self._main))
        return fiber

    def wake(self, *fibers: greenlet) -> None:
        """At the next `run`, they look again at what they wait for."""
        self._ready += fibers

    def run(self) -> None:
        while self._ready and getcurrent() is self._main:
            if not (fiber := self._ready.popleft()).dead:
                fiber.switch()

    def wait(self, done: Callable[[], object], waiters: Waiters | None = None, deadline: int | None = None) -> bool:
        """Is called in a fiber. Returns False at the deadline."""
        if done():
            return True
        linux, fiber, waiters = self.linux, getcurrent(), {} if waiters is None else waiters
        alarm = linux.at(deadline, lambda: self._resume(fiber)) if deadline and deadline > linux.now else None
        waiters[fiber] = None
        try:
            while deadline is None or linux.now < deadline:
                self._main.switch()
                if done():
                    return True
            return False
        finally:
            del waiters[fiber]
            if alarm:
                linux.alarms.cancel(alarm)

    def sleep_until(self, time: int) -> None:
        self.wait(lambda: False, deadline=time)

    def _resume(self, fiber: greenlet) -> None:
        self.wake(fiber)
        self.run()
