"""The runtime's processes and threads in simulated time."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from math import inf, isinf
from weakref import WeakKeyDictionary

from lanewise.hosts.runtime.processes import Process, Site, Thread
from lanewise.hosts.transport.channel import DisconnectedError
from lanewise.hosts.transport.fibers import Fibers, Waiters
from lanewise.hosts.transport.guest_channel import GuestChannel
from lanewise.system.paces import GuestEngines

_NS_PER_SECOND_OF_PATIENCE = 10**7  # A time-out that is generous on a busy host would swamp a simulated run.


class GuestSite(Site):
    engines: GuestEngines
    has_caches = True
    silent_seconds = inf  # If nobody can end the wait, that is a deadlock, and is reported as one.

    def __init__(self, engines: GuestEngines, fibers: Fibers) -> None:
        super().__init__(engines)
        self.fibers, engines.sleep_until = fibers, fibers.sleep_until
        self._waiters: WeakKeyDictionary[Process, Waiters] = WeakKeyDictionary()
        self._joined: dict[Hashable, tuple[int, int]] = {}  # image and address

    def admit(self, process: Process) -> None:
        self._waiters[process], process.submitter.wake = {}, partial(self._wake, process)

    def admit_thread(self, thread: Thread) -> None:
        own, lasting = thread.channel, thread.process.channel
        assert isinstance(own, GuestChannel)
        assert isinstance(lasting, GuestChannel)
        own.unprinted, own.allocations = lasting.unprinted, lasting.allocations

    def notify(self, process: Process) -> None:
        self.fibers.wake(*self._waiters[process])

    def wait(self, thread: Thread, done: Callable[[], object], seconds: float) -> bool:
        def is_done() -> object:
            if thread.channel.is_closed():
                raise DisconnectedError
            return done()

        deadline = None if isinf(seconds) else self.engines.now() + round(seconds * _NS_PER_SECOND_OF_PATIENCE)
        with thread.unlocked():
            return self.fibers.wait(is_done, self._waiters[thread.process], deadline)

    def drain(self, thread: Thread) -> bool:
        return thread.wait(lambda: not thread.process.submitter.under_way, inf)

    def keeps_callback_thread(self, process: Process) -> bool:
        """While a command is under way, because the device could not start another."""
        return process.submitter.under_way > 0

    def posted(self, thread: Thread) -> None:
        """Starting a thread takes the program's time, so it is left to the end of a call."""

    def end_call(self, thread: Thread) -> None:
        process = thread.process
        is_needed = process.callbacks or (process.expects_callbacks and self.keeps_callback_thread(process))
        if is_needed and not process.has_callback_thread:
            process.has_callback_thread = True
            with thread.unlocked():
                if not thread.channel.start_callback_thread():
                    process.has_callback_thread = False

    def join_lines(self, key: Hashable, process: Process, start: int, size: int, place: Callable[[], int]) -> None:
        if (board := self.engines.board) and key not in self._joined:
            assert isinstance(process.channel, GuestChannel)
            self._joined[key] = (image := process.channel.image.id), start
            board.cpu.spaces.share(image, start, size, place())

    def part_lines(self, key: Hashable) -> None:
        if (board := self.engines.board) and (place := self._joined.pop(key, None)):
            board.cpu.spaces.share(*place, 0, 0)

    def _wake(self, process: Process) -> None:
        self.fibers.start(partial(self._carry_on, process))
        self.fibers.run()

    def _carry_on(self, process: Process) -> None:
        """The process's own channel lasts as long as it does, so the device uses that."""
        if not process.channel.is_closed():
            with process.lock, suppress(DisconnectedError):
                self.engines.carry_on(process.submitter, process.new_thread(process.channel))
