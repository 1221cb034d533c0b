"""A launch's counters as arrays, so that stretches of it can be taken away, weighted and added."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from lanewise.model.counters import CAUSES, VACANT, Busy, Counters
from lanewise.model.sampling import figures_of, is_mean
from lanewise.sampling.residents import Reals, Residents

ISSUED, LINES, IDEAL_LINES, REPLAYS, SLOTS = range(5)
"""The columns of `Reading.rows`. There is one for each cause from SLOTS on."""

_TRAFFIC = ("caches", "modules", "networks", "channels", "dram_read_bytes", "dram_written_bytes")


class Reading(NamedTuple):
    """Running totals."""

    cycles: int
    instructions: int
    groups: int  # that have finished
    wavefront_cycles: int
    mix: Reals
    loads: Reals
    vacant: Reals  # slots, by cause
    rows: Reals  # one for each instruction
    traffic: Reals  # the counts of the memory system
    busy: Reals  # cycles
    figures: Reals  # those that get intervals. A mean is multiplied by the cycles.

    def since(self, earlier: "Reading") -> "Reading":
        return Reading(*(now - then for now, then in zip(self, earlier, strict=True)))  # type: ignore[operator]

    @property
    def issues(self) -> Reals:
        return self.rows[:, ISSUED]

    def lines_per_instruction(self) -> float:
        return float(self.rows[:, LINES].sum()) / max(self.instructions, 1)


def reading_of(residents: Residents, counters: Counters) -> Reading:
    rows, cycles = np.zeros((len(residents.stepper.steps), SLOTS + len(CAUSES))), counters.cycles
    for index, row in counters.instructions.items():
        rows[index] = row.issued, row.lines, row.ideal_lines, row.replays, *(row.slots.get(it, 0) for it in CAUSES)
    counts: list[int] = []
    _collect([getattr(counters, name) for name in _TRAFFIC], counts)
    busy = [*(share for each in counters.busy.values() for share in astuple(each)), *counters.utilization.values()]
    return Reading(
        *(cycles, residents.issued(), residents.queue.finished, residents.wavefront_cycles()),
        mix=residents.mix(),
        loads=residents.loads(),
        vacant=np.array([counters.slots[cause] for cause in VACANT], np.float64),
        rows=rows,
        traffic=np.array(counts, np.float64),
        busy=np.array(busy) * cycles,
        figures=np.array([value * (cycles if is_mean(path) else 1) for path, value in figures_of(counters).items()]),
    )


def traffic_names(counters: Counters) -> list[str]:
    """The path of each element of `Reading.traffic`, without the places in lists."""
    return [name for field in _TRAFFIC for name in _names(getattr(counters, field), field)]


def with_memory(counters: Counters, traffic: Reals, busy: Reals) -> Counters:
    """The way back from those two arrays."""
    counts = iter(np.rint(traffic).astype(np.int64).tolist())
    shares = iter(np.clip(busy / counters.cycles, 0, 1).tolist())
    return replace(
        counters,
        **{name: _filled(getattr(counters, name), counts) for name in _TRAFFIC},
        busy={name: Busy(next(shares), next(shares)) for name in counters.busy},
        utilization={name: next(shares) for name in counters.utilization},
    )


def _collect(parts: Iterable[Any], counts: list[int]) -> None:
    for part in parts:
        if type(part) is int:
            counts.append(part)
        elif isinstance(part, Struct):
            _collect(astuple(part), counts)
        elif type(part) is dict or type(part) is list:
            _collect(part.values() if type(part) is dict else part, counts)


def _names(part: Any, path: str) -> Iterator[str]:
    if isinstance(part, int):
        yield path
    elif isinstance(part, Struct | dict):
        for key, member in (asdict(part) if isinstance(part, Struct) else part).items():
            yield from _names(member, f"{path}.{key}")
    elif isinstance(part, list):
        for member in part:
            yield from _names(member, path)


def _filled(part: Any, counts: Iterator[int]) -> Any:
    if isinstance(part, int):
        return next(counts)
    if isinstance(part, Struct):
        return type(part)(*(_filled(member, counts) for member in astuple(part)))
    if isinstance(part, dict):
        return {key: _filled(member, counts) for key, member in part.items()}
    return [_filled(member, counts) for member in part] if isinstance(part, list) else part
