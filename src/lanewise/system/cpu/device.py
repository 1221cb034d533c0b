"""Takes the launches of the fused device, and of the CPU device, which is the same with nothing left to the GPU."""

from collections.abc import Sequence
from functools import cached_property, partial
from time import perf_counter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lanewise.compiler import Kernel
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Halted
from lanewise.memory.snapshot import Snapshot
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.recording import Span
from lanewise.model.result import CpuPart, SharedResult, Stop, TimedSharedResult
from lanewise.model.sampling import Sampling
from lanewise.system.cpu import stops
from lanewise.system.cpu.pool import Job
from lanewise.system.cpu.programs import LoadedProgram, Programs
from lanewise.system.cpu.splits import SPLITS, Dealer, GpuQueue, Split, Static
from lanewise.system.cpu.untimed import UntimedGpu, UntimedPair
from lanewise.system.launcher import Launcher, identity_of
from lanewise.system.stops import Ending
from lanewise.system.tally import Tally, counts_of, timed_fields
from lanewise.timing.policies import blaming, find_policy

if TYPE_CHECKING:
    from lanewise.system.cpu.alone import Comparison
    from lanewise.system.cpu.timed import TimedPair
    from lanewise.timing.recorder.timeline import Timeline


class CpuDevice:
    def __init__(self, device: Launcher) -> None:
        self._device = device
        self._machine = device.machine
        self._programs = Programs(device.memory)
        self._untimed: UntimedPair | None = None
        self._timed: TimedPair | None = None
        self._comparison: Comparison | None = None

    def close(self) -> None:
        if self._untimed:
            self._untimed.pool.linux.close()
        if self._timed and not self._timed.board.has_host:
            self._timed.board.linux.close()
        if self._comparison:
            self._comparison.close()

    @cached_property
    def _split(self) -> type[Split]:
        return find_policy(self._machine.fused.split, SPLITS, Split)

    def run(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], name: DeviceName) -> SharedResult:
        device, loaded, program = self._device, self._device.load(kernel, ndrange), self._programs.load(kernel.program)
        self._untimed = pair = self._untimed or UntimedPair(self._machine)
        started = perf_counter()
        with loaded.launched(ndrange, arguments, device.print_to) as dispatch, blaming([self._machine.fused.split]):
            device.attend(dispatch)
            gpu = UntimedGpu(dispatch)
            job = Job(dispatch, program, self._dealer(name, gpu, ndrange), pair.pool)
            with pair.pool.working(job):
                outcome = pair.run(job, gpu, device.limits, device.progress)
                how: Halted | Ending | None = None
                if gpu.stall:
                    how = Ending(outcome=outcome, stop=stops.stalled(job, gpu.stall), findings=[])
                elif job.is_on_gpu:
                    how = Halted(outcome, *gpu.place())
                elif outcome != "finished":
                    how = stops.stopped(job, outcome, device.limits)
                fields = device.heading(dispatch, gpu.workers, how, started)
            tally = Tally(dispatch, counts_of(gpu.workers))
        return SharedResult(
            **fields,
            **tally.totals(),
            lines=tally.lines(),
            device=name,
            gpu_work_groups=gpu.finished,
            cpu=CpuPart(job.finished, job.instructions),
        )

    def time(
        self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], name: DeviceName, compares: bool
    ) -> TimedSharedResult:
        device, loaded, program = self._device, self._device.load(kernel, ndrange), self._programs.load(kernel.program)
        pair, first_cycle = self._timed_pair(), device.recorder.cycle + 1 if device.recorder else 0
        with loaded.launched(ndrange, arguments, device.print_to) as dispatch, blaming([self._machine.fused.split]):
            device.attend(dispatch)
            before = self._prepare_to_compare(pair, dispatch) if compares and name == "fused" else None
            started = perf_counter()
            deal = partial(self._dealer, name, ndrange=ndrange)
            ran = pair.run(dispatch, program, deal, device.limits, device.progress)
            result = TimedSharedResult(
                **device.heading(dispatch, [ran.end.stepper], ran.stopped_on_cpu or ran.end.halted, started),
                **timed_fields(dispatch, ran.counters),
                unsampled="the CPU has a part in it" * (device.sampling != Sampling()),
                device=name,
                gpu_work_groups=ran.counters.work_groups,
                gpu_seconds=ran.gpu_seconds,
                cpu=ran.cpu,
                copies=ran.copies,
                link_atomics=ran.link_atomics,
                warmed_by_host=pair.board.has_host and self._machine.host_link.zero_copy,
            )
            if recorder := device.recorder:
                recorder.listings.add(identity_of(kernel, name), dispatch, ran.counters)
                _add_spans(recorder.timeline, result, (first_cycle, recorder.cycle))
            return self._compared(result, pair, dispatch, program, before) if before and not result.stop else result

    def _timed_pair(self) -> "TimedPair":
        from lanewise.system.cpu.timed import TimedPair

        gpu, board = self._device.gpu, self._device.board
        gpu.recover()
        if self._timed and self._timed.board.clock is not gpu.clock and not board:
            self._timed.board.linux.close()
            self._timed = None
        self._timed = self._timed or (TimedPair(board) if board else TimedPair.beside(gpu))
        return self._timed

    def _prepare_to_compare(self, pair: "TimedPair", dispatch: Dispatch) -> Snapshot:
        from lanewise.system.cpu.alone import Comparison

        self._comparison = self._comparison or Comparison(self._machine)
        self._comparison.prepare(pair)
        return dispatch.memory.snapshot()

    def _compared(
        self,
        result: TimedSharedResult,
        pair: "TimedPair",
        dispatch: Dispatch,
        program: LoadedProgram,
        before: Snapshot,
    ) -> TimedSharedResult:
        comparison, device = self._comparison, self._device
        assert comparison
        try:
            alone = comparison.run(pair.board, dispatch, program, before, result.cycles, device.limits, device.progress)
        except KeyboardInterrupt:
            comparison.close()
            message = f"kernel {result.kernel}: interrupted while it was timed on one side alone."
            return replace(result, outcome="interrupted", stop=Stop(message, None, None, "", ""))
        return replace(result, alone=alone)

    def _dealer(self, name: DeviceName, gpu: GpuQueue, ndrange: NDRange) -> Dealer:
        groups = ndrange.group_count
        split = Static(groups, 1) if name == "cpu" else self._split(groups, self._machine.fused.cpu_share)
        return Dealer(split, gpu, ndrange, self._machine.cpu.hardware_threads)


def _add_spans(timeline: "Timeline", result: TimedSharedResult, cycles: tuple[int, int]) -> None:
    start = timeline.now_ns
    if result.cpu.work_groups:
        timeline.add(
            "kernels on the CPU", Span(result.kernel, start, start + result.cpu.simulated_seconds * 1e9, 1, *cycles)
        )
    if result.device == "fused":
        timeline.add("kernels", Span(result.kernel, start, start + result.gpu_seconds * 1e9, 1, *cycles))
    timeline.now_ns += result.simulated_seconds * 1e9
