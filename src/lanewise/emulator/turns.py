"""Runs a launch without timing, a batch at a time, so that its observers see all of the trace."""

from collections import deque
from time import perf_counter

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Halted
from lanewise.emulator.state import Status
from lanewise.emulator.stepping import Stepper
from lanewise.emulator.trace import BATCH_WORDS
from lanewise.limits import Limits
from lanewise.progress import Progress
from lanewise.result import Outcome


class Turns:
    """The wavefronts of one work-group take turns; then the next starts."""

    def __init__(self, dispatch: Dispatch, limits: Limits) -> None:
        self._stepper = Stepper(dispatch, 1)
        self.workers = [self._stepper]
        self.halted: Halted | None = None
        self._limits = limits
        self._wavefront = 0
        self._started = perf_counter()

    def execute(self, progress: Progress | None) -> None:
        try:
            reason = self._run(progress)
        except KeyboardInterrupt:
            reason = "interrupted"
        if reason != "finished":
            self.halted = Halted(reason, self._stepper, self._wavefront)

    def _run(self, progress: Progress | None) -> Outcome:
        stepper, limits, groups = self._stepper, self._limits, self._stepper.dispatch.ndrange.group_count
        counts, statuses = stepper.steps["executed"], stepper.wavefronts["status"]
        for group in range(groups):
            ready, waiting = deque(range(stepper.start_group(0, group))), deque[int]()
            while ready:
                self._wavefront = wavefront = ready.popleft()
                executed = int(counts.sum())
                if limits.instructions is not None:
                    if executed >= limits.instructions:
                        return "max-instructions"
                    stepper.state["limit"] = min(BATCH_WORDS, limits.instructions - executed)
                if limits.seconds is not None and perf_counter() - self._started > limits.seconds:
                    return "max-seconds"
                if progress:
                    progress(group, groups)
                if stepper.advance(wavefront, executed):
                    return "fault"
                if (status := int(statuses[wavefront])) != Status.ENDED:
                    (waiting if status == Status.AT_BARRIER else ready).append(wavefront)
                if not ready:
                    ready, waiting = waiting, ready
        return "finished"
