"""The file of --net-config, as the tables of networks."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from lanewise.compat.m2s.ini import IniFile, Section, to_integer
from lanewise.report.phrases import printable

Table = dict[str, Any]
Buffers = dict[str, tuple[Section, str]]
"""The key that sizes the buffers of a node or a link, by our words for them."""

_TAKES_ALL = "an end node takes whatever arrives"


class Described(NamedTuple):
    """One network of the file, in cycles of its own clock."""

    name: str
    section: Section
    table: Table
    buffers: Buffers


def read_frequency(file: IniFile) -> int:
    return file.section("General").integer("Frequency", 1000, most=1_000_000)


def read_defaults(section: Section) -> Table:
    return {
        "bytes_per_cycle": section.integer("DefaultBandwidth"),
        "input_buffer_bytes": section.integer("DefaultInputBufferSize"),
        "output_buffer_bytes": section.integer("DefaultOutputBufferSize"),
    }


def read_networks(file: IniFile) -> dict[str, Described]:
    """By their names in lower case."""
    parts: dict[str, dict[str, dict[str, Section]]] = defaultdict(lambda: defaultdict(dict))
    networks = {match[1].lower(): (section, match[1]) for section, match in file.matching(r"Network\.([^.]+)")}
    for section, match in file.matching(r"Network\.([^.]+)\.(?:(Node|Link|BusPort|Bus)\.([^.]+)|(Routes|Commands))"):
        if match[1].lower() not in networks:
            raise section.error("", f"belongs to no network. Add [Network.{printable(match[1])}].")
        parts[match[1].lower()][(match[2] or match[4]).lower()][match[3] or ""] = section
    return {key: _network(name, section, parts[key]) for key, (section, name) in networks.items()}


def explain_network(name: str, section: Section, buffers: Buffers) -> None:
    """For the messages about the network that the machine calls `name`."""
    section.stands_for(f"networks.{name}")
    for side in ("Input", "Output"):
        section.stands_for(f"the {side.lower()}_buffer_bytes of network {name}", f"Default{side}BufferSize")
    for ours, (part, key) in buffers.items():
        part.stands_for(f"the {ours} in network {name}", key)


def in_other_cycles(table: Table, speed: float) -> Table:
    """`speed` is how many of the network's cycles make one of the others."""

    def converted(entry: Table) -> Table:
        if "bytes_per_cycle" not in entry:
            return entry
        return entry | {"bytes_per_cycle": min(max(round(entry["bytes_per_cycle"] * speed), 1), 1 << 30)}

    lists = {key: list(map(converted, items)) for key, items in table.items() if isinstance(items, list)}
    return converted(table) | lists | {"latency": max(round(table.get("latency", 1) / speed), 1)}


def _network(name: str, section: Section, parts: dict[str, dict[str, Section]]) -> Described:
    for commands in parts.pop("commands", {}).values():
        commands.ignore_all("scripted messages are not sent")
    key = section.spelling("FixLatency", "NetFixDelay")  # The second is in one of Multi2Sim's samples.
    latency = section.integer(key, 0, least=0, most=10_000)
    if section.flag("Ideal", False):
        if latency:
            raise section.error("Ideal", "means a FixLatency of 1, and that is given too. Remove one.")
        key, latency = "Ideal", 1
    if latency:
        return Described(name, section, _ideal(section, key, parts, latency), {})
    table = {"topology": "graph", "store_and_forward": True, **read_defaults(section)}
    if packet_bytes := section.integer("DefaultPacketSize", 0, least=0):
        table["packet_bytes"] = packet_bytes
    drawing = _Drawing(parts["node"], parts["bus"])
    for link_name, link in parts["link"].items():
        drawing.link(link_name, link)
    for port_name, port in parts["busport"].items():
        drawing.bus_port(port_name, port)
    routes = [route for each in parts["routes"].values() for route in drawing.routes(each)]
    return Described(name, section, table | drawing.nodes | {"links": drawing.links, "routes": routes}, drawing.buffers)


def _ideal(section: Section, key: str, parts: dict[str, dict[str, Section]], latency: int) -> Table:
    reason = "the network has a fixed latency"
    section.ignore(reason, "DefaultBandwidth", "DefaultInputBufferSize", "DefaultOutputBufferSize", "DefaultPacketSize")
    end_nodes = [name for name, node in parts["node"].items() if _kind_of(node) == "end_nodes"]
    unused = [part for of_kind in parts.values() for part in of_kind.values() if part.settings.keys() - part.asked]
    for part in unused:
        part.asked |= {name: setting.key for name, setting in part.settings.items()}
    if unused:
        section.warn(key, f"leaves links, buffers and routes without effect, such as [{printable(unused[0].name)}].")
    return {"topology": "ideal", "latency": latency, "end_nodes": [{"name": name} for name in end_nodes]}


def _kind_of(node: Section) -> str:
    kinds = {"EndNode": "end_nodes", "Switch": "switches", "Bus": "buses"}
    return kinds[node.choice("Type", kinds)]


def _given(section: Section, **keys: str) -> Table:
    """The fields whose keys the section has."""
    values = {field: section.integer(key, 1) for field, key in keys.items()}
    return {field: value for field, value in values.items() if section.has(keys[field])}


