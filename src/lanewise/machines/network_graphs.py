"""A network spelt out: every node, and every direction of every link with all its values."""

from collections.abc import Sequence

from msgspec import Struct

from lanewise.machines import network_grids as grids
from lanewise.machines.networks import CROSSBAR, MAX_NODES, Bus, EndNode, Link, Network, Node, Route, Vertex
from lanewise.machines.rules import nearest
from lanewise.model.errors import InputError

MAX_CHANNELS = 1 << 17


class Edge(Struct, frozen=True):
    name: str
    source: int
    destination: int
    latency: int
    bytes_per_cycle: int
    virtual_channels: int
    input_buffer_bytes: int
    output_buffer_bytes: int
    dimension: int  # a route never returns to a dimension that it has left


class Graph(Struct, frozen=True):
    topology: str
    end_nodes: int  # these are the first of the nodes
    nodes: list[Vertex]
    edges: list[Edge]  # of two that begin equally short routes, the earlier is taken
    routes: dict[int, dict[int, tuple[int, int]]]  # given by hand: the edge and virtual channel, by end node and place
    packet_bytes: int  # 0 if messages travel whole
    store_and_forward: bool


def graph_of(network: Network, end_nodes: Sequence[str], largest_message_bytes: int, place: str) -> Graph:
    """The end nodes keep their order. Those that only the description names come after them."""
    return _Drawing(network, end_nodes, largest_message_bytes, place).graph()


