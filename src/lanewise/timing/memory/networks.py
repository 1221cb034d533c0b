"""Which end nodes each network of a hierarchy has, and which of them must reach each other."""

from collections import defaultdict
from typing import NamedTuple

from lanewise.machines.layout import Layout, Site
from lanewise.machines.modules import Cache
from lanewise.model.errors import InputError
from lanewise.timing.network.building import Blueprint


class Plan(NamedTuple):
    blueprint: Blueprint
    upper_nodes: dict[Site, int]  # of the sites that are reached through it
    lower_nodes: dict[Site, int]  # of the caches that reach them


def plan_networks(layout: Layout, place: str = "") -> dict[str, Plan]:
    """Refuses a network that leaves a module out of reach."""
    reached: dict[str, list[Site]] = defaultdict(list)
    for site in layout.sites:
        if site.shape.network and site.above:
            reached[site.shape.network].append(site)
    try:
        return {name: _plan(layout, name, sites) for name, sites in reached.items()}
    except InputError as error:
        raise InputError(f"{place or f'machine {layout.machine.name}'}: {error}") from None


def _plan(layout: Layout, name: str, lowers: list[Site]) -> Plan:
    uppers = dict.fromkeys(upper for lower in lowers for upper in lower.above)
    lower_names = {site: site.end_node(site.shape.lower_node) for site in uppers if isinstance(site.shape, Cache)}
    upper_names = {site: site.end_node(site.shape.node) for site in lowers}
    names = list(dict.fromkeys([*lower_names.values(), *upper_names.values()]))
    numbers = {node: number for number, node in enumerate(names)}
    lower_nodes = {site: numbers[node] for site, node in lower_names.items()}
    upper_nodes = {site: numbers[node] for site, node in upper_names.items()}

    needed: list[set[int]] = [set() for _ in names]
    peer_groups = set()
    for lower, node in upper_nodes.items():
        for upper in lower.above:
            needed[node].add(lower_nodes[upper])
            needed[lower_nodes[upper]].add(node)
        if lower.is_coherent and lower.shape.peer_transfers:
            peer_groups.add(frozenset(lower_nodes[upper] for upper in lower.above if upper.is_coherent))
    wanted = [senders.union(*(peers for peers in peer_groups if node in peers)) for node, senders in enumerate(needed)]

    largest = layout.machine.memory.header_bytes + max(upper.shape.line_bytes for upper in uppers)
    for senders in (wanted, needed):  # Peers that have no route go through their directory.
        blueprint = Blueprint(name, layout.machine.networks[name], names, largest, [sorted(each) for each in senders])
        if not blueprint.unreachable:
            return Plan(blueprint, upper_nodes, lower_nodes)
    raise InputError(f"network {name}: {blueprint.unreachable} Add a link.")