class _Drawing:
    def __init__(self, nodes: dict[str, Section], buses: dict[str, Section]) -> None:
        self.nodes: dict[str, list[Table]] = {"end_nodes": [], "switches": [], "buses": []}
        self.links: list[Table] = []
        self.buffers: Buffers = {}
        self._ways: dict[tuple[str, str], Section] = {}  # the link that leads from one node to another
        self._known: dict[str, tuple[str, str]] = {}  # the spelling and the kind of each node
        for name, section in nodes.items():
            self._add(name, section, _kind_of(section))
        for name, section in buses.items():
            self._add(name, section, "buses")

    def _add(self, name: str, section: Section, kind: str) -> None:
        if re.search("[ <>]", name) or len(name) > 90:
            raise section.error("", "needs another name, of up to 90 characters without spaces, < or >.")
        if name.lower() in self._known:
            raise section.error("", "has the name of a node. Rename one.")
        self._known[name.lower()] = name, kind
        node = {"name": name} | _given(section, bytes_per_cycle="Bandwidth")
        node |= self._buffer(name, "output", section, "OutputBufferSize")
        if kind == "end_nodes":
            section.ignore(_TAKES_ALL, "InputBufferSize")
        else:
            node |= self._buffer(name, "input", section, "InputBufferSize")
        if kind == "buses":
            node["lanes"] = section.integer("Lanes", 1, most=1024)
        else:
            section.ignore("only a bus has lanes", "Lanes")
        self.nodes[kind].append(node)

    def _buffer(self, owner: str, side: str, section: Section, key: str) -> Table:
        self.buffers[f"{side}_buffer_bytes of {owner}"] = section, key
        return _given(section, **{f"{side}_buffer_bytes": key})

    def _node(self, section: Section, key: str, name: str | None = None) -> str:
        name = section.text(key) if name is None else name.strip()
        if name.lower() not in self._known:
            raise section.error(key, f"names {printable(name)!r}, which is no node of this network. Add its section.")
        return self._known[name.lower()][0]

    def _joined(self, name: str, section: Section, ends: list[str], one_way: bool, sends: str, receives: str) -> Table:
        """`sends` and `receives` are the keys for the buffers at those ends."""
        link = {"from": ends[0], "to": ends[1], "one_way": one_way, "name": re.sub("[ <>]", "_", name)[:100]}
        if sends:
            link |= self._buffer(f"link {link['name']}", "output", section, sends)
        if one_way and self._known[ends[1].lower()][1] == "end_nodes":
            section.ignore(_TAKES_ALL, receives)
        elif receives:
            link |= self._buffer(f"link {link['name']}", "input", section, receives)
        return link

    def _keep(self, section: Section, link: Table) -> None:
        """Of several links from one node to another, Multi2Sim's routes take only the first."""
        there = link["from"], link["to"]
        if there[0] == there[1]:
            raise section.error("", f"leads from {there[0]} to itself. Remove it.")
        ways = [there] if link["one_way"] else [there, there[::-1]]
        new = [way for way in ways if self._ways.setdefault(way, section) is section]
        if len(new) < len(ways):
            problem = f"has no effect{' in one direction' * bool(new)}: only the first link between two nodes is used."
            section.warn("", problem)
        if new:
            self.links.append(link | {"from": new[0][0], "to": new[0][1], "one_way": len(new) == 1})

    def link(self, name: str, section: Section) -> None:
        ends = [self._node(section, "Source"), self._node(section, "Dest")]
        one_way = section.choice("Type", ("Unidirectional", "Bidirectional"), "Unidirectional") == "Unidirectional"
        # Version 5 calls the buffers after the link's input and output.
        sends = section.spelling("SourceBufferSize", "InputBufferSize")
        receives = section.spelling("DestBufferSize", "OutputBufferSize")
        link = self._joined(name, section, ends, one_way, sends, receives) | _given(
            section, bytes_per_cycle="Bandwidth"
        )
        channels = section.integer("VC", 1, most=16)
        self._keep(section, link | {"virtual_channels": channels} if channels > 1 else link)

    def bus_port(self, name: str, section: Section) -> None:
        ends = [self._node(section, "Node"), self._node(section, "Bus")]
        if self._known[ends[1].lower()][1] != "buses":
            raise section.error("Bus", f"names {ends[1]}, which is no bus. Join the two with a link.")
        match section.choice("Type", ("Bidirectional", "Sender", "Receiver"), "Bidirectional"):
            case "Sender":
                port = self._joined(name, section, ends, True, "BufferSize", "")
            case "Receiver":
                port = self._joined(name, section, ends[::-1], True, "", "BufferSize")
            case _:
                port = self._joined(name, section, ends, False, "BufferSize", "BufferSize")
        self._keep(section, port)

    def routes(self, section: Section) -> list[Table]:
        destinations: dict[tuple[str, str, int], list[str]] = defaultdict(list)
        for key, _, _ in section.settings.values():
            ends = re.split(r"\.to\.", key, flags=re.IGNORECASE)
            via, _, channel_text = section.text(key).partition(":")
            channel = to_integer(channel_text.strip() or "0")
            if len(ends) != 2 or channel is None or channel > 15:
                raise section.error(key, "is no route. Write A.to.B = NEXT, or NEXT:VC with a VC from 0 to 15.")
            at, to, via = (self._node(section, key, name) for name in (*ends, via))
            destinations[at, via, channel].append(to)
        return [
            {"at": at, "to": to, "via": via, "virtual_channel": channel}
            for (at, via, channel), to in destinations.items()
        ]
