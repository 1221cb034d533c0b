"""Measures ever longer runs of a launch's marked loops, until they agree or the loops are whole."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import inf
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lanewise.compiler import Kernel
from lanewise.compiler.marks import plan
from lanewise.emulator.dispatch import Dispatch
from lanewise.model.counters import Counters, apportioned
from lanewise.model.launch import Argument, NDRange
from lanewise.model.result import Estimate, MarkedLoop
from lanewise.sampling.marks.measuring import Measurement
from lanewise.sampling.marks.reruns import SAMPLE, Bench, HaltedError, Reruns
from lanewise.sampling.marks.timings import Timings
from lanewise.sampling.marks.trials import Loop, Trials, ever_longer, within_the_sample

_MOST_TIMED = 1 << 28  # instructions in a run that is longer than the sample, which take some minutes
_CHEAP = 1 << 20  # instructions, which take about as long to time as a build takes
_CHEAP_SHARE = 1 / 64
_MOST_GROWTH = 16  # in a run's instructions, beyond what its loops' lengths explain
_APPORTIONING = 8  # iterations, which tell well enough how the loops compare
_TOO_SHORT = "its marked loops are too short, or too small a part of it, to gain from a sample"
_DISAGREED = "shorter runs of its marked loops did not agree"


def has_marks(kernel: Kernel) -> bool:
    sampled = kernel.program.for_sampling(SAMPLE)
    return bool(sampled and sampled.marks and kernel.name in sampled.marks.kernels)


class Scaled(NamedTuple):
    """What the whole launch would have counted, or else the sample's counts."""

    dispatch: Dispatch  # of the build that they are of
    counters: Counters
    loops: dict[str, MarkedLoop]
    estimate: Estimate | None = None  # if any work was skipped
    unsampled: str = ""
    error: HaltedError | None = None  # that ended a further run


class MarkedLaunch:
    """The device times it once, while it is `launched`. Then `scaled` makes the further runs."""

    def __init__(self, device: Bench, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> None:
        self._reruns = Reruns(device, kernel, ndrange, arguments)
        self._timings = Timings(self._reruns)
        self._is_cold = device.gpu.clock.now == 0
        self._loops: list[Loop] = []  # that skipped work
        self._counted = 0  # the instructions that it took to tally the sample
        self._most_work = 0.0  # in the whole launch

    def launched(self) -> AbstractContextManager[Dispatch]:
        return self._reruns.first()

    def scaled(self, dispatch: Dispatch, sample: Counters) -> Scaled:
        """It leaves memory as it found it."""
        reruns = self._reruns
        try:
            with reruns.undone():
                tallies, self._counted = reruns.count(has_hints=True, cuts={})
                self._loops = [Loop(number, reruns.marks[number], tallies[number]) for number in _skipping(tallies)]
                return (
                    self._scaled(sample, tallies)
                    if self._loops
                    else Scaled(dispatch, sample, self._by_label(tallies, {}))
                )
        except HaltedError as error:
            return Scaled(dispatch, sample, {}, error=error)

    def _scaled(self, sample: Counters, tallies: NDArray[np.float64]) -> Scaled:
        self._most_work = sample.wavefront_instructions * max(loop.wanted / loop.iterations for loop in self._loops)
        if not self._is_cold:
            self._timings.warm_like(sample)
        measurement, unsampled = self._lengthened(sample) if self._can_lengthen() else (None, "")
        if unsampled:
            self._reruns.most_instructions = inf
            dispatch, counters, estimate = self._timings.whole()
        else:
            measurement = measurement or self._measurement(within_the_sample(self._loops))
            dispatch, counters, estimate = measurement.result(sample)
        added = self._apportioned(max(counters.cycles - sample.cycles, 0), measurement)
        timed = sample.wavefront_instructions + self._reruns.timed_instructions
        return Scaled(
            dispatch, counters, self._by_label(tallies, added), replace(estimate, timed_instructions=timed), unsampled
        )

    def _can_lengthen(self) -> bool:
        """Whether the loops are whole without the hints. They are not if the host shortened them, say."""
        self._reruns.most_instructions = _MOST_GROWTH * self._counted
        with _unless_it_fails():
            return not _skipping(self._reruns.count(False, {it.number: plan.Cut(it.ran) for it in self._loops})[0])
        return False

    def _lengthened(self, sample: Counters) -> tuple[Measurement | None, str]:
        """The first that convinces, or else the reason to time the whole launch. If that is out of reach, the last."""
        most = max(_MOST_TIMED, _MOST_GROWTH * sample.wavefront_instructions)
        most = min(most, self._reruns.device.limits.instructions or most)
        ladder = [trials for trials in ever_longer(self._loops) if self._most_work * trials.share <= most]
        # Wavefronts need time to drift apart, so it is best to begin as high as costs next to nothing.
        cheap = sum(trials.share <= min(_CHEAP_SHARE, _CHEAP / self._most_work) for trials in ladder)
        last, reason = None, _TOO_SHORT
        with _unless_it_fails():
            for trials in ladder[max(cheap - 1, 0) :]:
                measurement, reason = self._measurement(trials), _DISAGREED
                if not measurement.is_worthwhile():
                    reason = _TOO_SHORT
                    break
                if measurement.is_convincing():
                    return measurement, ""
                last = measurement
        return (None, reason) if self._most_work <= most else (last, "")

    def _measurement(self, trials: Trials) -> Measurement:
        # A loop that is cut short may leave another waiting for it for ever.
        self._reruns.most_instructions = _MOST_GROWTH * self._counted * trials.growth(self._loops)
        return Measurement(self._timings, trials, self._most_work)

    def _apportioned(self, cycles: int, measurement: Measurement | None) -> dict[int, int]:
        """By what each loop's skipped iterations cost."""
        costs = np.ones(1)
        if len(self._loops) > 1:
            if not measurement or measurement.trials.loops != self._loops:
                measurement = self._measurement(within_the_sample(self._loops, _APPORTIONING))
            costs = np.maximum(measurement.intervals(), 0)
        pairs = zip(self._loops, costs.tolist(), strict=True)
        return apportioned(cycles, {loop.number: cost * (loop.wanted - loop.iterations) for loop, cost in pairs})

    def _by_label(self, tallies: NDArray[np.float64], added: dict[int, int]) -> dict[str, MarkedLoop]:
        loops: dict[str, MarkedLoop] = {}
        for number, (mark, row) in enumerate(zip(self._reruns.marks, tallies.tolist(), strict=True)):
            if row[plan.ITERATIONS]:
                counts = (round(row[field]) for field in (plan.ENTRIES, plan.ITERATIONS, plan.FACTORS, plan.WEIGHTS))
                entries, iterations, own, scaled = counts
                label = f"{mark.label} ({number + 1})" if mark.label in loops else mark.label
                loops[label] = MarkedLoop(mark.file, mark.line, entries, iterations, own, scaled, added.get(number, 0))
        return loops


@contextmanager
def _unless_it_fails() -> Iterator[None]:
    """A kernel may go astray without the iterations that were cut. That is no fault of the user's."""
    try:
        yield
    except HaltedError as error:
        if error.reason in ("interrupted", "max-seconds"):
            raise


def _skipping(tallies: NDArray[np.float64]) -> list[int]:
    """The numbers of the marks whose loops stand for more than they ran."""
    return list(map(int, np.flatnonzero(tallies[:, plan.FACTORS] > tallies[:, plan.ITERATIONS])))
