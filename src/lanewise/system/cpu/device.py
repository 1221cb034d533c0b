"""Takes the launches of the fused device, and of the CPU device, which is the same with nothing left to the GPU."""

from collections.abc import Callable, Sequence
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any

from lanewise.compiler import Kernel
from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.running import Halted
from lanewise.launch import Argument, DeviceName, NDRange
from lanewise.result import CpuPart, SharedResult
from lanewise.system.cpu import stops
from lanewise.system.cpu.pool import Job
from lanewise.system.cpu.programs import Programs
from lanewise.system.cpu.splits import SPLITS, Dealer, GpuQueue, Split, Static
from lanewise.system.cpu.untimed import UntimedGpu, UntimedPair
from lanewise.system.driver import LoadedKernel
from lanewise.system.tally import Tally, counts_of
from lanewise.timing.policies import blaming, find_policy

if TYPE_CHECKING:
    from lanewise.system.device import Device

Heading = Callable[[Dispatch, Sequence[Worker], Halted | None, float], dict[str, Any]]


class CpuDevice:
    def __init__(self, device: "Device", load: Callable[[Kernel, NDRange], LoadedKernel], heading: Heading) -> None:
        self._device, self._load, self._heading = device, load, heading
        self._machine = device.machine
        self._programs = Programs(device.memory)
        self._untimed: UntimedPair | None = None

    def close(self) -> None:
        if self._untimed:
            self._untimed.pool.linux.close()

    @cached_property
    def _split(self) -> type[Split]:
        return find_policy(self._machine.fused.split, SPLITS, Split)

    def run(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], name: DeviceName) -> SharedResult:
        device, loaded, program = self._device, self._load(kernel, ndrange), self._programs.load(kernel.program)
        self._untimed = pair = self._untimed or UntimedPair(self._machine)
        started = perf_counter()
        with loaded.launched(ndrange, arguments, device.print_to) as dispatch, blaming([self._machine.fused.split]):
            gpu = UntimedGpu(dispatch)
            job = Job(dispatch, program, self._dealer(name, gpu, ndrange), pair.pool)
            with pair.pool.working(job):
                outcome = pair.run(job, gpu, device.limits, device.progress)
                halted = Halted(outcome, gpu.worker, int(gpu.worker.state["turn"])) if job.is_on_gpu else None
                fields = self._heading(dispatch, [gpu.worker], halted, started)
                if outcome != "finished" and not halted:
                    fields |= stops.stopped(job, outcome, device.limits)
            tally = Tally(dispatch, counts_of([gpu.worker]))
        return SharedResult(
            **fields,
            **tally.totals(),
            lines=tally.lines(),
            device=name,
            gpu_work_groups=gpu.finished,
            cpu=CpuPart(job.finished, job.instructions),
        )

    def _dealer(self, name: DeviceName, gpu: GpuQueue, ndrange: NDRange) -> Dealer:
        groups = ndrange.group_count
        split = Static(groups, 1) if name == "cpu" else self._split(groups, self._machine.fused.cpu_share)
        return Dealer(split, gpu, ndrange, self._machine.cpu.hardware_threads)
