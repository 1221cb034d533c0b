"""What timing measured on the CPU. These fields are also those of the JSON output, so they are only ever added to."""

from collections.abc import Collection

from msgspec import Struct

CPU_CAUSES = {
    "base": "a micro-operation of the right path was dispatched",
    "execution": "waiting for arithmetic: a dependent chain, or a busy unit",
    "load": "waiting for loads that hit the first-level cache",
    "load_miss": "waiting for a load that missed the first-level cache",
    "store_miss": "waiting for stores to get their lines",
    "branch": "on a wrong path, or refilling the pipeline after a wrong guess",
    "fetch": "fetch and decode did not keep up, as after a taken branch",
    "instruction_miss": "waiting for the instruction cache",
    "synchronization": "a locked instruction, a fence, a clock read or pause",
    "system_call": "in a system call, or changing threads",
    "other_thread": "another hardware thread of the core had the turn or the queue",
    "idle": "no thread to run",
}
"""What a dispatch slot can be charged to. A hardware thread has `cpu.pipeline.dispatch_width` of them in each cycle."""

DISPATCH_STALLS = (
    *("no_uops", "reorder_buffer", "instruction_queue", "load_store_queue", "registers"),
    *("fence", "no_turn", "no_thread"),
)
"""What left a slot unused, whoever is to blame for it."""

QUEUES = (
    *("reorder_buffer", "instruction_queue", "load_store_queue"),
    *("integer_registers", "x87_registers", "xmm_registers"),
)


class FunctionCounters(Struct, frozen=True):
    file: str
    instructions: int
    slots: dict[str, int]  # by cause, without zeros
    mispredictions: int
    load_misses: int


class TableCounters(Struct, frozen=True):
    reads: int
    hits: int
    writes: int


class QueueCounters(Struct, frozen=True):
    """Of a thread's own queue or the one that it shares. The registers with committed values are left out."""

    size: int
    used_cycles: int  # entries in use, summed over the cycles; from a look every 61 cycles


class ThreadCounters(Struct, frozen=True):
    """A hardware thread. Micro-operations go by kind, without zeros."""

    core: int
    instructions: int
    slots: dict[str, int]  # every key of CPU_CAUSES
    stalls: dict[str, int]  # the unused slots again, by DISPATCH_STALLS
    dispatched: dict[str, int]
    issued: dict[str, int]
    committed: dict[str, int]
    branches: int
    mispredictions: int
    wrong_path_uops: int  # that were fetched
    forwarded_loads: int
    queues: dict[str, QueueCounters]
    btb: TableCounters
    trace_cache: TableCounters | None
    trace_cache_uops: int


def branches_of(threads: Collection[ThreadCounters]) -> tuple[int, int]:
    """All their branches, and the mispredicted ones."""
    return sum(each.branches for each in threads), sum(each.mispredictions for each in threads)


class UnitCounters(Struct, frozen=True):
    accesses: int
    denied: int  # times that a ready micro-operation found it busy
    waited_cycles: int  # from ready to issued, summed over its accesses


class Region(Struct, frozen=True):
    """What the whole CPU did between a pair of marks, summed over the times that it was entered."""

    entries: int
    cycles: int
    instructions: int
    slots: dict[str, int]


class CpuLoop(Struct, frozen=True):
    """A loop that setSamplingFactor stands before, summed over the times that it ran."""

    function: str
    entries: int
    passes: int  # through its machine code, each of which may be several iterations
    instructions: int  # of those passes, with what the marked loops inside them added
    added_instructions: int
    added_cycles: int


class CpuCounters(Struct, frozen=True):
    cycles: int
    instructions: int  # that committed
    uops: int
    dispatch_slots: int
    slots: dict[str, int]  # every key of CPU_CAUSES; they sum to dispatch_slots
    functions: dict[str, FunctionCounters]  # the costliest first; their slots sum to those that were not idle
    hardware_threads: dict[int, ThreadCounters]  # by number, for the cores that had work
    units: dict[int, dict[str, UnitCounters]]  # by core
    context_switches: int  # times that a ready thread made way for another
