"""Records a launch on the GPU or on Mini."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lanewise.model.counters import CAUSES
from lanewise.emulator.dispatch import Dispatch
from lanewise.model.recording import Code, Core, Phase, Thread
from lanewise.timing.gpu import steps
from lanewise.timing.gpu.launch import Launch
from lanewise.timing.groups import GroupQueue, GroupSlot
from lanewise.timing.mini import steps as mini_steps
from lanewise.timing.mini.warp import Sm, Warp
from lanewise.timing.recorder.film import Film
from lanewise.timing.recorder.issues import IssueLog, WarpLog, WavefrontLog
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
_MINI_PHASES = tuple(Phase("shared") if phase.name == "local" else phase for phase in _PHASES)
_UNITS = {
    "simd": steps.SIMD,
    "scalar_unit": steps.SCALAR_UNIT,
    "local_memory": steps.LOCAL_MEMORY_UNIT,
    "vector_memory": steps.VECTOR_MEMORY_UNIT,
}


class LaunchCamera:
    """What the two have in common."""

    def __init__(self, core: Core, dispatch: Dispatch, queue: GroupQueue, slots: Sequence[GroupSlot]) -> None:
        self.core = core
        self.dispatch = dispatch
        self.queue = queue
        self.slots = slots
        self.log: IssueLog | None = None
        self._groups = dispatch.ndrange.groups

    def busy_cycles(self) -> dict[str, float]:
        raise NotImplementedError

    def open(self, film: Film) -> None:
        raise NotImplementedError

    def close(self, now: int) -> None:
        if self.log is not None:
            self.log.close(self.queue._pools, now)
        self.log = None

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


class GpuCamera(LaunchCamera):
    def __init__(self, launch: Launch) -> None:
        self._gpu = gpu = launch._machine.gpu
        dispatch, units = launch.stepper.dispatch, tuple(f"CU {number}" for number in range(gpu.compute_units))
        core = Core("GPU", units, "work-group", "wavefront", _PHASES, dispatch.lanes)
        super().__init__(core, dispatch, launch.dispatcher, launch.dispatcher.slots)
        pools = [units for compute_unit in launch._compute_units for units in compute_unit.pools]
        self._resources = {name: list({each.resources[unit] for each in pools}) for name, unit in _UNITS.items()}

    def busy_cycles(self) -> dict[str, float]:
        busy = {name: mean_busy_cycles(each) for name, each in self._resources.items()}
        capacity = len(self.queue._pools) * self._gpu.wavefronts_per_pool
        return {"occupancy": wavefront_cycles(self.queue._pools) / capacity, **busy}

    def open(self, film: Film) -> None:
        gpu = self._gpu
        units = [gpu.simd, gpu.scalar_unit, gpu.branch_unit, gpu.local_memory, gpu.vector_memory]
        self.log = log = WavefrontLog(film.rows(self.core), self.queue._ledger, self.code_of, self.thread_of, units)
        for pool in self.queue._pools:
            pool.recorded_issue = log.issue

    def close(self, now: int) -> None:
        super().close(now)
        for pool in self.queue._pools:
            pool.recorded_issue = None


class MiniCamera(LaunchCamera):
    def __init__(self, sm: Sm, warps: int, dispatch: Dispatch, queue: GroupQueue, slots: Sequence[GroupSlot]) -> None:
        super().__init__(Core("Mini", ("SM",), "CTA", "warp", _MINI_PHASES, dispatch.lanes), dispatch, queue, slots)
        self._sm = sm
        self._warps = warps
        self._watcher = sm.on_issue

    def busy_cycles(self) -> dict[str, float]:
        sm = self._sm
        return {
            "occupancy": sm.pool.wavefront_cycles() / self._warps,
            "local_memory": int(sm.busy_cycles[mini_steps.SHARED_ACCESS]),
            "vector_memory": int(sm.busy_cycles[mini_steps.GLOBAL_ACCESS]),
        }

    def open(self, film: Film) -> None:
        self.log = log = WarpLog(film.rows(self.core), self.queue._ledger, self.code_of, self.thread_of)
        watcher: Callable[[Warp, int, int, int], object] | None = self._watcher
        self._sm.on_issue = (
            log.issued if watcher is None else lambda *issue: [each(*issue) for each in (log.issued, watcher)]
        )

    def close(self, now: int) -> None:
        super().close(now)
        self._sm.on_issue = self._watcher
