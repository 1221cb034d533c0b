"""Times a fused launch again on each side alone. Each has a machine of its own, with its own warm caches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.dispatch import Dispatch
from lanewise.limits import Limits
from lanewise.machines import Machine
from lanewise.progress import Progress
from lanewise.result import Alone
from lanewise.system.cpu import memory
from lanewise.system.cpu.programs import LoadedProgram
from lanewise.system.cpu.splits import Dealer, Static
from lanewise.system.cpu.timed import TimedPair
from lanewise.timing.gpu import Gpu

PATIENCE = 4
"""A side is stopped when it has taken so many times as long as both, since it may take far longer, or never end."""


class Snapshot:
    """Of all that a launch may write."""

    def __init__(self, dispatch: Dispatch) -> None:
        arrays = (each.array for each in memory.reachable(dispatch) if memory.is_writable(dispatch, each.address))
        self._copies: Sequence[tuple[NDArray[Any], NDArray[Any]]] = [(array, array.copy()) for array in arrays]

    def restore(self) -> None:
        for array, copy in self._copies:
            np.copyto(array, copy)


class Comparison:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._gpu, self._idle_gpu = Gpu(machine), Gpu(machine)
        self._pair: TimedPair | None = None

    def close(self) -> None:
        if self._pair:
            self._pair.board.linux.close()
        self._pair = None

    def run(
        self,
        dispatch: Dispatch,
        program: LoadedProgram,
        before: Snapshot,
        cycles: int,
        limits: Limits,
        progress: Progress | None,
    ) -> dict[str, Alone]:
        """The buffers end as the fused launch, which took so many `cycles`, has left them."""
        after, limits = Snapshot(dispatch), Limits(None, PATIENCE * max(cycles, 1), limits.seconds)
        groups = dispatch.ndrange.group_count
        try:
            before.restore()
            end, counters = self._gpu.run(dispatch, limits, progress)
            on_gpu = _alone(end.status, counters.seconds, counters.work_groups, groups)
            before.restore()
            self._pair = pair = self._pair or TimedPair.beside(self._idle_gpu)
            threads = self._machine.cpu.hardware_threads
            ran = pair.run(
                dispatch,
                program,
                lambda gpu: Dealer(Static(groups, 1), gpu, dispatch.ndrange, threads),
                limits,
                progress,
            )
            if ran.end.status != "finished":
                self.close()
            return {"gpu": on_gpu, "cpu": _alone(ran.end.status, ran.counters.seconds, ran.cpu.work_groups, groups)}
        finally:
            after.restore()


def _alone(status: str, seconds: float, finished: int, groups: int) -> Alone:
    if status == "interrupted":
        raise KeyboardInterrupt
    return Alone(seconds, finished, groups - finished if status == "finished" else max(groups - finished, 1))
