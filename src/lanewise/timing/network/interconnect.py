"""What every kind of network offers to the nodes at its ends."""

from typing import final

from mypy_extensions import i64

from lanewise.machines.networks import Vertex
from lanewise.model.counters import LinkCounters, NetworkCounters, NodeCounters
from lanewise.timing.clock import Clock, Component
from lanewise.timing.ports import Message, Port


class Deadlock(Exception):
    """Packets wait for each other in a circle. The network's `waiting_for` says which."""


class Entry(Port):
    """Where an end node sends. It takes every message, and keeps those that cannot start yet."""

    def backlog(self) -> i64:
        return 0


class Interconnect(Component):
    """Carries each message to the end node that its `destination` numbers, keeping the order between any two."""

    def __init__(self, name: str, clock: Clock, topology: str, end_nodes: list[str]) -> None:
        super().__init__(name, clock)
        self.topology = topology
        self.end_nodes = end_nodes
        self.warnings: list[str] = []
        self.messages: i64 = 0
        self.bytes: i64 = 0
        self.latency_cycles: i64 = 0

    def entry(self, node: int) -> Entry:
        raise NotImplementedError

    def connect(self, node: int, port: Port) -> None:
        """Has the node's messages sent to this port, which learns of each at or before the cycle of its last byte."""
        raise NotImplementedError

    def reaches(self, source: int, destination: int) -> bool:
        return True

    def route(self, source: int, destination: int) -> list[tuple[str, int]]:
        """Each node after the source, with the virtual channel that leads to it."""
        return [(self.end_nodes[destination], 0)]

    def reset_counters(self) -> None:
        self.messages = self.bytes = self.latency_cycles = 0

    def counters(self) -> NetworkCounters:
        raise NotImplementedError

    def summary(self, nodes: list[Vertex], links: list[LinkCounters]) -> NetworkCounters:
        """Adds up for each node what its links carried."""
        leaving: dict[str, list[LinkCounters]] = {node.name: [] for node in nodes}
        arriving: dict[str, list[LinkCounters]] = {node.name: [] for node in nodes}
        for link in links:
            leaving[link.source].append(link)
            arriving[link.destination].append(link)
        totals = [
            NodeCounters(
                node.name,
                node.kind,
                node.position,
                sum(link.packets for link in leaving[node.name]),
                sum(link.bytes for link in leaving[node.name]),
                sum(link.packets for link in arriving[node.name]),
                sum(link.bytes for link in arriving[node.name]),
                node.lanes,
                sum(link.busy_cycles for link in leaving[node.name]) if node.lanes else 0,
            )
            for node in nodes
        ]
        return NetworkCounters(self.topology, self.messages, self.bytes, self.latency_cycles, totals, links)


@final
class Unconnected(Port):
    def send(self, message: Message, cycle: i64) -> None:
        raise RuntimeError(f"{self.name}: nothing is connected to end node {message.destination}")
