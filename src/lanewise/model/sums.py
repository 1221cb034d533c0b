"""Adds results and counters up. Their fields that are no counts stay as the first one has them."""

from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from lanewise.model.counters import (
    CacheCounters,
    ChannelCounters,
    ComputeUnitCounters,
    InstructionCounters,
    LinkCounters,
    NetworkCounters,
    NodeCounters,
)
from lanewise.model.result import (
    Alone,
    Copies,
    CpuLine,
    CpuPart,
    Line,
    MarkedLoop,
    Result,
    SharedResult,
    TimedCpuPart,
    TimedLine,
    TimedResult,
    TimedSharedResult,
)

_SUMS: dict[type, tuple[str, ...]] = {
    Line: ("wavefront_instructions",),
    TimedLine: (
        *("wavefront_instructions", "slots", "memory_instructions", "cache_lines", "ideal_cache_lines"),
        *("local_instructions", "replays", "atomics"),
    ),
    Result: ("host_seconds", "wavefront_instructions", "lane_instructions", "mix", "opcodes"),
    TimedResult: (
        *("host_seconds", "wavefront_instructions", "lane_instructions", "mix", "opcodes", "cycles"),
        *("simulated_seconds", "issue_slots", "slots", "caches", "dram_read_bytes", "dram_written_bytes", "flops"),
        *("compute_units", "modules", "networks", "channels", "marks"),
    ),
    **{kind: kind.__struct_fields__ for kind in (CpuPart, TimedCpuPart, Copies, Alone)},
    CpuLine: ("instructions", "slots"),
    MarkedLoop: MarkedLoop.__struct_fields__[2:],
    InstructionCounters: InstructionCounters.__struct_fields__,
    CacheCounters: CacheCounters.__struct_fields__,
    ChannelCounters: ChannelCounters.__struct_fields__[1:],
    NetworkCounters: NetworkCounters.__struct_fields__[1:],
    LinkCounters: ("packets", "bytes", "busy_cycles", "output_byte_cycles", "input_byte_cycles"),
    NodeCounters: ("sent_packets", "sent_bytes", "received_packets", "received_bytes", "busy_cycles"),
    ComputeUnitCounters: ComputeUnitCounters.__struct_fields__,
}
_SUMS[SharedResult] = (*_SUMS[Result], "gpu_work_groups", "cpu")
_SUMS[TimedSharedResult] = (
    *_SUMS[TimedResult],
    *("gpu_work_groups", "gpu_seconds", "cpu", "copies", "link_atomics", "alone"),
)

Summed = TypeVar("Summed", bound=Struct)


def added(one: Summed, other: Summed, **rest: Any) -> Summed:
    names = next(_SUMS[kind] for kind in type(one).__mro__ if kind in _SUMS)
    return replace(one, **{name: plus(getattr(one, name), getattr(other, name)) for name in names}, **rest)


def plus(one: Any, other: Any) -> Any:
    if isinstance(one, dict):
        return one | {key: plus(one[key], value) if key in one else value for key, value in other.items()}
    if isinstance(one, list):
        return list(map(plus, one, other))
    return added(one, other) if isinstance(one, Struct) else one + other
