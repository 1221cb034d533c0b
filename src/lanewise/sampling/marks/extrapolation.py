"""Continues the line through the counters of some launches."""

from collections.abc import Sequence
from math import fsum
from operator import mul
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace
from numpy.typing import NDArray

from lanewise.model.counters import CAUSES, VACANT, Busy, Counters, InstructionCounters, apportioned


class Line:
    """Any counter against the iterations of some loops. An estimate is a weight for each run."""

    def __init__(self, iterations: NDArray[np.float64], wanted: NDArray[np.float64]) -> None:
        """A row for each run: the longest, then one with each loop cut, and perhaps one with all of them cut more."""
        changes = iterations - iterations[0]
        terms, needed = np.column_stack([np.ones(len(iterations)), changes]), 1 + len(wanted)
        fit = np.pad(np.linalg.pinv(terms[:needed]), ((0, 0), (0, len(iterations) - needed)))
        self.slopes: NDArray[np.float64] = fit[1:]
        self.weights: NDArray[np.float64] = fit[0] + (wanted - iterations[0]) @ self.slopes
        self.weights[0] += 1 - self.weights.sum()
        # The last run is not on the line. This is what the estimate would gain from the slope that leads up from it.
        self.bend = fit[0] + changes[-1] @ self.slopes - np.eye(len(iterations))[-1]
        self.bend *= max((wanted - iterations[0]) / np.maximum(iterations[1:needed].min(axis=0) - iterations[-1], 1))


def extrapolated(runs: Sequence[Counters], weights: Sequence[float]) -> tuple[Counters, float]:
    """Their weighted sum. The weights add up to 1, so whatever is the same in all the runs stays as it is.

    Short loops can hide behind something else, such as the dispatcher. So the cycles are at least what each
    resource needs. The share of them that this has added is returned too.
    """
    demands = [fsum(map(mul, weights, each)) for each in zip(*map(_demands, runs), strict=True)]
    cycles = max(round(max(demands)), 1)
    shares = [weight * run.cycles / cycles for weight, run in zip(weights, runs, strict=True)]

    def mixed(values: Sequence[Any]) -> Any:
        """None stands for an entry that a run does not have."""
        some = next(value for value in values if value is not None)
        if isinstance(some, str | tuple) or all(value == some for value in values):
            return some
        if isinstance(some, dict):
            keys = dict.fromkeys(key for value in values for key in value or ())
            return {key: mixed([(value or {}).get(key) for value in values]) for key in keys}
        if isinstance(some, Struct):
            rows = [astuple(value) if value else [None] * len(astuple(some)) for value in values]
            return type(some)(*map(mixed, zip(*rows, strict=True)))
        if isinstance(some, list):
            return list(map(mixed, zip(*values, strict=True)))
        if isinstance(some, float):  # an average over the cycles
            return max(0.0, fsum(share * (value or 0) for share, value in zip(shares, values, strict=True)))
        return max(0, round(fsum(weight * (value or 0) for weight, value in zip(weights, values, strict=True))))

    counters = _consistent(replace(mixed(runs), cycles=cycles), runs[0].issue_slots // runs[0].cycles)
    return counters, min(max(1 - demands[0] / cycles, 0), 1)


def _demands(run: Counters) -> list[float]:
    """Its cycles, and then those for which it filled the room for wavefronts, and each resource."""
    shares = (1, run.occupancy.achieved / run.occupancy.limit, *(busy.busiest for busy in run.busy.values()))
    return [share * run.cycles for share in shares]


def _consistent(counters: Counters, slots_per_cycle: int) -> Counters:
    """A count that falls as a loop grows has stopped at 0, which leaves the totals a little out."""
    issue_slots, occupancy = counters.cycles * slots_per_cycle, counters.occupancy
    rows = {index: row for index, row in counters.instructions.items() if row.issued}
    slots = {(index, cause): count for index, row in rows.items() for cause, count in row.slots.items()}
    slots = apportioned(issue_slots, slots | {(-1, cause): counters.slots[cause] for cause in VACANT})
    rows = {
        index: replace(row, slots={cause: slots[index, cause] for cause in row.slots if slots[index, cause]})
        for index, row in rows.items()
    }
    return replace(
        counters,
        issue_slots=issue_slots,
        slots={cause: sum(slots.get((index, cause), 0) for index in (*rows, -1)) for cause in CAUSES},
        instructions=rows,
        wavefront_instructions=_total(rows, "issued"),
        lane_instructions=_total(rows, "active_lanes"),
        occupancy=replace(occupancy, achieved=min(occupancy.achieved, occupancy.limit)),
        busy={name: Busy(min(busy.mean, 1.0), min(busy.busiest, 1.0)) for name, busy in counters.busy.items()},
        utilization={name: min(share, 1.0) for name, share in counters.utilization.items()},
    )


def _total(rows: dict[int, InstructionCounters], field: str) -> int:
    return sum(getattr(row, field) for row in rows.values())
