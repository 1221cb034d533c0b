"""The reports of --mem-report and --net-report, under Multi2Sim's names."""

from collections.abc import Mapping
from typing import Protocol

from msgspec.structs import replace

from lanewise.compat.m2s.hierarchy import Tables
from lanewise.compat.m2s.ini import Sections, ratio
from lanewise.compat.m2s.network_reports import network_report
from lanewise.model.counters import CacheCounters, ChannelCounters, NetworkCounters

_UNUSED = CacheCounters(hits=0, misses=0, merged=0, writes=0, write_backs=0, stalled_cycles=0)


class Counted(Protocol):
    """The result of the GPU or of the CPU."""

    @property
    def modules(self) -> dict[str, CacheCounters]: ...

    @property
    def networks(self) -> dict[str, NetworkCounters]: ...

    @property
    def channels(self) -> dict[str, ChannelCounters]: ...


def memory_report(result: Counted | None, cycles: int, tables: Tables) -> Sections:
    counters = _counters(result) if result else {}
    modules = {
        spelling: tables.descriptions[name] | _module(counters.get(name, _UNUSED))
        for name, spelling in tables.reported("modules").items()
    }
    return {**modules, **networks_report(result, cycles, tables)}


def networks_report(result: Counted | None, cycles: int, tables: Tables) -> Sections:
    sections: dict[str, Mapping[str, object]] = {}
    for name, spelling in tables.reported("networks").items():
        if result and name in result.networks:
            sections |= network_report(spelling, result.networks[name], cycles)
    return sections


def _counters(result: Counted) -> dict[str, CacheCounters]:
    """A main memory without a directory hits every time."""
    counters: dict[str, CacheCounters] = {}
    for channel in result.channels.values():
        known = counters.get(channel.memory, _UNUSED)
        counters[channel.memory] = replace(known, hits=known.hits + channel.reads, writes=known.writes + channel.writes)
    return counters | result.modules


def _module(module: CacheCounters) -> dict[str, object]:
    kinds = {
        "Read": (module.hits + module.misses, module.misses),
        "Write": (module.writes - module.noncoherent_writes, module.write_misses - module.noncoherent_write_misses),
        "NCWrite": (module.noncoherent_writes, module.noncoherent_write_misses),
    }
    accesses, misses = map(sum, zip(*kinds.values(), strict=True))
    counts: dict[str, object] = {"Accesses": accesses, "Hits": accesses - misses, "Misses": misses}
    counts["HitRatio"] = ratio(accesses - misses, accesses)
    waits: dict[str, int] = {}
    for kind, (total, missed) in kinds.items():
        counts |= {f"{kind}s": total, f"{kind}Hits": total - missed, f"{kind}Misses": missed}
        waits |= {f"Blocking{kind}s": total, f"NonBlocking{kind}s": 0}
    # A request that must wait is not sent again, so it is counted once, and it is what Multi2Sim calls blocking.
    return {
        **counts,
        "Evictions": module.evictions,
        "Retries": module.retries,
        "RetriedAccesses": module.retries,
        "ReadRetries": module.retries - module.write_retries,
        "WriteRetries": module.write_retries - module.noncoherent_write_retries,
        "NCWriteRetries": module.noncoherent_write_retries,
        "CoalescedAccesses": module.merged,
        "CoalescedReads": module.merged,
        "ConflictInvalidation": module.invalidations,
        "Prefetches": module.prefetches,
        "PrefetchAborts": module.dropped_prefetches,
        "UselessPrefetches": module.prefetches - module.useful_prefetches,
        **waits,
        **{f"NoRetry{key}": value for key, value in counts.items()},
    }
