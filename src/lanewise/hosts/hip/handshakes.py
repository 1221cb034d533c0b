"""Lets a kernel wait for the program, through memory that both use."""

from collections.abc import Callable
from time import monotonic, sleep

from lanewise.hosts.hip.objects import Process, Thread
from lanewise.hosts.runtime.serving import leave_call
from lanewise.memory.host import address_of
from lanewise.system.paces import NativeEngines

PATIENCE_SECONDS = 5.0  # for which a program may be inside one call, before it is taken to wait for the kernel
_TURN_SECONDS = 0.5  # Then the launch goes on, so that it notices its limits and Ctrl-C.
_POLL_SECONDS = 0.001


class Handshake:
    """Of one launch."""

    def __init__(self, process: Process, engines: NativeEngines) -> None:
        self._process, self._engines = process, engines
        self._since = 0.0  # when the kernel began to wait in vain

    def can_write(self, word: int) -> bool:
        mapped = (block for block in [*self._process.blocks.of_host] if block.is_mapped)
        return any(0 <= word - address_of(block.data) < block.size for block in mapped)

    def stands_still(self) -> bool:
        """A call that has only just begun may be about to return."""
        calls, driver = [*self._process.calls.items()], self._engines.driver
        waiting = sum(thread is driver or monotonic() - began > _TURN_SECONDS for thread, began in calls)
        waiting += self._process.has_callback_thread and not self._process.callbacks
        return waiting >= self._process.channel.count_threads()

    def waits_for(self, has_changed: Callable[[], bool]) -> bool:
        process, now, driver = self._process, monotonic(), self._engines.driver
        self._since = self._since or now
        if isinstance(driver, Thread) and driver.early_result is not None and not driver.has_left:
            result, driver.early_result = driver.early_result, None
            leave_call(driver, result)
        process.is_awaited = True
        while monotonic() < now + _TURN_SECONDS:
            if has_changed():
                self._since, process.is_awaited = 0, False
                return True
            sleep(_POLL_SECONDS)
        began = min([*process.calls.values(), monotonic()])
        if monotonic() - self._since > PATIENCE_SECONDS and not process.calls:
            process.say_once("a kernel is waiting for the program to change memory that both use.")
        process.is_awaited = monotonic() - max(began, self._since) < PATIENCE_SECONDS
        return process.is_awaited
