"""What every kind of network offers to the nodes at its ends."""

from typing import final

from mypy_extensions import i64

from lanewise.counters import LinkCounters, NetworkCounters, NodeCounters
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

    def summary(self, nodes: list[tuple[str, str, tuple[int, ...], int]], links: list[LinkCounters]) -> NetworkCounters:
        """Adds up what the links carried for each node, given as its name, kind, position and lanes."""
        totals = {node[0]: [0, 0, 0, 0, 0] for node in nodes}
        for link in links:
            sender, receiver = totals[link.source], totals[link.destination]
            sender[0] += link.packets
            sender[1] += link.bytes
            receiver[2] += link.packets
            receiver[3] += link.bytes
            sender[4] += link.busy_cycles
        counted = []
        for name, kind, position, lanes in nodes:
            sent, sent_bytes, received, received_bytes, busy = totals[name]
            counted.append(
                NodeCounters(name, kind, position, sent, sent_bytes, received, received_bytes, lanes, lanes and busy)
            )
        return NetworkCounters(self.topology, self.messages, self.bytes, self.latency_cycles, counted, links)


@final
class Unconnected(Port):
    def send(self, message: Message, cycle: i64) -> None:
        raise RuntimeError(f"{self.name}: nothing is connected to end node {message.destination}")
