"""One timed machine with both halves: the cores and the compute units, on the GPU's clock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from lanewise.cpu.linux.kernel import Linux
from lanewise.emulator.dispatch import Dispatch
from lanewise.model.counters import Counters
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Stop
from lanewise.model.sums import plus
from lanewise.system.stops import reason_for, stalled
from lanewise.timing.clock import Component
from lanewise.timing.cpu.device import Cpu
from lanewise.timing.cpu.domain import Timer
from lanewise.timing.gpu.device import Gpu, Outcome
from lanewise.timing.gpu.launch import Launch
from lanewise.timing.launch import OUTCOMES, Ended, Slices, Status, ending_of
from lanewise.timing.memory.readings import Readings

if TYPE_CHECKING:
    from lanewise.emulator.stalls.stall import Stall

_LEAST_STEP = 8  # cycles between looks at the GPU's caches, while they drain
_STATUSES: dict[str, Any] = {outcome: status for status, outcome in OUTCOMES.items()}


class Board:
    """Whoever waits, for a launch or a transfer, runs the clock, and the threads of `linux` go on meanwhile.

    So none of this may be called from within an event of the clock, such as a system call.
    """

    def __init__(self, gpu: Gpu, linux: Linux, has_host: bool) -> None:
        """It `has_host` if programs run on its cores, besides the CPU device's threads."""
        self.gpu, self.linux, self.has_host = gpu, linux, has_host
        self.clock = gpu.clock
        self.cpu = Cpu(gpu.machine, linux, gpu.clock, gpu.memory)
        if gpu.recorder:
            from lanewise.timing.recorder.cpus import CpuCamera

            CpuCamera(self.cpu, gpu.recorder, has_host)
        self._hertz = gpu.machine.gpu.clock_mhz * 1e6
        self._gpu_parts = list(_only_for_gpu(gpu))
        self._counted: dict[str, Any] = {}  # in a shared hierarchy, until the latest launch began

    @property
    def now_ns(self) -> int:
        """As the programs see it."""
        return self.cpu.time.nanoseconds(self.cpu.time.now)

    def cycles_in(self, seconds: float) -> int:
        return round(seconds * self._hertz)

    def seconds_since(self, cycle: int) -> float:
        return (int(self.clock.now) - cycle) / self._hertz

    def run_until(self, is_done: Callable[[], object]) -> None:
        """Or until the programs are over. It looks between slices, which `clock.pause` cuts short."""
        self.cpu.run(is_done)

    def sleep(self, seconds: float) -> None:
        if cycles := self.cycles_in(seconds):
            end = self.clock.now + cycles
            Timer(self.clock, 1, 1, lambda _: self.clock.pause()).wake(end)
            self.run_until(lambda: self.clock.now >= end)

    def run(self, dispatch: Dispatch, limits: Limits, progress: Progress | None = None) -> tuple[Outcome, Counters]:
        """A launch on the GPU alone, as `Gpu.run`."""
        with self.launching(dispatch, limits) as launch:
            queue = launch.dispatcher
            slices = self.slices(limits, lambda: progress(queue.finished, queue.groups) if progress else None)

            def is_done() -> bool:
                if launch.lookout.is_time() and (stall := launch.lookout.prove(queue.groups)):
                    self.end_stalled(launch, stall, partial(stalled, stall))
                return queue.finished == queue.groups

            def to_the_end() -> Status:
                slices.until(is_done)
                self.wind_down(slices)
                return "finished"

            return self.outcome(launch, limits, *ending_of(to_the_end, launch.wavefronts())), launch.counters()

    @contextmanager
    def launching(self, dispatch: Dispatch, limits: Limits) -> Iterator[Launch]:
        self.keep_counts()
        with self.gpu.launching(dispatch, limits) as launch:
            launch.dispatcher.pauses_at_end = True
            yield launch

    def keep_counts(self) -> None:
        """Before a launch restarts them."""
        if self.has_host and self.cpu.memory is self.gpu.memory:
            self._counted = self._memory_sums()

    def slices(self, limits: Limits, report: Callable[[], None]) -> Slices:
        def look() -> None:
            if self.linux.is_wanted_outside:  # A program that sleeps does not look for signals itself.
                self.linux.advance(self.now_ns)
            if self.has_host:
                self.cpu.stop_at_limit()
            if self.linux.stop:
                raise Ended(_STATUSES[self.linux.outcome])
            if self.has_host and self.cpu.is_over:
                raise Ended("interrupted")

        return Slices(self.clock, limits, report, look)

    def end_stalled(self, launch: Launch, stall: "Stall", describe: Callable[[bool], Stop]) -> None:
        """Unless the host could still end the stall, by a transfer on another queue."""
        linux, onlooker = self.linux, launch.stepper.dispatch.onlooker
        is_ready = any(thread.is_ready and not linux.is_service(thread.process) for thread in linux.threads.values())
        if not (self.has_host and stall.depends_on_buffers and (is_ready or linux.alarms.next is not None)):
            launch.lookout.end_if(stall)
        elif onlooker:
            onlooker.waits_for_host(describe(False))

    def wind_down(self, slices: Slices) -> None:
        """Once the work-groups are done: the GPU's stores arrive, and then what it wrote non-coherently is merged."""
        self._drain(slices)
        self.gpu.memory.end_launch()
        self._drain(slices)

    def outcome(self, launch: Launch, limits: Limits, status: Status, wavefront: int) -> Outcome:
        """A launch that has stopped leaves the clock in the middle of a cycle, so no program can go on."""
        if status != "finished" and not (self.has_host and self.cpu.is_over):
            reason = "met a fault" if status == "fault" else reason_for(OUTCOMES[status], limits)
            self.linux.end_early(OUTCOMES[status], f"stopped with a kernel that {reason}")
        return self.gpu.outcome(launch, status, wavefront)

    def memory_fields(self) -> dict[str, Any]:
        """Those of a `TimedCpuResult`, for the whole run, though each launch restarts a shared hierarchy's counts."""
        sums = self._memory_sums()
        cycles = max(int(self.cpu.time.clock.now), 1)
        return sums | {"utilization": {name: min(busy / cycles, 1.0) for name, busy in sums["utilization"].items()}}

    def _memory_sums(self) -> dict[str, Any]:
        read = Readings(self.cpu.memory, 1)
        fields = {
            "caches": read.caches(),
            "modules": read.modules,
            "networks": read.networks,
            "channels": read.channels,
            "utilization": read.cycles_in_use,
            "dram_read_bytes": read.read_bytes,
            "dram_written_bytes": read.written_bytes,
        }
        return dict(plus(self._counted, fields))

    def _drain(self, slices: Slices) -> None:
        clock, began = self.clock, self.clock.now
        if not self.has_host:
            slices.until(clock.is_idle)
        # A host has timers, and may keep the clock busy for ever.
        while clock.next_cycle() == clock.now + 1:
            if not any(part.waiting_for() for part in self._gpu_parts):
                return
            slices.until(clock.is_idle, clock.now + max(_LEAST_STEP, (clock.now - began) // 8))


def _only_for_gpu(gpu: Gpu) -> Iterator[Component]:
    memory, layout = gpu.memory, gpu.memory.layout
    shared = layout.under(site for (device, _), way in layout.entrances.items() if device == "cpu" for site in way.data)
    for site in layout.sites:
        if site not in shared:
            yield from [memory.caches[site]] if site in memory.caches else []
            yield from memory.channels.get(site, [])
