"""Builds a network from its description."""

from collections.abc import Sequence

from lanewise.machines.networks import EndNode, Network
from lanewise.timing.clock import Clock
from lanewise.timing.network.interconnect import Interconnect
from lanewise.timing.network.unbuffered import Crossbar, Ideal

_MOST_NAMES = 16


class Blueprint:
    """A network whose routes have been found and checked.

    End nodes are numbered in the order given. `senders` has those that must reach each: by default, all.
    """

    def __init__(
        self,
        name: str,
        network: Network,
        end_nodes: Sequence[str],
        largest_message_bytes: int,
        senders: Sequence[Sequence[int]] | None = None,
    ) -> None:
        self._name, self._network, self._end_nodes = name, network, list(end_nodes)
        self.warnings: list[str] = []
        self.unreachable = ""  # why a sender has no route
        bare_nodes = tuple(EndNode(node.name) for node in network.end_nodes)
        plain = Network(latency=network.latency, bytes_per_cycle=network.bytes_per_cycle, end_nodes=bare_nodes)
        self._has_buffers = network.kind != "ideal" and network != plain
        if self._has_buffers:
            self._route(largest_message_bytes, senders or [range(len(end_nodes))] * len(end_nodes))

    def build(self, clock: Clock) -> Interconnect:
        name, network = f"network {self._name}", self._network
        if network.kind == "ideal":
            return Ideal(name, clock, self._end_nodes, network.latency)
        if not self._has_buffers:
            return Crossbar(name, clock, self._end_nodes, network.latency, network.bytes_per_cycle)
        from lanewise.timing.network.fabric import Fabric

        fabric = Fabric(name, clock, self._routes, self._at_risk)
        fabric.warnings = self.warnings
        return fabric

    def _route(self, largest_message_bytes: int, senders: Sequence[Sequence[int]]) -> None:
        from lanewise.machines.network_graphs import graph_of
        from lanewise.timing.network.dependencies import Dependencies
        from lanewise.timing.network.routing import Routes

        place = f"network {self._name}"
        self._routes = Routes(graph_of(self._network, self._end_nodes, largest_message_bytes, place), place)
        dependencies = Dependencies(self._routes, senders)
        self._at_risk = dependencies.at_risk
        if dependencies.unreachable:
            self.unreachable = self._why_unreachable(*dependencies.first_unreachable)
        if cycle := [self._routes.channel_name(channel) for channel in dependencies.cycle()]:
            cure = "Change a route, or move one to another virtual channel" if self._network.routes else ""
            self.warnings.append(
                f"{place} can deadlock: each of these channels may wait for the next, and the last for the first: "
                f"{_listed(cycle)}. {cure or 'Raise virtual_channels, or give routes that avoid the cycle'}."
            )

    def _why_unreachable(self, source: int, destination: int) -> str:
        graph = self._routes.graph
        sender, receiver = graph.nodes[source].name, graph.nodes[destination].name
        table = self._routes.tables[destination]
        if all(edge.source != source for edge in graph.edges):
            cause = f"no link leaves {sender}"
        elif all(edge.destination != destination for edge in graph.edges):
            cause = f"no link leads to {receiver}"
        else:
            others = [node.name for node, channel in zip(graph.nodes, table, strict=True) if channel >= 0]
            cause = f"links lead there only from {_listed(others)}"
        return f"{sender} cannot reach {receiver}: {cause}."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
