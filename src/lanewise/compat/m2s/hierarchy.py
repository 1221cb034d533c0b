"""The file of --mem-config, as the tables of a hierarchy."""

import re
from collections.abc import Collection, Iterator
from itertools import count

from lanewise.compat.m2s.ini import IniFile, Section, Term
from lanewise.compat.m2s.modules import cache_fields, explain_fields, main_memory_fields, range_fields
from lanewise.compat.m2s.networks import (
    Described,
    Table,
    explain_network,
    in_other_cycles,
    read_defaults,
    read_frequency,
)
from lanewise.machines.cpu import MAX_CORES
from lanewise.report.phrases import printable

GPU, CPU = "SouthernIslands", "x86"
_NOT_SIMULATED = "ARM", "MIPS", "Evergreen", "Fermi", "Kepler", "HSA"
_SWITCH_LATENCY = 2  # a link to the switch, and one from it
_ROLES = {"gpu": ("scalar", "ConstantDataModule"), "cpu": ("instructions", "InstModule")}


def entries_for(file: IniFile, *architectures: str) -> list[Section]:
    every = GPU, CPU, *_NOT_SIMULATED
    return [entry for entry in file.named("Entry").values() if entry.choice("Arch", every) in architectures]


def seat_of(entry: Section) -> tuple[int, int]:
    """Its core and its thread."""
    return entry.integer("Core", least=0, most=MAX_CORES - 1), entry.integer("Thread", 0, least=0)


class Tables:
    """What a machine file would hold. Its tables have plainer names than Multi2Sim allows."""

    def __init__(self) -> None:
        self.tables: dict[str, dict[str, Table]] = {"entries": {}, "caches": {}, "memories": {}, "networks": {}}
        self.spellings: dict[str, dict[str, str]] = {"entries": {}, "modules": {}, "networks": {}}  # by table name
        self.descriptions: dict[str, dict[str, object]] = {}  # of each module, as a report repeats it
        self.unreported: set[tuple[str, str]] = set()  # by kind and name: the default hierarchy of an idle device

    def names(self) -> set[tuple[str, str]]:
        return {(kind, name) for kind, names in self.spellings.items() for name in names}

    def reported(self, kind: str) -> dict[str, str]:
        return {name: text for name, text in self.spellings[kind].items() if (kind, name) not in self.unreported}

    def new_name(self, kind: str, spelling: str) -> str:
        taken = self.spellings[kind]
        name = re.sub("[^a-z0-9_-]", "_", spelling.lower())[:64]
        if name in taken:
            name = next(other for number in count(len(taken)) if (other := f"{name[:50]}-{number}") not in taken)
        taken[name] = spelling
        return name


