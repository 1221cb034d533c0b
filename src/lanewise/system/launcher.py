"""What every way of launching a kernel shares: the machine, its memory, and who looks on."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, TypeVar

from lanewise.compiler import Kernel
from lanewise.compiler.checking.plan import Plan
from lanewise.emulator.dispatch import Dispatch, Host, Worker
from lanewise.emulator.running import Halted
from lanewise.gpus import family_named
from lanewise.machines import Machine
from lanewise.memory.space import DeviceMemory
from lanewise.model.codeobject import Dialect
from lanewise.model.launch import DeviceName, NDRange, Size
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Result
from lanewise.model.sampling import Sampling
from lanewise.system import stops
from lanewise.system.bulletin import Bulletin, Tell
from lanewise.system.driver import Driver, LoadedKernel
from lanewise.system.findings import near_misses
from lanewise.system.geometry import check_ndrange
from lanewise.system.printf import Printer, to_standard_output

if TYPE_CHECKING:
    from lanewise.plugins import Plugins
    from lanewise.system.board import Board
    from lanewise.timing.gpu import Gpu
    from lanewise.timing.recorder.recorder import Recorder

AnyResult = TypeVar("AnyResult", bound=Result)


def identity_of(kernel: Kernel, device: DeviceName = "gpu") -> Hashable:
    """Kernels of different programs may share a name, and each device's launches are summed apart."""
    return kernel.name, hash(kernel.program.binary), device


class Heading(stops.Ending):
    """The fields of a `Result` that say what ran and how it ended."""

    kernel: str
    dialect: Dialect
    global_size: Size
    local_size: Size
    private_bytes: int
    host_seconds: float


class Launcher:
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
        self.memory = DeviceMemory(family_named(machine.gpu.family).abi.margin, machine.memory.size_bytes)
        self.plugins: Plugins | None = None
        self.recorder: Recorder | None = None  # set before the first launch
        self.board: Board | None = None  # if programs run on timed cores beside the GPU
        self.tell: Tell | None = None  # hears of a long launch's problems while it runs
        self.host: Host | None = None  # whose launches these are, if it may change memory while they run
        self.driver = Driver(machine, self.memory)

    @cached_property
    def gpu(self) -> "Gpu":
        from lanewise.timing.gpu import Gpu

        return Gpu(self.machine, self.recorder)

    def load_plugins(self, plugins: Sequence[object]) -> None:
        """Each is the path of a Python file, a class, or an object. They see every launch from now on."""
        if plugins:
            from lanewise.plugins import Plugins

            self.plugins = Plugins(plugins)

    def build_for(self, kernel: Kernel, ndrange: NDRange) -> Kernel:
        """The build of a kernel that is right for a launch."""
        kernel = kernel.for_family(self.machine.gpu.family)
        check_ndrange(kernel.info, ndrange, self.machine)
        return kernel.for_group_size(ndrange.group_size)

    def load(self, kernel: Kernel, ndrange: NDRange) -> LoadedKernel:
        return self.driver.load(self.build_for(kernel, ndrange))

    def attend(self, dispatch: Dispatch) -> None:
        dispatch.onlooker, dispatch.host = Bulletin(self.tell) if self.tell else None, self.host

    def begin(self, dispatch: Dispatch, built: Plan | None = None) -> None:
        self.attend(dispatch)
        if self.plugins:
            self.plugins.begin_launch(dispatch, built)

    def end(self, result: AnyResult) -> AnyResult:
        if self.plugins:
            self.plugins.end_launch(result)
        return result

    def heading(
        self, dispatch: Dispatch, workers: Sequence[Worker], how: Halted | stops.Ending | None, started: float
    ) -> Heading:
        host_seconds = perf_counter() - started
        ending = how if isinstance(how, dict) else stops.describe(how, self.limits)
        return Heading(
            kernel=dispatch.kernel.title,
            dialect=dispatch.kernel.dialect,
            global_size=dispatch.ndrange.global_size,
            local_size=dispatch.ndrange.local_size,
            outcome=ending["outcome"],
            stop=ending["stop"],
            findings=near_misses(dispatch, workers) + ending["findings"],
            private_bytes=dispatch.kernel.private_bytes,
            host_seconds=host_seconds,
        )
