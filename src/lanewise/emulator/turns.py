"""Runs a launch without timing, a batch at a time, so that its observers see all of the trace."""

from collections import deque
from time import perf_counter

from msgspec.structs import replace

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Halted
from lanewise.emulator.stalls.watch import Watch
from lanewise.emulator.state import Status
from lanewise.emulator.stepping import Stepper
from lanewise.emulator.trace import BATCH_WORDS, FIRST_FAULT
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Outcome

_WORK = 256  # that an observed instruction counts as


class _Slot:
    def __init__(self, stepper: Stepper, number: int) -> None:
        self.stepper, self.number = stepper, number
        self.statuses, self.traced = stepper.wavefronts["status"].data, stepper.wavefronts["traced"].data
        self.ready, self.waiting = deque[int](), deque[int]()  # wavefronts

    def start(self, group: int) -> None:
        first = self.number * self.stepper.dispatch.wavefronts_per_group
        self.ready.extend(range(first, first + self.stepper.start_group(self.number, group)))

    def end_turn(self) -> None:
        wavefront = self.ready.popleft()
        if (status := self.statuses[wavefront]) != Status.ENDED:
            (self.waiting if status == Status.AT_BARRIER else self.ready).append(wavefront)
        if not self.ready:
            self.ready, self.waiting = self.waiting, self.ready


class Turns:
    """The wavefronts of one work-group take turns; then the next starts. If it waits for later ones, they join it."""

    def __init__(self, dispatch: Dispatch, limits: Limits) -> None:
        self.workers = [Stepper(dispatch, 1)]
        self.halted: Halted | None = None
        self._dispatch, self._limits = dispatch, limits
        self._watch = Watch(dispatch)
        self._resident, self._vacant = deque[_Slot](), deque([_Slot(self.workers[0], 0)])
        self._place = self.workers[0], 0
        self._groups, self._started = dispatch.ndrange.group_count, 0
        self._began = perf_counter()

    def execute(self, progress: Progress | None) -> None:
        try:
            reason = self._run(progress)
        except KeyboardInterrupt:
            reason = "interrupted"
        if reason != "finished":
            self.halted = self.halted or Halted(reason, *self._place)

    def _run(self, progress: Progress | None) -> Outcome:
        limits, resident, executed = self._limits, self._resident, 0
        while True:
            while self._vacant and self._started < self._groups:
                resident.append(self._vacant.popleft())
                resident[-1].start(self._started)
                self._started += 1
            if not resident:
                return "finished"
            slot, finished = resident[0], self._started - len(resident)
            self._place = stepper, wavefront = slot.stepper, slot.ready[0]
            if limits.instructions is not None:
                if executed >= limits.instructions:
                    return "max-instructions"
                stepper.state["limit"] = min(BATCH_WORDS, limits.instructions - executed)
            if limits.seconds is not None and perf_counter() - self._began > limits.seconds:
                return "max-seconds"
            if progress:
                progress(finished, self._groups)
            if self._is_deadlocked(executed * _WORK, finished):
                return "deadlock"
            before = slot.traced[wavefront]
            if stepper.advance(wavefront, executed) >= FIRST_FAULT:
                return "fault"
            executed += slot.traced[wavefront] - before
            slot.end_turn()
            (resident if slot.ready else self._vacant).append(resident.popleft())

    def _is_deadlocked(self, work: int, finished: int) -> bool:
        if not self._watch.is_time(work, finished, self.workers):
            return False
        stall, unstarted = self._watch.prove(self.workers), self._groups - self._started
        if unstarted and len(self.workers) == 1 and self._watch.wants_company(stall, self.workers):
            # Observers tell wavefronts apart by their numbers, so its first slot stays empty.
            self.workers.append(stepper := Stepper(self._dispatch, room := self._dispatch.most_resident()))
            self._vacant.extend(_Slot(stepper, number) for number in range(1, room))
            self._watch.restart()
        elif stall and self._watch.outlasts_host(stall, self.workers):
            self.halted = Halted.by(replace(stall, unstarted=unstarted))
        return self.halted is not None
