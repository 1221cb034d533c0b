"""Times a launch whose marked loops run a sample of their iterations, and scales it up. docs/marks.md has the method.

With many wavefronts resident, one's time in a loop says little about the launch's. So the launch is timed again with
a loop cut short: the difference is what iterations cost the whole machine, and whatever happens once cancels out.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import ceil, inf
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lanewise.compiler import Kernel
from lanewise.compiler.marks import plan
from lanewise.counters import Counters
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Halted, Run
from lanewise.errors import InputError
from lanewise.launch import Argument, NDRange
from lanewise.limits import Limits
from lanewise.machines import Machine
from lanewise.machines.dram import STANDARDS, Standard
from lanewise.machines.layout import Layout
from lanewise.result import Estimate, MarkedLoop
from lanewise.sampling import LEVELS
from lanewise.system import stops
from lanewise.system.driver import LoadedKernel
from lanewise.system.extrapolation import Line, extrapolated
from lanewise.system.timed import timed_fields
from lanewise.system.trials import LINE_ITERATIONS, Cuts, Trials
from lanewise.system.twins import Twins, twins_of
from lanewise.timing.gpu import Gpu
from lanewise.timing.policies import find_policy

if TYPE_CHECKING:
    from lanewise.system.device import Device

MAX_FACTOR = 1e9  # of a nest of loops, so that counts keep to 64 bits
_LEAST_ERROR = 0.05  # of the added cycles, for what no sample shows, such as caches that fill up later
_BEND_WEIGHT = 2
_NOISE = 0.05  # in a bend. A scale model's is never taken for that, as it rounds short loops up.
_SHORT_ERROR = 0.1  # more, if half the sample is less than a cache line, so that its misses pass for the loop's fill
_MOST_GROWTH = 16  # in instructions, from the sample to a further run
_REFRESHES = 8  # that the difference between two runs should span, over all rounds
_MOST_ROUNDS = 16


class _HaltedError(Exception):
    """One of the further runs ended early. Its argument has the result's fields that say why."""


def has_marks(kernel: Kernel) -> bool:
    sampled = kernel.program.for_sampling("timing")
    return bool(sampled and sampled.marks and kernel.name in sampled.marks.kernels)


def _refresh_period(machine: Machine) -> int:
    """In cycles, or 0 if nothing is refreshed."""
    names = {memory.dram.standard for memory in Layout(machine).machine.memories.values()} - {"fixed"}
    nanoseconds = max((find_policy(name, STANDARDS, Standard).t_refi for name in names), default=0)
    return round(nanoseconds * machine.gpu.clock_mhz / 1000)


