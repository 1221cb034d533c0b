"""Reads the counters of the cores."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec import Struct

from lanewise.machines.cpu import Cpu, Units
from lanewise.model.cpu_counters import (
    CPU_CAUSES,
    DISPATCH_STALLS,
    CpuCounters,
    FunctionCounters,
    QueueCounters,
    TableCounters,
    ThreadCounters,
    UnitCounters,
)
from lanewise.timing.cpu.building import BuiltCore
from lanewise.timing.cpu.placement import Placement
from lanewise.timing.cpu.targets import Table
from lanewise.timing.cpu.translation import Functions

KIND_NAMES = (*Units.__struct_fields__, "load", "store", "branch", "nop", "prefetch")
_ALSO_EXECUTES = {"int_add": "branch", "load": "prefetch"}
_NOT_COUNTS = ("core", "size", "file")

Counts = TypeVar("Counts")


def read_counters(cpu: Cpu, placement: Placement, functions: Functions, first: int, last: int) -> CpuCounters:
    """A core that has been stopped may be some cycles past `last`, and then the others are brought up to it."""
    last = max([last, *(seat.hardware.accounted for seat in placement.seats.values())])
    for seat in placement.seats.values():
        seat.hardware.settle(last)
    threads = {
        number: _thread(placement.cores[number % cpu.cores], number % cpu.cores, number // cpu.cores)
        for number in sorted(placement.seats)
    }
    slots_each = (last - first) * cpu.pipeline.dispatch_width
    slots = {cause: sum(thread.slots[cause] for thread in threads.values()) for cause in CPU_CAUSES}
    slots["idle"] += (cpu.hardware_threads - len(threads)) * slots_each
    charged = {
        name: FunctionCounters(
            file,
            function.instructions,
            _named(CPU_CAUSES, function.slots),
            function.mispredictions,
            function.load_misses,
        )
        for name, file, function in functions.named()
        if any(function.slots)
    }
    return CpuCounters(
        cycles=last - first,
        instructions=sum(thread.instructions for thread in threads.values()),
        uops=sum(sum(thread.committed.values()) for thread in threads.values()),
        dispatch_slots=cpu.hardware_threads * slots_each,
        slots=slots,
        functions=dict(sorted(charged.items(), key=lambda item: -sum(item[1].slots.values()))),
        hardware_threads=threads,
        units={
            number: _units(built, [thread for thread in threads.values() if thread.core == number])
            for number, built in sorted(placement.cores.items())
        },
        context_switches=placement.switches,
    )


def between(before: Counts, after: Counts) -> Counts:
    """What was counted from one reading to a later one."""
    if isinstance(after, Struct) and before is not None:
        fields: dict[str, Any] = {name: getattr(after, name) for name in after.__struct_fields__}
        fields |= {name: between(getattr(before, name), fields[name]) for name in fields.keys() - _NOT_COUNTS}
        return type(after)(**fields)
    if isinstance(after, dict) and isinstance(before, dict):
        return type(after)({key: between(before.get(key), value) for key, value in after.items()})
    return type(after)(after - before) if isinstance(after, int) and isinstance(before, int) else after


def _named(names: Iterable[str], counts: Iterable[int]) -> dict[str, int]:
    return {name: count for name, count in zip(names, counts, strict=True) if count}


def _table(table: Table) -> TableCounters:
    return TableCounters(table.reads, table.hits, table.writes)


def _thread(built: BuiltCore, core: int, index: int) -> ThreadCounters:
    thread = built.threads[index]
    committed, cache = Counter(_named(KIND_NAMES, thread.committed)), thread.frontend.trace_cache
    return ThreadCounters(
        core=core,
        instructions=thread.instructions,
        slots=dict(zip(CPU_CAUSES, thread.slots, strict=True)),
        stalls=dict(zip(DISPATCH_STALLS, thread.stalls, strict=True)),
        dispatched=dict(committed + Counter(_named(KIND_NAMES, thread.squashed))),
        issued=dict(committed + Counter(_named(KIND_NAMES, thread.squashed_issued))),
        committed=dict(committed),
        branches=committed["branch"],
        mispredictions=thread.mispredictions,
        wrong_path_uops=thread.wrong_uops,
        forwarded_loads=thread.issuer.forwarded,
        queues={name: QueueCounters(pool.size, pool.used_cycles) for name, pool in built.pools[index].items()},
        btb=_table(thread.frontend.guesser.targets),
        trace_cache=_table(cache.traces) if cache else None,
        trace_cache_uops=cache.supplied if cache else 0,
    )


def _units(built: BuiltCore, threads: list[ThreadCounters]) -> dict[str, UnitCounters]:
    issued = sum((Counter(thread.issued) for thread in threads), Counter[str]())
    return {
        name: UnitCounters(issued[name] + issued[_ALSO_EXECUTES.get(name, "")], unit.denied, unit.waited)
        for name, unit in built.units.items()
    }
