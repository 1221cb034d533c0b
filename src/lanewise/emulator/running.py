"""Runs a launch without timing, on as many host threads as it is given."""

from itertools import cycle, islice
from math import inf
from time import perf_counter, sleep

from msgspec import Struct

from lanewise.emulator import cores
from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.loops import FAULTED, PAUSED
from lanewise.limits import Limits
from lanewise.progress import Progress
from lanewise.result import Outcome

_FIRST_SLICE = 1 << 12  # instructions
_SLICE_SECONDS = 0.02  # native code cannot be interrupted, so it returns about this often
_SPIN_SECONDS = 0.001  # most waits for the helpers are shorter, and a sleep would overshoot them
_SHARES_PER_THREAD = 8
_NO_LIMIT = 2**62


class Halted(Struct, frozen=True):
    """Why and where a run ended early."""

    reason: Outcome
    worker: Worker
    wavefront: int
    instruction: int | None = None  # if it is not the one that the emulator has reached
    waiting: tuple[str, ...] = ()  # after a deadlock, what each component waits for


class Run:
    """The calling thread works in slices, and between them looks after the helpers, which run until it stops them."""

    def __init__(self, dispatch: Dispatch, threads: int, limits: Limits) -> None:
        self.workers = [Worker(dispatch, 1)]
        self.halted: Halted | None = None
        self._dispatch = dispatch
        self._groups = int(dispatch.record["group_count"])
        self._unstarted = min(threads, self._groups) - 1
        self._helpers: list[cores.NativeThread] = []
        self._most_instructions = limits.instructions or _NO_LIMIT
        self._deadline = inf if limits.seconds is None else perf_counter() + limits.seconds
        dispatch.record["shares"] = threads * _SHARES_PER_THREAD

    def execute(self, progress: Progress | None) -> None:
        """The callback may raise KeyboardInterrupt to stop the run."""
        try:
            reason = self._work(progress)
        except KeyboardInterrupt:
            reason = "interrupted"
        finally:
            for worker in self.workers:
                worker.state["pause_at"] = 0
            for helper in self._helpers:
                helper.join()
        if faulty := self._first_faulty():
            self.halted = Halted("fault", faulty, int(faulty.state["turn"]))
        elif reason == "interrupted" or self._is_unfinished():
            busy = max(self.workers, key=lambda worker: bool(worker.state["running"]))
            self.halted = Halted(reason, busy, int(busy.state["turn"]))

    def _work(self, progress: Progress | None) -> Outcome:
        own, length, now = self.workers[0], _FIRST_SLICE, perf_counter()
        while True:
            if own.state["outcome"] == PAUSED:
                executed, started = int(own.state["executed"]), perf_counter()
                own.state["pause_at"], own.state["limit"] = executed + length, executed + self._instructions_left()
                own.run_groups()
                now = perf_counter()
                length = max(16, min(16 * length, int(length * _SLICE_SECONDS / (now - started + 1e-6))))
            elif (idle := perf_counter() - now) > _SPIN_SECONDS:
                sleep(min(idle / 8, _SLICE_SECONDS))
            if not self._is_unfinished():
                return "finished"
            if not self._instructions_left():
                return "max-instructions"
            if perf_counter() > self._deadline:
                return "max-seconds"
            if self._unstarted:
                self._start_helpers()
            if progress:
                progress(self._total("finished_groups"), self._groups)

    def _start_helpers(self) -> None:
        """Only once a launch outlasts its first slice, because a tiny one is over before a thread has started."""
        count, self._unstarted, allowed = self._unstarted, 0, cores.available()
        for core in islice(cycle(allowed), 1, 1 + count):
            try:
                worker = Worker(self._dispatch, 1)
            except MemoryError:
                return  # the others take its share
            worker.state["pause_at"], worker.state["limit"] = _NO_LIMIT, self._instructions_left()
            self.workers.append(worker)
            self._helpers.append(helper := cores.NativeThread())
            if not helper.start(self._dispatch.executable.loops["run_groups"], worker.address, core, allowed):
                self.workers.pop()
                return

    def _first_faulty(self) -> Worker | None:
        faulty = [worker for worker in self.workers if worker.state["outcome"] == FAULTED]
        return min(faulty, key=lambda worker: int(worker.state["group"]), default=None)

    def _is_unfinished(self) -> bool:
        """Lower work-groups run on after a fault, so that the one reported does not depend on the threads."""
        unfinished = [worker for worker in self.workers if worker.state["outcome"] == PAUSED]
        if unfinished and (faulty := self._first_faulty()):
            return any(worker.state["group"] < faulty.state["group"] for worker in unfinished)
        return bool(unfinished)

    def _instructions_left(self) -> int:
        return max(0, self._most_instructions - self._total("executed"))

    def _total(self, field: str) -> int:
        return sum(int(worker.state[field]) for worker in self.workers)
