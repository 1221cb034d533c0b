"""Networks as text: the load on their links, and latency against load."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lanewise.model.counters import NetworkCounters
from lanewise.report.phrases import percent, printable, table

if TYPE_CHECKING:
    from lanewise.timing.network.standalone import Point

BUSIEST_LINKS = 5


def link_lines(name: str, counters: NetworkCounters, cycles: int, most: int | None = BUSIEST_LINKS) -> list[str]:
    """A network's totals, and the utilisation of its busiest links and buses, or of all."""
    latency = f", {counters.latency_cycles / counters.messages:.1f} cycles each" if counters.messages else ""
    heading = f"Network {printable(name)} ({counters.topology}): {counters.messages:,} messages{latency}."
    return [heading, *_link_table(counters, cycles, most)]


def _link_table(counters: NetworkCounters, cycles: int, most: int | None) -> list[str]:
    loads = [
        (float(link.busy_cycles), f"{link.source} -> {link.destination}", link.packets, link.bytes)
        for link in counters.links
    ]
    loads += [
        (bus.busy_cycles / bus.lanes, f"bus {bus.name}", bus.sent_packets, bus.sent_bytes)
        for bus in counters.nodes
        if bus.lanes
    ]
    loads.sort(key=lambda load: -load[0])
    rows = [
        (printable(link), percent(min(busy, cycles), cycles), f"{packets:,}", f"{carried:,}")
        for busy, link, packets, carried in loads[:most]
    ]
    heading = "link" if len(rows) == len(loads) else f"busiest of {len(counters.links)} links"
    return table([(heading, "busy", "packets", "bytes"), *rows], "<>>>") if rows else []


def curve_lines(name: str, pattern: str, points: Sequence["Point"], all_links: bool) -> list[str]:
    """Latency against load, after its conclusion."""
    last = points[-1]
    rows = [("offered", "accepted", "mean latency", "99% within", "")]
    rows += [
        (
            f"{point.offered:.4g}",
            f"{point.accepted:.4g}",
            "-" if point.mean_latency is None else f"{point.mean_latency:.1f}",
            "-" if point.p99_latency is None else str(point.p99_latency),
            "deadlock" if point.deadlock else "saturated" if point.saturated else "",
        )
        for point in points
    ]
    lines = [
        f"{printable(name)} ({last.counters.topology}): {_conclusion(points)} under {pattern} traffic.",
        "",
        *table(rows, ">>>><"),
        "  Loads are in messages a cycle for each end node that sends, and latencies in cycles.",
        "",
    ]
    if last.deadlock:
        return [*lines, *last.deadlock.splitlines()]
    links = _link_table(last.counters, last.cycles, None if all_links else BUSIEST_LINKS)
    return [*lines, f"At a load of {last.offered:.4g}:", *links] if links else lines[:-1]


def _conclusion(points: Sequence["Point"]) -> str:
    if points[-1].deadlock:
        return f"deadlocks at a load of {points[-1].offered:.4g}"
    if any(point.saturated for point in points):
        return f"saturates at a load of {max(point.accepted for point in points):.3g}"
    return f"keeps up with a load of {max(point.offered for point in points):.4g}"
