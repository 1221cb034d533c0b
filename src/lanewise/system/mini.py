"""Runs a program on the Mini core."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache
from pathlib import PurePath
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.memory.space import AddressSpace
from lanewise.semantics.operation import LaunchAddresses
from lanewise.semantics.instruction import KINDS, Timing
from lanewise.gpus.mini.architecture import Mini, code_object
from lanewise.gpus.mini.program import Program
from lanewise.model.launch import NDRange
from lanewise.model.limits import Limits
from lanewise.gpus.mini.core import Grid, MiniCore
from lanewise.model.progress import Progress
from lanewise.model.result import TimedResult
from lanewise.system.bulletin import Bulletin, Tell
from lanewise.system.mini_stops import ending
from lanewise.system.timed import timed_fields
from lanewise.model.text import only_printable
from lanewise.timing.mini.launch import Issue, Launch

if TYPE_CHECKING:
    from lanewise.timing.recorder.recorder import Recorder


class MiniResult(TimedResult, frozen=True, kw_only=True):
    shared_words: int  # of each CTA
    transactions: int  # lines that the memory pipe moved
    ideal_transactions: int
    replays: int


class Watchers(NamedTuple):
    progress: Progress | None = None
    on_issue: Callable[[Issue], object] | None = None
    on_barrier: Callable[[int, NDArray[np.int32]], object] | None = None
    recorder: "Recorder | None" = None
    tell: Tell | None = None


@lru_cache(maxsize=64)
def _executable(program: Program, warp_size: int) -> Executable:
    name = only_printable(PurePath(program.name).stem)
    code = code_object(program, name)
    return Executable(Mini(warp_size), code, code.kernels[name])


def run_mini(
    program: Program, memory: NDArray[np.int32], grid: Grid, core: MiniCore, limits: Limits, watchers: Watchers
) -> MiniResult:
    """Changes `memory` in place. A launch that ends early still returns its result, which says why."""
    executable = _executable(program, core.warp_size)
    started = perf_counter()
    shares = any(each.timing in (Timing.LOCAL_LOAD, Timing.LOCAL_STORE) for each in executable.instructions)
    shared_words = grid.shared_words * shares
    space = AddressSpace(margin=0)
    addresses = LaunchAddresses(space.map(memory, "global memory", writable=True), 0, 0, 0)
    ndrange = NDRange((grid.grid * grid.block, 1, 1), (grid.block, 1, 1), dimensions=1)
    dispatch = Dispatch(executable, ndrange, space, 0, addresses, 4 * shared_words, {})
    dispatch.onlooker = Bulletin(watchers.tell) if watchers.tell else None
    launch = Launch(core, program.words, dispatch)
    slots = len(launch.warps) // dispatch.wavefronts_per_group
    dispatch.room = lambda _: slots
    if watchers.on_issue:
        launch.watch_issues(watchers.on_issue)
    if watchers.on_barrier:
        launch.watch_barriers(watchers.on_barrier)
    recorder = watchers.recorder
    with launch.recording(recorder) if recorder else nullcontext():
        status, warp = launch.run(limits, watchers.progress)
    counters = launch.counters()
    if recorder:
        recorder.listings.add(executable.kernel.name, dispatch, counters, KINDS)
        recorder.timeline.follow("kernels", executable.kernel.name, counters.seconds, (1, counters.cycles))
    return MiniResult(
        kernel=executable.kernel.name,
        global_size=ndrange.global_size,
        local_size=ndrange.local_size,
        private_bytes=0,
        host_seconds=perf_counter() - started,
        **ending(launch, status, warp, limits),
        **timed_fields(dispatch, counters, uses_lanes=KINDS),  # all, as there is no scalar unit
        shared_words=shared_words,
        transactions=counters.lines,
        ideal_transactions=counters.ideal_lines,
        replays=counters.replays,
    )
