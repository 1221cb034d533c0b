"""Runs a launch on both sides without timing. They take turns, as if each instruction took one cycle."""

from collections.abc import Callable
from time import perf_counter

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.loops import FAULTED, PAUSED
from lanewise.guest.linux.turns import Turns
from lanewise.limits import Limits
from lanewise.machines import Machine
from lanewise.progress import Progress
from lanewise.result import Outcome
from lanewise.system.cpu.pool import Job, Pool, linux_for

_TURN_NS = 4000


class UntimedGpu:
    def __init__(self, dispatch: Dispatch) -> None:
        self.worker = Worker(dispatch, 1)
        self._record = dispatch.record
        self._record["shares"] = 2**62  # so that it takes one work-group at a time

    @property
    def groups(self) -> int:
        return int(self._record["group_count"])

    @groups.setter
    def groups(self, count: int) -> None:
        self._record["group_count"] = count

    @property
    def started(self) -> int:
        return min(int(self._record["next_group"]), self.groups)

    @property
    def finished(self) -> int:
        return int(self.worker.state["finished_groups"])


class UntimedPair:
    def __init__(self, machine: Machine) -> None:
        self.pool = Pool(linux_for(machine))
        self._turns = Turns(self.pool.linux)
        self._gpu_turn = round(_TURN_NS * machine.gpu.compute_units * machine.gpu.clock_mhz / 1000)

    def run(self, job: Job, gpu: UntimedGpu, limits: Limits, progress: Progress | None) -> Outcome:
        """The pool is working on the job."""
        try:
            self.pool.wake()
            return self._take_turns(job, gpu.worker, limits, job.reporter(progress))
        except KeyboardInterrupt:
            return "interrupted"

    def _take_turns(self, job: Job, gpu: Worker, limits: Limits, report: Callable[[], None]) -> Outcome:
        linux, state, started = self.pool.linux, gpu.state, perf_counter()
        state["limit"] = most = limits.instructions or 2**62
        self._turns.last_instruction = last = linux.instructions + most
        status, gpu_turn, turn_ends = PAUSED, 1, linux.now  # The GPU's first turn only starts a work-group.
        while not job.is_done:
            if max(job.instructions, int(state["executed"])) >= most:
                return "max-instructions"
            if limits.seconds is not None and perf_counter() - started > limits.seconds:
                return "max-seconds"
            report()
            if status == PAUSED:
                state["pause_at"] = int(state["executed"]) + gpu_turn
                if (status := gpu.run_groups()) == FAULTED:
                    return "fault"
            gpu_turn, turn_ends = self._gpu_turn, turn_ends + _TURN_NS
            while linux.now < turn_ends and linux.instructions < last and self._turns.step():
                if job.fault:
                    return "fault"
        return "finished"
