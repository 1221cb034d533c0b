"""Measures what the whole CPU does between a program's region marks."""

from collections import defaultdict

from lanewise.model.cpu_counters import CPU_CAUSES, Region
from lanewise.timing.cpu.placement import Placement
from lanewise.timing.cpu.usage import no_usage, usage_of


class _Span:
    def __init__(self) -> None:
        self.entries = self.depth = self.cycles = 0
        self.usage = no_usage()


class Regions:
    """A region lasts while any thread is inside it."""

    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self._spans: dict[str, _Span] = defaultdict(_Span)

    def begin(self, label: str) -> None:
        span = self._spans[label]
        span.entries += 1
        span.depth += 1
        if span.depth == 1:
            self._add(span, -1, self._placement.cycle)

    def end(self, label: str) -> None:
        if (span := self._spans.get(label)) and span.depth:
            span.depth -= 1
            if span.depth == 0:
                self._add(span, 1, self._placement.cycle)

    def finish(self, now: int) -> dict[str, Region]:
        regions = {}
        for label, span in self._spans.items():
            if span.depth:
                span.depth = 0
                self._add(span, 1, now)
            slots = dict(zip(CPU_CAUSES, span.usage.tolist(), strict=True))
            regions[label] = Region(span.entries, span.cycles, slots.pop("idle"), slots)
        return regions

    def _add(self, span: _Span, sign: int, now: int) -> None:
        span.cycles += sign * now
        for seat in self._placement.seats.values():
            span.usage += sign * usage_of(seat.hardware, now)
