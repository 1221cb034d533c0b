"""The usual hierarchy of a GPU, which the `memory.*` fields describe, spelt out as tables."""

from msgspec.structs import asdict, replace

from lanewise.machines.modules import COHERENT, Cache, Entry, MainMemory
from lanewise.machines.networks import Network
from lanewise.machines.schema import Machine
from lanewise.model.errors import InputError

_FOR_ANY_HIERARCHY = ("size_bytes", "max_buffer_bytes", "page_bytes", "header_bytes")


def spelt_out(machine: Machine) -> Machine:
    """The same machine, with a hierarchy of its own."""
    if machine.has_own_hierarchy:
        return machine
    memory = machine.memory
    networks = machine.networks or {"crossbar": Network(**asdict(memory.crossbar))}
    if len(networks) > 1:
        raise InputError(
            f"the usual hierarchy has one network, but there are {len(networks)}: {', '.join(networks)}. "
            "Keep one, or say in [caches.NAME] tables which is where."
        )
    line_bytes, interleave_bytes = memory.line_bytes, memory.interleave_bytes
    caches = {
        name: Cache(**asdict(getattr(memory, name)), line_bytes=line_bytes, protocol=memory.protocol, below=("l2",))
        for name in ("vector_l1", "scalar_l1", "instruction_l1")
    }
    caches["l2"] = Cache(
        **asdict(memory.l2),
        line_bytes=line_bytes,
        interleave_bytes=interleave_bytes,
        protocol=memory.protocol if memory.protocol in COHERENT else "write_back",
        network=next(iter(networks)),
        below=("dram",),
    )
    return replace(
        machine,
        entries={"gpu": Entry(data="vector_l1", scalar="scalar_l1", instructions="instruction_l1")},
        caches=caches,
        memories={"dram": MainMemory(dram=memory.dram, line_bytes=line_bytes, interleave_bytes=interleave_bytes)},
        networks=networks,
    )


def replaced_by(machine: Machine, key: str) -> str | None:
    """The tables that take the place of a field on this machine, if any do."""
    section, _, rest = key.partition(".")
    if key.startswith("cpu.memory.") and machine.has_cpu_entries:
        return "memories" if rest.startswith("memory.dram.") else "caches"
    if section != "memory" or rest in _FOR_ANY_HIERARCHY:
        return None
    if rest.startswith("crossbar.") and (machine.networks or machine.has_own_hierarchy):
        return "networks"
    if machine.has_own_hierarchy:
        return "memories" if rest.startswith("dram.") else "caches"
    return None