class _Drawing:
    def __init__(self, network: Network, end_nodes: Sequence[str], largest_message_bytes: int, place: str) -> None:
        self._network, self._place = network, place
        self._packet_bytes = network.packet_bytes or max(largest_message_bytes, 1)
        self._nodes: list[Node] = []
        self._numbers: dict[str, int] = {}
        self._positions: dict[int, tuple[int, ...]] = {}
        self._edges: dict[tuple[int, int], Edge] = {}
        self._size: tuple[int, ...] = ()
        self._virtual_channels = network.virtual_channels or 1
        self._add_end_nodes(end_nodes)
        self._ends = len(self._nodes)

    def graph(self) -> Graph:
        network = self._network
        if network.kind == "graph":
            self._draw_by_hand()
        elif network.kind == "crossbar":
            self._draw_star()
        else:
            self._draw_grid()
        edges = list(self._edges.values())
        if (channels := sum(edge.virtual_channels for edge in edges)) > MAX_CHANNELS:
            raise self._error(f"it has {channels} virtual channels in all, and the limit is {MAX_CHANNELS}.")
        return Graph(
            f"{network.kind} {'x'.join(map(str, self._size))}".rstrip(),
            self._ends,
            [self._vertex(number) for number in range(len(self._nodes))],
            edges,
            self._routes(),
            network.packet_bytes or 0,
            network.store_and_forward,
        )

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._place}: {cause}")

    def _add(self, node: Node) -> int:
        if self._numbers.setdefault(node.name.casefold(), len(self._nodes)) != len(self._nodes):
            raise self._error(f"two nodes are named {node.name}. Rename one.")
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _number(self, name: str, user: str) -> int:
        if name.casefold() not in self._numbers:
            similar = nearest(name, [node.name for node in self._nodes])
            raise self._error(f"{user} names {name}, which is no node. Did you mean {similar}?")
        return self._numbers[name.casefold()]

    def _vertex(self, number: int) -> Vertex:
        node = self._nodes[number]
        if isinstance(node, Bus):
            return Vertex(node.name, "bus", lanes=node.lanes)
        return Vertex(node.name, "end" if number < self._ends else "switch", self._positions.get(number, ()))

    def _add_end_nodes(self, names: Sequence[str]) -> None:
        for name in names:
            self._add(EndNode(name))
        for node in self._network.end_nodes:
            if self._network.kind == "graph" and node.name.casefold() not in self._numbers:
                self._add(node)
            self._nodes[self._number(node.name, "end_nodes")] = node
            if node.switch and self._network.kind in ("graph", "crossbar"):
                raise self._error(f"{node.name} has a `switch`, which is for a ring, mesh or torus. Remove it.")
        if not 1 <= len(self._nodes) <= MAX_NODES:
            raise self._error(f"it has {len(self._nodes)} end nodes. Give it from 1 to {MAX_NODES}.")

    def _draw_by_hand(self) -> None:
        for node in (*self._network.switches, *self._network.buses):
            self._add(node)
        for link in self._network.links:
            user = f"the link from {link.source} to {link.destination}"
            source, destination = self._number(link.source, user), self._number(link.destination, user)
            if source == destination:
                raise self._error(f"{user} leads nowhere. Remove it.")
            self._join(source, destination, link)
            if not link.one_way:
                self._join(destination, source, link)
        # Preferring the neighbour that was listed first keeps a mesh that is drawn row by row free of deadlock.
        self._edges = dict(sorted(self._edges.items(), key=lambda item: item[0]))

    def _draw_star(self) -> None:
        middle = self._add(Node(CROSSBAR))
        for end in range(self._ends):
            self._join(end, middle)
            self._join(middle, end, Link("", "", latency=0))

    def _draw_grid(self) -> None:
        network, ends = self._network, self._nodes[:]
        names = [node.name for node in ends]
        self._size = size = network.size or grids.size_for(network.kind, names)
        wraps = network.kind != "mesh"
        self._virtual_channels = network.virtual_channels or (2 if wraps else 1)
        for position in grids.positions(size):
            self._positions[self._add(Node("s" + "_".join(map(str, position))))] = position
        for source, destination, dimension in grids.neighbours(size, wraps):
            self._join(self._ends + source, self._ends + destination, dimension=dimension)
        for end, (node, spot) in enumerate(zip(ends, grids.spread(size, names), strict=True)):
            pinned = node.switch if isinstance(node, EndNode) else None
            switch = self._number(pinned, f"end node {node.name}") if pinned else self._ends + spot
            if switch < self._ends:
                first = self._nodes[self._ends].name
                raise self._error(f"{node.name} is placed at {pinned}, which is no switch. Name one, such as {first}.")
            self._positions[end] = self._positions[switch]
            self._join(end, switch)
            self._join(switch, end)

    def _join(self, source: int, destination: int, link: Link | None = None, dimension: int = 0) -> None:
        network, link = self._network, link or Link("", "")
        sender, receiver = self._nodes[source], self._nodes[destination]
        arrow = f"{sender.name} -> {receiver.name}"
        if (source, destination) in self._edges:
            raise self._error(f"the link {arrow} is given twice. Keep one, with more bandwidth or virtual channels.")
        latency = network.latency if link.latency is None else link.latency
        bus_width = next((node.bytes_per_cycle for node in (sender, receiver) if isinstance(node, Bus)), None)
        widths = link.bytes_per_cycle or bus_width or network.bytes_per_cycle, sender.bytes_per_cycle
        width, packet = min(filter(None, (*widths, receiver.bytes_per_cycle))), self._packet_bytes
        # A bus keeps no more than it needs to stay busy.
        input_bytes = link.input_buffer_bytes or receiver.input_buffer_bytes
        input_bytes = input_bytes or (None if isinstance(receiver, Bus) else network.input_buffer_bytes)
        output_bytes = link.output_buffer_bytes or sender.output_buffer_bytes
        output_bytes = output_bytes or (packet if isinstance(sender, Bus) else network.output_buffer_bytes)
        if destination < self._ends:
            input_bytes, dimension = None, -1  # An end node takes whatever arrives.
        for size, side, node in ((input_bytes, "input", receiver), (output_bytes, "output", sender)):
            if size is not None and size < packet:
                field = f"{side}_buffer_bytes"
                owner = f"link {link.name or arrow} in " if getattr(link, field) else ""
                owner = owner or (f"{node.name} in " if getattr(node, field) else "")
                raise self._error(
                    f"the {side} buffer of {arrow} has {size} bytes, and could never hold a packet of {packet}. "
                    f"Raise the {field} of {owner}{self._place}, or split messages with a smaller packet_bytes."
                )
        self._edges[source, destination] = Edge(
            link.name or arrow,
            source,
            destination,
            latency,
            width,
            link.virtual_channels or (self._virtual_channels if dimension >= 0 or network.kind == "graph" else 1),
            input_bytes or min(width, packet) * (latency + 1) + 2 * packet,
            output_bytes or 2 * packet,
            dimension,
        )

    def _routes(self) -> dict[int, dict[int, tuple[int, int]]]:
        numbers = {ends: number for number, ends in enumerate(self._edges)}
        routes: dict[int, dict[int, tuple[int, int]]] = {}
        for route in self._network.routes:
            for name in [route.to] if isinstance(route.to, str) else route.to:
                user = f"the route at {route.at} to {name}"
                destination = self._number(name, user)
                for ends, channel in self._steps(route, destination, user):
                    if channel >= (count := self._edges[ends].virtual_channels):
                        raise self._error(
                            f"{user} takes virtual channel {channel}, but {self._edges[ends].name} has {count}, "
                            "counted from 0. Raise its virtual_channels."
                        )
                    step = numbers[ends], channel
                    if routes.setdefault(destination, {}).setdefault(ends[0], step) != step:
                        raise self._error(f"{self._nodes[ends[0]].name} has two routes to {name}. Keep one.")
        return routes

    def _steps(self, route: Route, destination: int, user: str) -> list[tuple[tuple[int, int], int]]:
        """The edges that a route names, each with its virtual channel: one, or two across a bus."""
        at, via = self._number(route.at, user), self._number(route.via, user)
        if destination >= self._ends or destination == at:
            raise self._error(f"{user} must lead to another node, and an end node. Correct its destination.")
        if via < self._ends and via != destination:
            raise self._error(f"{user} goes via the end node {route.via}, which passes nothing on. Go via a switch.")
        if (at, via) in self._edges:
            return [((at, via), route.virtual_channel)]
        for bus in range(len(self._nodes) - len(self._network.buses), len(self._nodes)):
            if (at, bus) in self._edges and (bus, via) in self._edges:
                return [((at, bus), route.virtual_channel), ((bus, via), route.virtual_channel)]
        others = ", ".join([self._nodes[far].name for near, far in self._edges if near == at][:8]) or "nothing"
        raise self._error(
            f"{user} goes via {route.via}, but no link leads there from {route.at}. It has links to {others}."
        )
