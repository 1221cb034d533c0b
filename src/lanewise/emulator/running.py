"""Runs a launch without timing, on as many host threads as it is given."""

from functools import cached_property
from math import inf
from time import perf_counter, sleep
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from lanewise.emulator import cores
from lanewise.emulator.crowd import Crowd, claim_of, unclaimed
from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.loops import FAULTED, PAUSED
from lanewise.emulator.stalls.watch import Watch
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Outcome

if TYPE_CHECKING:
    from lanewise.emulator.stalls.stall import Stall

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
    stall: "Stall | None" = None  # or who spins on what

    @classmethod
    def by(cls, stall: "Stall") -> "Halted":
        spin = stall.first_spin
        return cls("deadlock", spin.worker, spin.wavefront, spin.instruction, stall=stall)


class Rescue:
    """Watches workers that hold one work-group each. If those wait for later ones, a `crowd` takes over."""

    def __init__(self, dispatch: Dispatch, workers: list[Worker]) -> None:
        """It adds to the `workers`."""
        self.watch = Watch(dispatch)
        self.crowd: Crowd | None = None
        self._dispatch, self._workers = dispatch, workers

    @property
    def work(self) -> int:
        return self.crowd.work if self.crowd else max(int(worker.state["executed"]) for worker in self._workers)

    def gather(self, paused: list[Worker]) -> None:
        self.crowd = Crowd(self._dispatch, paused, self.work)
        self._workers.append(self.crowd.worker)
        self.watch.restart()

    def stall(self, may_crowd: bool = True) -> "Stall | None":
        """For when the watch says that it is time. The workers must stand still."""
        paused = [worker for worker in self._workers if self.crowd or worker.state["outcome"] == PAUSED]
        stall, claimed = self.watch.prove(paused), sum(len(claim_of(worker)) for worker in paused)
        unstarted = self.crowd.unstarted if self.crowd else claimed + len(unclaimed(self._dispatch))
        if unstarted and may_crowd and not self.crowd and self.watch.wants_company(stall, paused):
            self.gather(paused)
            return None
        if not stall or (self.crowd and self.crowd.can_start_more(stall.groups)):
            return None
        return replace(stall, unstarted=unstarted) if self.watch.outlasts_host(stall, paused) else None


class Run:
    """The calling thread works in slices, and between them looks after the helpers, which run until it stops them."""

    def __init__(self, dispatch: Dispatch, threads: int, limits: Limits) -> None:
        self.workers = [Worker(dispatch, 1)]
        self.halted: Halted | None = None
        self._dispatch = dispatch
        self._groups = int(dispatch.record["group_count"])
        self._unstarted = min(threads, self._groups) - 1
        self._helpers: list[cores.NativeThread] = []
        self._rescue = Rescue(dispatch, self.workers)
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
            self._pause_helpers()
        if faulty := self._first_faulty():
            self.halted = Halted("fault", faulty, int(faulty.state["turn"]))
        elif self.halted:
            return
        elif crowd := self._rescue.crowd:
            if reason != "finished":
                self.halted = Halted(reason, *crowd.place())
        elif reason == "interrupted" or self._is_unfinished():
            busy = max(self.workers, key=lambda worker: bool(worker.state["running"]))
            self.halted = Halted(reason, busy, int(busy.state["turn"]))

    def _work(self, progress: Progress | None) -> Outcome:
        own, length, now = self.workers[0], _FIRST_SLICE, perf_counter()
        watch = self._rescue.watch
        while True:
            if crowd := self._rescue.crowd:
                crowd.run(self._instructions_left())
                if crowd.has_faulted:
                    return "fault"
            elif own.state["outcome"] == PAUSED:
                executed, started = int(own.state["executed"]), perf_counter()
                own.state["pause_at"] = min(executed + length, watch.due)
                own.state["limit"] = executed + self._instructions_left()
                own.run_groups()
                now, ran = perf_counter(), int(own.state["executed"]) - executed
                length = max(16, min(16 * length, int(ran * _SLICE_SECONDS / (now - started + 1e-6))))
            elif (idle := perf_counter() - now) > _SPIN_SECONDS:
                sleep(min(idle / 8, _SLICE_SECONDS))
            if not self._is_unfinished():
                return "finished"
            if not self._instructions_left():
                return "max-instructions"
            if perf_counter() > self._deadline:
                return "max-seconds"
            if self._dispatch.ndrange.is_cooperative and self._groups > 1:
                if not crowd:
                    self._rescue.gather([own])
            elif self._unstarted:
                self._start_helpers()
            finished = self._total("finished_groups")
            if progress:
                progress(finished, self._groups)
            if watch.is_time(self._rescue.work, finished, self.workers) and self._is_deadlocked():
                return "deadlock"

    def _is_deadlocked(self) -> bool:
        self._pause_helpers()
        if stall := self._rescue.stall(may_crowd=not self._first_faulty()):
            self.halted = Halted.by(stall)
        elif not self._rescue.crowd:
            for worker in [each for each in self.workers[1:] if each.state["outcome"] == PAUSED]:
                if not self._start(worker):  # Nobody else can go on with its work-group.
                    raise MemoryError
        return stall is not None

    def _pause_helpers(self) -> None:
        for worker in self.workers:
            worker.state["pause_at"] = 0
        while self._helpers:
            self._helpers.pop().join()

    def _start_helpers(self) -> None:
        """Only once a launch outlasts its first slice, because a tiny one is over before a thread has started."""
        count, self._unstarted = self._unstarted, 0
        for _ in range(count):
            try:
                worker = Worker(self._dispatch, 1)
            except MemoryError:
                return  # the others take its share
            worker.state["limit"] = self._instructions_left()
            self.workers.append(worker)
            if not self._start(worker):
                self.workers.pop()
                return

    def _start(self, worker: Worker) -> bool:
        """Says whether the system had room for its thread."""
        worker.state["pause_at"], allowed = _NO_LIMIT, self._cores
        self._helpers.append(helper := cores.NativeThread())
        core = allowed[len(self._helpers) % len(allowed)]
        return helper.start(self._dispatch.executable.loops["run_groups"], worker.address, core, allowed)

    @cached_property
    def _cores(self) -> list[int]:
        return cores.available()

    def _first_faulty(self) -> Worker | None:
        faulty = [worker for worker in self.workers if worker.state["outcome"] == FAULTED]
        return min(faulty, key=lambda worker: int(worker.state["group"]), default=None)

    def _is_unfinished(self) -> bool:
        """Lower work-groups run on after a fault, so that the one reported does not depend on the threads."""
        if crowd := self._rescue.crowd:
            return not crowd.is_done
        unfinished = [worker for worker in self.workers if worker.state["outcome"] == PAUSED]
        if unfinished and (faulty := self._first_faulty()):
            return any(worker.state["group"] < faulty.state["group"] for worker in unfinished)
        return bool(unfinished)

    def _instructions_left(self) -> int:
        return max(0, self._most_instructions - self._total("executed"))

    def _total(self, field: str) -> int:
        return sum(int(worker.state[field]) for worker in self.workers)
