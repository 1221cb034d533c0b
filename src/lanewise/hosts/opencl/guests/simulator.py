"""The machine behind the API, when commands take the program's own time."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

from lanewise.compiler import Kernel
from lanewise.hosts.opencl.addresses import Storage
from lanewise.hosts.opencl.channel import Channel
from lanewise.hosts.opencl.guests.fibers import Fibers, Waiters
from lanewise.hosts.opencl.simulator import Direction, Simulator
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.recording import Span
from lanewise.model.result import Result, SharedResult, TimedResult

if TYPE_CHECKING:
    from lanewise.hosts.opencl.guests.platform import Platform


class GuestSimulator(Simulator):
    """A transfer moves its values at once, and books the link for later. A launch runs beside the programs."""

    def __init__(self, platform: "Platform", fibers: Fibers) -> None:
        super().__init__(platform.owner, platform.build_options, platform.builtins)
        self.fibers = fibers
        self._platform, self._linux, self._overlap = platform, platform.linux, platform.overlap
        self._owed_until = 0
        self._shared: dict[Storage, tuple[int, int]] = {}  # image and address

    def now(self) -> int:
        return self._linux.now

    def take_debt(self) -> int:
        """When the transfers since the last call of this are over."""
        time, self._owed_until = self._owed_until, 0
        return time

    def share(self, storage: Storage, image: int, address: int) -> None:
        """The caches take the program's memory at that address for the storage's own lines."""
        if (board := self._platform.board) and storage not in self._shared:
            self._shared[storage] = image, address
            board.cpu.spaces.share(image, address, storage.size, self.addresses.of(storage))

    def forget(self, storage: Storage) -> None:
        if (board := self._platform.board) and (place := self._shared.pop(storage, None)):
            board.cpu.spaces.share(*place, 0, 0)
        super().forget(storage)

    def _is_abandoned(self, channel: Channel) -> bool:
        """Only simulated events may end a launch, or runs would not repeat. It stops when all programs have ended."""
        return False

    def _count(self, direction: Direction, size: int, seconds: float) -> None:
        if not self._platform.is_skipping:
            super()._count(direction, size, seconds)

    def _move(self, name: str, seconds: float) -> int:
        start = self._overlap.book_transfer(self.now(), cost := round(seconds * 1e9))
        self._owed_until = start + cost
        if (recorder := self._device.recorder) and not self._platform.is_skipping:
            start -= self._overlap.origin
            recorder.timeline.add("transfers", Span(name, start, start + cost, 1))
        return cost

    def _execute(
        self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName
    ) -> tuple[Result, int]:
        self.fibers.sleep_until(self.take_debt())
        start = 0

        def launch() -> Result:
            nonlocal start
            start = self.now()
            self._overlap.set_kernel(start, True)
            if self._platform.is_skipping:
                return self._platform.owner.skip(kernel, ndrange, arguments, device)
            if recorder := self._device.recorder:
                recorder.timeline.now_ns = start - self._overlap.origin
            return self.owner.launch(kernel, ndrange, arguments, device)

        try:
            result = self._outside_the_clock(launch)
            self.fibers.sleep_until(start + (cost := max(round(self._seconds_of(result) * 1e9), 1)))
        finally:
            self._overlap.set_kernel(self.now(), False)
        return result, cost

    def _outside_the_clock(self, launch: Callable[[], Result]) -> Result:
        """A fiber runs within one of the clock's events, but a launch runs the clock."""
        future: Future[Result] = Future()
        waiters: Waiters = {}

        def errand() -> None:
            try:
                future.set_result(launch())
            except Exception as error:
                future.set_exception(error)
            self._platform.catch_up()
            self.fibers.wake(*waiters)
            self.fibers.run()

        self._platform.ask_for(errand)
        self.fibers.wait(future.done, waiters)
        return future.result()

    def _seconds_of(self, result: Result) -> float:
        """Without timing, every compute unit executes an instruction in a cycle, as the processors do."""
        if isinstance(result, TimedResult):
            return result.simulated_seconds
        gpu, cpu = self.machine.gpu, self.machine.cpu
        on_cpu = result.cpu.instructions / cpu.hardware_threads if isinstance(result, SharedResult) else 0
        return max(result.wavefront_instructions / gpu.compute_units / gpu.clock_mhz, on_cpu / cpu.clock_mhz) / 1e6
