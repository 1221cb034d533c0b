"""The CPU's own hierarchy, which the `cpu.memory.*` fields describe, spelt out as tables."""

from collections.abc import Iterator

from msgspec.structs import asdict, replace

from lanewise.machines.modules import Cache, Entry, MainMemory
from lanewise.machines.schema import Machine

_BELOW = {"l1i": "l2", "l1d": "l2", "l2": "l3", "l3": "dram"}
# A level adds a cycle for the way back to its own. The first also adds the one in which the core takes the answer.
_LEAST_STEPS = (("l1d", "l2", 3), ("l2", "l3", 2))


def host_of(machine: Machine) -> Machine:
    """A machine with only the CPU's own hierarchy, which counts the CPU's cycles."""
    memory = machine.cpu.memory
    lookups = {
        lower: getattr(memory, lower).latency - getattr(memory, upper).latency - (least - 1)
        for upper, lower, least in _LEAST_STEPS
    }
    caches = {
        name: Cache(
            **asdict(getattr(memory, name)) | ({"latency": lookups[name]} if name in lookups else {}),
            line_bytes=memory.line_bytes,
            shared_by=0 if name == "l3" else 1,
            below=(below,),
        )
        for name, below in _BELOW.items()
    }
    return replace(
        machine,
        gpu=replace(machine.gpu, compute_units=0, clock_mhz=machine.cpu.clock_mhz),
        entries={"cpu": Entry(device="cpu", data="l1d", instructions="l1i")},
        caches=caches,
        memories={
            "dram": MainMemory(
                dram=memory.dram, line_bytes=memory.line_bytes, interleave_bytes=max(256, memory.line_bytes)
            )
        },
        networks={},
    )


def bad_levels(machine: Machine) -> Iterator[str]:
    """Quicker than laying the hierarchy out, which a run on the GPU alone should not pay for."""
    memory = machine.cpu.memory
    for name in _BELOW:
        level = getattr(memory, name)
        if level.size_bytes % (set_bytes := level.ways * memory.line_bytes):
            yield (
                f"cpu.memory.{name}.size_bytes ({level.size_bytes}) is not a whole number of sets. "
                f"Make it a multiple of its ways times cpu.memory.line_bytes ({set_bytes})."
            )
    for upper, lower, step in _LEAST_STEPS:
        if getattr(memory, lower).latency < (least := getattr(memory, upper).latency + step):
            yield f"cpu.memory.{lower}.latency includes that of {upper} and the way back. Make it {least} or more."
