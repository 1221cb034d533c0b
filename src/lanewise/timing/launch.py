"""Runs the clock for one launch. It stays interpreted, because compiled code never sees Ctrl-C."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from lanewise.emulator.dispatch import Worker
from lanewise.emulator.stalls.watch import Watch
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Outcome
from lanewise.timing.clock import NEVER, Clock, Halt
from lanewise.timing.groups import GroupQueue, Member
from lanewise.timing.network.interconnect import Deadlock

if TYPE_CHECKING:
    from lanewise.emulator.stalls.stall import Stall

EVENTS_PER_SLICE = 2000
PROGRESS_SECONDS = 0.05
_TIMED_WORK = 8  # A timed instruction takes about as long as so many that are only emulated.
_SLICES_PER_LOOK = 8

Status = Literal["finished", "fault", "instructions", "cycles", "seconds", "interrupted", "deadlock"]
"""How a launch ended. A limit goes by its name in `Limits`."""
OUTCOMES: dict[str, Outcome] = {
    "fault": "fault",
    "deadlock": "deadlock",
    "interrupted": "interrupted",
    "instructions": "max-instructions",
    "cycles": "max-cycles",
    "seconds": "max-seconds",
}


class Ended(Exception):
    """Ends a launch between two cycles, with a `Status`."""


class Lookout:
    """Ends a launch whose wavefronts can only spin."""

    def __init__(self, worker: Worker, queue: GroupQueue) -> None:
        self.watch = Watch(worker.dispatch)
        self.stall: Stall | None = None  # once it has ended the launch
        self._worker, self._queue = worker, queue
        self._slices = 0

    def look(self) -> None:
        """To be called after each slice."""
        if self.is_time():
            stall = self.prove(self._worker.dispatch.ndrange.group_count)
            self.end_if(stall if stall and self.outlasts_host(stall) else None)

    def outlasts_host(self, stall: "Stall") -> bool:
        return self.watch.outlasts_host(stall, [self._worker])

    def is_time(self, other_work: int = 0, other_groups: int = 0) -> bool:
        """The arguments count what the CPU has done of the launch."""
        self._slices += 1
        if self._slices % _SLICES_PER_LOOK:
            return False
        untimed = int(self._worker.state["executed"])
        work = untimed + _TIMED_WORK * (int(self._worker.steps["executed"].sum()) - untimed + other_work)
        return self.watch.is_time(work, self._queue.finished + other_groups, [self._worker])

    def prove(self, groups: int, slots: int = 0) -> "Stall | None":
        """The GPU is to run so many work-groups, in so many `slots` if the launch has not got all of its own."""
        stall, unstarted = self.watch.prove([self._worker]), groups - self._queue.started + self._queue.waiting
        slots = slots or len(self._worker.wavefronts) // self._worker.dispatch.wavefronts_per_group
        is_final = stall and (stall.groups == slots or not unstarted or self._queue.is_blocked())
        return replace(stall, unstarted=unstarted) if stall and is_final else None

    def end_if(self, stall: "Stall | None") -> None:
        if stall:
            self.stall = stall
            raise Ended("deadlock")


class Slices:
    """Runs a clock within the limits of a launch that begins now. It calls `look` after each slice."""

    def __init__(
        self, clock: Clock, limits: Limits, report: Callable[[], None], look: Callable[[], None] = lambda: None
    ) -> None:
        self._clock, self._seconds, self._report, self._look = clock, limits.seconds, report, look
        self._last_cycle = NEVER if limits.cycles is None else min(clock.now + max(limits.cycles, 1), NEVER)
        self._began = self._reported = monotonic()
        self._has_run = False

    def until(self, is_done: Callable[[], bool], cycle: int = NEVER) -> None:
        """Or until that cycle is over."""
        clock = self._clock
        while not is_done() and clock.now < cycle:
            self._check()
            self._has_run = True
            if not clock.is_idle():
                clock.run(min(cycle, self._last_cycle), EVENTS_PER_SLICE)
            elif cycle == NEVER:
                raise Ended("deadlock")
            else:
                clock.now = min(cycle, self._last_cycle)

    def _check(self) -> None:
        self._look()
        if self._clock.now == self._last_cycle:
            raise Ended("cycles")
        now = monotonic()
        if self._has_run and self._seconds is not None and now - self._began >= self._seconds:
            raise Ended("seconds")
        if now - self._reported >= PROGRESS_SECONDS:
            self._reported = now
            self._report()


def simulate(
    queue: GroupQueue,
    wavefronts: Sequence[Member],
    limits: Limits,
    progress: Progress | None,
    lookout: Lookout,
    wind_down: Callable[[Slices], None],
) -> tuple[Status, int]:
    """Returns how it ended, and the number of the wavefront that faulted or met the limit, or else of the oldest.

    `wind_down` is called once the work-groups are done, and the launch lasts until what it starts is over too.
    """

    def report() -> None:
        if progress:
            progress(queue.finished, queue.groups)

    return ending_of(
        lambda: _run_slices(queue, Slices(queue.clock, limits, report, lookout.look), wind_down), wavefronts
    )


def ending_of(run: Callable[[], Status], wavefronts: Sequence[Member]) -> tuple[Status, int]:
    try:
        status = run()
    except Halt as halt:
        return halt.args[0], halt.args[1]
    except Ended as end:
        status = end.args[0]
    except Deadlock:
        status = "deadlock"
    except KeyboardInterrupt:
        status = "interrupted"
    if status == "finished":
        return status, -1
    return status, oldest_of(wavefronts)


def oldest_of(wavefronts: Sequence[Member]) -> int:
    return min(wavefronts, key=lambda each: (not each.running, each.at_barrier, each.launched)).number


def _run_slices(queue: GroupQueue, slices: Slices, wind_down: Callable[[Slices], None]) -> Status:
    slices.until(queue.clock.is_idle)
    if queue.finished < queue.groups:
        return "deadlock"
    wind_down(slices)
    return "finished"
