"""Every parameter of a machine, with its meaning and bounds. The values are in presets.py."""

from typing import Annotated

from msgspec import Struct, field

from lanewise.machines import modules
from lanewise.machines.cpu import Cpu
from lanewise.machines.dram import Dram
from lanewise.machines.networks import Network
from lanewise.machines.presets import FAMILIES
from lanewise.machines.rules import GIB, KIB, MIB, Choice, Flag, Number, Policy


class Unit(Struct, frozen=True):
    """An execution unit. The stage latencies are those that forwarding does not hide."""

    count: Annotated[int, Number("copies in a compute unit (SIMDs: in a wavefront pool)", 1, 16)]
    decode: Annotated[int, Number("cycles to decode", 0, 1000)]
    read: Annotated[int, Number("cycles to read operands", 0, 1000)]
    execute: Annotated[int, Number("cycles to execute", 1, 1000)]
    write: Annotated[int, Number("cycles to write the result", 0, 1000)]
    complete: Annotated[int, Number("cycles to complete", 0, 1000)]


class Simd(Unit, frozen=True):
    lanes: Annotated[int, Number("lanes that execute in one cycle", 1, 64, power_of_two=True)]
    wide_integer_cost: Annotated[int, Number("64-bit shifts and compares, in full-rate instructions", 1, 256)]
    complex_cost: Annotated[int, Number("transcendentals and 32-bit products, in full-rate instructions", 1, 256)]
    fma_cost: Annotated[int, Number("single-precision fma, in full-rate instructions", 1, 256)]
    double_add_cost: Annotated[int, Number("double-precision add, in full-rate instructions", 1, 256)]
    double_multiply_cost: Annotated[int, Number("double-precision multiply, in full-rate instructions", 1, 256)]


class ScalarUnit(Unit, frozen=True):
    slow_cycles: Annotated[int, Number("extra cycles to save the execution mask or set a hardware register", 0, 1000)]
    words_per_cycle: Annotated[int, Number("words of a scalar load that are requested in one cycle", 1, 16)]


class BranchUnit(Unit, frozen=True):
    taken_cycles: Annotated[int, Number("extra cycles to refill the instruction buffer after a jump", 0, 1000)]


class LocalMemory(Unit, frozen=True):
    size_bytes: Annotated[int, Number("local memory in a compute unit", 0, 16 * MIB)]
    granule_bytes: Annotated[int, Number("it is allocated in multiples of this", 1, 64 * KIB)]
    banks: Annotated[int, Number("banks, each one 32-bit word wide", 1, 64, power_of_two=True)]
    lanes: Annotated[int, Number("lanes that go to the banks together", 1, 64, power_of_two=True)]
    latency: Annotated[int, Number("cycles from the banks to the answer", 0, 10_000)]


class VectorMemory(Unit, frozen=True):
    lanes: Annotated[int, Number("lanes that move one word in one cycle", 1, 64, power_of_two=True)]
    load_cycles: Annotated[int, Number("fewest cycles for which a load holds its wavefront", 1, 1000)]
    store_cycles: Annotated[int, Number("the same for a store, and for each word of an atomic", 1, 1000)]
    in_flight: Annotated[int, Number("unanswered instructions of one wavefront pool", 1, 256)]


class Gpu(Struct, frozen=True):
    family: Annotated[str, Choice("its instruction set and its kind of compute unit", FAMILIES)]
    compute_units: Annotated[int, Number("compute units", 1, 1024)]
    clock_mhz: Annotated[float, Number("the clock of the GPU, its caches and its networks", 1, 10_000)]
    max_group_size: Annotated[int, Number("work-items in the largest work-group", 1, 1024)]
    max_local_bytes: Annotated[int, Number("local memory that one work-group may use", 0, 64 * KIB)]
    wavefront_pools: Annotated[int, Number("pools in a compute unit, which take turns to issue", 1, 16)]
    wavefronts_per_pool: Annotated[int, Number("wavefronts that a pool holds", 1, 64)]
    work_groups: Annotated[int, Number("work-groups of several wavefronts that a compute unit holds", 1, 1024)]
    vector_registers: Annotated[int, Number("vector registers in a pool, for each lane", 1, 16_384)]
    vector_register_granule: Annotated[int, Number("they are allocated in multiples of this", 1, 256)]
    scalar_registers: Annotated[int, Number("scalar registers in a pool", 1, 16_384)]
    scalar_register_granule: Annotated[int, Number("they are allocated in multiples of this", 1, 256)]
    dispatch_cycles: Annotated[int, Number("cycles that the dispatcher spends on each wavefront", 0, 1000)]
    fetch_bytes: Annotated[int, Number("instruction bytes that a pool fetches in its turn", 4, 1024)]
    issue_width: Annotated[int, Number("instructions that a pool issues in its turn, one to a wavefront", 1, 64)]
    scheduler: Annotated[str, Policy("which wavefront issues first", ("oldest_first", "greedy", "round_robin"))]
    starvation_cycles: Annotated[int, Number("a wavefront passed over for this long goes first", 1, 1_000_000)]
    simd: Simd
    scalar_unit: ScalarUnit
    branch_unit: BranchUnit
    local_memory: LocalMemory
    vector_memory: VectorMemory


