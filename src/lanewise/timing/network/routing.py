"""The routing table: which channel leads on from each node towards each end node."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from lanewise.machines.network_graphs import Graph
from lanewise.model.errors import InputError

NO_ROUTE: Final = -1


@final
class Routes:
    """Channels are the virtual channels of all edges, numbered in order.

    Where no route is given, a node takes a path of fewest hops. Every cycle of edges has a peak: a node whose number is
    above those before and after it. A path steps down to a lower virtual channel at each peak that it crosses, so with
    enough of them no channel can depend on itself. On a ring this is the dateline of Dally and Seitz.
    """

    def __init__(self, graph: Graph, place: str) -> None:
        self.graph = graph
        edges = graph.edges
        self.ends: i64 = graph.end_nodes
        self.nodes: i64 = len(graph.nodes)
        self.edge_of = vec[i64]([number for number, edge in enumerate(edges) for _ in range(edge.virtual_channels)])
        self.far_end = vec[i64]([edge.destination for edge in edges for _ in range(edge.virtual_channels)])
        self._source = vec[i64]([edge.source for edge in edges])
        self._destination = vec[i64]([edge.destination for edge in edges])
        self._dimension = vec[i64]([edge.dimension for edge in edges])
        self._first_channel = vec[i64]([0])
        arriving: list[list[int]] = [[] for _ in graph.nodes]
        for number, edge in enumerate(edges):
            self._first_channel = append(self._first_channel, self._first_channel[number] + edge.virtual_channels)
            arriving[edge.destination].append(number)
        self._arriving = vec[vec[i64]]([vec[i64](numbers) for numbers in arriving])
        inner = [edge for edge in edges if min(edge.source, edge.destination) >= graph.end_nodes]
        self._fewest_channels: i64 = min([edge.virtual_channels for edge in inner or edges] or [1])
        self._unrouted = vec[i32]([NO_ROUTE] * self.nodes)
        # Scratch for one destination, by node.
        self._order = vec[i64]([0] * self.nodes)
        self._hops = vec[i64]([0] * self.nodes)
        self._peaks = vec[i64]([0] * self.nodes)
        self._given = vec[i64]([NO_ROUTE] * self.nodes)
        self.tables = vec[vec[i32]]()  # by end node, then by the node that a packet is at
        for end in range(graph.end_nodes):
            self.tables = append(self.tables, self._towards(end, place))

    def virtual_channel(self, channel: i64) -> i64:
        return channel - self._first_channel[self.edge_of[channel]]

    def channel_name(self, channel: i64) -> str:
        edge, nodes = self.graph.edges[self.edge_of[channel]], self.graph.nodes
        suffix = f":{self.virtual_channel(channel)}" if edge.virtual_channels > 1 else ""
        return f"{nodes[edge.source].name} -> {nodes[edge.destination].name}{suffix}"

    def _towards(self, end: i64, place: str) -> vec[i32]:
        given = self.graph.routes.get(end, {})
        for node, (edge, _) in given.items():
            self._given[node] = edge
        table = self._unrouted[:]
        self._choose_channels(table, end, self._choose_edges(table, end))
        for node, (edge, virtual_channel) in given.items():
            if table[node] == NO_ROUTE:
                raise InputError(f"{place}: {self._why_lost(node, end)}")
            table[node] = i32(self._first_channel[edge] + virtual_channel)
        for node in given:
            self._given[node] = NO_ROUTE
        return table

    def _choose_edges(self, table: vec[i32], end: i64) -> i64:
        """Searches backwards from the end node, breadth first. Returns how many nodes it has put in `_order`."""
        order, hops, given, sources = self._order, self._hops, self._given, self._source
        order[0] = end
        hops[end] = 0
        found: i64 = 1
        done: i64 = 0
        while done < found:
            node = order[done]
            done += 1
            if node < self.ends and node != end:
                continue
            distance = hops[node] + 1
            for edge in self._arriving[node]:
                source = sources[edge]
                if source == end or (given[source] != NO_ROUTE and given[source] != edge):
                    continue
                if table[source] == NO_ROUTE:
                    table[source] = i32(edge)
                    hops[source] = distance
                    order[found] = source
                    found += 1
                elif hops[source] == distance and edge < i64(table[source]):
                    table[source] = i32(edge)
        return found

    def _choose_channels(self, table: vec[i32], end: i64, found: i64) -> None:
        """Replaces each edge in the table by one of its channels."""
        order, peaks, first_channel = self._order, self._peaks, self._first_channel
        most: i64 = 0
        for place in range(1, found):
            node = order[place]
            edge = i64(table[node])
            middle = self._destination[edge]
            peaks[node] = 0
            if middle != end:
                following = i64(table[middle])
                if node >= self.ends and self._dimension[following] == self._dimension[edge]:
                    is_peak = node < middle and self._destination[following] < middle
                    peaks[node] = peaks[middle] + i64(is_peak)
                    most = max(most, peaks[node])
        # Channels that are left over are shared out by destination, so that packets can pass a blocked one.
        lowest = end % max(self._fewest_channels - most, 1)
        for place in range(1, found):
            node = order[place]
            edge = i64(table[node])
            table[node] = i32(min(first_channel[edge] + lowest + peaks[node], first_channel[edge + 1] - 1))

    def _why_lost(self, node: i64, end: i64) -> str:
        nodes = self.graph.nodes
        path: dict[int, None] = {}
        while node not in path and self._given[node] != NO_ROUTE:
            path[node] = None
            node = self._destination[self._given[node]]
        names = " -> ".join([nodes[each].name for each in [*path, node]])
        if node in path:
            return f"the routes to {nodes[end].name} go round in a loop, {names}. Change one of them."
        return (
            f"the route {names} cannot go on to {nodes[end].name}: {nodes[node].name} has no way there, "
            "or none but back into a route that is given. Change the route, or add a link."
        )
