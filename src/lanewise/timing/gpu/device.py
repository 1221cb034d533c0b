"""Runs launches on one GPU, whose caches stay warm from each to the next."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from lanewise.counters import Counters
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.stepping import Stepper
from lanewise.limits import Limits
from lanewise.machines import Machine
from lanewise.machines.layout import Layout
from lanewise.progress import Progress
from lanewise.timing.clock import Clock
from lanewise.timing.gpu.launch import Launch
from lanewise.timing.launch import Status, simulate
from lanewise.timing.memory.hierarchy import Hierarchy, policies_of
from lanewise.timing.policies import blaming, find_policy
from lanewise.timing.scheduling import SCHEDULERS, Scheduler


class Outcome(Struct, frozen=True):
    status: Status
    stepper: Stepper
    wavefront: int = -1  # unless finished: the one that faulted or met the limit, or else the oldest
    instruction: int = -1  # the index of the one that it was about to issue
    waiting: tuple[str, ...] = ()  # after a deadlock, what each component waits for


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


class Gpu:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._layout = Layout(machine)
        self._policies = [machine.gpu.scheduler, *policies_of(self._layout)]
        self._scheduler = find_policy(machine.gpu.scheduler, SCHEDULERS, Scheduler)
        self._reset()

    def _reset(self) -> None:
        self.clock = Clock()
        with blaming(self._policies):
            self.memory = Hierarchy(self._layout, self.clock)
        self._left_unfinished = False

    def run(self, dispatch: Dispatch, limits: Limits, progress: Progress | None = None) -> tuple[Outcome, Counters]:
        """Simulates a launch to its end, or until something stops it. The counters cover what was simulated."""
        if self._left_unfinished:
            self._reset()
        self.memory.begin_launch()
        with blaming(self._policies), _collector_paused():
            launch = Launch(self.machine, self.clock, self.memory, self._scheduler, dispatch, limits.instructions)
            self._left_unfinished = True
            ending = simulate(launch.dispatcher, launch.wavefronts(), limits, progress, self.memory.end_launch)
            outcome = self._outcome(launch, *ending)
        self._left_unfinished = outcome.status != "finished"
        launch.close()
        return outcome, launch.counters()

    def _outcome(self, launch: Launch, status: Status, number: int) -> Outcome:
        if status == "finished":
            return Outcome(status, launch.stepper)
        components = [launch.dispatcher, *launch.pools, *self.memory.components()] if status == "deadlock" else []
        waiting = tuple(f"{part.name}: {part.waiting_for()}" for part in components if part.waiting_for())
        return Outcome(status, launch.stepper, number, launch.wavefronts()[number].step.index, waiting)