class MarkedLaunch:
    """The device times it once, while it is `launched`. Then `scaled` makes the further runs."""

    def __init__(
        self,
        device: "Device",
        load: Callable[[Kernel], LoadedKernel],
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
    ) -> None:
        self._device = device
        self._load = load
        self._kernel = kernel
        self._ndrange = ndrange
        self._arguments = arguments
        self._marks = self._build("timing")[1].marks
        self._usual = load(kernel).executable
        self._is_cold = device.gpu.clock.now == 0
        self._limits = device.limits
        self._purpose: plan.Purpose = "timing"
        self._packed = 0
        self.extrapolation: Counters | None = None  # once `scaled` has made one
        self._buffers: list[NDArray[np.generic]] = []
        self._initial: list[NDArray[np.generic]] = []

    @contextmanager
    def launched(self) -> Iterator[Dispatch]:
        loaded, memory = self._loaded("timing", {}), self._device.memory
        self._packed = memory.packed
        with loaded.launched(self._ndrange, self._arguments, self._device.print_to) as dispatch:
            mappings = map(memory.mappings.get, {address >> 32 for address in dispatch.parameter_names})
            self._buffers = [each.array for each in mappings if each and each.array.flags.writeable]
            self._initial = [array.copy() for array in self._buffers]
            self._twins(dispatch).disguise(dispatch)
            yield dispatch

    def scaled(self, dispatch: Dispatch, sample: Counters) -> dict[str, Any]:
        """The fields of a `TimedResult` that do not just say what ran. It leaves the buffers as it found them."""
        final, packed = [array.copy() for array in self._buffers], self._device.memory.packed
        try:
            tallies = self._count({})
            if sampled := np.flatnonzero(tallies[:, plan.FACTORS] > tallies[:, plan.ITERATIONS]).tolist():
                return self._scaled(dispatch, sample, tallies, Trials(self._marks, tallies, sampled))
            return timed_fields(dispatch, sample) | {"marks": self._loops(tallies, {})}
        except _HaltedError as error:
            return timed_fields(dispatch, sample) | {"values_valid": False, **error.args[0]}
        finally:
            self._restore(final, packed)

    def _scaled(
        self, dispatch: Dispatch, sample: Counters, tallies: NDArray[np.float64], trials: Trials
    ) -> dict[str, Any]:
        sampled = trials.sampled
        ran, wanted = tallies[sampled, plan.ITERATIONS], tallies[sampled, plan.WEIGHTS]
        timed_instructions = sample.wavefront_instructions
        # A loop that is cut short may leave another waiting for it for ever.
        most = min(self._limits.instructions or inf, _MOST_GROWTH * timed_instructions)
        self._limits = replace(self._limits, instructions=int(most))

        if trials.are_models:  # Counters can be mixed only if they are of one build.
            self._purpose = "shaping"
            dispatch, sample = self._time(trials.cuts[0] if trials.are_whole else {})
        is_first = trials.are_whole if trials.are_models else self._is_cold
        runs = self._rounds(trials.cuts, sample if is_first else None)
        # Only now, as the timed runs have shown that each ends.
        counted = [self._count(each) if trials.are_models or nth else tallies for nth, each in enumerate(trials.cuts)]
        cycles = np.array([[run.cycles for run in each] for each in runs])
        iterations = np.array(counted)[:, sampled, plan.ITERATIONS]
        line = Line(iterations, cycles.mean(axis=0), 0 if trials.are_models else _NOISE)
        added = line.weights_to_add(wanted - (iterations[0] if trials.are_whole else ran))
        weights = (added / len(runs)).tolist() * len(runs)
        counters, hidden = extrapolated([sample, *(run for each in runs for run in each)], [1, *weights])

        error, twins = 1.0, self._twins(dispatch)
        if trials.can_show_a_bend:
            error = _LEAST_ERROR + _BEND_WEIGHT * line.bend + hidden + twins.difference(counters)
            error += _SHORT_ERROR * (trials.shortest < 2 * LINE_ITERATIONS)
        margin = error * max(counters.cycles - sample.cycles, sample.cycles) + twins.growth * sample.cycles
        margin += 2 * float((cycles @ added).std()) / len(runs)  # Evenly spread, they converge that fast.
        low, high = max(int(counters.cycles - margin), sample.cycles), ceil(counters.cycles + margin)
        if trials.are_models and trials.shortest < LINE_ITERATIONS:  # A model this coarse may not show its tail.
            high = max(high, ceil(sample.cycles * tallies[sampled, plan.MOST_FACTOR].prod()))
        self.extrapolation = counters
        return timed_fields(dispatch, counters) | {
            "estimate": Estimate(low, high, timed_instructions, error),
            "values_valid": False,
            "marks": self._loops(tallies, dict(zip(sampled, (line.intervals * (wanted - ran)).tolist(), strict=True))),
        }

    def _rounds(self, trials: list[Cuts], first: Counters | None) -> list[list[Counters]]:
        """Times each trial. A refresh of DRAM weighs too much or too little in short ones, so those are repeated from
        starts that are spread evenly between two refreshes."""
        runs = [first or self._time(trials[0])[1], *(self._time(cuts)[1] for cuts in trials[1:])]
        period = _refresh_period(self._device.machine)
        shortest = max(min(runs[0].cycles - run.cycles for run in runs[1:]), 1)
        count = min(ceil(_REFRESHES * period / shortest), _MOST_ROUNDS)
        return [runs, *([self._time(cuts, period * nth // count)[1] for cuts in trials] for nth in range(1, count))]

    def _time(self, cuts: Cuts, start: int = 0) -> tuple[Dispatch, Counters]:
        """From cold caches, since the runs must start alike."""
        gpu = Gpu(self._device.machine)
        gpu.clock.now = start
        with self._again(self._loaded(self._purpose, cuts)) as dispatch:
            self._twins(dispatch).disguise(dispatch)
            end, counters = gpu.run(dispatch, self._limits, self._device.progress)
            self._give_up_if(stops.halt_of(end))
        return dispatch, counters

    def _twins(self, dispatch: Dispatch) -> Twins:
        return twins_of(dispatch.executable, self._usual)

    def _count(self, cuts: Cuts) -> NDArray[np.float64]:
        """Only emulates. Returns a row for each mark."""
        device, items = self._device, self._ndrange.group_size
        rows = np.zeros((items, 1 + len(self._marks) * plan.TALLY_FIELDS))
        fields = rows[:, 1:].reshape(items, len(self._marks), plan.TALLY_FIELDS)
        fields[..., plan.BAD_FACTOR] = 1
        address = device.memory.map(rows, "the tallies of marked loops", writable=True)
        try:
            with self._again(self._loaded("counting", cuts, address)) as dispatch:
                run = Run(dispatch, 1, Limits(seconds=device.limits.seconds))
                run.execute(device.progress)
                self._give_up_if(run.halted)
        finally:
            device.memory.unmap(address)
        self._check(fields)
        tallies: NDArray[np.float64] = fields.sum(axis=0)
        tallies[:, plan.MOSTS] = fields[..., plan.MOSTS].max(axis=0)
        return tallies

    def _again(self, loaded: LoadedKernel) -> AbstractContextManager[Dispatch]:
        """From the values that the launch started with, in the same sets of the caches, and printing nothing."""
        self._restore(self._initial, self._packed)
        return loaded.launched(self._ndrange, self._arguments, lambda _: None)

    def _give_up_if(self, halted: Halted | None) -> None:
        if halted:
            stop, _ = stops.describe(halted, self._limits)
            message = f"{stop.message}\n  That was in a further run to measure the marked loops, so nothing is scaled."
            raise _HaltedError({"outcome": halted.reason, "stop": replace(stop, message=message)})

    def _check(self, fields: NDArray[np.float64]) -> None:
        for item, number in np.argwhere(fields[..., plan.BAD_FACTOR] != 1)[:1]:
            raise InputError(self._marks[number].bad_factor(fields[item, number, plan.BAD_FACTOR]))
        for _, number in np.argwhere(fields[..., plan.WEIGHTS] > MAX_FACTOR * fields[..., plan.ITERATIONS])[:1]:
            raise InputError(
                f"{self._marks[number]} has a factor above the limit of {MAX_FACTOR:,.0f}, "
                "counting those of the loops around it. Sample more iterations."
            )

    def _build(self, purpose: plan.Purpose) -> tuple[Kernel, plan.Marks]:
        program = self._kernel.program.for_sampling(purpose)
        assert program and program.marks
        return program[self._kernel.name], program.marks

    def _loaded(self, purpose: plan.Purpose, cuts: Cuts, tallies: int = 0) -> LoadedKernel:
        (kernel, marks), sampling = self._build(purpose), self._device.sampling
        loaded = self._load(kernel)
        words = loaded.image[marks.settings_offset :][: 4 * plan.settings_words(len(self._marks))].view(np.uint32)
        words[plan.TALLIES + 1], words[plan.TALLIES] = divmod(tallies, 2**32)
        words[plan.LEVEL], words[plan.NUM] = LEVELS.index(sampling.level), sampling.num
        words[plan.CUTS :].view("u4, f4, f4")[:] = [cuts.get(number, plan.Cut()) for number in range(len(self._marks))]
        return loaded

    def _restore(self, contents: list[NDArray[np.generic]], packed: int) -> None:
        self._device.memory.packed = packed
        for array, content in zip(self._buffers, contents, strict=True):
            array[...] = content

    def _loops(self, tallies: NDArray[np.float64], added: dict[int, float]) -> dict[str, MarkedLoop]:
        loops: dict[str, MarkedLoop] = {}
        for number, (mark, row) in enumerate(zip(self._marks, tallies.tolist(), strict=True)):
            if row[plan.ITERATIONS]:
                counts = (round(row[field]) for field in (plan.ENTRIES, plan.ITERATIONS, plan.FACTORS, plan.WEIGHTS))
                entries, iterations, own, scaled = counts
                label = f"{mark.label} ({number + 1})" if mark.label in loops else mark.label
                loops[label] = MarkedLoop(
                    mark.file, mark.line, entries, iterations, own, scaled, round(added.get(number, 0))
                )
        return loops
