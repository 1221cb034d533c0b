"""The networks of --net-config by themselves, as --net-sim and --net-dump-routes want them."""

from collections import defaultdict

from lanewise.compat.m2s.glossary import Glossary
from lanewise.compat.m2s.ini import IniFile, Sections
from lanewise.compat.m2s.network_reports import routing_table
from lanewise.compat.m2s.networks import Described, explain_network, read_networks
from lanewise.machines.network_tables import network_of
from lanewise.machines.networks import Network
from lanewise.model.errors import InputError
from lanewise.report.phrases import printable
from lanewise.timing.network.standalone import Bench


def find_network(file: IniFile, name: str) -> Described:
    networks = read_networks(file)
    if name.lower() not in networks:
        known = printable(", ".join(network.name for network in networks.values())) or "none"
        raise InputError(f"{file.name}: has no [Network.{printable(name)}]. Its networks are: {known}.")
    return networks[name.lower()]


def bench_for(network: Described, message_bytes: int) -> Bench:
    if len(network.table["end_nodes"]) < 2:
        raise network.section.error("", "needs two end nodes or more. Add a Node with Type = EndNode.")
    explain_network(network.name, network.section, network.buffers)
    glossary = Glossary([network.section.file])
    with glossary.rewording():
        built = network_of(network.table, network.section.place())
        bench = Bench(built, network.name, message_bytes, senders=_routed_senders(built))
    bench.warnings = list(map(glossary.reworded, bench.warnings))
    return bench


def _routed_senders(network: Network) -> list[set[int]]:
    """Given any routes, Multi2Sim computes no others. An end node then reaches only those, and others on its bus."""
    if not network.routes:
        return []
    numbers = {node.name: number for number, node in enumerate(network.end_nodes)}
    buses = {bus.name for bus in network.buses}
    sources: dict[str, set[str]] = defaultdict(set)
    for link in network.links:
        sources[link.destination].add(link.source)
        if not link.one_way:
            sources[link.source].add(link.destination)
    senders = {end: sources[end].union(*(sources[bus] for bus in sources[end] & buses)) for end in numbers}
    for route in network.routes:
        for end in numbers.keys() & route.to:
            senders[end].add(route.at)
    return [{numbers[name] for name in senders[end] if name in numbers} for end in numbers]


def routing_tables(file: IniFile) -> Sections:
    tables = [routing_table(network.name, bench_for(network, 1)) for network in read_networks(file).values()]
    return {name: routes for table in tables for name, routes in table.items()}
