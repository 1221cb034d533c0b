"""Times a launch on both sides of a board."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lanewise.emulator.dispatch import Dispatch
from lanewise.memory.layout import WINDOW_BYTES
from lanewise.model.codeobject import SourceLine
from lanewise.model.counters import CacheCounters, Counters
from lanewise.model.cpu_counters import CPU_CAUSES
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Copies, CpuLine, TimedCpuPart
from lanewise.system.board import Board
from lanewise.system.cpu import memory, stops
from lanewise.system.cpu.lines import Lines
from lanewise.system.cpu.pool import Job, Pool, linux_for
from lanewise.system.cpu.programs import LoadedProgram
from lanewise.system.cpu.splits import Dealer, GpuQueue
from lanewise.system.stops import Ending
from lanewise.timing.cpu.readings import between
from lanewise.timing.cpu.steps import GPU_ADDRESSES_END
from lanewise.timing.gpu.device import Gpu, Outcome
from lanewise.timing.gpu.launch import Launch
from lanewise.timing.launch import OUTCOMES, Ended, Status, ending_of
from lanewise.timing.memory.readings import Readings
from lanewise.timing.policies import blaming

NO_LINE = "(no line)"
_FIRST_BUFFER = WINDOW_BYTES  # Below it lie the threads' own code and stacks.


class Ran(NamedTuple):
    end: Outcome
    counters: Counters  # the GPU's, over the whole launch
    gpu_seconds: float
    cpu: TimedCpuPart
    copies: Copies
    link_atomics: int
    stopped_on_cpu: Ending | None


class TimedPair:
    def __init__(self, board: Board) -> None:
        self.board, self.pool = board, Pool(board.linux)
        self.image = self.pool.process.image
        self._shared: list[tuple[int, int, int]] = []
        self._lines = Lines(board.cpu, self.pool)

    @classmethod
    def beside(cls, gpu: Gpu) -> "TimedPair":
        """With cores that no program uses."""
        gpu.recover()
        board = Board(gpu, linux_for(gpu.machine), has_host=False)
        board.cpu.start()
        return cls(board)

    def place_like(self, other: "TimedPair") -> None:
        """Its threads' own memory then has the same cache lines as that of the other's."""
        place = other.board.cpu.spaces.translator(other.image).program.place_of(0)
        self.board.cpu.spaces.share(self.image.id, 0, _FIRST_BUFFER, place)

    def run(
        self,
        dispatch: Dispatch,
        program: LoadedProgram,
        deal: Callable[[GpuQueue], Dealer],
        limits: Limits,
        progress: Progress | None,
    ) -> Ran:
        board = self.board
        self._share(memory.places_in_caches(dispatch, _FIRST_BUFFER, GPU_ADDRESSES_END))
        with board.launching(dispatch, limits) as launch, blaming(board.cpu.policies):
            job = Job(dispatch, program, deal(launch.dispatcher), self.pool)
            with self.pool.working(job):
                self._lines.take()
                sides = _Sides(board, launch, job, limits, progress)
                status, wavefront = ending_of(sides.run, launch.wavefronts())
                cpu, end = sides.cpu_part(self._lines.take()), board.outcome(launch, limits, status, wavefront)
                stopped: Ending | None = None
                if end.stall:
                    stopped = {"outcome": "deadlock", "stop": stops.stalled(job, end.stall), "findings": []}
                elif status != "finished" and not job.is_on_gpu:
                    stopped = stops.stopped(job, OUTCOMES[status], limits, end.waiting)
            return Ran(end, launch.counters(), sides.gpu_seconds, cpu, sides.copies, sides.link_atomics, stopped)

    def _share(self, ranges: list[tuple[int, int, int]]) -> None:
        if ranges != self._shared:
            for start, size, place in [*((start, 0, 0) for start, _, _ in self._shared), *ranges]:
                self.board.cpu.spaces.share(self.image.id, start, size, place)
            self._shared = ranges


class _Sides:
    """One launch. Where the two have separate memories, the buffers are in the GPU's, and the CPU works on copies.

    A copy will not do for an atomic, which both sides must see. So each of the CPU's goes to the GPU's memory and back.
    """

    def __init__(self, board: Board, launch: Launch, job: Job, limits: Limits, progress: Progress | None) -> None:
        self._board, self._job, self._launch, self._queue = board, job, launch, launch.dispatcher
        self._start, self._most_instructions = launch.start, limits.instructions
        self._slices = board.slices(limits, job.reporter(progress))
        self._first_cycle = self._last_cycle = board.cpu.time.now
        self._caches_before = self._caches()
        self._atomics_before = self._link_atomics()
        self._gpu_ended: float | None = None
        self.copies = Copies(0, 0.0)
        job.on_change = self._changed

    @property
    def gpu_seconds(self) -> float:
        return self._board.seconds_since(self._start) if self._gpu_ended is None else self._gpu_ended

    @property
    def link_atomics(self) -> int:
        return self._link_atomics() - self._atomics_before

    def run(self) -> Status:
        board, job, machine = self._board, self._job, self._board.gpu.machine
        are_apart = self._queue.groups > 0 and not machine.host_link.zero_copy
        link_cycles = max(round(machine.host_link.atomic_ns * machine.cpu.clock_mhz / 1000), 1)
        board.cpu.spaces.translator(job.pool.process.image).link_cycles = link_cycles if are_apart else 0
        if are_apart:  # The GPU need not wait for this, and may finish first.
            self._copy([each.size for each in memory.buffers_of(job.dispatch)], self._is_done)
        if not self._is_done():
            job.pool.wake()
            self._slices.until(self._is_done_or_stuck)
        board.wind_down(self._slices)
        if not job.finished:
            self.copies = Copies(0, 0.0)
        elif are_apart:
            self._copy([each.size for each in memory.may_be_written(job.dispatch)], lambda: False)
        return "finished"

    def cpu_part(self, charged: dict[SourceLine | None, CpuLine]) -> TimedCpuPart:
        cpu, job, code = self._board.cpu, self._job, self._job.dispatch.executable.code
        slots = {cause: sum(each.slots[cause] for each in charged.values()) for cause in CPU_CAUSES if cause != "idle"}
        lines = {
            str(line or NO_LINE): CpuLine(
                code.text_of(line) if line else "",
                each.instructions,
                {cause: n for cause, n in each.slots.items() if n},
            )
            for line, each in charged.items()
        }
        cycles = (self._last_cycle if job.is_done else cpu.time.now) - self._first_cycle
        seconds = cycles / (cpu.machine.cpu.clock_mhz * 1e6)
        caches = between(self._caches_before, self._caches())
        return TimedCpuPart(job.finished, job.instructions, cycles, seconds, slots, lines, caches)

    def _is_done(self) -> bool:
        job, queue = self._job, self._queue
        if job.fault:
            raise Ended("fault")
        if self._most_instructions and job.instructions >= self._most_instructions:
            raise Ended("instructions")
        if self._gpu_ended is None and queue.finished == queue.groups:
            self._gpu_ended = self._board.seconds_since(self._start)
        return job.is_done

    def _is_done_or_stuck(self) -> bool:
        job, lookout = self._job, self._launch.lookout
        if lookout.is_time(job.instructions, job.finished):
            from lanewise.system.cpu.spins import with_threads

            if stall := with_threads(job, lookout.prove(self._queue.groups), lookout.watch.effort):
                self._board.end_stalled(self._launch, stall, partial(stops.stalled, job, stall))
        return self._is_done()

    def _changed(self, has_ended_groups: bool) -> None:
        board, queue = self._board, self._queue
        if has_ended_groups:
            self._last_cycle = max(board.cpu.time.now, board.cpu.placement.cycle)
        if self._job.is_done or self._job.fault:
            board.clock.pause()
        elif queue.started == queue.groups and queue.finished < queue.groups:
            board.clock.at(0, queue)  # The CPU may have taken the last, and then empty slots have another cause.

    def _copy(self, sizes: list[int], is_needless: Callable[[], bool]) -> None:
        board = self._board
        seconds = sum(map(board.gpu.machine.host_link.seconds, sizes))
        self.copies = Copies(self.copies.bytes + sum(sizes), self.copies.simulated_seconds + seconds)
        self._slices.until(is_needless, board.clock.now + board.cycles_in(seconds))

    def _link_atomics(self) -> int:
        return sum(int(seat.hardware.issuer.link_atomics) for seat in self._board.cpu.placement.seats.values())

    def _caches(self) -> dict[str, CacheCounters]:
        board = self._board
        return {} if board.cpu.memory is board.gpu.memory else Readings(board.cpu.memory, 1).caches()
