"""Times a fused launch again on each side alone, on machines of their own.

From one fused launch to the next, each side's caches keep what its own run left, as if the program used only that side.
What else fills or empties the caches happens only on the real machine, and the side then takes over their contents.
"""

from lanewise.emulator.dispatch import Dispatch
from lanewise.machines import Machine
from lanewise.memory.snapshot import Snapshot
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Alone
from lanewise.system.board import Board
from lanewise.system.cpu.programs import LoadedProgram
from lanewise.system.cpu.splits import Dealer, Static
from lanewise.system.cpu.timed import TimedPair
from lanewise.timing.gpu import Gpu
from lanewise.timing.memory.hierarchy import Hierarchy

PATIENCE = 4
"""A side is stopped when it has taken so many times as long as both, since it may take far longer, or never end."""


class Comparison:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._gpu, self._idle_gpu = Gpu(machine), Gpu(machine)
        self._pair: TimedPair | None = None
        self._in_step: dict[str, object] = {}  # by side, the real machine's history when the side last finished

    def close(self) -> None:
        if self._pair:
            self._pair.board.linux.close()
        self._pair = None

    def prepare(self, real: TimedPair) -> None:
        """Just before the fused launch."""
        self._gpu.recover()
        if not self._pair:
            self._pair = TimedPair.beside(self._idle_gpu)
            self._pair.place_like(real)
        board, own = real.board, {"gpu": self._gpu.memory, "cpu": self._pair.board.cpu.memory}
        host_used_buffers = bool(board.cpu.spaces.take_sharers() - {real.image})
        for side, caches in _caches_of(board).items():
            is_in_step = self._in_step.pop(side, None) == _history(board, caches)
            if not is_in_step or (host_used_buffers and caches is board.cpu.memory):
                own[side].copy_contents(caches)

    def run(
        self,
        real: Board,
        dispatch: Dispatch,
        program: LoadedProgram,
        before: Snapshot,
        cycles: int,
        limits: Limits,
        progress: Progress | None,
    ) -> dict[str, Alone]:
        """The buffers end as the fused launch, which took so many `cycles`, has left them."""
        assert self._pair
        memory = dispatch.memory
        after, limits = memory.snapshot(), Limits(None, PATIENCE * max(cycles, 1), limits.seconds)
        groups = dispatch.ndrange.group_count
        try:
            memory.restore(before)
            end, counters = self._gpu.run(dispatch, limits, progress)
            on_gpu = _alone(end.status, counters.seconds, counters.work_groups, groups)
            memory.restore(before)
            threads = self._machine.cpu.hardware_threads
            ran = self._pair.run(
                dispatch,
                program,
                lambda gpu: Dealer(Static(groups, 1), gpu, dispatch.ndrange, threads),
                limits,
                progress,
            )
            if ran.end.status != "finished":
                self.close()
            alone = {"gpu": on_gpu, "cpu": _alone(ran.end.status, ran.counters.seconds, ran.cpu.work_groups, groups)}
        finally:
            memory.restore(after)
        self._in_step = {
            side: _history(real, caches) for side, caches in _caches_of(real).items() if not alone[side].unfinished
        }
        return alone


def _caches_of(board: Board) -> dict[str, Hierarchy]:
    return {"gpu": board.gpu.memory, "cpu": board.cpu.memory}


def _history(board: Board, caches: Hierarchy) -> object:
    """It changes with every launch, and when a host's other work pushes lines out of the caches."""
    return caches, board.gpu.memory.launches, caches.lines_pushed_out()


def _alone(status: str, seconds: float, finished: int, groups: int) -> Alone:
    if status == "interrupted":
        raise KeyboardInterrupt
    return Alone(seconds, finished, groups - finished if status == "finished" else max(groups - finished, 1))
