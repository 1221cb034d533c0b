"""Networks as text: the load on their links, and latency against load."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lanewise.counters import NetworkCounters
from lanewise.report.words import percent, printable, table

if TYPE_CHECKING:
    from lanewise.timing.network.standalone import Point

BUSIEST_LINKS = 5


def link_lines(name: str, counters: NetworkCounters, cycles: int, most: int | None = BUSIEST_LINKS) -> list[str]:
    """A network's totals, and the utilisation of its busiest links and buses, or of all."""
    latency = f", {counters.latency_cycles / counters.messages:.1f} cycles each" if counters.messages else ""
    lines = [f"Network {printable(name)} ({counters.topology}): {counters.messages:,} messages{latency}."]
    loads = [
        (link.busy_cycles / 1, f"{link.source} -> {link.destination}", link.packets, link.bytes)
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
    if rows:
        heading = "link" if len(rows) == len(loads) else f"busiest of {len(loads)} links"
        lines += table([(heading, "busy", "packets", "bytes"), *rows], "<>>>")
    return lines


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
        f"{printable(name)}: {_conclusion(points)} under {pattern} traffic.",
        "",
        *table(rows, ">>>><"),
        "  Loads are in messages a cycle for each end node that sends, and latencies in cycles.",
        "",
    ]
    if last.deadlock:
        return [*lines, *last.deadlock.splitlines()]
    title = f"{name} at a load of {last.offered:.4g}"
    return lines + link_lines(title, last.counters, last.cycles, None if all_links else BUSIEST_LINKS)


def _conclusion(points: Sequence["Point"]) -> str:
    if points[-1].deadlock:
        return f"deadlocks at a load of {points[-1].offered:.4g}"
    if any(point.saturated for point in points):
        return f"saturates at a load of {max(point.accepted for point in points):.3g}"
    return f"keeps up with a load of {max(point.offered for point in points):.4g}"
