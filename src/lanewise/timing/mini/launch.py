"""Sets the SM up for one launch, runs it, and reads its counts afterwards."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lanewise.model.counters import CAUSES, Busy, Counters, Occupancy
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.stepping import Stepper
from lanewise.model.errors import InputError
from lanewise.gpus.mini.program import instruction_at
from lanewise.model.limits import Limits
from lanewise.gpus.mini.core import MiniCore
from lanewise.model.progress import Progress
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.groups import GroupQueue
from lanewise.timing.launch import Lookout, Status, simulate
from lanewise.timing.ledger import Ledger
from lanewise.timing.mini import steps
from lanewise.timing.mini.warp import WORD_BYTES, Cta, Sm, Warp
from lanewise.timing.policies import blaming, find_policy
from lanewise.timing.pool import Pool
from lanewise.timing.scheduling import SCHEDULERS, Scheduler

if TYPE_CHECKING:
    from lanewise.timing.recorder.recorder import Recorder

_STARVATION_CYCLES = 10_000  # lets a warp that others spin on issue under any scheduler
CLOCK_MHZ = 1000  # nominal: only cycles mean anything
_CAUSE_NAMES = list(CAUSES)


class Issue(Struct, frozen=True):
    """One instruction's way through the pipeline. Each stage's field is the cycle in which it entered that stage."""

    cta: int
    warp: int  # in its CTA
    pc: int
    mask: int
    fetch: int
    decode: int
    issue: int
    execute: int
    complete: int  # the last cycle of its execution
    writeback: int | None  # if it has a result
    stalled: int  # cycles by which a hazard put its issue off, after the one in decode
    cause: str | None  # of the last of those, as a key of `slots`. Any further wait was for its warp's turn.


class Launch:
    def __init__(self, core: MiniCore, words: Sequence[int], dispatch: Dispatch) -> None:
        self._core = core
        self._dispatch = dispatch
        self._fit, self._limiter = _ctas_that_fit(core, dispatch)
        self._clock, self._ledger = Clock(), Ledger(len(dispatch.instructions))
        groups, per_cta = dispatch.ndrange.group_count, dispatch.wavefronts_per_group
        slots = min(groups, self._fit)
        self.stepper = Stepper(dispatch, slots)
        with blaming([core.scheduler]):
            scheduler = find_policy(core.scheduler, SCHEDULERS, Scheduler)()
        pool = Pool(
            "SM", self._clock, self._ledger, scheduler, first_turn=1, period=1, width=1, patience=_STARVATION_CYCLES
        )
        program = [*(instruction_at(words, pc) for pc in range(len(words))), None]  # and the trap that follows it
        self._sm = Sm(
            core,
            [steps.step_of(core, pc, decoded, self._ledger.accounts[pc]) for pc, decoded in enumerate(program)],
            pool,
            self.stepper.trace,
            self.stepper.advance,
            nobody=self._ledger.nobody,
            threads=dispatch.ndrange.group_size,
            shared_bytes=dispatch.local_bytes,
        )
        self._queue = GroupQueue(self._clock, self._ledger, [pool], self.stepper.start_group, groups, 0)
        self.lookout = Lookout(self.stepper, self._queue)
        self.warps: list[Warp] = []
        for slot in range(slots):
            cta = Cta(slot, self._queue, self._sm)
            cta.warps = [Warp(slot * per_cta + place, self._sm, cta) for place in range(per_cta)]
            self.warps += cta.warps
            self._queue.offer(cta)

    def watch_issues(self, observer: Callable[[Issue], object]) -> None:
        def tell(warp: Warp, mask: int, now: int, latency: int) -> None:
            ready, cause = max((warp.ready_at, warp.cause), (warp.gate.opens_at, warp.gate.cause))
            stalled = ready - warp.decoded - 1
            issue = Issue(
                warp.cta.group,
                warp.number % self._dispatch.wavefronts_per_group,
                warp.step.pc,
                mask % 2**64,
                fetch=warp.fetched,
                decode=warp.decoded,
                issue=now,
                execute=now + 1,
                complete=now + latency,
                writeback=None if warp.step.result == steps.DISCARDED else now + latency + 1,
                stalled=stalled,
                cause=_CAUSE_NAMES[cause] if stalled else None,
            )
            observer(issue)

        self._sm.on_issue = tell

    def watch_barriers(self, observer: Callable[[int, NDArray[np.int32]], object]) -> None:
        """It is given the CTA's number and a copy of its shared memory, as each barrier completes."""
        self._sm.on_barrier = lambda cta: observer(
            cta.group, self.stepper.local_memory(cta.number).view(np.int32).copy()
        )

    def recording(self, recorder: "Recorder") -> AbstractContextManager[None]:
        from lanewise.timing.recorder.launches import MiniCamera

        recorder.watch(self._clock)
        ctas = list(dict.fromkeys(warp.cta for warp in self.warps))
        return MiniCamera(self._sm, self._core.warps, self._dispatch, self._queue, ctas).filmed_by(recorder)

    def run(self, limits: Limits, progress: Progress | None) -> tuple[Status, int]:
        self._sm.instructions_left = limits.instructions or NEVER
        with blaming([self._core.scheduler]):
            return simulate(self._queue, self.warps, limits, progress, self.lookout)

    def counters(self) -> Counters:
        core, cycles, sm = self._core, self._clock.now, self._sm
        sm.pool.charge_idle_turns(cycles + 1)
        totals = self._ledger.totals()
        stores = [row.lines for pc, row in totals["instructions"].items() if sm.steps[pc].result == steps.DISCARDED]
        busy_cycles = {
            "simd": totals["wavefront_instructions"],
            "local_memory": sm.busy_cycles[steps.SHARED_ACCESS],
            "vector_memory": sm.busy_cycles[steps.GLOBAL_ACCESS],
        }
        shares = {name: min(busy / max(cycles, 1), 1.0) for name, busy in busy_cycles.items()}
        return Counters(
            **totals,
            cycles=cycles,
            clock_mhz=CLOCK_MHZ,
            issue_slots=cycles,
            work_groups=self._queue.finished,
            occupancy=Occupancy(
                capacity=core.warps,
                limit=self._fit * self._dispatch.wavefronts_per_group,
                limiter=self._limiter,
                achieved=sm.pool.wavefront_cycles() / max(cycles, 1),
            ),
            caches={},
            busy={name: Busy(share, share) for name, share in shares.items()},
            dram_read_bytes=(totals["lines"] - sum(stores)) * core.line_words * WORD_BYTES,
            dram_written_bytes=sum(stores) * core.line_words * WORD_BYTES,
            peak_bytes_per_second=core.memory_bandwidth * WORD_BYTES * CLOCK_MHZ * 1e6,
            flops=0,
            peak_flops_per_second=0,
        )


def _ctas_that_fit(core: MiniCore, dispatch: Dispatch) -> tuple[int, str]:
    """And what keeps one more out, as a key of LIMITERS."""
    warps, shared_words = dispatch.wavefronts_per_group, dispatch.local_bytes // WORD_BYTES
    if warps > core.warps:
        raise InputError(
            f"A CTA of {dispatch.ndrange.group_size} threads is {warps} warps of {core.warp_size}, but the SM holds "
            f"only {core.warps}. Raise --warps or --warp-size, or lower --block."
        )
    if shared_words > core.shared_capacity:
        raise InputError(
            f"A CTA has {shared_words} words of shared memory, but the SM has only {core.shared_capacity}. "
            "Raise --shared-capacity, or lower --shared-words."
        )
    if shared_words and core.shared_capacity // shared_words < core.warps // warps:
        return core.shared_capacity // shared_words, "local_memory"
    return core.warps // warps, "wavefronts"
