"""Runs a marked launch again from the values that it began with, in ways that nobody sees."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import inf
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lanewise.compiler import Kernel
from lanewise.compiler.marks import plan
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.emulator.running import Halted, Run
from lanewise.gpus.abi import Abi
from lanewise.memory.space import DeviceMemory
from lanewise.model.counters import Counters
from lanewise.model.errors import InputError
from lanewise.model.launch import Argument, NDRange
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Stop
from lanewise.model.sampling import LEVELS, Sampling
from lanewise.sampling.marks.loop_pairs import LoopPairs, pairs_of
from lanewise.sampling.marks.trials import Cuts
from lanewise.timing.gpu import Gpu

MAX_FACTOR = 1e9  # of a nest of loops, so that counts keep to 64 bits
SAMPLE = plan.Purpose()
WHOLE = plan.Purpose(has_hints=False)  # the usual build
_COUNTING = plan.Purpose(counts=True)

Emulated = tuple[NDArray[np.float64], bool]


Printer = Callable[[bytes], object]


class LoadedKernel(Protocol):
    executable: Executable
    abi: Abi

    def launched(
        self, ndrange: NDRange, arguments: Sequence[Argument], print_to: Printer
    ) -> AbstractContextManager[Dispatch]: ...


class Bench(NamedTuple):
    """What the runs need of the device."""

    gpu: Gpu
    memory: DeviceMemory
    limits: Limits
    sampling: Sampling
    progress: Progress | None
    print_to: Printer
    load: Callable[[Kernel], LoadedKernel]
    explain: Callable[[Halted, Limits], Stop | None]


class HaltedError(Exception):
    """A run ended early."""

    def __init__(self, device: Bench, halted: Halted, limits: Limits) -> None:
        self.reason, self.stop = halted.reason, device.explain(halted, limits)


class Reruns:
    def __init__(self, device: Bench, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> None:
        self.device = device
        self.ndrange = ndrange
        self.most_instructions = inf  # in one run, besides the user's limit
        self.timed_instructions = 0
        self._emulated: dict[object, Emulated] = {}
        self._kernel = kernel
        self._arguments = arguments
        self._usual = device.load(kernel)
        self._packed = device.memory.packed
        self.marks = self._build(SAMPLE)[1].marks

    @contextmanager
    def first(self) -> Iterator[Dispatch]:
        """The launch that the user sees, of the sample."""
        with self._launched(SAMPLE, {}, self.device.print_to) as dispatch:
            self._initial = self.device.memory.snapshot()
            yield dispatch

    @contextmanager
    def undone(self) -> Iterator[None]:
        """Afterwards memory is as it was before."""
        packed = self.device.memory.packed
        with self._aside():
            final = self.device.memory.snapshot()
        try:
            yield
        finally:
            self.device.memory.restore(final)
            self.device.memory.packed = packed

    def time(self, purpose: plan.Purpose, cuts: Cuts, gpu: Gpu) -> tuple[Dispatch, Counters]:
        with self._again(purpose, cuts) as dispatch:
            end, counters = gpu.run(dispatch, limits := self._limits(), self.device.progress)
            self.timed_instructions += counters.wavefront_instructions
            if halted := end.halted:
                raise HaltedError(self.device, halted, limits)
        return dispatch, counters

    def count(self, has_hints: bool, cuts: Cuts) -> tuple[NDArray[np.float64], int]:
        """Only emulates. Returns a row of tallies for each mark, and the instructions that this took."""
        memory, items = self.device.memory, self.ndrange.group_size
        rows = np.zeros((items, 1 + len(self.marks) * plan.TALLY_FIELDS))
        fields = rows[:, 1:].reshape(items, len(self.marks), plan.TALLY_FIELDS)
        fields[..., plan.BAD_FACTOR] = 1
        with self._aside():
            address = memory.map(rows, "the tallies of marked loops", writable=True, internal=True)
        try:
            with self._again(_COUNTING._replace(has_hints=has_hints), cuts, address) as dispatch:
                limits = Limits(_whole_number(self.most_instructions), seconds=self.device.limits.seconds)
                (run := Run(dispatch, 1, limits)).execute(self.device.progress)
                if run.halted:
                    raise HaltedError(self.device, run.halted, limits)
        finally:
            with self._aside():
                memory.free(address)
        self._check(fields)
        tallies: NDArray[np.float64] = fields.sum(axis=0)
        tallies[:, plan.MOSTS] = fields[..., plan.MOSTS].max(axis=0)
        return tallies, int(run.workers[0].state["executed"])

    def emulate(self, purpose: plan.Purpose, groups: tuple[int, ...], most: int, cuts: Cuts) -> Emulated:
        """The executions and the lanes of each instruction in some work-groups, and whether `most` each sufficed."""
        if (key := (purpose, groups, most, *cuts.items())) in self._emulated:
            return self._emulated[key]
        counts, limits, is_done = [], Limits(most, seconds=self.device.limits.seconds), True
        with self._again(purpose, cuts) as dispatch:
            for group in groups:
                dispatch.record["next_group"], dispatch.record["group_count"] = group, group + 1
                (run := Run(dispatch, 1, limits)).execute(self.device.progress)
                if run.halted and run.halted.reason != "max-instructions":
                    raise HaltedError(self.device, run.halted, limits)
                is_done &= not run.halted
                counts.append([run.workers[0].steps[field] for field in ("executed", "lanes")])
        return self._emulated.setdefault(key, (np.sum(counts, axis=0, dtype=np.float64), is_done))

    def loop_pairs(self, dispatch: Dispatch) -> LoopPairs:
        return pairs_of(dispatch.executable, self._usual.executable)

    def _limits(self) -> Limits:
        limits = self.device.limits
        return replace(limits, instructions=_whole_number(min(limits.instructions or inf, self.most_instructions)))

    def _again(self, purpose: plan.Purpose, cuts: Cuts, tallies: int = 0) -> AbstractContextManager[Dispatch]:
        self.device.memory.restore(self._initial)
        return self._launched(purpose, cuts, lambda _: None, tallies)

    @contextmanager
    def _launched(self, purpose: plan.Purpose, cuts: Cuts, print_to: Printer, tallies: int = 0) -> Iterator[Dispatch]:
        loaded = self.device.load(self._kernel) if purpose == WHOLE else self._loaded(purpose, cuts, tallies)
        self.device.memory.packed = self._packed
        with loaded.launched(self.ndrange, self._arguments, print_to) as dispatch:
            if purpose != WHOLE and not purpose.counts:
                self.loop_pairs(dispatch).disguise(dispatch)
            yield dispatch

    def _aside(self) -> AbstractContextManager[Dispatch]:
        """Maps the arguments, so that nothing takes the addresses, and so the sets, that they have without sampling."""
        return self._launched(WHOLE, {}, lambda _: None)

    def _build(self, purpose: plan.Purpose) -> tuple[Kernel, plan.Marks]:
        program = self._kernel.program.for_sampling(purpose)
        assert program and program.marks
        return program[self._kernel.name], program.marks

    def _loaded(self, purpose: plan.Purpose, cuts: Cuts, tallies: int) -> LoadedKernel:
        # One build counts with the hints and without, since its code does not matter.
        kernel, marks = self._build(_COUNTING if purpose.counts else purpose)
        with self._aside():
            loaded = self.device.load(kernel)
        sampling = self.device.sampling if purpose.has_hints else Sampling()
        words = loaded.abi.image[marks.settings_offset :][: 4 * plan.settings_words(len(self.marks))].view(np.uint32)
        words[plan.TALLIES + 1], words[plan.TALLIES] = divmod(tallies, 2**32)
        words[plan.LEVEL], words[plan.NUM] = LEVELS.index(sampling.level), sampling.num
        words[plan.CUTS :].view("u4, f4, u4")[:] = [cuts.get(number, plan.Cut()) for number in range(len(self.marks))]
        return loaded

    def _check(self, fields: NDArray[np.float64]) -> None:
        for item, number in np.argwhere(fields[..., plan.BAD_FACTOR] != 1)[:1]:
            raise InputError(self.marks[number].bad_factor(fields[item, number, plan.BAD_FACTOR]))
        for _, number in np.argwhere(fields[..., plan.WEIGHTS] > MAX_FACTOR * fields[..., plan.ITERATIONS])[:1]:
            raise InputError(
                f"{self.marks[number]} has a factor above the limit of {MAX_FACTOR:,.0f}, "
                "counting those of the loops around it. Sample more iterations."
            )


def _whole_number(instructions: float) -> int | None:
    return None if instructions >= 2**62 else int(instructions)
