"""Times Linux programs on a machine's CPU, after emulating as much as is to be fast-forwarded."""

from collections.abc import Callable

from msgspec.structs import asdict

from lanewise.cpu.header import Call, Mark
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.turns import Turns
from lanewise.system.board import Board
from lanewise.timing.cpu.regions import Regions
from lanewise.timing.cpu.result import TimedCpuResult
from lanewise.timing.cpu.scaling import Scaling


class TimedRun:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.cpu = cpu = board.cpu
        self._regions = Regions(cpu.placement)
        self._scaling = Scaling(cpu.placement, cpu.spaces)
        self._awaited: str | None = None  # the region that ends the fast-forward
        self._fast_forwarded = 0
        self._values_valid = True

    def mark(self, thread: Thread, mark: Mark) -> None:
        self._values_valid &= mark.kind != Call.LOOP_BEGIN or mark.factor <= 1
        if mark.kind == Call.REGION_BEGIN:
            self._regions.begin(mark.label)
            self._awaited = None if mark.label == self._awaited else self._awaited
        elif mark.kind == Call.REGION_END:
            self._regions.end(mark.label)
        elif mark.kind == Call.LOOP_END:
            self._scaling.end(thread)
        elif thread in self.cpu.placement.seat_of:
            self._scaling.begin(thread, mark.label, mark.factor)

    def fast_forward(self, until: int | str, run: Callable[[Turns, Callable[[], bool]], None]) -> None:
        """To a count of instructions, or to the first time that a region begins."""
        linux = self.cpu.linux
        turns = Turns(linux)
        if isinstance(until, int):
            turns.last_instruction = until
        else:
            self._awaited = until
        run(turns, lambda: linux.instructions >= until if isinstance(until, int) else not self._awaited)
        self._fast_forwarded = linux.instructions
        if linux.is_over and not linux.stop:
            goal = f"instruction {until:,}" if isinstance(until, int) else f"a region called {until!r}"
            linux.warn(f"--fast-forward: the run ended before {goal}, so nothing was timed.")

    def result(self) -> TimedCpuResult:
        cpu = self.cpu
        counters, shape = cpu.counters(), cpu.machine.cpu
        fields = asdict(cpu.linux.result()) | asdict(counters)
        fields["simulated_seconds"] = counters.cycles / (shape.clock_mhz * 1e6)
        return TimedCpuResult(
            **fields,
            fast_forwarded=self._fast_forwarded,
            dispatch_width=shape.pipeline.dispatch_width,
            regions={label: each for label, each in self._regions.finish(cpu.cycle).items() if each.cycles},
            marks=self._scaling.loops,
            values_valid=self._values_valid,
            memory_cycles=cpu.time.rate.tick_of(counters.cycles),
            **self._board.memory_fields(),
        )
