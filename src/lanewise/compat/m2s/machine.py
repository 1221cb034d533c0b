"""Joins Multi2Sim's three files into one machine."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from lanewise.compat.m2s.default_hierarchy import default_hierarchy
from lanewise.compat.m2s.gpu import KEYS, Values, read_gpu
from lanewise.compat.m2s.hierarchy import Hierarchy, Tables, is_for_gpu
from lanewise.compat.m2s.ini import UNKNOWN, IniFile
from lanewise.compat.m2s.modules import HEADER_BYTES
from lanewise.compat.m2s.networks import read_frequency, read_networks
from lanewise.errors import InputError
from lanewise.machines import Machine
from lanewise.machines.loading import machine_from_table
from lanewise.machines.rules import GIB

_ADDRESS_SPACE_BYTES = 4 * GIB
_FIRST_WORDS = {
    "si": {name.lower() for name in KEYS} | {"lds", "sispatialreport"},
    "mem": {"cachegeometry", "module", "entry", "network"},
    "x86": {"pipeline", "queues", "tracecache", "branchpredictor", "functionalunits"},
}


class Translation(NamedTuple):
    machine: Machine
    warnings: list[str]
    gpu_values: dict[str, Values]  # by Multi2Sim's sections and keys
    tables: Tables


def translate(si: IniFile | None, mem: IniFile | None, net: IniFile | None) -> Translation:
    files = [file for file in (si, mem, net) if file]
    place = ", ".join(file.name for file in files) or "Multi2Sim's defaults"
    if mem and not mem.named("Entry"):
        raise InputError(
            f"{mem.name}: has no [Entry NAME], so nothing enters its hierarchy. Add one for each compute unit."
        )
    si, mem, net = (file or IniFile(place) for file in (si, mem, net))
    warnings = []
    entries = sum(map(is_for_gpu, mem.named("Entry").values()))
    gpu = read_gpu(si, entries)
    gpu_mhz, compute_units = gpu.in_force["Device"]["Frequency"], gpu.in_force["Device"]["NumComputeUnits"]
    hierarchies = [mem] if entries else [mem, default_hierarchy(compute_units)]
    if mem in files and not entries:
        warnings.append(f"{mem.name}: has no [Entry] for SouthernIslands, so the GPU gets the default hierarchy.")
    tables, external, network_mhz = Tables(), read_networks(net), read_frequency(net)
    for file in hierarchies:
        Hierarchy(file, tables, gpu_mhz, external, network_mhz).add(compute_units)
    for network in external.values():
        tables.tables["networks"][tables.new_name("networks", network.name)] = network.table
        network.section.warn("", "has no effect on a kernel, nor have its nodes, links and routes: no module uses it.")
    general = mem.section("General")
    memory = {
        "size_bytes": _ADDRESS_SPACE_BYTES,
        "header_bytes": HEADER_BYTES,
        "page_bytes": general.as_field("PageSize", "memory.page_bytes", general.integer("PageSize", 4096)),
    }
    warnings += [warning for file in files for warning in file.warnings()]
    try:
        machine = machine_from_table({"name": "multi2sim", "gpu": gpu.fields, "memory": memory, **tables.tables}, place)
    except InputError as error:
        slips = [warning for warning in warnings if UNKNOWN in warning]  # which may be the cause
        raise InputError("\n".join([str(error), *slips])) from None
    return Translation(machine, warnings, gpu.in_force, tables)


def translate_files(paths: Sequence[Path], by_kind: dict[str, Path]) -> Translation:
    """`paths` are files, or folders of them, in any order. Their sections say which is which."""
    files = {kind: IniFile.read(path) for kind, path in by_kind.items()}
    for path in chain.from_iterable(map(_files_in, paths)):
        kind = _kind_of(file := IniFile.read(path))
        if files.setdefault(kind, file) is not file:
            raise InputError(f"{path}: is a --{kind}-config, and so is {files[kind].name}. Name the one to use.")
    translation = translate(files.get("si"), files.get("mem"), files.get("net"))
    if "x86" in files:
        translation.warnings.append(f"{files['x86'].name}: has no effect as --x86-config: no CPU is simulated yet.")
    return translation


def _files_in(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        return [path]
    found = []
    for kind in ("si", "mem", "net", "x86"):
        found += sorted(path.glob(f"{kind}-config")) or sorted(path.glob(f"{kind}-*"))
    if not found:
        raise InputError(f"{path}: has no si-config, mem-config or net-config. Name the files themselves.")
    return found


def _kind_of(file: IniFile) -> str:
    first_words = {name.partition(" ")[0] for name in file.sections}
    if any(name.startswith("network.") for name in file.sections):
        return "net"
    for kind, words in _FIRST_WORDS.items():
        if words & first_words:
            return kind
    if "general" in file.sections and file.sections["general"].settings.keys() & {"cores", "threads"}:
        return "x86"
    raise InputError(f"{file.name}: has no section of Multi2Sim's --si-config, --mem-config or --net-config.")
