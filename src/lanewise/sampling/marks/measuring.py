"""Estimates a whole launch from runs whose marked loops are cut short, and finds the reasons to doubt that.

With many wavefronts resident, one's time in a loop says little about the launch's. The difference between two runs
is what iterations cost the whole machine, and whatever happens once cancels out.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from math import ceil, log2, prod

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lanewise.compiler.marks import plan
from lanewise.emulator.dispatch import Dispatch
from lanewise.machines.dram import STANDARDS, Standard
from lanewise.machines.layout import Layout
from lanewise.model.counters import Counters
from lanewise.model.result import Estimate
from lanewise.sampling.marks.caches import Growth, with_crowded_caches, without_conflicts
from lanewise.sampling.marks.extrapolation import Line, extrapolated
from lanewise.sampling.marks.intervals import estimate_of
from lanewise.sampling.marks.timings import Timings
from lanewise.sampling.marks.trials import Trials
from lanewise.timing.policies import find_policy

_TOLERANCE = 0.04  # of the cycles, for all doubts together
_UNCHECKED = 0.05  # to the error, if the loops cannot be made longer than the sample,
_SHORT = 0.1  # and more if that is under two cache lines, whose misses pass for the loop's fill
_DRIFT = 0.01  # for each doubling from a run to the whole, unless some resource sets the pace
_FEW_GROUPS, _MOST_GROUPS = 8, 64  # that are emulated whole
_PROBED_INSTRUCTIONS = 1 << 26  # which take under a second to emulate
_MOST_SHARE = 0.2  # of the whole launch's instructions, in the longest run


class Measurement:
    """It runs nothing until it is asked, and the cheapest runs first."""

    def __init__(self, timings: Timings, trials: Trials, whole_instructions: float) -> None:
        self.trials = trials
        self._timings, self._reruns = timings, timings.reruns
        self._whole_instructions = whole_instructions  # at most

    def is_convincing(self) -> bool:
        return self.stray_instructions <= _TOLERANCE and all(doubt <= _TOLERANCE for doubt in self._doubts_so_far())

    def is_worthwhile(self) -> bool:
        """Not if most of the work is in loops that are left whole, or in none."""
        runs, whole, is_done = self._probes
        return not is_done or runs[0, 0].sum() <= _MOST_SHARE * whole[0].sum()

    def intervals(self) -> NDArray[np.float64]:
        """The cycles that an iteration of each loop costs."""
        return self._line.slopes @ [run.cycles for run in self._runs]

    def result(self, sample: Counters) -> tuple[Dispatch, Counters, Estimate]:
        """Where another run disagrees, the truth lies between the two."""
        others = [each for each in (self._late, self._crowded) if each]
        runs = [*self._runs, *others]
        unit, bend = np.eye(len(runs)), np.pad(self._line.bend, (0, len(others)))
        shifts = [(unit[at] - unit[1]) * self._leverage / 2 for at in range(len(self._runs), len(runs))]
        weights = np.pad(self._line.weights, (0, len(others))) + sum(shifts)
        counters, _ = extrapolated(runs, weights.tolist())
        doubts = [
            [extrapolated(runs, (weights + sign * doubt).tolist())[0] for sign in (1, -1)] for doubt in (*shifts, bend)
        ]
        trials, dispatch = self.trials, self._timings.dispatches[self.trials.purpose]
        wavefronts = counters.work_groups * dispatch.wavefronts_per_group
        estimate = estimate_of(counters, doubts, self._unexplained(dispatch, counters), wavefronts)
        if trials.purpose.has_hints and trials.purpose.shaped and trials.is_short:
            # A model this coarse may show neither its short loops nor its tail.
            most = ceil(sample.cycles * prod(loop.factor for loop in trials.loops))
            low, high = min(estimate.cycles_low, sample.cycles), max(estimate.cycles_high, most)
            estimate = replace(estimate, cycles_low=low, cycles_high=high)
        return dispatch, counters, estimate

    @cached_property
    def stray_instructions(self) -> float:
        """The share by which the same line misses the instructions of some work-groups that are emulated whole."""
        if self.trials.purpose.has_hints:
            return 0
        runs, whole, is_done = self._probes
        excess = whole - (expected := np.tensordot(self._line.weights, runs, 1))
        strays = abs(excess).sum(axis=1) if is_done else np.maximum(excess, 0).sum(axis=1)
        return float(max(strays / np.maximum(np.minimum(whole, expected).sum(axis=1), 1)))

    def _doubts_so_far(self) -> Iterator[float]:
        counters, doubt = extrapolated(self._runs, self._line.weights.tolist())
        cycles = [run.cycles for run in self._runs]
        doubt += (abs(self._line.bend @ cycles) + self._refresh) / counters.cycles
        yield doubt + self._reruns.loop_pairs(self._timings.dispatches[self.trials.purpose]).difference(counters)
        for other in self._further_runs():
            if other:
                doubt += abs(other.cycles - cycles[1]) * self._leverage / 2 / counters.cycles
                yield doubt

    def _further_runs(self) -> Iterator[Counters | None]:
        """Each is timed only when it is asked for."""
        yield self._late
        yield self._crowded

    def _unexplained(self, dispatch: Dispatch, counters: Counters) -> float:
        """The share by which any figure may be out, besides what differs between the runs."""
        twins, hidden = self._reruns.loop_pairs(dispatch), extrapolated(self._runs, self._line.weights.tolist())[1]
        error = hidden + self.stray_instructions + twins.difference(counters) + self._timings.error
        error += (self._refresh + twins.growth * max(self._intercept, 0)) / counters.cycles
        # Wavefronts that only wait for latencies change their pace as they drift apart, which can take any time.
        error += _DRIFT * log2(max(self._leverage, 1)) * (1 - max(it.busiest for it in self._runs[0].busy.values()))
        if self.trials.purpose.has_hints:
            error += _UNCHECKED + _SHORT * self.trials.is_short + (not self.trials.can_show_a_bend)
        return error

    @cached_property
    def _iterations(self) -> NDArray[np.float64]:
        """Of each loop in each run."""
        trials, loops = self.trials, self.trials.loops
        if trials.are_plain:
            return np.array([[it.wanted * cuts[it.number].limit / it.mean for it in loops] for cuts in trials.cuts])
        tallies = np.array([self._reruns.count(trials.purpose.has_hints, cuts)[0] for cuts in trials.cuts])
        return tallies[:, [loop.number for loop in loops], plan.ITERATIONS]

    @cached_property
    def _line(self) -> Line:
        return Line(self._iterations, np.array([loop.wanted for loop in self.trials.loops]))

    @cached_property
    def _runs(self) -> list[Counters]:
        return [self._timings.of(self.trials.purpose, cuts) for cuts in self.trials.cuts]

    @cached_property
    def _intercept(self) -> float:
        return float(self._runs[0].cycles - self.intervals() @ self._iterations[0])

    @cached_property
    def _leverage(self) -> float:
        """From the iterations of the second run to those of the whole launch."""
        iterations = np.maximum(self._iterations[1], 1)
        return float(max(loop.wanted / ran for loop, ran in zip(self.trials.loops, iterations, strict=True)))

    @cached_property
    def _refresh(self) -> float:
        """What the estimate gains if one run alone waits for a refresh of DRAM."""
        machine = self._reruns.device.gpu.machine
        names = {memory.dram.standard for memory in Layout(machine).machine.memories.values()} - {"fixed"}
        nanoseconds = max((find_policy(name, STANDARDS, Standard).t_rfc for name in names), default=0)
        return nanoseconds * machine.gpu.clock_mhz / 1000 * float(abs(self._line.weights).max())

    @cached_property
    def _late(self) -> Counters:
        """The second run as it may go towards the end: on the last iterations, and with its conflicts eased."""
        return self._timings.on(
            without_conflicts(self._reruns.device.gpu.machine), self.trials.purpose, self.trials.late
        )

    @cached_property
    def _crowded(self) -> Counters | None:
        machine, longest, lengths = self._reruns.device.gpu.machine, self._runs[0], self.trials.lengths
        late = self._late, self._runs[1]
        resident = longest.occupancy.limit * machine.gpu.compute_units
        growths = (
            Growth(run, longest, *late, loop.longest / length, max(ran * loop.unevenness / length / resident, 1))
            for (loop, length), run, ran in zip(lengths.items(), self._runs[1:], self._iterations[0], strict=False)
        )
        smaller = with_crowded_caches(machine, growths)
        return self._timings.on(smaller, self.trials.purpose, self.trials.cuts[1]) if smaller else None

    def _probed_groups(self) -> tuple[tuple[int, ...], int]:
        """And the most instructions for each. Steps of the golden ratio spread them over every dimension."""
        total = self._reruns.ndrange.group_count
        affordable = int(_PROBED_INSTRUCTIONS * total / self._whole_instructions)
        count = max(min(affordable, total, max(total // 8, _FEW_GROUPS), _MOST_GROUPS), 1)
        groups = {int((0.99 + nth * 0.618034) % 1 * total) for nth in range(count)}
        return tuple(sorted(groups)), 2 * _PROBED_INSTRUCTIONS // count

    @cached_property
    def _probes(self) -> tuple[NDArray[np.float64], NDArray[np.float64], bool]:
        """What the runs execute in a few work-groups, what the whole loops do, and whether those came to an end."""
        emulated = partial(self._reruns.emulate, self.trials.purpose, *self._probed_groups())
        whole, is_done = emulated({})
        runs = list(map(emulated, self.trials.cuts))
        # If even a cut run is too long to emulate, the whole one tells nothing.
        return np.array([counts for counts, _ in runs]), whole * runs[0][1], is_done
