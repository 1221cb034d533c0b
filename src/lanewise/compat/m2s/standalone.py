"""The networks of --net-config by themselves, as --net-sim and --net-dump-routes want them."""

from lanewise.compat.m2s.ini import IniFile, Sections
from lanewise.compat.m2s.network_reports import routing_table
from lanewise.compat.m2s.networks import Described, read_networks
from lanewise.errors import InputError
from lanewise.machines.network_tables import network_of
from lanewise.report.words import printable
from lanewise.timing.network.standalone import Bench


def find_network(file: IniFile, name: str) -> Described:
    networks = read_networks(file)
    if name.lower() not in networks:
        known = printable(", ".join(network.name for network in networks.values())) or "none"
        raise InputError(f"{file.name}: has no [Network.{printable(name)}]. Its networks are: {known}.")
    return networks[name.lower()]


def bench_for(network: Described, message_bytes: int) -> Bench:
    return Bench(network_of(network.table, network.section.place()), network.name, message_bytes)


def routing_tables(file: IniFile) -> Sections:
    tables = [routing_table(network.name, bench_for(network, 1)) for network in read_networks(file).values()]
    return {name: routes for table in tables for name, routes in table.items()}
