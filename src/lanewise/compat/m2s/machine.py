"""Joins Multi2Sim's four files into one machine."""

import os
from collections.abc import Container, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from lanewise.compat.m2s.cpu import KEYS as CPU_KEYS
from lanewise.compat.m2s.cpu import CpuConfig, read_cpu
from lanewise.compat.m2s.default_hierarchy import default_cpu_hierarchy, default_gpu_hierarchy
from lanewise.compat.m2s.glossary import Glossary
from lanewise.compat.m2s.gpu import KEYS, Values, read_gpu
from lanewise.compat.m2s.hierarchy import CPU, GPU, Hierarchy, Tables, entries_for, seat_of
from lanewise.compat.m2s.ini import UNKNOWN, IniFile, to_ini
from lanewise.compat.m2s.modules import HEADER_BYTES
from lanewise.compat.m2s.networks import explain_network, read_frequency, read_networks
from lanewise.machines import Machine
from lanewise.machines.layout import Layout
from lanewise.machines.loading import machine_from_table
from lanewise.machines.rules import GIB
from lanewise.model.errors import InputError

_ADDRESS_SPACE_BYTES = 4 * GIB
_MOST_MHZ = 10_000
_FIRST_WORDS = {
    "si": {name.lower() for name in KEYS} | {"lds", "sispatialreport"},
    "mem": {"cachegeometry", "module", "entry", "network"},
    "x86": {name.lower() for name in CPU_KEYS} - {"general"},
}

_ONLY_FOR_X86 = {key.lower() for key in CPU_KEYS["General"]} - {"frequency"}


class Translation(NamedTuple):
    machine: Machine
    warnings: list[str]
    gpu_values: dict[str, Values]  # by Multi2Sim's sections and keys
    tables: Tables
    cpu: CpuConfig
    entered: set[str]  # the devices that --mem-config has entries for
    glossary: Glossary


def translate(
    si: IniFile | None, mem: IniFile | None, net: IniFile | None, x86: IniFile | None = None, used: Container[str] = ()
) -> Translation:
    """The machine has the devices that the files describe and those that are `used`, by their names in an [Entry].

    One that it lacks is there all the same, but draws no warnings and is in no report.
    """
    files = [file for file in (si, mem, net, x86) if file]
    place = ", ".join(file.name for file in files) or "Multi2Sim's defaults"
    if mem and not mem.named("Entry"):
        raise InputError(
            f"{mem.name}: has no [Entry NAME], so nothing enters its hierarchy. Add one for each compute unit or core."
        )
    mem, net = mem or IniFile(place), net or IniFile(place)
    entries = {device: entries_for(mem, device) for device in (GPU, CPU)}
    has = {device: bool(file or entries[device]) or device in used for device, file in ((GPU, si), (CPU, x86))}
    has[GPU] |= not has[CPU]
    # The hierarchy counts the GPU's cycles, so without a GPU those may as well be its own.
    clock = {"Device": {"Frequency": min(read_frequency(mem), _MOST_MHZ)}}
    si, x86 = si or IniFile(place, "" if has[GPU] else to_ini(clock)), x86 or IniFile(place)
    gpu = read_gpu(si, len(entries[GPU]))
    cpu = read_cpu(x86, len({seat_of(entry)[0] for entry in entries[CPU]}) or 1)
    gpu_mhz, compute_units = gpu.in_force["Device"]["Frequency"], gpu.in_force["Device"]["NumComputeUnits"]
    units = compute_units, cpu.number("Cores"), cpu.number("Threads")
    tables, external, network_mhz = Tables(), read_networks(net), read_frequency(net)
    Hierarchy(mem, tables, gpu_mhz, external, network_mhz).add(*units)
    needs_cores = has[CPU] or len(mem.named("Entry")) > len(entries[GPU])
    defaults = {GPU: default_gpu_hierarchy(compute_units)} if not entries[GPU] else {}
    defaults |= {CPU: default_cpu_hierarchy(cpu.number("Cores"))} if needs_cores and not entries[CPU] else {}
    warnings = []
    for device, file in defaults.items():
        before = tables.names()
        Hierarchy(file, tables, gpu_mhz, external, network_mhz).add(*units)
        if not has[device]:
            tables.unreported |= tables.names() - before
        elif mem in files:
            warnings.append(f"{mem.name}: has no [Entry] for {device}, so that gets the default hierarchy.")
    if entries[CPU] and (ratio := min(read_frequency(mem), cpu.number("Frequency")) / gpu_mhz) > 1:
        mem.section("General").warn(
            "Frequency",
            f"is not met exactly: caches count the GPU's cycles, so the CPU's latencies go in steps of {ratio:.3g}.",
        )
    for network in external.values():
        tables.tables["networks"][name := tables.new_name("networks", network.name)] = network.table
        explain_network(name, network.section, network.buffers)
        network.section.warn("", "has no effect on a kernel, nor have its nodes, links and routes: no module uses it.")
    general = mem.section("General")
    memory = {
        "size_bytes": _ADDRESS_SPACE_BYTES,
        "header_bytes": HEADER_BYTES,
        "page_bytes": general.as_field("PageSize", "memory.page_bytes", general.integer("PageSize", 4096)),
    }
    warnings += [warning for file in files for warning in file.warnings()]
    devices = {"gpu": gpu.fields, "cpu": cpu.fields} if needs_cores else {"gpu": gpu.fields}
    glossary = Glossary([si, x86, mem, net])
    try:
        machine = machine_from_table({"name": "multi2sim", **devices, "memory": memory, **tables.tables}, place)
        if mem in files:
            _check_networks(machine, place)
    except InputError as error:
        slips = [warning for warning in warnings if UNKNOWN in warning]  # which may be the cause
        raise InputError("\n".join([glossary.reworded(str(error)), *slips])) from None
    if all(entries.values()) and _is_fused(Layout(machine)):
        machine = replace(machine, host_link=replace(machine.host_link, zero_copy=True))
    return Translation(machine, warnings, gpu.in_force, tables, cpu, set(filter(entries.get, entries)), glossary)


