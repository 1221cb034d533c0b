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
from lanewise.result import Estimate, MarkedLoop
from lanewise.sampling import LEVELS
from lanewise.system import stops
from lanewise.system.driver import LoadedKernel
from lanewise.system.extrapolation import extrapolated, with_idle_cycles
from lanewise.system.timed import timed_fields
from lanewise.system.twins import Twins, twins_of
from lanewise.timing.gpu import Gpu

if TYPE_CHECKING:
    from lanewise.system.device import Device

MAX_FACTOR = 1e9  # of a nest of loops, so that counts keep to 64 bits
_NO_LIMIT = 2**32 - 1
_LEAST_ERROR = 0.05  # of the added cycles, for what no sample shows, such as caches that fill up later
_BEND_WEIGHT = 2
_MOST_GROWTH = 16  # in instructions, from the sample to a further run

Cuts = dict[int, int]
"""By the number of a mark, the iterations after which its loop ends."""


class _HaltedError(Exception):
    """One of the further runs ended early. Its argument has the result's fields that say why."""


def has_marks(kernel: Kernel) -> bool:
    sampled = kernel.program.for_sampling("timing")
    return bool(sampled and sampled.marks and kernel.name in sampled.marks.kernels)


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
            dispatch.fetch_shifts = self._twins(dispatch).fetch_shifts
            yield dispatch

    def scaled(self, dispatch: Dispatch, sample: Counters) -> dict[str, Any]:
        """The fields of a `TimedResult` that do not just say what ran. It leaves the buffers as it found them."""
        final, packed = [array.copy() for array in self._buffers], self._device.memory.packed
        try:
            tallies = self._count({})
            if (tallies[:, plan.FACTORS] > tallies[:, plan.ITERATIONS]).any():
                return self._scaled(dispatch, sample, tallies)
            return timed_fields(dispatch, sample) | {"marks": self._loops(tallies, {})}
        except _HaltedError as error:
            return timed_fields(dispatch, sample) | {"values_valid": False, **error.args[0]}
        finally:
            self._restore(final, packed)

    def _scaled(self, dispatch: Dispatch, sample: Counters, tallies: NDArray[np.float64]) -> dict[str, Any]:
        sampled = np.flatnonzero(tallies[:, plan.FACTORS] > tallies[:, plan.ITERATIONS])
        rows = tallies[sampled]
        ran, wanted = rows[:, plan.ITERATIONS], rows[:, plan.WEIGHTS]
        lengths = dict(zip(sampled.tolist(), (ran // rows[:, plan.ENTRIES]).astype(int).tolist(), strict=True))

        def cut_short(cuts: Cuts) -> tuple[Counters, NDArray[np.float64]]:
            """And the iterations that this saved."""
            return self._time(cuts), ran - self._count(cuts)[sampled, plan.ITERATIONS]

        # A loop that is cut short may leave another waiting for it for ever.
        most = min(self._limits.instructions or inf, _MOST_GROWTH * sample.wavefront_instructions)
        self._limits = replace(self._limits, instructions=int(most))
        whole = sample if self._is_cold else self._time({})
        halves, saved = zip(*(cut_short({mark: length // 2}) for mark, length in lengths.items()), strict=True)
        inverse = np.linalg.pinv(np.array(saved))
        intervals = inverse @ [whole.cycles - half.cycles for half in halves]
        times = ((wanted - ran) @ inverse).tolist()  # how often each run's difference from the whole is to be added
        counters, hidden = extrapolated([sample, whole, *halves], [1, sum(times), *(-each for each in times)])

        error, twins = 1.0, self._twins(dispatch)
        if min(lengths.values()) >= 4:  # Then there is a third point, to show whether the line bends.
            quarter, fewer = cut_short({mark: length // 4 for mark, length in lengths.items()})
            expected = float(intervals @ fewer)
            bend = abs(whole.cycles - quarter.cycles - expected) / max(expected, 1)
            error = _LEAST_ERROR + _BEND_WEIGHT * bend + hidden + twins.difference(counters)
        margin = error * max(counters.cycles - sample.cycles, sample.cycles) + twins.growth * sample.cycles

        beyond_average = np.maximum(ran * rows[:, plan.MOST_WEIGHTS] / rows[:, plan.MOST_ITERATIONS] - wanted, 0)
        tail, longest_tail = self._tail(max(float(intervals @ beyond_average), 0), dispatch, counters)
        low, high = counters.cycles - margin, counters.cycles + margin + longest_tail * (1 + error)
        self.extrapolation = counters = with_idle_cycles(counters, round(tail))

        return timed_fields(dispatch, counters) | {
            "estimate": Estimate(max(int(low), sample.cycles), ceil(high), sample.wavefront_instructions, error),
            "values_valid": False,
            "marks": self._loops(tallies, dict(zip(lengths, (intervals * (wanted - ran)).tolist(), strict=True))),
        }

    def _tail(self, cycles: float, dispatch: Dispatch, counters: Counters) -> tuple[float, float]:
        """For how long the wavefront with the greatest factor outlasts the average one: probably, and at most.

        `cycles` is what it would add if all had its factor. Once alone it speeds up, as far as the others held it up.
        """
        gpu, occupancy = self._device.machine.gpu, counters.occupancy
        rounds = self._ndrange.group_count * dispatch.wavefronts_per_group / (occupancy.limit * gpu.compute_units)
        longest = cycles / max(rounds, 1)
        load = max(busy.busiest for busy in counters.busy.values())
        sharers = max(occupancy.achieved / gpu.wavefront_pools, 1)
        return longest * (1 - load * (1 - 1 / sharers)), longest

    def _time(self, cuts: Cuts) -> Counters:
        """From cold caches, since the runs must start alike."""
        device = self._device
        with self._again(self._loaded("timing", cuts)) as dispatch:
            dispatch.fetch_shifts = self._twins(dispatch).fetch_shifts
            end, counters = Gpu(device.machine).run(dispatch, self._limits, device.progress)
            self._give_up_if(stops.halt_of(end))
        return counters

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
        most = [plan.MOST_ITERATIONS, plan.MOST_WEIGHTS]
        tallies[:, most] = fields[..., most].max(axis=0)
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
        words = loaded.image[marks.settings_offset :][: 4 * (plan.LIMITS + len(self._marks))].view(np.uint32)
        words[plan.TALLIES + 1], words[plan.TALLIES] = divmod(tallies, 2**32)
        words[plan.LEVEL], words[plan.NUM] = LEVELS.index(sampling.level), sampling.num
        words[plan.LIMITS :] = [cuts.get(number, _NO_LIMIT) for number in range(len(self._marks))]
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
