"""Runs launches on one GPU, whose caches stay warm from each to the next."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec import Struct

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Halted
from lanewise.emulator.stepping import Stepper
from lanewise.gpus import family_named
from lanewise.machines import Machine
from lanewise.machines.layout import Layout
from lanewise.model.counters import Counters
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.timing.clock import Clock, Component
from lanewise.timing.gpu.launch import Launch
from lanewise.timing.launch import OUTCOMES, Slices, Status, simulate
from lanewise.timing.memory.hierarchy import Hierarchy, policies_of
from lanewise.timing.memory.readings import without_numbers
from lanewise.timing.policies import blaming, find_policy
from lanewise.timing.scheduling import SCHEDULERS, Scheduler

if TYPE_CHECKING:
    from lanewise.emulator.stalls.stall import Stall
    from lanewise.timing.recorder.launches import GpuCamera
    from lanewise.timing.recorder.recorder import Recorder

_ALIKE_SHOWN = 3


class Outcome(Struct, frozen=True):
    status: Status
    stepper: Stepper
    wavefront: int = -1  # unless finished: the one that faulted or met the limit, or else the oldest
    instruction: int = -1  # the index of the one that it was about to issue
    waiting: tuple[str, ...] = ()  # after a deadlock, what each component waits for
    stall: "Stall | None" = None  # or who spins on what

    @property
    def halted(self) -> Halted | None:
        if self.status == "finished":
            return None
        if self.stall and self.stall.spins:
            return Halted.by(self.stall)
        return Halted(OUTCOMES[self.status], self.stepper, self.wavefront, self.instruction, self.waiting)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A launch makes thousands of objects and drops none, so looking for garbage among them is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _who_waits(parts: Iterable[Component]) -> Iterator[str]:
    """A line for each part that waits, but only for a few of those that differ just in their numbers."""
    lines = [(part.name, text) for part in parts if (text := part.waiting_for())]
    for _, group in groupby(lines, key=lambda line: without_numbers(line[0])):
        alike = [f"{name}: {text}" for name, text in group]
        yield from alike[:_ALIKE_SHOWN]
        if len(alike) > _ALIKE_SHOWN:
            yield f"and {len(alike) - _ALIKE_SHOWN} more like these"


class Gpu:
    def __init__(self, machine: Machine, recorder: "Recorder | None" = None) -> None:
        self.machine = machine
        self.recorder = recorder
        self.on_launch: Callable[[Launch], object] | None = None  # is given each before its first cycle
        self._family = family_named(machine.gpu.family)
        self.model = self._family.core(machine.gpu)
        self._layout = None if self.model.pipe else Layout(machine)
        self._policies = [machine.gpu.scheduler, *(policies_of(self._layout) if self._layout else ())]
        self._scheduler = find_policy(machine.gpu.scheduler, SCHEDULERS, Scheduler)
        self._reset()

    @property
    def memory(self) -> Hierarchy:
        assert self._memory, "the core has a pipe instead of caches"
        return self._memory

    def _reset(self) -> None:
        self.clock = Clock()
        with blaming(self._policies):
            self._memory = Hierarchy(self._layout, self.clock) if self._layout else None
        self._left_unfinished = False

    def recover(self) -> None:
        """After a launch that did not finish, it starts again with a new clock and cold caches."""
        if self._left_unfinished:
            self._reset()

    def run(self, dispatch: Dispatch, limits: Limits, progress: Progress | None = None) -> tuple[Outcome, Counters]:
        """Simulates a launch to its end, or until something stops it. The counters cover what was simulated."""
        with self.launching(dispatch, limits) as launch:
            queue, wavefronts = launch.dispatcher, launch.wavefronts()
            ending = simulate(queue, wavefronts, limits, progress, launch.lookout, self.wind_down)
            return self.outcome(launch, *ending), launch.counters()

    def wind_down(self, slices: Slices) -> None:
        """Once the work-groups are done: their stores arrive, and then what they wrote non-coherently is merged."""
        slices.until(self.clock.is_idle)
        if self._memory:
            self._memory.end_launch()
            slices.until(self.clock.is_idle)

    @contextmanager
    def launching(self, dispatch: Dispatch, limits: Limits) -> Iterator[Launch]:
        """A launch that is ready for the clock to run. Whoever runs it asks for its `outcome`."""
        with self.running():
            launch = self.start(dispatch, limits, builds_all=self.recorder is not None)
            with self.recording(launch):
                yield launch
        launch.close()

    @contextmanager
    def running(self) -> Iterator[None]:
        """For whatever sets a launch up, or runs the clock."""
        with blaming(self._policies), _collector_paused():
            yield

    def start(
        self, dispatch: Dispatch, limits: Limits, beside: Launch | None = None, builds_all: bool = True
    ) -> Launch:
        """The counts of the memory system start afresh, unless it is `beside` another launch."""
        if beside is None:
            self.recover()
            if self.recorder:
                self.recorder.settle_memories()
            if self._memory:
                self._memory.begin_launch()
        elif self._memory:  # The first level may hold what earlier commands have made stale.
            for number in range(self.machine.gpu.compute_units):
                entry = self._memory.entries["gpu", number]
                entry.data.invalidate(self.clock.now)
                entry.data.invalidate_below(self.clock.now)
                entry.scalar.invalidate(self.clock.now)
        gpu, most = self.machine.gpu, limits.instructions
        launch = Launch(gpu, self.model, self.clock, self._memory, self._scheduler, dispatch, most, beside, builds_all)
        if self.on_launch:
            self.on_launch(launch)
        self._left_unfinished = True
        return launch

    def recording(self, launch: Launch) -> "AbstractContextManager[GpuCamera | None]":
        if self.recorder is None:
            return nullcontext()
        from lanewise.timing.recorder.launches import GpuCamera

        self.recorder.watch(self.clock, self._memory)
        return GpuCamera(launch, launch.stepper.dispatch.words, self.recorder).filming()

    def outcome(self, launch: Launch, status: Status, number: int) -> Outcome:
        if status == "finished":
            self._left_unfinished = False
            return Outcome(status, launch.stepper)
        # A network that waits has found the very circle, so it goes first.
        networks, components = (memory.networks.values(), memory.components()) if (memory := self._memory) else ((), ())
        parts = dict.fromkeys([*networks, launch.dispatcher, *launch.pools, *components])
        stall = launch.lookout.stall
        waiting = tuple(_who_waits(parts)) if status == "deadlock" and not stall else ()
        return Outcome(status, launch.stepper, number, launch.wavefronts()[number].step.index, waiting, stall)
