"""Records a launch on the GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.gpus.vocabulary import Vocabulary
from lanewise.model.counters import CAUSES
from lanewise.model.recording import Code, Core, Phase, Thread
from lanewise.timing.gpu.launch import Launch
from lanewise.timing.groups import GroupSlot
from lanewise.timing.recorder.film import Film
from lanewise.timing.recorder.issues import IssueLog, PipelineLog, UnitLog
from lanewise.timing.recorder.listings import code_at
from lanewise.timing.recorder.recorder import Recorder
from lanewise.timing.recorder.series import Counts
from lanewise.timing.recorder.totals import mean_busy_cycles, slots_before, wavefront_cycles

_PHASES = (  # in the order of their numbers in issues.py
    *(Phase(cause, "wait", cause=cause) for cause in CAUSES),
    Phase("turn", "wait", "ready, and waiting for the scheduler"),
    Phase("queue", "wait", "issued, and queued behind another pool's instruction for its unit"),
    *map(Phase, ("fetch", "decode", "issue", "read", "execute", "banks", "local")),
    Phase("memory", "memory"),
    *map(Phase, ("write", "complete")),
)


class LaunchCamera:
    def __init__(self, launch: Launch, words: Vocabulary) -> None:
        self.dispatch = dispatch = launch.stepper.dispatch
        self.queue, self.slots = launch.dispatcher, launch.dispatcher.slots
        units = tuple(map(words.unit_name, range(launch.gpu.compute_units)))
        phases = tuple(Phase(words.local) if phase.name == "local" else phase for phase in _PHASES)
        self.core = Core(words.core, units, words.group, words.wavefront, phases, dispatch.lanes)
        self._model, self._listeners = launch.model, launch.kernel.listeners
        self._resources = {name: launch.copies_of(unit) for name, unit in launch.model.meters.items() if unit >= 0}
        self._groups = dispatch.ndrange.groups
        self._log: IssueLog | None = None

    def busy_cycles(self) -> dict[str, float]:
        busy = {name: mean_busy_cycles(each) for name, each in self._resources.items()}
        capacity = len(self.core.units) * self._model.wavefronts
        return {"occupancy": wavefront_cycles(self.queue._pools) / capacity, **busy}

    def open(self, film: Film) -> None:
        basics = film.rows(self.core), self.queue._ledger, self.code_of, self.thread_of
        self._log = PipelineLog(*basics) if self._model.scoreboard_registers else UnitLog(*basics, self._model.units)
        self._listeners.append(self._log)

    def close(self, now: int) -> None:
        if self._log is not None:
            self._log.close(self.queue._pools, now)
            self._listeners.remove(self._log)
        self._log = None

    def counts(self, now: int) -> Counts:
        name, units, pools = self.core.name, len(self.core.units), self.queue._pools
        slots = zip(CAUSES, slots_before(now, self.queue._ledger, pools), strict=True)
        counts = {(name, cause): count / units for cause, count in slots}
        return counts | {(f"{name} units", unit): cycles for unit, cycles in self.busy_cycles().items()}

    def code_of(self, index: int) -> Code:
        return code_at(self.dispatch.executable, index) or Code(index, "(past the end)")

    def thread_of(self, number: int) -> Thread:
        slot, place = divmod(number, self.dispatch.wavefronts_per_group)
        return Thread(slot % len(self.core.units), self._name(self.slots[slot].group), str(place))

    @contextmanager
    def filmed_by(self, recorder: Recorder) -> Iterator[None]:
        clock, units, since = self.queue.clock, len(self.core.units), dict[int, tuple[int, int]]()

        def end_stay(slot: int, end: int) -> None:
            group, start = since.pop(slot)
            if recorder.wants_stay(start):
                recorder.add_stay(self.core, slot % units, slot // units, self._name(group), start, end)

        def moved(slot: GroupSlot) -> None:
            if slot.number in since:
                end_stay(slot.number, clock.now)
            if slot.running:
                since[slot.number] = slot.group, clock.now

        self.queue.on_move = moved
        recorder.begin_scene(self.dispatch.executable)
        recorder.add(self)
        try:
            yield
        finally:
            for slot in list(since):
                end_stay(slot, clock.now + 1)
            recorder.remove(self)
            recorder.end_scene(self.dispatch.executable)
            self.queue.on_move = None

    def _name(self, group: int) -> str:
        across, down, deep = self._groups
        if down == deep == 1:
            return str(group)
        return f"{group % across},{group // across % down}" + f",{group // across // down}" * (deep > 1)