class Level(Struct, frozen=True):
    """The caches of one level of the usual hierarchy."""

    size_bytes: modules.Capacity
    ways: modules.Ways
    latency: modules.Latency
    ports: modules.Ports
    mshrs: modules.Mshrs
    replacement: modules.Replacement
    prefetcher: modules.Prefetcher
    prefetch_degree: modules.PrefetchDegree


class FirstLevel(Level, frozen=True):
    shared_by: Annotated[int, Number("compute units that share one cache", 1, 1024)]


class SecondLevel(Level, frozen=True):
    banks: Annotated[int, Number("banks, each a cache for its share of the addresses", 1, 256)]


class Crossbar(Struct, frozen=True):
    latency: Annotated[int, Number("cycles to cross, one way", 1, 10_000)]
    bytes_per_cycle: Annotated[int, Number("width of each port, in each direction", 1, 4096)]


class Memory(Struct, frozen=True):
    """From `line_bytes` on, this is the short way to describe the usual hierarchy of a Radeon."""

    size_bytes: Annotated[int, Number("global memory", MIB, 1024 * GIB)]
    max_buffer_bytes: Annotated[int, Number("the largest buffer", KIB, 1024 * GIB)]
    page_bytes: Annotated[int, Number("a page, where modules serve ranges", 4 * KIB, MIB, power_of_two=True)]
    header_bytes: Annotated[int, Number("what a message takes on a network besides its data", 0, 256)]
    line_bytes: Annotated[int, Number("a cache line, at every level", 16, 1024, power_of_two=True)]
    interleave_bytes: Annotated[int, Number("consecutive bytes in one bank or channel", 16, MIB, power_of_two=True)]
    protocol: Annotated[str, Choice("how first-level caches treat writes", ("write_through", *modules.COHERENT))]
    vector_l1: FirstLevel
    scalar_l1: FirstLevel
    instruction_l1: FirstLevel
    crossbar: Crossbar
    l2: SecondLevel
    dram: Dram


class HostLink(Struct, frozen=True):
    gigabytes_per_second: Annotated[float, Number("bandwidth between host and device, one way", 0.001, 100_000)]
    latency_ns: Annotated[float, Number("time that each transfer takes besides", 0, 10_000_000)]
    zero_copy: Annotated[bool, Flag("whether both use the same memory, so that nothing crosses the link")]
    atomic_ns: Annotated[float, Number("time for a core's atomic to reach the GPU's memory and return", 0, 10_000_000)]

    def seconds(self, size: int) -> float:
        """What one transfer takes."""
        return self.latency_ns / 1e9 + size / (self.gigabytes_per_second * 1e9)


class Fused(Struct, frozen=True):
    """The device that is the CPU and the GPU at once."""

    split: Annotated[str, Policy("how work-groups are dealt out to the two", ("dynamic", "static"))]
    cpu_share: Annotated[float, Number("the part of them that a static split gives the CPU", 0, 1)]


class Machine(Struct, frozen=True):
    name: str
    gpu: Gpu
    memory: Memory
    host_link: HostLink
    cpu: Cpu
    fused: Fused
    # Any of the first three takes the place of the usual hierarchy. A network alone takes that of its crossbar.
    entries: dict[str, modules.Entry] = field(default_factory=dict)
    caches: dict[str, modules.Cache] = field(default_factory=dict)
    memories: dict[str, modules.MainMemory] = field(default_factory=dict)
    networks: dict[str, Network] = field(default_factory=dict)

    @property
    def has_own_hierarchy(self) -> bool:
        return bool(self.entries or self.caches or self.memories)

    @property
    def has_cpu_entries(self) -> bool:
        """Whether the CPU enters the machine's own hierarchy, which then takes the place of `cpu.memory`."""
        return any(entry.device == "cpu" for entry in self.entries.values())

    def __hash__(self) -> int:
        return hash((self.name, self.gpu, self.memory))
