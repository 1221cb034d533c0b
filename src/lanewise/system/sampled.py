"""Times a launch under --sample or --sample-skip: in full, in part, or by an earlier one that it repeats."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from lanewise.counters import Counters
from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.running import Run
from lanewise.launch import Argument, Image, Sampler
from lanewise.limits import Limits
from lanewise.progress import Progress
from lanewise.result import Estimate
from lanewise.system.tally import counts_of
from lanewise.timing.gpu.device import Gpu, Outcome
from lanewise.timing.sampling.obstacles import obstacle_to_sampling
from lanewise.timing.sampling.repeats import Repeats, Timed
from lanewise.timing.sampling.sampler import sample

_BYTES_PER_INSTRUCTION = 1024  # Keeping a copy of more would cost as much as timing the launch.


class Sampled(NamedTuple):
    end: Outcome | None  # unless an earlier launch stood in for it
    workers: Sequence[Worker]
    counters: Counters
    estimate: Estimate | None = None
    obstacle: str = ""


class SampledGpu:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._repeats = Repeats(sum(int(it.tags.frames * it.line_bytes) for it in gpu.memory.caches.values()))

    def time(
        self,
        dispatch: Dispatch,
        arguments: Sequence[Argument],
        limits: Limits,
        progress: Progress | None,
        *,
        drops: bool,
        prints: bool,
    ) -> Sampled:
        if obstacle := obstacle_to_sampling(dispatch):
            end, counters = self._gpu.run(dispatch, limits, progress)
            return Sampled(end, [end.stepper], counters, obstacle=obstacle)
        shape, values = (_shape(dispatch), limits, drops), _values(arguments)
        run = None
        if (drops or not prints) and (known := self._repeats.reuse(shape, values)):
            if drops:
                return Sampled(None, [], *known)
            run, is_same = _emulate_like(known, dispatch, limits, progress)
            if run and is_same:
                return Sampled(None, run.workers, *known)
        if run and run.halted and run.halted.reason in ("interrupted", "max-seconds"):
            # The buffers are as they were, so the launch ends where it began.
            end, counters = self._gpu.run(dispatch, Limits(cycles=1))
            end = replace(end, status="interrupted" if run.halted.reason == "interrupted" else "seconds")
            return Sampled(end, [end.stepper], counters)
        end, counters, estimate = sample(self._gpu, dispatch, limits, progress, drops)
        if end.status == "finished":
            self._repeats.add(shape, values, Timed(counters, estimate))
        return Sampled(end, [end.stepper], counters, estimate)


def _emulate_like(
    known: Timed, dispatch: Dispatch, limits: Limits, progress: Progress | None
) -> tuple[Run | None, bool]:
    """Says whether the launch ran exactly the same instructions. If it did not, the buffers are put back."""
    windows = {address >> 32 for address in dispatch.parameter_names} & dispatch.memory.mappings.keys()
    buffers = [dispatch.memory.mappings[it].array for it in windows if dispatch.memory.regions[it]["writable_size"]]
    instructions = known.counters.wavefront_instructions
    if sum(buffer.nbytes for buffer in buffers) > _BYTES_PER_INSTRUCTION * instructions:
        return None, False
    copies = [buffer.copy() for buffer in buffers]
    run = Run(dispatch, 1, Limits(instructions + 1, None, limits.seconds))
    run.execute(progress)
    if run.halted is None and counts_of(run.workers) == known.counts():
        return run, True
    for buffer, copy in zip(buffers, copies, strict=True):
        buffer[...] = copy
    return run, False


def _shape(dispatch: Dispatch) -> Hashable:
    """Buffers count by their sizes, so that two that swap places from launch to launch make no difference."""
    mappings = (dispatch.memory.mappings.get(address >> 32) for address in dispatch.parameter_names)
    sizes = tuple(mapping and mapping.array.nbytes for mapping in mappings)
    return dispatch.executable, dispatch.ndrange, dispatch.local_bytes, sizes


def _values(arguments: Sequence[Argument]) -> Hashable:
    return tuple(
        (it.order, it.channel_type, it.size) if isinstance(it, Image) else it
        for it in arguments
        if isinstance(it, bytes | Sampler | Image)
    )
