"""Runs the clock for one launch, on any core. It stays interpreted, because compiled code never sees Ctrl-C."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Literal

from lanewise.limits import Limits
from lanewise.progress import Progress
from lanewise.timing.clock import NEVER, Halt
from lanewise.timing.groups import GroupQueue, Member
from lanewise.timing.network.interconnect import Deadlock

EVENTS_PER_SLICE = 2000
PROGRESS_SECONDS = 0.05

Status = Literal["finished", "fault", "instructions", "cycles", "seconds", "interrupted", "deadlock"]
"""How a launch ended. A limit goes by its name in `Limits`."""


def simulate(
    queue: GroupQueue,
    wavefronts: Sequence[Member],
    limits: Limits,
    progress: Progress | None,
    wind_down: Callable[[], None] = lambda: None,
) -> tuple[Status, int]:
    """Returns how it ended, and the number of the wavefront that faulted or met the limit, or else of the oldest.

    `wind_down` is called once the work-groups are done, and the launch lasts until what it starts is over too.
    """
    return ending_of(lambda: _run_slices(queue, limits, progress, wind_down), wavefronts)


def ending_of(run: Callable[[], Status], wavefronts: Sequence[Member]) -> tuple[Status, int]:
    try:
        status = run()
    except Halt as halt:
        return halt.args[0], halt.args[1]
    except Deadlock:
        status = "deadlock"
    except KeyboardInterrupt:
        status = "interrupted"
    if status == "finished":
        return status, -1
    return status, min(wavefronts, key=lambda each: (not each.running, each.at_barrier, each.launched)).number


def _run_slices(queue: GroupQueue, limits: Limits, progress: Progress | None, wind_down: Callable[[], None]) -> Status:
    clock = queue.clock
    last_cycle = NEVER if limits.cycles is None else min(clock.now + max(limits.cycles, 1), NEVER)
    began = reported = monotonic()
    while True:
        clock.run(last_cycle, EVENTS_PER_SLICE)
        if clock.is_idle() and queue.finished == queue.groups:
            wind_down()
        if clock.is_idle():
            return "finished" if queue.finished == queue.groups else "deadlock"
        if clock.now == last_cycle:
            return "cycles"
        now = monotonic()
        if limits.seconds is not None and now - began >= limits.seconds:
            return "seconds"
        if progress is not None and now - reported >= PROGRESS_SECONDS:
            reported = now
            progress(queue.finished, queue.groups)
