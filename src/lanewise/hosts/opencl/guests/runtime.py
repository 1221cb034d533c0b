"""The runtime's processes and threads in simulated time."""

from collections.abc import Callable
from contextlib import suppress
from math import inf, isinf
from pathlib import Path

from lanewise.cpu.linux.tasks import Thread as LinuxThread
from lanewise.hosts.opencl.addresses import Storage
from lanewise.hosts.opencl.api.memory import Memory
from lanewise.hosts.opencl.api.queues import Event
from lanewise.hosts.opencl.objects import Process, Thread
from lanewise.hosts.opencl.runtime import Runtime
from lanewise.hosts.opencl.simulator import Owner, Simulator
from lanewise.hosts.opencl.table import ENTRY_POINTS
from lanewise.hosts.transport.channel import Channel, DisconnectedError
from lanewise.hosts.transport.fibers import Fibers, Waiters
from lanewise.hosts.transport.guest_channel import Api, GuestChannel, Line
from lanewise.system import streams
from lanewise.system.paces import GuestEngines

_API = Api("OpenCL", [entry.name for entry in ENTRY_POINTS])
_NS_PER_SECOND_OF_PATIENCE = 10**7  # A time-out that is generous on a busy host would swamp a simulated run.


class GuestSimulator(Simulator):
    engines: GuestEngines

    def __init__(
        self, owner: Owner, engines: GuestEngines, fibers: Fibers, options: str, builtins: Path | None
    ) -> None:
        super().__init__(owner, engines, options, builtins)
        self.fibers, engines.sleep_until = fibers, fibers.sleep_until
        self._shared: dict[Storage, tuple[int, int]] = {}  # image and address

    def share(self, storage: Storage, image: int, address: int) -> None:
        """The caches take the program's memory at that address for the storage's own lines."""
        if (board := self.engines.board) and storage not in self._shared:
            self._shared[storage] = image, address
            board.cpu.spaces.share(image, address, storage.size, self.addresses.of(storage))

    def forget(self, storage: Storage) -> None:
        if (board := self.engines.board) and (place := self._shared.pop(storage, None)):
            board.cpu.spaces.share(*place, 0, 0)
        super().forget(storage)


class GuestProcess(Process):
    simulator: GuestSimulator

    def __init__(
        self, simulator: GuestSimulator, channel: GuestChannel, root_handles: int, dispatch_table: int
    ) -> None:
        super().__init__(simulator, root_handles, dispatch_table)
        self.channel = channel  # It lasts as long as the process, so the device uses it.
        self.waiters: Waiters = {}
        self.submitter.on_ready, self.submitter.wake = self._share, self._wake

    @property
    def keeps_callback_thread(self) -> bool:
        """While a command is under way, because the device could not start another."""
        return self.submitter.under_way > 0

    def notify(self) -> None:
        self.simulator.fibers.wake(*self.waiters)

    def _share(self, command: streams.Event[Thread]) -> None:
        """Not only as it starts: a mapping that discards the contents has no action, and is written to at once."""
        assert isinstance(command, Event)
        for root in (each.root for each in command.work.uses if isinstance(each, Memory) and not each.ended):
            if root.host_start and (root.home == "cpu" or self.simulator.machine.host_link.zero_copy):
                self.simulator.share(root.storage, self.channel.image.id, root.host_start)

    def _wake(self) -> None:
        self.simulator.fibers.start(self._carry_on)
        self.simulator.fibers.run()

    def _carry_on(self) -> None:
        if not self.channel.is_closed():
            with self.lock, suppress(DisconnectedError):
                self.simulator.engines.carry_on(self.submitter, GuestThread(self, self.channel))


class GuestThread(Thread):
    process: GuestProcess
    simulator: GuestSimulator
    silent_seconds = inf  # If nobody can set the event, that is a deadlock, and is reported as one.

    def drain(self) -> bool:
        return self.wait(lambda: not self.process.submitter.under_way, inf)

    def need_callback_thread(self) -> None:
        """Starting one takes the program's time, so it is left to the end of a call, when no state is half changed."""

    def let_callbacks_run(self) -> None:
        process = self.process
        is_needed = process.callbacks or (process.expects_callbacks and process.keeps_callback_thread)
        if is_needed and not process.has_callback_thread:
            process.has_callback_thread = True
            with self.unlocked():
                if not self.channel.start_callback_thread():
                    process.has_callback_thread = False
        super().let_callbacks_run()

    def wait(self, done: Callable[[], object], seconds: float) -> bool:
        def is_done() -> object:
            if self.channel.is_closed():
                raise DisconnectedError
            return done()

        deadline = (
            None if isinf(seconds) else self.simulator.engines.now() + round(seconds * _NS_PER_SECOND_OF_PATIENCE)
        )
        with self.unlocked():
            return self.simulator.fibers.wait(is_done, self.process.waiters, deadline)


class GuestRuntime(Runtime):
    simulator: GuestSimulator

    def open_line(self, thread: LinuxThread) -> Line:
        def serve(line: Line) -> None:
            channel = GuestChannel(line, thread)
            with suppress(DisconnectedError):
                self.serve(channel, channel.next_call())

        return Line(_API, self.simulator.fibers, serve)

    def new_process(self, channel: Channel, root_handles: int, dispatch_table: int) -> Process:
        assert isinstance(channel, GuestChannel)
        return GuestProcess(self.simulator, channel, root_handles, dispatch_table)

    def new_thread(self, process: Process, channel: Channel) -> Thread:
        assert isinstance(process, GuestProcess)
        assert isinstance(channel, GuestChannel)
        channel.unprinted, channel.allocations = process.channel.unprinted, process.channel.allocations
        return GuestThread(process, channel)
