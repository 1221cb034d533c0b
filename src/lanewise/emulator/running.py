"""Runs a launch without timing, on as many host threads as it is given."""

import threading
import time
from itertools import cycle, islice

from msgspec import Struct

from lanewise.emulator import cores
from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.loops import FAULTED, PAUSED
from lanewise.limits import Limits
from lanewise.progress import Progress
from lanewise.result import Outcome

_FIRST_SLICE = 1 << 12  # instructions
_SLICE_SECONDS = 0.02  # native code cannot be interrupted, so it returns about this often
_CLAIMS_PER_THREAD = 64


class Halted(Struct, frozen=True):
    """Why and where a run ended early."""

    reason: Outcome
    worker: Worker
    wavefront: int
    instruction: int | None = None  # if it is not the one that the emulator has reached
    waiting: tuple[str, ...] = ()  # after a deadlock, what each component waits for


class Run:
    def __init__(self, dispatch: Dispatch, threads: int, limits: Limits) -> None:
        groups = dispatch.ndrange.group_count
        self.workers = [Worker(dispatch, 1)]
        self.halted: Halted | None = None
        dispatch.record["claim"] = max(1, groups // (threads * _CLAIMS_PER_THREAD))
        self._dispatch = dispatch
        self._groups = groups
        self._threads = min(threads, groups)
        self._helpers: list[threading.Thread] = []
        self._most_instructions = limits.instructions or 2**62
        self._deadline = None if limits.seconds is None else time.perf_counter() + limits.seconds
        self._interrupted = False
        self._lock = threading.Lock()

    def execute(self, progress: Progress | None) -> None:
        try:
            self._work(self.workers[0], progress)
            for helper in self._helpers:
                while helper.is_alive():
                    helper.join(_SLICE_SECONDS)
                    self._report(progress)
        except BaseException as error:
            self._interrupted = True
            for helper in filter(threading.Thread.is_alive, self._helpers):
                helper.join()
            if not isinstance(error, KeyboardInterrupt):
                raise
            self._halt("interrupted", max(self.workers, key=lambda worker: bool(worker.state["running"])))

    def _start_helpers(self) -> None:
        """Only once a launch outlasts its first slice, because a tiny one is over before a thread has started."""
        missing, self._threads = self._threads - 1, 1
        for core in islice(cycle(cores.available()), 1, 1 + missing):
            self._helpers.append(threading.Thread(target=self._help, args=(core,)))
            self._helpers[-1].start()

    def _help(self, core: int) -> None:
        cores.start_on(core)
        try:
            worker = Worker(self._dispatch, 1)
        except MemoryError:
            return  # the others take its share
        self.workers.append(worker)
        self._work(worker, None)

    def _work(self, worker: Worker, progress: Progress | None) -> None:
        length = _FIRST_SLICE
        while True:
            executed = int(worker.state["executed"])
            worker.state["pause_at"], worker.state["limit"] = executed + length, executed + self._instructions_left()
            started = time.perf_counter()
            status = worker.run_groups()
            now = time.perf_counter()
            length = max(16, min(16 * length, int(length * _SLICE_SECONDS / (now - started + 1e-6))))
            if status == FAULTED:
                self._halt("fault", worker)
            if status != PAUSED:
                return
            if reason := self._reason_to_stop(now):
                self._halt(reason, worker)
                return
            if self.halted and not self._may_fault_earlier(worker, self.halted):
                return
            if self._threads > 1:
                self._start_helpers()
            self._report(progress)

    def _report(self, progress: Progress | None) -> None:
        """The callback may raise KeyboardInterrupt to stop the run."""
        if progress:
            progress(sum(int(worker.state["finished_groups"]) for worker in self.workers), self._groups)

    def _instructions_left(self) -> int:
        return max(0, self._most_instructions - sum(int(worker.state["executed"]) for worker in self.workers))

    def _reason_to_stop(self, now: float) -> Outcome | None:
        if self._interrupted:
            return "interrupted"
        if not self._instructions_left():
            return "max-instructions"
        return "max-seconds" if self._deadline is not None and now > self._deadline else None

    @staticmethod
    def _may_fault_earlier(worker: Worker, halted: Halted) -> bool:
        """Lower work-groups run on after a fault, so that the one reported does not depend on the threads."""
        return halted.reason == "fault" and bool(worker.state["group"] < halted.worker.state["group"])

    def _halt(self, reason: Outcome, worker: Worker) -> None:
        with self._lock:
            if self.halted is None or (reason == "fault" and worker.state["group"] < self.halted.worker.state["group"]):
                self.halted = Halted(reason, worker, int(worker.state["turn"]))
