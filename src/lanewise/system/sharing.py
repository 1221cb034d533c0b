"""Timed launches that share the GPU. Each comes when it is ready, and whoever waits runs the clock in pieces."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from math import ceil
from time import perf_counter
from typing import NamedTuple

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Halted
from lanewise.emulator.stalls.stall import Footprint, Stall, are_independent
from lanewise.model.recording import Span
from lanewise.model.result import Stop, TimedResult
from lanewise.system.launcher import Launcher, identity_of
from lanewise.system.printf import Printer
from lanewise.system.stops import Ending, stalled
from lanewise.system.streams import Launch
from lanewise.system.tally import timed_fields
from lanewise.timing.clock import NEVER, Halt
from lanewise.timing.gpu import launch as timed
from lanewise.timing.gpu.company import Company
from lanewise.timing.launch import Ended, Slices, Status, ending_of, oldest_of


class Over(NamedTuple):
    """A launch that has left the GPU. Times are nanoseconds."""

    launch: Launch
    result: TimedResult | Exception
    start: int
    end: int
    shared_cycles: int = 0


@dataclass(eq=False)
class _Run:
    launch: Launch
    seat: int
    dispatch: Dispatch
    until_finished: ExitStack
    host_seconds: float = 0.0
    # The rest is there once it has found room.
    start: int = field(init=False)
    first_cycle: int = field(init=False)  # as the recorder counts
    slices: Slices = field(init=False)


class SharedGpu:
    def __init__(self, device: Launcher, origin: Callable[[], int]) -> None:
        """`origin` gives the time at which the timeline starts."""
        self._device, self._gpu, self._origin = device, device.gpu, origin
        self._company: Company | None = None
        self._runs: dict[timed.Launch, _Run] = {}  # the oldest first
        self._waiting: _Run | None = None  # for room
        self._cycles_per_ns = device.machine.gpu.clock_mhz / 1000
        self._anchor = 0, 0  # a time and its cycle. An idle GPU's clock need not run.
        self._idle_at = 0
        self._stalls: dict[timed.Launch, Stall] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._runs or self._waiting)

    @property
    def is_running(self) -> bool:
        return bool(self._runs)

    @property
    def is_open(self) -> bool:
        """Whether another launch may be added."""
        return not self._waiting and (not self._company or self._company.is_open)

    @property
    def now(self) -> int:
        time, cycle = self._anchor
        return time + round(int(self._gpu.clock.now - cycle) / (self._device.machine.gpu.clock_mhz * 1e6) * 1e9)

    @property
    def kernels(self) -> str:
        return ", ".join(dict.fromkeys(run.launch.kernel.info.title for run in self._runs.values()))

    def has_reached(self, time: int) -> bool:
        return bool(self._runs) and self._gpu.clock.now >= self._cycle_at(time)

    def add(self, launch: Launch, print_to: Printer) -> None:
        device = self._device
        seat = next(seat for seat in count() if all(run.seat != seat for run in self._runs.values()))
        loaded = device.load(launch.kernel, launch.ndrange)
        with ExitStack() as stack:
            dispatch = stack.enter_context(loaded.launched(launch.ndrange, launch.arguments, print_to, seat))
            dispatch.shrink_stacks()
            device.attend(dispatch)
            self._waiting = _Run(launch, seat, dispatch, stack.pop_all())

    def advance(self, now: int, until: int | None, is_wanted: Callable[[], object]) -> list[Over]:
        """Runs until that time, until something changes here, or until the caller `is_wanted` for something else."""
        if run := self._waiting:
            try:
                self._admit(run, now)
            except Exception as error:
                return self._turn_away(error, now)
        began, runs = perf_counter(), self._runs.values()
        try:
            with self._gpu.running():
                status, culprit = self._run(until, is_wanted)
        except Exception as error:  # of a policy, for one
            return self._give_up(error)
        for run in runs:
            run.host_seconds += (perf_counter() - began) / len(runs)
        if status != "finished":
            return self.stop(status, culprit)
        return [self._leave(launch, None) for launch in self._finished()]

    def stop(self, status: Status, culprit: tuple[timed.Launch, int] | None = None) -> list[Over]:
        """A launch that stops leaves the clock in the middle of a cycle, so the others cannot go on."""
        if status in ("cycles", "seconds") and self._runs:
            culprit = (oldest := next(iter(self._runs))), oldest_of(oldest.wavefronts())
        endings: dict[timed.Launch, Halted | Ending | None] = {}
        for launch, run in self._runs.items():
            if culprit and launch is not culprit[0]:
                endings[launch] = _stopped_with(run.dispatch, self._runs[culprit[0]].dispatch)
                continue
            wavefront, board = culprit[1] if culprit else oldest_of(launch.wavefronts()), self._device.board
            launch.lookout.stall = self._stalls.get(launch)
            if board:
                endings[launch] = board.outcome(launch, self._device.limits, status, wavefront).halted
            else:
                endings[launch] = self._gpu.outcome(launch, status, wavefront).halted
        self._stalls = {}
        return [self._leave(launch, ending) for launch, ending in endings.items()]

    def abandon(self) -> list[Over]:
        """Stops the launches that run, and drops the one that waits for room."""
        return self._turn_away(InterruptedError(), 0) + self.stop("interrupted")

    def _turn_away(self, error: Exception, now: int) -> list[Over]:
        run, self._waiting = self._waiting, None
        if run is None:
            return []
        run.until_finished.close()
        return [Over(run.launch, error, now, now)]

    def _cycle_at(self, time: int) -> int:
        start, cycle = self._anchor
        return cycle + ceil((time - start) * self._cycles_per_ns)

    def _admit(self, run: _Run, now: int) -> None:
        device, company = self._device, self._company
        with self._gpu.running():
            if company is None:
                if device.board:
                    device.board.keep_counts()
                self._company = company = Company(self._gpu, run.dispatch, device.limits)
                self._anchor = max(now, self._idle_at), self._gpu.clock.now
            elif company.has_room(run.dispatch):
                company.join(run.dispatch, device.limits)
            else:
                return
        board, limits = device.board, device.limits
        run.start, run.first_cycle = max(now, self.now), device.recorder.cycle + 1 if device.recorder else 0
        run.slices = board.slices(limits, self._report) if board else Slices(self._gpu.clock, limits, self._report)
        self._runs[company.newest], self._waiting = run, None

    def _run(
        self, until: int | None, is_wanted: Callable[[], object]
    ) -> tuple[Status, tuple[timed.Launch, int] | None]:
        """Unless it has "finished" this piece, it may name the launch and the wavefront that it stopped for."""
        company, culprit = self._company, None
        assert company
        company.has_changed, company.is_awaited = False, self._waiting is not None
        oldest, run = next(iter(self._runs.items()))  # It is the first to reach a limit.

        def is_done() -> bool:
            if company.has_changed or is_wanted():
                return True
            if until is None:  # Otherwise a command is about to finish, and the next may end any wait.
                self._look_for_deadlock()
            return False

        def piece() -> Status:
            nonlocal culprit
            try:
                run.slices.until(is_done, NEVER if until is None else self._cycle_at(until))
            except Halt as halt:
                culprit = next(launch for launch in self._runs if launch.kernel is halt.args[2]), halt.args[1]
                raise
            if len(finished := self._finished()) == len(self._runs):
                (self._device.board or self._gpu).wind_down(run.slices)
                self._gpu.outcome(oldest, "finished", -1)
            elif finished and not self._gpu.model.pipe:
                self._gpu.memory.end_launch()
            return "finished"

        return ending_of(piece, oldest.dispatcher.slots[0].wavefronts)[0], culprit

    def _finished(self) -> list[timed.Launch]:
        return [launch for launch in self._runs if launch.dispatcher.finished == launch.dispatcher.groups]

    def _report(self) -> None:
        if progress := self._device.progress:
            queues = [launch.dispatcher for launch in self._runs]
            progress(sum(queue.finished for queue in queues), sum(queue.groups for queue in queues))

    def _look_for_deadlock(self) -> None:
        """One launch may wait for another, so it takes all of them."""
        if not sum(launch.lookout.is_time() for launch in self._runs):
            return
        stalls = {}
        for launch in self._runs:
            if not (stall := launch.lookout.prove(launch.dispatcher.groups, len(launch.dispatcher.slots))):
                return
            stalls[launch] = stall
        footprints = (spin.footprint for stall in stalls.values() for spin in stall.spins)
        is_stuck = are_independent(map(_in_buffers, footprints))
        if is_stuck and all(launch.lookout.outlasts_host(stall) for launch, stall in stalls.items()):
            launch, stall = min(stalls.items(), key=lambda each: each[1].depends_on_buffers)
            self._stalls = stalls
            if not (board := self._device.board):
                raise Ended("deadlock")
            board.end_stalled(launch, stall, partial(stalled, stall))
            self._stalls = {}

    def _leave(self, launch: timed.Launch, ending: Halted | Ending | None) -> Over:
        device, run, company = self._device, self._runs.pop(launch), self._company
        assert company
        counters, shared_cycles = company.leave(launch)
        heading = device.heading(run.dispatch, [launch.stepper], ending, perf_counter() - run.host_seconds)
        result = TimedResult(**heading, **timed_fields(run.dispatch, counters))
        launch.close()
        run.until_finished.close()
        self._company, self._idle_at = company if self._runs else None, max(self.now, run.start + 1)
        if recorder := device.recorder:
            recorder.listings.add(identity_of(run.launch.kernel), run.dispatch, counters)
            start, end = run.start - self._origin(), self._idle_at - self._origin()
            recorder.timeline.place("kernels", Span(result.kernel, start, end, 1, run.first_cycle, recorder.cycle))
        return Over(run.launch, result, run.start, self._idle_at, shared_cycles)

    def _give_up(self, error: Exception) -> list[Over]:
        assert self._company
        self._company.close()
        runs, self._runs, self._company = self._runs.values(), {}, None
        for run in runs:
            run.until_finished.close()
        return [Over(run.launch, error, run.start, max(self.now, run.start)) for run in runs]


def _in_buffers(footprint: Footprint) -> Footprint:
    """Other words have names that only tell them apart within a launch."""
    return Footprint(*(frozenset(word for word in words if isinstance(word, int)) for words in footprint))


def _stopped_with(dispatch: Dispatch, culprit: Dispatch) -> Ending:
    sentence = f"stopped because kernel {culprit.kernel.title}, with which it shared the GPU, could not go on."
    stop = Stop(dispatch.words.about(dispatch.kernel.title, sentence), None, None, "", "")
    return Ending(outcome="interrupted", stop=stop, findings=[])
