"""A network to and from a TOML table."""

import re
from collections import Counter
from collections.abc import Mapping
from math import prod
from typing import Any

import msgspec

from lanewise.machines.networks import MAX_NODES, Bus, EndNode, Link, Network, Node, Route
from lanewise.model.errors import InputError

_LISTS: dict[str, type[msgspec.Struct]] = {
    "end_nodes": EndNode,
    "switches": Node,
    "buses": Bus,
    "links": Link,
    "routes": Route,
}
_TOPOLOGY = r"crossbar|ideal|graph|ring( [1-9]\d{0,8})?|(mesh|torus)( [1-9]\d{0,8}(x[1-9]\d{0,8}){1,2})?"


def network_of(table: Mapping[str, object], place: str) -> Network:
    """Checks each value. How the nodes are joined is checked when the end nodes are known, by `graph_of`."""
    entries = _keys_checked(table, Network, place)
    entries["topology"] = _topology(entries.get("topology", "graph" if entries.get("links") else "crossbar"), place)
    if type(ends := entries.get("end_nodes")) is int or (isinstance(ends, str) and re.fullmatch(r"\d{1,9}", ends)):
        if not 1 <= int(ends) <= MAX_NODES:
            raise InputError(f"{place}: end_nodes must be a list of names, or a number from 1 to {MAX_NODES}.")
        entries["end_nodes"] = [f"n{number}" for number in range(int(ends))]
    for key, kind in _LISTS.items():
        if isinstance(items := entries.get(key), list | tuple):
            entries[key] = [_spelt_out(item, kind, f"{place}: {key}[{index}]") for index, item in enumerate(items)]
    try:
        network = msgspec.convert(entries, Network, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).rpartition(" - at `$.")
        cause = re.sub(r"`str` matching regex .*", "a name without spaces, < or >", cause).replace(" | null", "")
        raise InputError(f"{place}: {key.rstrip('`')}: {cause}. docs/reference/networks.md lists the keys.") from None
    if network.kind != "graph" and (network.switches or network.buses or network.links):
        raise InputError(
            f'{place}: a {network.kind} network makes its own switches and links. Write topology = "graph" for yours.'
        )
    if network.kind in ("crossbar", "ideal") and network.routes:
        raise InputError(f"{place}: a {network.kind} network has no choice of routes. Remove them.")
    for name, count in Counter(node.name.casefold() for node in network.end_nodes).most_common(1):
        if count > 1:
            raise InputError(f"{place}: two end nodes are named {name}. Rename one.")
    if prod(network.size) > MAX_NODES:
        raise InputError(f"{place}: a {network.topology} has more than the limit of {MAX_NODES} switches.")
    return network


def table_of(network: Network) -> dict[str, Any]:
    """What `network_of` reads back, in the shortest form."""
    table: dict[str, Any] = {"topology": network.topology, **msgspec.to_builtins(network)}
    for key in _LISTS.keys() & table.keys():
        table[key] = [_shortened(item) for item in table[key]]
    return table


def _topology(value: object, place: str) -> str:
    words = re.findall(r"[a-z]{2,}|\d+|\S", value.lower()) if isinstance(value, str) else []
    topology = " ".join(words).replace(" x ", "x")
    if not re.fullmatch(_TOPOLOGY, topology):
        raise InputError(
            f"{place}: topology must be crossbar, ideal, graph, ring, mesh or torus. "
            'The last three may have a size, as in "ring 8" or "mesh 4x4".'
        )
    return topology


def _keys_checked(table: Mapping[str, object], kind: type[msgspec.Struct], place: str) -> dict[str, Any]:
    entries = {key.lower(): value for key, value in table.items()}
    if len(entries) < len(table):
        raise InputError(f"{place}: a key is given twice, in different letter case. Remove one.")
    for key in entries:
        if key not in kind.__struct_encode_fields__:
            raise InputError(f"{place}: has no key {key[:100]!r}. Use {', '.join(kind.__struct_encode_fields__)}.")
    return entries


def _spelt_out(item: object, kind: type[msgspec.Struct], place: str) -> object:
    if isinstance(item, Mapping):
        return _keys_checked(item, kind, place)
    if not isinstance(item, str) or kind is Route:
        return item
    if kind is not Link:
        return {"name": item}
    source, arrow, destination = item.partition("<->" if "<->" in item else "->")
    if not arrow:
        raise InputError(f'{place}: {item[:100]!r} is not a link. Write "a <-> b", or "a -> b" for one way.')
    return {"from": source.strip(), "to": destination.strip(), "one_way": arrow == "->"}


def _shortened(item: dict[str, Any]) -> object:
    if item.keys() == {"name"}:
        return item["name"]
    if item.keys() - {"one_way"} == {"from", "to"}:
        return f"{item['from']} {'->' if item.get('one_way') else '<->'} {item['to']}"
    return item
