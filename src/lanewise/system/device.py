"""A simulated machine that takes launches: on its GPU, or with its CPU."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from lanewise.compiler import Kernel
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.result import Result, TimedResult
from lanewise.system.checked import Checking
from lanewise.system.emulated import Emulating
from lanewise.system.timed import Timing

if TYPE_CHECKING:
    from lanewise.cpu.linux.kernel import Linux
    from lanewise.system.board import Board
    from lanewise.system.cpu.device import CpuDevice


class Device(Emulating, Timing, Checking):
    """A launch that ends early still returns its result, which says why."""

    @cached_property
    def _with_cpu(self) -> "CpuDevice":
        from lanewise.cpu.kinds import require_extra

        require_extra()
        from lanewise.system.cpu.device import CpuDevice

        return CpuDevice(self)

    def host_on(self, linux: "Linux") -> "Board":
        """From now on, timed launches share the clock and the cores with its programs."""
        from lanewise.system.board import Board

        self.board = Board(self.gpu, linux, has_host=True)
        return self.board

    def close(self) -> None:
        """Gives back what the CPU's emulator holds, without waiting for a collection."""
        if "_with_cpu" in vars(self):
            self._with_cpu.close()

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
        return self._run_on_gpu(kernel, ndrange, arguments, threads, list_to)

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
        return self._time_on_gpu(kernel, ndrange, arguments)
