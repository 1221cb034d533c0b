"""Turns what a core counted into the fields of a result."""

from collections.abc import Collection
from typing import Any

from lanewise.model.counters import Counters
from lanewise.emulator.dispatch import Dispatch
from lanewise.model.result import TimedResult
from lanewise.system.tally import VECTOR_KINDS, Tally

_SHARED = set(TimedResult.__struct_fields__) & set(Counters.__struct_fields__)


def timed_fields(dispatch: Dispatch, counters: Counters, uses_lanes: Collection[str] = VECTOR_KINDS) -> dict[str, Any]:
    """All of a `TimedResult`, but for what ran and how it ended."""
    counts = {index: (each.issued, each.active_lanes) for index, each in counters.instructions.items()}
    tally = Tally(dispatch, counts, uses_lanes)
    fields = {name: getattr(counters, name) for name in _SHARED}
    return fields | tally.totals() | {"lines": tally.timed_lines(counters), "simulated_seconds": counters.seconds}