def _check_networks(machine: Machine, place: str) -> None:
    """A run would find the same faults, but only once nothing is left that knows the files."""
    from lanewise.timing.memory.networks import plan_networks

    plan_networks(Layout(machine), place)


def _is_fused(layout: Layout) -> bool:
    """Whether the cores and the compute units reach the same memory, so that no link lies between them."""
    cpu, gpu = (
        layout.under(site for (device, _), way in layout.entrances.items() if device == side for site in way.data)
        for side in ("cpu", "gpu")
    )
    return not cpu.isdisjoint(gpu)


def translate_files(paths: Sequence[Path], by_kind: dict[str, Path]) -> Translation:
    """`paths` are files, or folders of them, in any order. Their sections say which is which."""
    files = {kind: IniFile.read(path) for kind, path in by_kind.items()}
    for path in chain.from_iterable(map(_files_in, paths)):
        kind = _kind_of(file := IniFile.read(path))
        if files.setdefault(kind, file) is not file:
            raise InputError(f"{path}: is a --{kind}-config, and so is {files[kind].name}. Name the one to use.")
    if x86 := files.get("x86"):
        x86.section("General").ignore("it is no part of a machine. Give --fast-forward to `time`", "FastForward")
        x86.section("Pipeline").ignore("it is no part of a machine. The JSON always has them", "OccupancyStats")
    return translate(files.get("si"), files.get("mem"), files.get("net"), x86)


def _files_in(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        return [path]
    found = []
    for kind in ("si", "mem", "net", "x86"):
        found += sorted(path.glob(f"{kind}-config")) or sorted(path.glob(f"{kind}-*"))
    if not found:
        raise InputError(f"{path}: has no si-config, x86-config, mem-config or net-config. Name the files themselves.")
    return found


def _kind_of(file: IniFile) -> str:
    first_words = {name.partition(" ")[0] for name in file.sections}
    if any(name.startswith("network.") for name in file.sections):
        return "net"
    for kind, words in _FIRST_WORDS.items():
        if words & first_words:
            return kind
    if "general" in file.sections and file.sections["general"].settings.keys() & _ONLY_FOR_X86:
        return "x86"
    raise InputError(
        f"{file.name}: has no section of Multi2Sim's --si-config, --x86-config, --mem-config or --net-config."
    )
