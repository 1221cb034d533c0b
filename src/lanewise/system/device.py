"""A simulated machine that takes launches: on its GPU, or with its CPU."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from msgspec.structs import replace

from lanewise.checks.options import Checks
from lanewise.compiler import Kernel
from lanewise.compiler.checking.plan import Plan
from lanewise.model.counters import Counters
from lanewise.emulator import cores
from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.memory.space import AddressSpace
from lanewise.emulator.running import Halted, Run
from lanewise.model.errors import InputError
from lanewise.model.findings import CheckFinding, CheckResult
from lanewise.model.launch import Argument, DeviceName, NDRange, Touched
from lanewise.model.limits import Limits
from lanewise.machines import Machine
from lanewise.model.progress import Progress
from lanewise.model.result import Result, TimedResult
from lanewise.model.sampling import Sampling
from lanewise.system import stops
from lanewise.system.bulletin import Bulletin, Tell
from lanewise.system.driver import Driver, LoadedKernel
from lanewise.system.findings import near_misses
from lanewise.system.geometry import check_ndrange
from lanewise.system.printf import Printer, Transcript, to_standard_output
from lanewise.system.tally import VECTOR_KINDS, Tally, counts_of
from lanewise.system.timed import timed_fields

if TYPE_CHECKING:
    from lanewise.checks.buffers import Residents
    from lanewise.checks.launch import CheckedLaunch
    from lanewise.cpu.linux.kernel import Linux
    from lanewise.plugins import Plugins
    from lanewise.system.board import Board
    from lanewise.system.cpu.device import CpuDevice
    from lanewise.system.marks import MarkedLaunch
    from lanewise.sampling.launches import SampledGpu
    from lanewise.timing.gpu import Gpu
    from lanewise.timing.recorder.recorder import Recorder

AnyResult = TypeVar("AnyResult", bound=Result)
Timed = tuple[TimedResult, Dispatch, Counters]
MAX_THREADS = 1024
_BESIDE_HOST = "the host program runs on the same clock"


def identity_of(kernel: Kernel, device: DeviceName = "gpu") -> Hashable:
    """Kernels of different programs may share a name, and each device's launches are summed apart."""
    return kernel.name, hash(kernel.program.binary), device


