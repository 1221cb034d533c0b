"""The runtime's processes and threads in simulated time, and the two engines that carry out their commands."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from math import inf, isinf

from lanewise.cpu.linux.tasks import Thread as LinuxThread
from lanewise.hosts.opencl.api.memory import Memory
from lanewise.hosts.opencl.api.queues import RANGE, SUBMITTED, TASK, Event, carry_out, execute
from lanewise.hosts.opencl.channel import Channel, DisconnectedError
from lanewise.hosts.opencl.guests.channel import GuestChannel, Line
from lanewise.hosts.opencl.guests.fibers import Waiters
from lanewise.hosts.opencl.guests.simulator import GuestSimulator
from lanewise.hosts.opencl.objects import Object, Process, Thread
from lanewise.hosts.opencl.runtime import Runtime

_NS_PER_SECOND_OF_PATIENCE = 10**7  # A time-out that is generous on a busy host would swamp a simulated run.


class GuestProcess(Process):
    def __init__(self, runtime: "GuestRuntime", channel: GuestChannel, root_handles: int, dispatch_table: int) -> None:
        super().__init__(runtime.simulator, root_handles, dispatch_table)
        self.runtime = runtime
        self.channel = channel  # It lasts as long as the process, so the engines use it.
        self.waiters: Waiters = {}

    def notify(self) -> None:
        self.runtime.simulator.fibers.wake(*self.waiters)


class GuestThread(Thread):
    process: GuestProcess
    simulator: GuestSimulator
    silent_seconds = inf  # If nobody can set the event, that is a deadlock, and is reported as one.

    def hands_over(self, command: Object) -> bool:
        assert isinstance(command, Event)
        self._share(command)  # A mapping that discards the contents has no action, and is written to at once.
        if command.doomed or not command.work.action:
            return False
        runtime = self.process.runtime
        command.advance(self, SUBMITTED)
        (runtime.kernels if command.command in (RANGE, TASK) else runtime.transfers).take(self.process, command)
        return True

    def _share(self, command: Event) -> None:
        for root in (each.root for each in command.work.uses if isinstance(each, Memory) and not each.ended):
            if root.host_start and (root.home == "cpu" or self.simulator.machine.host_link.zero_copy):
                self.simulator.share(root.storage, self.process.channel.image.id, root.host_start)

    def need_callback_thread(self) -> None:
        """Starting one takes the program's time, so it is left to the end of a call, when no state is half changed."""

    def let_callbacks_run(self) -> None:
        process = self.process
        is_needed = process.callbacks or (process.expects_callbacks and process.commands_under_way)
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

        deadline = None if isinf(seconds) else self.simulator.now() + round(seconds * _NS_PER_SECOND_OF_PATIENCE)
        with self.unlocked():
            return self.simulator.fibers.wait(is_done, self.process.waiters, deadline)

    def wait_for_costs(self) -> None:
        if time := self.simulator.take_debt():
            with self.unlocked():
                self.simulator.fibers.sleep_until(time)


class _EngineThread(GuestThread):
    def __init__(self, process: GuestProcess, has_device: Callable[[], AbstractContextManager[object]]) -> None:
        super().__init__(process, process.channel)
        self._has_device = has_device

    @contextmanager
    def using_device(self) -> Iterator[None]:
        with self._has_device():
            yield


class Engine:
    """Carries out commands one at a time, in the order in which they became ready."""

    def __init__(self, simulator: GuestSimulator, has_device: Callable[[], AbstractContextManager[object]]) -> None:
        self._simulator, self._has_device = simulator, has_device
        self._commands: deque[tuple[GuestProcess, Event]] = deque()  # The first stays until it is over.

    def take(self, process: GuestProcess, command: Event) -> None:
        process.commands_under_way += 1
        self._commands.append((process, command))
        if len(self._commands) == 1:
            self._simulator.fibers.start(self._work)

    def _work(self) -> None:
        while self._commands:
            process, command = self._commands[0]
            if not process.channel.is_closed():
                thread = _EngineThread(process, self._has_device)
                with process.lock, suppress(DisconnectedError):
                    execute(thread, carry_out(thread, command))
            self._commands.popleft()
            process.commands_under_way -= 1
            process.notify()


class GuestRuntime(Runtime):
    def __init__(self, simulator: GuestSimulator) -> None:
        super().__init__(simulator)
        self.simulator = simulator
        self.kernels = Engine(simulator, lambda: simulator.busy)
        self.transfers = Engine(simulator, nullcontext)

    def open_line(self, thread: LinuxThread) -> Line:
        def serve(line: Line) -> None:
            channel = GuestChannel(line, thread)
            with suppress(DisconnectedError):
                self.serve(channel, channel.next_call())

        return Line(self.simulator.fibers, serve)

    def new_process(self, channel: Channel, root_handles: int, dispatch_table: int) -> Process:
        assert isinstance(channel, GuestChannel)
        return GuestProcess(self, channel, root_handles, dispatch_table)

    def new_thread(self, process: Process, channel: Channel) -> Thread:
        assert isinstance(process, GuestProcess)
        assert isinstance(channel, GuestChannel)
        channel.unprinted, channel.allocations = process.channel.unprinted, process.channel.allocations
        return GuestThread(process, channel)
