"""Runs Triton kernels on a simulated GPU, from Python. docs/reference/triton.md is its manual."""

import shlex
import sys
import threading
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Generic, Self, TypeVar

from lanewise.compiler import Kernel
from lanewise.hosts.calls import ReviewedResult, device_for, finished, review_of, reviewed
from lanewise.hosts.triton.client.patching import Patches
from lanewise.hosts.triton.client.tensors import own_memory
from lanewise.hosts.triton.messages import Compiled, Gpu, Launch, Loaded
from lanewise.hosts.triton.service import Service
from lanewise.machines import Machine
from lanewise.model.defaults import HIP_MACHINE
from lanewise.model.errors import InputError
from lanewise.model.launch import Argument, NDRange
from lanewise.model.limits import Limits
from lanewise.model.result import Result, TimedResult
from lanewise.model.sampling import Sampling
from lanewise.report.launches import LaunchLog, launches_report
from lanewise.report.viewer import overview, viewer_for
from lanewise.system.device import Device
from lanewise.system.launcher import identity_of

__all__ = ["Simulation", "check", "run", "time"]

AnyResult = TypeVar("AnyResult", bound=Result)

_FIRST_DEVICE = 1000  # Triton keeps kernels by the device's number, so ours are none that a real GPU has.
_machines: list[Machine] = []
TimedResult.notebook_view = overview


class Simulation(Generic[AnyResult]):
    """While it is active, every Triton kernel of this process runs on its machine."""

    def __init__(
        self,
        device: Device,
        launch: Callable[[Kernel, NDRange, Sequence[Argument]], AnyResult],
        report: Callable[[LaunchLog], str] | None = None,
        at_stop: Callable[[LaunchLog], None] | None = None,
    ) -> None:
        """`run`, `time` and `check` make one."""
        if not find_spec("triton"):
            command = f"{shlex.quote(sys.executable)} -m pip install 'triton==3.9.*'"
            raise InputError(f"Triton comes with the extra lanewise[triton]. To add it here, run: {command}")
        from lanewise.hosts.triton.client.driver import Driver

        self.launches: list[AnyResult] = []
        self._device, self._launch, self._at_stop = device, launch, at_stop
        self._report = report or (lambda log: launches_report(log, device.machine))
        self._log = LaunchLog()
        self._patches: Patches | None = None
        if device.machine not in _machines:
            _machines.append(device.machine)
        self._driver = Driver(_InProcess(device, self._keep), _FIRST_DEVICE + _machines.index(device.machine))
        self._driver.get_current_target()  # A machine that Triton cannot compile for is refused now.

    @property
    def report(self) -> str:
        """Of the launches so far, as the command prints it."""
        return self._report(self._log)

    def start(self) -> Self:
        from lanewise.hosts.triton.client.hooks import activate

        if self._patches is None:
            self._patches = Patches()
            activate(self._driver, self._patches)
        return self

    def stop(self) -> None:
        if self._patches is not None:
            self._patches.close()
            self._patches = None
            if self._at_stop:
                self._at_stop(self._log)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _keep(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> AnyResult:
        self.launches.append(result := self._launch(kernel, ndrange, arguments))
        self._log.add(identity_of(kernel), result)
        return result


def run(
    machine: str | Path | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    threads: int | None = None,
    max_instructions: int | None = None,
    max_seconds: float | None = None,
    plugins: object = (),
) -> Simulation[Result]:
    """Emulates the launches."""
    device = _device(machine, settings, Limits(max_instructions, None, max_seconds), plugins)
    device.memory.joins_parts = False
    return Simulation(
        device, lambda kernel, ndrange, arguments: finished(device.run(kernel, ndrange, arguments, threads))
    )


def time(
    machine: str | Path | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    max_instructions: int | None = None,
    max_cycles: int | None = None,
    max_seconds: float | None = None,
    plugins: object = (),
    sample: bool = False,
    html: str | Path | None = None,
    window: tuple[int, int] | None = None,
    perfetto: str | Path | None = None,
) -> Simulation[TimedResult]:
    """Simulates the launches cycle by cycle. The caches stay warm from each to the next."""
    device = _device(machine, settings, Limits(max_instructions, max_cycles, max_seconds), plugins)
    device.sampling = Sampling(sample)
    if viewer := viewer_for(html, window, perfetto, device.machine.gpu.clock_mhz, flag=""):
        device.recorder = viewer.recorder

    def write_files(log: LaunchLog) -> None:
        for warning in viewer.write("Triton", device.machine.name, log.by_identity()) if viewer else ():
            warnings.warn(warning, stacklevel=4)

    return Simulation(device, lambda *launch: finished(device.time(*launch)), at_stop=write_files)


def check(
    machine: str | Path | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    max_instructions: int | None = None,
    max_seconds: float | None = None,
    plugins: object = (),
    uniform_writes: bool = False,
    skip: str | Collection[str] = (),
    suppressions: str | Path | None = None,
) -> Simulation[ReviewedResult]:
    """Emulates the launches with the checks on. What a launch finds is in its `findings`, and is not raised."""
    checks = review_of(skip, suppressions).checks(bool(uniform_writes), False)
    device = _device(machine, settings, Limits(max_instructions, None, max_seconds), plugins)
    device.memory.joins_parts, device.memory.is_checked = False, True
    simulation: Simulation[ReviewedResult] = Simulation(
        device,
        lambda kernel, ndrange, arguments: reviewed(
            review_of(skip, suppressions), device.check(kernel, ndrange, arguments, checks)
        ),
        lambda _: "\n\n".join(dict.fromkeys(each.report for each in simulation.launches)),
    )
    return simulation


def _device(
    machine: str | Path | None, settings: Mapping[str, object] | None, limits: Limits, plugins: object
) -> Device:
    return device_for(HIP_MACHINE if machine is None else machine, settings, limits, plugins)


class _InProcess:
    """Joins the script to the service: it is the first's simulator, and the second's runner and script memory."""

    def __init__(self, device: Device, launch: Callable[[Kernel, NDRange, Sequence[Argument]], Result]) -> None:
        self.device, self._launch = device, launch
        self.is_timed, self.is_checked = device.memory.joins_parts, device.memory.is_checked
        self._service, self._lock = Service(self), threading.Lock()

    def describe(self) -> Gpu:
        return self._service.describe()

    def load(self, compiled: Compiled) -> Loaded:
        with self._lock:
            return self._service.load(compiled)

    def launch(self, launch: Launch) -> float:
        with self._lock:
            return self._service.launch(launch, self)

    def execute(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], is_reported: bool) -> Result:
        launch = self._launch if is_reported else lambda *launch: finished(self.device.run(*launch))
        return launch(kernel, ndrange, arguments)

    def aside(self, kernel: str) -> nullcontext[None]:
        return nullcontext()

    def read_rows(self, address: int, into: memoryview) -> None:
        into[:] = own_memory(address, len(into))

    def write(self, address: int, content: memoryview) -> None:
        own_memory(address, len(content))[:] = content
