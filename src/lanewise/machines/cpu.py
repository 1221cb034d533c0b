"""Every parameter of the CPU, with its meaning and bounds. The values are in presets/cpu.py."""

from typing import Annotated

from msgspec import Struct

from lanewise.machines import modules
from lanewise.machines.dram import Dram
from lanewise.machines.rules import KIB, MIB, Choice, Flag, Number, Policy

MAX_CORES = 256
PREDICTORS = ("perfect", "taken", "not_taken", "bimodal", "two_level", "combined")
_TURNS = ("usual", "shared", "time_slice")
_SHARING = ("private", "shared")


class Pipeline(Struct, frozen=True):
    """Threads share a stage within a cycle, or take it a cycle each. `usual` follows `cpu.multithreading`."""

    fetch_bytes: Annotated[int, Number("instruction bytes fetched in a cycle, from one line", 1, 4096)]
    decode_width: Annotated[int, Number("instructions decoded in a cycle", 1, 64)]
    dispatch_width: Annotated[int, Number("micro-operations renamed and dispatched in a cycle", 1, 64)]
    issue_width: Annotated[int, Number("micro-operations issued in a cycle", 1, 64)]
    commit_width: Annotated[int, Number("micro-operations committed in a cycle", 1, 64)]
    load_ports: Annotated[int, Number("loads issued in a cycle", 1, 64)]
    store_ports: Annotated[int, Number("stores issued in a cycle, and written to the cache", 1, 64)]
    forward_latency: Annotated[int, Number("cycles for a load to take its data from an earlier store", 1, 1000)]
    recover_at: Annotated[str, Choice("the stage that squashes a wrong path", ("writeback", "commit"))]
    recover_penalty: Annotated[int, Number("cycles for which fetch then stalls", 0, 1000)]
    system_call_cycles: Annotated[int, Number("cycles that a system call takes", 0, 1_000_000)]
    pause_cycles: Annotated[int, Number("cycles that pause takes", 0, 1_000_000)]
    prefetch_hints: Annotated[bool, Flag("whether prefetch instructions reach the cache")]
    prefetch_history: Annotated[int, Number("latest hinted lines, for which another hint is dropped", 0, 1024)]
    fetch_kind: Annotated[str, Choice("how threads share fetch", (*_TURNS, "switch_on_event"))]
    dispatch_kind: Annotated[str, Choice("and dispatch", _TURNS)]
    issue_kind: Annotated[str, Choice("and issue", _TURNS)]
    commit_kind: Annotated[str, Choice("and commit", _TURNS)]


class Queues(Struct, frozen=True):
    """Sizes are for each hardware thread. A shared structure pools those of a core's threads."""

    fetch_bytes: Annotated[int, Number("the fetch queue", 16, 4096)]
    uops: Annotated[int, Number("the queue of decoded micro-operations", 1, 1024)]
    reorder_buffer: Annotated[int, Number("micro-operations between dispatch and commit", 1, 4096)]
    instruction_queue: Annotated[int, Number("those that wait to issue, besides loads and stores", 1, 4096)]
    load_store_queue: Annotated[int, Number("loads until they commit, and stores until they are written", 1, 4096)]
    integer_registers: Annotated[int, Number("physical ones, of which 16 hold committed values", 20, 8192)]
    x87_registers: Annotated[int, Number("physical ones, of which 8 hold committed values", 12, 8192)]
    xmm_registers: Annotated[int, Number("physical ones, of which 16 hold committed values", 20, 8192)]
    reorder_buffer_kind: Annotated[str, Choice("whether a core's threads pool their reorder buffers", _SHARING)]
    instruction_queue_kind: Annotated[str, Choice("and their instruction queues", _SHARING)]
    load_store_queue_kind: Annotated[str, Choice("and their load-store queues", _SHARING)]
    registers_kind: Annotated[str, Choice("and their physical registers", _SHARING)]


class TraceCache(Struct, frozen=True):
    present: Annotated[bool, Flag("whether each hardware thread has one")]
    sets: Annotated[int, Number("sets", 1, 16 * KIB, power_of_two=True)]
    ways: Annotated[int, Number("traces in a set", 1, 64)]
    trace_uops: Annotated[int, Number("micro-operations in a trace", 1, 256)]
    branches: Annotated[int, Number("branches in a trace", 1, 16)]
    queue_uops: Annotated[int, Number("the queue that traces are fetched into", 1, 1024)]


