"""Where the cores' cycles went, for a program or for a kernel."""

from collections.abc import Iterator, Mapping

from lanewise.model.counters import CacheCounters
from lanewise.model.cpu_counters import CPU_CAUSES
from lanewise.report.phrases import percent, table

_VERDICTS = {
    "base": "running near the core's full width",
    "execution": "bound by arithmetic that waits for its operands or its unit",
    "load": "bound by the latency of loads that hit",
    "load_miss": "memory-bound",
    "store_miss": "bound by stores that miss",
    "branch": "bound by mispredicted branches",
    "fetch": "bound by fetch and decode",
    "instruction_miss": "bound by instruction misses",
    "synchronization": "bound by synchronisation",
    "system_call": "bound by system calls",
    "other_thread": "bound by the threads that share a core",
}
_FULL_WIDTH = 0.7  # of the slots


def cause_name(cause: str) -> str:
    return cause.replace("_", " ").replace("ization", "isation")


def busy_slots(slots: Mapping[str, int]) -> int:
    return sum(count for cause, count in slots.items() if cause != "idle")


def worst_stall(slots: Mapping[str, int]) -> str:
    stalls = [cause for cause, count in slots.items() if count and cause not in ("base", "idle")]
    return max(stalls, key=slots.__getitem__, default="base")


def main_cause(slots: Mapping[str, int]) -> str:
    return "base" if slots["base"] >= _FULL_WIDTH * busy_slots(slots) else worst_stall(slots)


def bound_by(slots: Mapping[str, int]) -> str:
    cause, busy = main_cause(slots), busy_slots(slots)
    return f"{_VERDICTS[cause]}, for {percent(slots[cause], busy)} of the busy cycles" if busy else "nothing ran"


def cpi(slots: int, instructions: int, width: int) -> str:
    return f"{slots / width / instructions:.3f}" if instructions else ""


def cpi_stack(slots: Mapping[str, int], instructions: int, width: int) -> list[str]:
    busy = busy_slots(slots)
    rows = [
        (cause_name(cause), cpi(count, instructions, width), percent(count, busy), CPU_CAUSES[cause])
        for cause, count in sorted(slots.items(), key=lambda item: -item[1])
        if count and cause != "idle"
    ]
    return (
        [f"Where the {cpi(busy, instructions, width)} cycles per instruction went", *table(rows, "<>><")]
        if rows
        else []
    )


def cache_figures(caches: Mapping[str, CacheCounters]) -> Iterator[tuple[str, str]]:
    for name, cache in caches.items():
        if accesses := cache.hits + cache.misses + cache.writes:
            missed = cache.misses + cache.write_misses
            taken = f", and {cache.invalidations:,} lines were taken away" * bool(cache.invalidations)
            yield f"Cache {name}", f"{missed:,} of {accesses:,} accesses missed ({percent(missed, accesses)}){taken}"