class Hierarchy:
    """Adds one file's tables. `external` are the networks of --net-config, and those that it uses are taken out."""

    def __init__(
        self, file: IniFile, into: Tables, gpu_mhz: int, external: dict[str, Described], network_mhz: int
    ) -> None:
        self._file, self._into, self._gpu_mhz = file, into, gpu_mhz
        self._mhz = read_frequency(file)
        self._peer_transfers = file.section("General").flag("PeerTransfers", True)
        self._external, self._network_mhz = external, network_mhz
        self._geometries, self._built_in = file.named("CacheGeometry"), file.named("Network")
        self._modules = file.named("Module")
        self._names = {key: into.new_name("modules", _own_name(module)) for key, module in self._modules.items()}
        self._network_names: dict[str, str] = {}
        self._end_nodes: dict[str, set[str]] = {}  # of each external network that is in use
        self._idle_cores = count(MAX_CORES)  # which no machine has. Their modules are checked all the same.

    def add(self, compute_units: int, cores: int, threads: int) -> None:
        for key, module in self._modules.items():
            self._add_module(self._names[key], module)
        lowers = {name for cache in self._into.tables["caches"].values() for name in cache["below"]}
        for key, module in self._modules.items():
            if self._names[key] not in lowers:
                module.ignore("no cache is above this module", "HighNetwork", "HighNetworkNode")
        self._add_gpu_entries(compute_units)
        self._add_cpu_entries(cores, threads)
        self._add_idle_entries()
        for key, section in self._built_in.items():
            if key in self._network_names:
                self._into.tables["networks"][self._network_names[key]] = self._single_switch(section)
        for section in (*self._geometries.values(), *self._built_in.values()):
            if not section.asked:
                section.ignore_all("no module uses it")
        for section, _ in self._file.matching("Commands"):
            section.ignore_all("scripted accesses are not run")

    def _add_module(self, name: str, module: Section) -> None:
        if module.choice("Type", ("Cache", "MainMemory")) == "MainMemory":
            kind, (table, description) = "memories", main_memory_fields(module, self._mhz, self._gpu_mhz)
            geometry = module
        else:
            geometry = self._geometries[self._known(module, "Geometry", self._geometries, "CacheGeometry")]
            kind, (table, description) = "caches", cache_fields(geometry, self._mhz / self._gpu_mhz)
            table["below"] = list(self._below(module))
            table["lower_node"] = self._attach(module, "Low")[1]
        table["network"], table["node"] = self._attach(module, "High")
        self._into.tables[kind][name] = table | range_fields(module) | {"peer_transfers": self._peer_transfers}
        self._into.descriptions[name] = description
        explain_fields(f"{kind}.{name}", module, geometry)
        if not name.isalpha():  # or it might be a word of the message
            self._file.terms[name] = Term(printable(_own_name(module)))

    def _known(self, section: Section, key: str, known: dict[str, Section], kind: str, name: str = "") -> str:
        name = name or section.text(key)
        if name.lower() not in known:
            raise section.error(
                key, f"names {printable(name)!r}, which the file lacks. Add [{kind} {printable(name)}]."
            )
        return name.lower()

    def _module(self, section: Section, key: str, name: str = "") -> str:
        return self._known(section, key, self._modules, "Module", name)

    def _below(self, cache: Section) -> Iterator[str]:
        network = cache.text("LowNetwork", "")
        for name in cache.text("LowModules").replace(",", " ").split():
            key = self._module(cache, "LowModules", name)
            if (theirs := self._modules[key].text("HighNetwork", "")).lower() != network.lower():
                raise cache.error(
                    "LowNetwork",
                    f"is {printable(network) or 'not given'}, so it cannot reach {printable(name)}, "
                    f"whose HighNetwork is {printable(theirs) or 'not given'}. Give both the same.",
                )
            yield self._names[key]

    def _attach(self, module: Section, side: str) -> tuple[str, str]:
        """The network on one side of a module, and its end node there."""
        network_key, node_key = f"{side}Network", f"{side}NetworkNode"
        key = module.text(network_key, "").lower()
        if key and key not in self._network_names:
            self._use_network(module, network_key, key)
        if key not in self._end_nodes:
            module.ignore("only a network of --net-config has nodes to choose from", node_key)
            return self._network_names.get(key, ""), ""
        node = module.text(node_key)
        if node.lower() not in self._end_nodes[key]:
            raise module.error(node_key, f"names {printable(node)!r}, which is no end node of {key}. Name one that is.")
        return self._network_names[key], node

    def _use_network(self, module: Section, network_key: str, key: str) -> None:
        if key in self._built_in:
            self._network_names[key] = self._into.new_name("networks", _own_name(self._built_in[key]))
            explain_network(self._network_names[key], self._built_in[key], {})
        elif network := self._external.pop(key, None):
            self._network_names[key] = name = self._into.new_name("networks", network.name)
            explain_network(name, network.section, network.buffers)
            self._end_nodes[key] = {node["name"].lower() for node in network.table["end_nodes"]}
            self._into.tables["networks"][name] = in_other_cycles(network.table, self._network_mhz / self._gpu_mhz)
        else:
            name = printable(module.text(network_key))
            raise module.error(
                network_key, f"names {name!r}. Add [Network {name}], or give a --net-config with [Network.{name}]."
            )

    def _single_switch(self, section: Section) -> Table:
        table = {"topology": "crossbar", "latency": _SWITCH_LATENCY, **read_defaults(section)}
        return in_other_cycles(table, self._mhz / self._gpu_mhz)

    def _add_gpu_entries(self, compute_units: int) -> None:
        units: dict[int, Section] = {}
        for entry in entries_for(self._file, GPU):
            table, first = self._entry(entry, "gpu"), entry.integer("ComputeUnit", least=0, most=1023)
            if (other := units.setdefault(first, entry)) is not entry:
                raise entry.error("ComputeUnit", f"is that of [{printable(other.name)}] too. Change one.")
            if first >= compute_units:
                entry.warn("ComputeUnit", f"has no effect: the GPU has only {compute_units}, counted from 0.")
            self._enter(entry, table, first)
        self._require_entries(units or range(compute_units), compute_units, "compute unit", "NumComputeUnits")

    def _add_cpu_entries(self, cores: int, threads: int) -> None:
        """A core enters where its first thread does."""
        seats: dict[tuple[int, int], Section] = {}
        for entry in entries_for(self._file, CPU):
            if (other := seats.setdefault(seat_of(entry), entry)) is not entry:
                raise entry.error("Thread", f"and Core are those of [{printable(other.name)}] too. Change one.")
        tables: dict[int, Table] = {}
        for (core, thread), entry in sorted(seats.items()):
            table = self._entry(entry, "cpu")
            if core >= cores:
                entry.warn("Core", f"has no effect: the CPU has only {cores}, counted from 0.")
            elif thread >= threads:
                entry.warn("Thread", f"has no effect: a core has only {threads}, counted from 0.")
            elif tables.setdefault(core, table) != table:
                entry.warn("Thread", "has no effect, nor have its modules: a core's threads use those of its first.")
            if tables.get(core) != table:
                self._enter(entry, table, next(self._idle_cores))
            elif tables[core] is table:
                self._enter(entry, table, core)
        caches = self._into.tables["caches"]
        for name in caches.keys() & {table[role] for table in tables.values() for role in ("data", "instructions")}:
            caches[name]["protocol"] = "moesi"  # Only a GPU's accesses may use the state N.
        self._require_entries(tables if seats else range(cores), cores, "core", "Cores")

    def _add_idle_entries(self) -> None:
        for entry in entries_for(self._file, *_NOT_SIMULATED):
            self._enter(entry, self._entry(entry, "cpu"), next(self._idle_cores))
            problem = "has no effect, nor have its other keys and its modules: it is not timed."
            entry.warn("Arch", f"= {printable(entry.text('Arch'))} {problem}")
            entry.asked |= {key: key for key in entry.settings}

    def _enter(self, entry: Section, table: Table, first: int) -> None:
        name = self._into.new_name("entries", _own_name(entry))
        self._into.tables["entries"][name] = table | {"first": first, "count": 1}

    def _require_entries(self, entered: Collection[int], count: int, unit: str, key: str) -> None:
        if missing := [number for number in range(count) if number not in entered]:
            raise Section(self._file, "Entry", 0).error(
                "", f"is missing for {unit} {missing[0]} of {count}. Add one, or lower {key}."
            )

    def _entry(self, entry: Section, device: str) -> Table:
        role, role_key = _ROLES[device]
        keys = {"data": entry.spelling("DataModule", "Module"), role: entry.spelling(role_key, "Module")}
        if not any(map(entry.has, keys.values())):
            raise entry.error("", f"lacks Module, or DataModule and {role_key}. Add them.")
        return {"device": device} | {role: self._names[self._module(entry, key)] for role, key in keys.items()}


def _own_name(section: Section) -> str:
    return section.name.partition(" ")[2]
