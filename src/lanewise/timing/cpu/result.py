"""What timed programs did. These fields are also those of the JSON output, so they are only ever added to."""

from lanewise.cpu.result import CpuResult
from lanewise.model.counters import CacheCounters, ChannelCounters, NetworkCounters
from lanewise.model.cpu_counters import CpuLoop, FunctionCounters, Region, ThreadCounters, UnitCounters


class TimedCpuResult(CpuResult, frozen=True):
    """`instructions` are those that were timed, and `cycles` the CPU's. Both leave out what was fast-forwarded."""

    fast_forwarded: int  # instructions
    uops: int
    dispatch_width: int
    dispatch_slots: int
    slots: dict[str, int]
    functions: dict[str, FunctionCounters]
    hardware_threads: dict[int, ThreadCounters]
    units: dict[int, dict[str, UnitCounters]]
    context_switches: int
    regions: dict[str, Region]
    marks: dict[str, CpuLoop]
    values_valid: bool  # False if a marked loop skipped work
    memory_cycles: int  # of the clock that its hierarchy counts in, which is the GPU's if they share it
    caches: dict[str, CacheCounters]
    modules: dict[str, CacheCounters]
    networks: dict[str, NetworkCounters]
    channels: dict[str, ChannelCounters]
    utilization: dict[str, float]
    dram_read_bytes: int
    dram_written_bytes: int
