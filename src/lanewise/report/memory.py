"""The memory system as text: its caches, links and DRAM channels."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lanewise.model.counters import CacheCounters
from lanewise.model.result import Result, TimedResult
from lanewise.report.networks import link_lines
from lanewise.report.phrases import counted, paragraphs, percent, printable, table

if TYPE_CHECKING:
    from lanewise.timing.cpu.result import TimedCpuResult

_ALWAYS = ("hits", "misses", "writes", "write_misses", "evictions", "write_backs", "retries")
_COHERENCE = ("coherence_messages", "coherence_bytes", "upgrades", "invalidations", "downgrades", "peer_transfers")
_PREFETCHING = ("prefetches", "useful_prefetches", "dropped_prefetches")
_ROWS = ("row_hits", "row_misses", "row_conflicts")


def memory_summary(result: TimedResult) -> str:
    """Each level of caches, and the busiest links."""
    networks = [link_lines(name, network, result.cycles) for name, network in result.networks.items()]
    busiest = sorted(zip(networks, result.networks.values(), strict=True), key=lambda pair: -pair[1].messages)
    return paragraphs([*_cache_tables(result.caches), *(lines for lines, network in busiest[:3] if network.messages)])


def memory_report(kernels: Sequence[tuple[int, Result]], cpu: "TimedCpuResult | None" = None) -> str:
    """Every cache, link and channel: for the programs on the CPU, and for each kernel with its number of launches."""
    sections: list[list[str]] = []
    if cpu:
        sections += [[f"The CPU: {cpu.cycles:,} cycles."], *_parts(cpu, cpu.memory_cycles)]
    for launches, result in kernels:
        assert isinstance(result, TimedResult)
        heading = f"{result.kernel}: {result.cycles:,} cycles in {counted(launches, 'launch', 'launches')}."
        sections += [[heading], *_parts(result, result.cycles)]
    return (paragraphs(sections) or "No kernel was launched.") + "\n"


def _parts(result: "TimedResult | TimedCpuResult", cycles: int) -> list[list[str]]:
    links = (link_lines(name, network, cycles, None) for name, network in result.networks.items())
    return [*_cache_tables(result.modules), *links, _channel_table(result)]


def _cache_tables(caches: Mapping[str, CacheCounters]) -> list[list[str]]:
    def listed(title: str, fields: tuple[str, ...], everyone: bool = False) -> list[str]:
        rows = [
            (printable(name), *(f"{getattr(cache, field):,}" for field in fields))
            for name, cache in caches.items()
            if everyone or any(getattr(cache, field) for field in fields)
        ]
        heading = ("cache", *(field.removeprefix("coherence_").replace("_", " ") for field in fields))
        return [title, *table([heading, *rows], "<" + ">" * len(fields))] if rows else []

    return [
        listed("Caches, in lines. Hits and misses are of reads", _ALWAYS, everyone=True),
        listed("Coherence traffic: what each cache sent, and what was asked of it", _COHERENCE),
        listed("Prefetchers", _PREFETCHING),
    ]


def _channel_table(result: "TimedResult | TimedCpuResult") -> list[str]:
    has_rows = any(getattr(channel, field) for channel in result.channels.values() for field in _ROWS)
    fields = ("reads", "writes", *_ROWS * has_rows)
    rows = [
        (name, percent(result.utilization[name]), *(f"{getattr(channel, field):,}" for field in fields))
        for name, channel in result.channels.items()
    ]
    heading = ("channel", "busy", *(field.replace("_", " ") for field in fields))
    return ["DRAM, in lines", *table([heading, *rows], "<>" + ">" * len(fields))]
