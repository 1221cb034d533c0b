"""Runs a launch on both sides without timing. They take turns, as if each instruction took one cycle."""

from collections.abc import Callable
from time import perf_counter

from lanewise.cpu.linux.turns import Turns
from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.loops import FAULTED, PAUSED
from lanewise.emulator.running import Rescue
from lanewise.emulator.stalls.stall import Stall
from lanewise.machines import Machine
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Outcome
from lanewise.system.cpu.pool import Job, Pool, linux_for

_TURN_NS = 4000
_INSTRUCTIONS_PER_WORK = 4  # So many of the CPU's take as long to emulate as one of the GPU's.


class UntimedGpu:
    def __init__(self, dispatch: Dispatch) -> None:
        self.worker = Worker(dispatch, 1)
        self.workers = [self.worker]
        self.rescue = Rescue(dispatch, self.workers)
        self.stall: Stall | None = None  # of both sides, once that has ended the launch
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
        return sum(int(worker.state["finished_groups"]) for worker in self.workers)

    @property
    def executed(self) -> int:
        return sum(int(worker.state["executed"]) for worker in self.workers)

    def place(self) -> tuple[Worker, int]:
        return self.rescue.crowd.place() if self.rescue.crowd else (self.worker, int(self.worker.state["turn"]))

    def run(self, instructions: int, limit: int) -> bool:
        """About so many, within a limit for the whole launch. False after a fault."""
        state, pause_at = self.worker.state, self.executed + instructions
        if crowd := self.rescue.crowd:
            while not (crowd.is_done or crowd.has_faulted) and self.executed < min(pause_at, limit):
                crowd.run(limit - self.executed)
            return not crowd.has_faulted
        if state["outcome"] == PAUSED:
            state["pause_at"], state["limit"] = pause_at, limit
            self.worker.run_groups()
        return bool(state["outcome"] != FAULTED)


class UntimedPair:
    def __init__(self, machine: Machine) -> None:
        self.pool = Pool(linux_for(machine))
        self._turns = Turns(self.pool.linux)
        self._gpu_turn = round(_TURN_NS * machine.gpu.compute_units * machine.gpu.clock_mhz / 1000)

    def run(self, job: Job, gpu: UntimedGpu, limits: Limits, progress: Progress | None) -> Outcome:
        """The pool is working on the job."""
        try:
            self.pool.wake()
            return self._take_turns(job, gpu, limits, job.reporter(progress))
        except KeyboardInterrupt:
            return "interrupted"

    def _take_turns(self, job: Job, gpu: UntimedGpu, limits: Limits, report: Callable[[], None]) -> Outcome:
        linux, most, started = self.pool.linux, limits.instructions or 2**62, perf_counter()
        self._turns.last_instruction = last = linux.instructions + most
        gpu_turn, turn_ends = 1, linux.now  # The GPU's first turn only starts a work-group.
        while not job.is_done:
            if max(job.instructions, gpu.executed) >= most:
                return "max-instructions"
            if limits.seconds is not None and perf_counter() - started > limits.seconds:
                return "max-seconds"
            report()
            if _is_stuck(job, gpu):
                return "deadlock"
            if not gpu.run(gpu_turn, most):
                return "fault"
            gpu_turn, turn_ends = self._gpu_turn, turn_ends + _TURN_NS
            while linux.now < turn_ends and linux.instructions < last and self._turns.step():
                if job.fault:
                    return "fault"
        return "finished"


def _is_stuck(job: Job, gpu: UntimedGpu) -> bool:
    watch = gpu.rescue.watch
    work = gpu.rescue.work + job.instructions // _INSTRUCTIONS_PER_WORK
    if watch.is_time(work, gpu.finished + job.finished, gpu.workers):
        from lanewise.system.cpu.spins import with_threads

        gpu.stall = with_threads(job, gpu.rescue.stall(), watch.effort)
    return gpu.stall is not None