class Device:
    """A launch that ends early still returns its result, which says why."""

    def __init__(
        self,
        machine: Machine,
        limits: Limits,
        progress: Progress | None = None,
        print_to: Printer = to_standard_output,
        sampling: Sampling | None = None,
    ) -> None:
        """`print_to` is given the text of a launch's printf calls when the launch ends, in pieces."""
        self.print_to = print_to
        self.machine = machine
        self.limits = limits
        self.progress = progress
        self.sampling = sampling or Sampling()
        self.memory = AddressSpace()
        self.plugins: Plugins | None = None
        self.recorder: Recorder | None = None  # set before the first launch
        self.board: Board | None = None  # if programs run on timed cores beside the GPU
        self._touched: Callable[[], list[Touched]] = list
        self.tell: Tell | None = None  # hears of a long launch's problems while it runs
        self._cores = len(cores.available())
        self._driver = Driver(machine, self.memory)

    @cached_property
    def gpu(self) -> "Gpu":
        from lanewise.timing.gpu import Gpu

        return Gpu(self.machine, self.recorder)

    @cached_property
    def _sampled_gpu(self) -> "SampledGpu":
        from lanewise.sampling.launches import SampledGpu

        return SampledGpu(self.gpu)

    @cached_property
    def _with_cpu(self) -> "CpuDevice":
        from lanewise.cpu.kinds import require_extra

        require_extra()
        from lanewise.system.cpu.device import CpuDevice

        return CpuDevice(self, self._load, self._heading)

    @cached_property
    def _residents(self) -> "Residents":
        from lanewise.checks.buffers import Residents

        return Residents()

    @property
    def touched(self) -> list[Touched]:
        """By the latest checked launch."""
        return self._touched()

    def host_on(self, linux: "Linux") -> "Board":
        """From now on, timed launches share the clock and the cores with its programs."""
        from lanewise.system.board import Board

        self.board = Board(self.gpu, linux, has_host=True)
        return self.board

    def close(self) -> None:
        """Gives back what the CPU's emulator holds, without waiting for a collection."""
        if "_with_cpu" in vars(self):
            self._with_cpu.close()

    def load_plugins(self, plugins: Sequence[object]) -> None:
        """Each is the path of a Python file, a class, or an object. They see every launch from now on."""
        if plugins:
            from lanewise.plugins import Plugins

            self.plugins = Plugins(plugins)

    def run(
        self,
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
        threads: int | None = None,
        list_to: Callable[[str], object] | None = None,
        on: DeviceName = "gpu",
    ) -> Result:
        """`list_to` is given the text of each instruction executed. It and `threads` are for the GPU alone."""
        if on != "gpu":
            return self._with_cpu.run(kernel, ndrange, arguments, on)
        loaded = self._load(kernel, ndrange)
        if threads is None:
            # The order of atomics, and the point at which a count runs out, repeat only on one thread.
            alone = loaded.executable.has_global_atomics or self.limits.instructions is not None
            threads = 1 if alone else self._cores
        elif not isinstance(threads, int | np.integer) or not 1 <= threads <= MAX_THREADS:
            raise InputError(f"The number of threads must be from 1 to {MAX_THREADS}, not {threads!r}.")
        if loaded.prints:
            threads = 1  # or they would decide what is printed before a fault, and what fits the buffer
        started = perf_counter()
        with loaded.launched(ndrange, arguments, self.print_to) as dispatch:
            if list_to is not None:
                from lanewise.emulator.listing import Listing

                dispatch.observers.append(Listing(dispatch, list_to))
            self._begin(dispatch)
            if dispatch.observers:
                from lanewise.emulator.turns import Turns

                run: Run | Turns = Turns(dispatch, self.limits)
            else:
                run = Run(dispatch, int(threads), self.limits)
            run.execute(self.progress)
            heading = self._heading(dispatch, run.workers, run.halted, started)
            tally = Tally(dispatch, counts_of(run.workers))
        return self._end(Result(**heading, **tally.totals(), lines=tally.lines()))

    def time(
        self,
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
        on: DeviceName = "gpu",
        compares: bool = False,
    ) -> TimedResult:
        """If it `compares`, a fused launch is timed again on each side alone."""
        if on != "gpu":
            return self._with_cpu.time(kernel, ndrange, arguments, on, compares)
        before = self.recorder.cycle if self.recorder else 0
        marked = self._marked(kernel, ndrange, arguments) if self.sampling.level != "no" else None
        result, dispatch, counters = self._time_marked(marked) if marked else self._time(kernel, ndrange, arguments)
        if recorder := self.recorder:
            recorder.listings.add(identity_of(kernel), dispatch, counters, VECTOR_KINDS)
            recorder.timeline.follow("kernels", kernel.name, result.simulated_seconds, (before + 1, recorder.cycle))
        return self._end(result)

    def _time(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> Timed:
        loaded, gpu = self._load(kernel, ndrange), self.board or self.gpu
        started = perf_counter()
        with loaded.launched(ndrange, arguments, self.print_to) as dispatch:
            self._begin(dispatch)
            if self.sampling.is_automatic and not self.board:
                end, workers, counters, estimate, obstacle = self._sampled_gpu.time(
                    dispatch, self.limits, self.progress, drops=self.sampling.skip, prints=loaded.prints
                )
            else:
                end, counters = gpu.run(dispatch, self.limits, self.progress)
                workers, estimate, obstacle = [end.stepper], None, _BESIDE_HOST * self.sampling.is_automatic
            result = TimedResult(
                **self._heading(dispatch, workers, stops.halt_of(end) if end else None, started),
                **timed_fields(dispatch, counters),
                estimate=estimate,
                unsampled=obstacle,
                values_valid=not (self.sampling.skip and estimate),
            )
        return result, dispatch, counters

    def _marked(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> "MarkedLaunch | None":
        from lanewise.system.marks import MarkedLaunch, has_marks

        check_ndrange(kernel.info, ndrange, self.machine)
        kernel = kernel.for_group_size(ndrange.group_size)
        return MarkedLaunch(self, self._driver.load, kernel, ndrange, arguments) if has_marks(kernel) else None

    def _time_marked(self, launch: "MarkedLaunch") -> Timed:
        started = perf_counter()
        with launch.launched() as dispatch:
            self._begin(dispatch)
            end, counters = (self.board or self.gpu).run(dispatch, self.limits, self.progress)
            heading = self._heading(dispatch, [end.stepper], stops.halt_of(end), started)
        if end.status != "finished":
            return TimedResult(**heading, **timed_fields(dispatch, counters), values_valid=False), dispatch, counters
        fields = heading | launch.scaled(dispatch, counters)
        if self.board:
            self.board.sleep(max(fields["simulated_seconds"] - counters.seconds, 0))
        fields["host_seconds"] = perf_counter() - started
        return TimedResult(**fields), dispatch, launch.extrapolation or counters

    def check(
        self,
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
        checks: Checks,
        found: Callable[[CheckFinding], object] | None = None,
    ) -> CheckResult:
        """A launch that goes on for long tells `found` of each finding when it is first seen. The result has all."""
        from lanewise.system.comparing import Comparison

        printed, comparison = Transcript(), None
        try:
            with self.checking(kernel, ndrange, arguments, checks, print_to=printed) as launch:
                if checks.usual_build and not checks.quick and not launch.unchecked:
                    usual = kernel.for_group_size(ndrange.group_size)
                    comparison = Comparison(self.machine, self.limits, self.progress, usual, ndrange, arguments, launch)
                launch.found = found
                launch.run(self.limits, self.progress)
                result = self._checked_result(launch)
            if comparison and not result.stop:
                result = replace(comparison.complete(result, printed), host_seconds=perf_counter() - launch.started)
        finally:
            ((comparison and comparison.printed) or printed).pass_on(self.print_to)
        return self._end(result)

    @contextmanager
    def checking(
        self,
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
        checks: Checks,
        debug: bool = False,
        print_to: Printer | None = None,
    ) -> Iterator["CheckedLaunch"]:
        """A launch that has not started. It has an address space of its own, which holds only what it may use."""
        from lanewise.checks.buffers import PlacedSpace
        from lanewise.checks.launch import CheckedLaunch, build_for

        check_ndrange(kernel.info, ndrange, self.machine)
        kernel, obstacle = build_for(kernel.for_group_size(ndrange.group_size), checks, debug)
        self._touched, placed = list, self._residents.place(arguments, kernel.program.plan)
        loaded = Driver(self.machine, PlacedSpace(placed), checked=True).load(kernel)
        with loaded.launched(ndrange, arguments, print_to or self.print_to) as dispatch:
            self._begin(dispatch, kernel.program.plan)
            yield CheckedLaunch(dispatch, kernel.program.plan, arguments, placed, checks, obstacle)

    def result_of(self, launch: "CheckedLaunch") -> CheckResult:
        return self._end(self._checked_result(launch))

    def _checked_result(self, launch: "CheckedLaunch") -> CheckResult:
        heading = self._heading(launch.dispatch, [], launch.halted, launch.started)
        heading["findings"], self._touched = launch.findings(), launch.memory.touched()
        tally = Tally(launch.dispatch, counts_of([launch.stepper]))
        return CheckResult(**heading, **tally.totals(), lines=tally.lines(), unchecked=launch.unchecked)

    def attend(self, dispatch: Dispatch) -> None:
        dispatch.onlooker = Bulletin(self.tell) if self.tell else None

    def _begin(self, dispatch: Dispatch, built: Plan | None = None) -> None:
        self.attend(dispatch)
        if self.plugins:
            self.plugins.begin_launch(dispatch, built)

    def _end(self, result: AnyResult) -> AnyResult:
        if self.plugins:
            self.plugins.end_launch(result)
        return result

    def _load(self, kernel: Kernel, ndrange: NDRange) -> LoadedKernel:
        check_ndrange(kernel.info, ndrange, self.machine)
        return self._driver.load(kernel.for_group_size(ndrange.group_size))

    def _heading(
        self, dispatch: Dispatch, workers: Sequence[Worker], halted: Halted | None, started: float
    ) -> dict[str, Any]:
        """The fields of a `Result` that say what ran and how it ended."""
        host_seconds = perf_counter() - started
        stop, findings = stops.describe(halted, self.limits) if halted else (None, [])
        return {
            "kernel": dispatch.kernel.name,
            "global_size": dispatch.ndrange.global_size,
            "local_size": dispatch.ndrange.local_size,
            "outcome": halted.reason if halted else "finished",
            "stop": stop,
            "findings": near_misses(dispatch, workers) + findings,
            "private_bytes": dispatch.kernel.private_bytes,
            "host_seconds": host_seconds,
        }
