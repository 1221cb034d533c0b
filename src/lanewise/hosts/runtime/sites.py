"""Where programs run, which decides how their threads wait. `guests/site.py` has the simulated CPU."""

from collections.abc import Callable, Hashable
from time import monotonic
from typing import TYPE_CHECKING

from lanewise.hosts.transport.channel import DisconnectedError
from lanewise.system.engines import Engines

if TYPE_CHECKING:
    from lanewise.hosts.runtime.processes import Process, Thread

_CHECK_SECONDS = 0.1


class Site:
    """This computer."""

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
        """Even if that has nothing to do."""
        return False

    def posted(self, thread: "Thread") -> None:
        """A callback."""
        if not thread.process.has_callback_thread:
            thread.process.has_callback_thread = thread.channel.start_callback_thread()

    def end_call(self, thread: "Thread") -> None:
        """No state is half changed."""

    def join_lines(self, key: Hashable, process: "Process", start: int, size: int, place: Callable[[], int]) -> None:
        """The caches are to take the program's memory there for the lines at an address of the device's."""

    def part_lines(self, key: Hashable) -> None:
        """If they were joined."""