class Branches(Struct, frozen=True):
    """Each hardware thread has its own."""

    predictor: Annotated[str, Policy("which way a conditional branch is guessed to go", PREDICTORS)]
    btb_sets: Annotated[int, Number("sets of the branch target buffer", 1, 64 * KIB, power_of_two=True)]
    btb_ways: Annotated[int, Number("targets in a set", 1, 64)]
    return_stack: Annotated[int, Number("return addresses", 1, 4096)]
    bimodal_counters: Annotated[int, Number("two-bit counters of bimodal", 1, MIB, power_of_two=True)]
    choice_counters: Annotated[int, Number("those with which combined chooses", 1, MIB, power_of_two=True)]
    histories: Annotated[int, Number("history registers of two_level; 1 is global", 1, MIB, power_of_two=True)]
    history_bits: Annotated[int, Number("outcomes in one", 1, 30)]
    pattern_tables: Annotated[int, Number("tables with a counter for each history", 1, MIB, power_of_two=True)]


class FunctionalUnit(Struct, frozen=True):
    count: Annotated[int, Number("copies in a core", 1, 64)]
    latency: Annotated[int, Number("cycles until the result can be used", 1, 1000)]
    interval: Annotated[int, Number("cycles until a copy takes another", 1, 1000)]


class Units(Struct, frozen=True):
    int_add: FunctionalUnit
    int_multiply: FunctionalUnit
    int_divide: FunctionalUnit
    address: FunctionalUnit
    logic: FunctionalUnit
    x87_simple: FunctionalUnit
    x87_add: FunctionalUnit
    x87_compare: FunctionalUnit
    x87_multiply: FunctionalUnit
    x87_divide: FunctionalUnit
    x87_complex: FunctionalUnit
    xmm_int_add: FunctionalUnit
    xmm_int_multiply: FunctionalUnit
    xmm_int_divide: FunctionalUnit
    xmm_logic: FunctionalUnit
    xmm_add: FunctionalUnit
    xmm_compare: FunctionalUnit
    xmm_multiply: FunctionalUnit
    xmm_divide: FunctionalUnit
    xmm_convert: FunctionalUnit
    xmm_complex: FunctionalUnit


class CpuLevel(Struct, frozen=True):
    size_bytes: modules.Capacity
    ways: modules.Ways
    latency: Annotated[int, Number("cycles from a load's issue to its data, on a hit here", 1, 10_000)]
    ports: modules.Ports
    mshrs: modules.Mshrs
    replacement: modules.Replacement
    prefetcher: modules.Prefetcher
    prefetch_degree: modules.PrefetchDegree


class CpuMemory(Struct, frozen=True):
    """The CPU's own MOESI hierarchy, unless the machine has entries for the CPU. The cores share only `l3`."""

    line_bytes: Annotated[int, Number("a cache line, at every level", 16, 1024, power_of_two=True)]
    l1i: CpuLevel
    l1d: CpuLevel
    l2: CpuLevel
    l3: CpuLevel
    dram: Dram


class Cpu(Struct, frozen=True):
    cores: Annotated[int, Number("cores", 1, MAX_CORES)]
    threads: Annotated[int, Number("hardware threads in a core", 1, 16)]
    clock_mhz: Annotated[float, Number("the cores' clock", 1, 10_000)]
    multithreading: Annotated[
        str, Choice("how a core's threads share its pipeline", ("simultaneous", "fine_grain", "coarse_grain"))
    ]
    thread_quantum: Annotated[int, Number("coarse_grain: most cycles before another thread fetches", 1, 10**9)]
    thread_switch_penalty: Annotated[int, Number("coarse_grain: cycles that the switch takes", 0, 10_000)]
    context_quantum: Annotated[int, Number("cycles until a thread makes way for one that waits", 1, 10**12)]
    pipeline: Pipeline
    queues: Queues
    trace_cache: TraceCache
    branches: Branches
    units: Units
    memory: CpuMemory

    @property
    def hardware_threads(self) -> int:
        """The CPUs that a program sees. Number n is on core n % cores, so that the first have a core each."""
        return self.cores * self.threads
