"""The timeline in Chrome's trace event format, which Perfetto opens."""

from bisect import bisect_right
from collections.abc import Iterator

from msgspec import json

from lanewise.model.recording import Recording

Event = dict[str, object]


def to_perfetto(recording: Recording) -> bytes:
    return json.encode({"displayTimeUnit": "ns", "traceEvents": list(_Trace(recording).events())}) + b"\n"


class _Trace:
    """Each group of tracks is a process, and each track a thread."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._groups: dict[str, int] = {}
        self._tracks: dict[tuple[str, str], int] = {}
        launches = (span for spans in recording.tracks.values() for span in spans)
        self._anchors = sorted({0: 0.0, **{it.first_cycle: it.start_ns for it in launches if it.first_cycle}}.items())

    def events(self) -> Iterator[Event]:
        recording = self._recording
        for track, spans in recording.tracks.items():
            for span in spans:
                more = {"count": span.count, "first_cycle": span.first_cycle, "last_cycle": span.last_cycle}
                arguments = {name: value for name, value in more.items() if value is not None}
                yield self._slice("timeline", track, span.name, span.start_ns, span.end_ns) | {"args": arguments}
        for core, stays in recording.stays:
            for stay in stays:
                ticks = core.rate.ticks / core.rate.cycles
                start = self._nanoseconds(stay.start * ticks)
                end = start + (stay.end - stay.start) * ticks * 1000 / recording.clock_mhz
                unit = f"{core.name}: {core.units[stay.unit]}"
                yield self._slice(unit, f"slot {stay.slot}", f"{core.tenant} {stay.tenant}", start, end)
        times = [self._nanoseconds(cycle) / 1000 for cycle in recording.utilization.cycles]
        for chart, lines in recording.utilization.charts.items():
            for name, shares in lines.items():
                heading = {"ph": "C", "pid": self._group("utilisation"), "name": chart}
                yield from (
                    heading | {"ts": at, "args": {name: it}} for at, it in zip(times, [*shares, 0], strict=True)
                )
        for name, group in self._groups.items():
            yield {"ph": "M", "name": "process_name", "pid": group, "args": {"name": name}}
        for (owner, name), thread in self._tracks.items():
            yield {"ph": "M", "name": "thread_name", "pid": self._groups[owner], "tid": thread, "args": {"name": name}}

    def _nanoseconds(self, cycle: float) -> float:
        """Transfers take time between launches, but no cycles."""
        first, start = self._anchors[bisect_right(self._anchors, cycle, key=lambda anchor: anchor[0]) - 1]
        return start + (cycle - first) * 1000 / self._recording.clock_mhz

    def _group(self, name: str) -> int:
        return self._groups.setdefault(name, len(self._groups) + 1)

    def _slice(self, group: str, track: str, name: str, start_ns: float, end_ns: float) -> Event:
        """Whole nanoseconds, or rounding could make neighbours overlap."""
        thread = self._tracks.setdefault((group, track), 100_000 + len(self._tracks))
        start, end = round(start_ns), round(end_ns)
        place = {"pid": self._group(group), "tid": thread}
        return {"ph": "X", "name": name, **place, "ts": start / 1000, "dur": (end - start) / 1000}
