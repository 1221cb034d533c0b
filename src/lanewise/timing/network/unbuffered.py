"""The networks that never push back: the crossbar, and an ideal one."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines.networks import CROSSBAR, Vertex
from lanewise.model.counters import LinkCounters, NetworkCounters, NodeCounters
from lanewise.timing.bits import divide_up
from lanewise.timing.clock import Clock
from lanewise.timing.network.interconnect import Entry, Interconnect, Unconnected
from lanewise.timing.ports import Message, Port, Queue


class CrossbarPort(Entry):
    """One direction of one port."""

    def __init__(self, name: str, clock: Clock, bytes_per_cycle: i64) -> None:
        super().__init__(name, clock)
        self.bytes_per_cycle = bytes_per_cycle
        self.free_at: i64 = 0
        self.packets: i64 = 0
        self.bytes: i64 = 0
        self.busy_cycles: i64 = 0
        self.byte_cycles: i64 = 0

    def occupy(self, size: i64, start: i64) -> None:
        cycles = i64(1) if size <= self.bytes_per_cycle else divide_up(size, self.bytes_per_cycle)
        self.free_at = start + cycles
        self.busy_cycles += cycles
        self.packets += 1
        self.bytes += size

    def counters(self, source: str, destination: str) -> LinkCounters:
        name = f"{source} -> {destination}"
        carried = self.bytes_per_cycle, self.packets, self.bytes, self.busy_cycles
        return LinkCounters(name, source, destination, *carried, self.byte_cycles, 0)


@final
class Output(CrossbarPort):
    def __init__(self, name: str, clock: Clock, bytes_per_cycle: i64) -> None:
        super().__init__(name, clock, bytes_per_cycle)
        self.onward: Port = Unconnected(name, clock)


@final
class Input(CrossbarPort):
    """Holds a message until it really starts, so that it does not claim its output ahead of earlier ones."""

    def __init__(self, crossbar: "Crossbar", bytes_per_cycle: i64) -> None:
        super().__init__(crossbar.name, crossbar.clock, bytes_per_cycle)
        self._crossbar = crossbar
        self._queue = Queue()

    def backlog(self) -> i64:
        return self._queue.length

    def send(self, message: Message, cycle: i64) -> None:
        if self._queue.length == 0:
            if cycle >= self.free_at and cycle <= self.clock.now:
                self._cross(message, cycle, cycle)
                return
            self.clock.at(max(cycle, self.free_at), self)
        message.due = cycle
        self._queue.push(message)

    def fire(self, now: i64) -> None:
        message = self._queue.pop()
        following = self._queue.head
        self.byte_cycles += message.size * (now - message.due)
        self._cross(message, message.due, now)
        if following is not None:
            self.clock.at(max(following.due, self.free_at), self)

    def _cross(self, message: Message, sent: i64, start: i64) -> None:
        crossbar, size = self._crossbar, message.size
        self.occupy(size, start)
        output = crossbar.outputs[message.destination]
        arrival = start + crossbar.latency
        if arrival < output.free_at:
            output.byte_cycles += size * (output.free_at - arrival)
            arrival = output.free_at
        output.occupy(size, arrival)
        crossbar.latency_cycles += output.free_at - 1 - sent
        output.onward.send(message, output.free_at - 1)


@final
class Crossbar(Interconnect):
    """Any input reaches any output, and messages compete only for the two ports that they use."""

    def __init__(self, name: str, clock: Clock, end_nodes: list[str], latency: i64, bytes_per_cycle: i64) -> None:
        super().__init__(name, clock, "crossbar", end_nodes)
        self.latency = latency
        self.outputs = vec[Output]([Output(name, clock, bytes_per_cycle) for _ in end_nodes])
        self._inputs: list[Input] = []
        self._inputs += [Input(self, bytes_per_cycle) for _ in end_nodes]

    def entry(self, node: int) -> Entry:
        return self._inputs[node]

    def connect(self, node: int, port: Port) -> None:
        self.outputs[node].onward = port

    def reset_counters(self) -> None:
        super().reset_counters()
        for node in range(len(self._inputs)):
            for port in (self._inputs[node], self.outputs[node]):
                port.packets = port.bytes = port.busy_cycles = port.byte_cycles = 0

    def counters(self) -> NetworkCounters:
        links = [self._inputs[node].counters(name, CROSSBAR) for node, name in enumerate(self.end_nodes)]
        self.messages, self.bytes = sum(link.packets for link in links), sum(link.bytes for link in links)
        links += [self.outputs[node].counters(CROSSBAR, name) for node, name in enumerate(self.end_nodes)]
        return self.summary([*(Vertex(name, "end") for name in self.end_nodes), Vertex(CROSSBAR, "switch")], links)


@final
class IdealEnd(Entry):
    def __init__(self, network: "Ideal") -> None:
        super().__init__(network.name, network.clock)
        self.onward: Port = Unconnected(network.name, network.clock)
        self.sent: i64 = 0
        self.sent_bytes: i64 = 0
        self.received: i64 = 0
        self.received_bytes: i64 = 0
        self._network = network

    def send(self, message: Message, cycle: i64) -> None:
        receiver = self._network.ends[message.destination]
        self.sent += 1
        self.sent_bytes += message.size
        receiver.received += 1
        receiver.received_bytes += message.size
        receiver.onward.send(message, cycle + self._network.latency)


@final
class Ideal(Interconnect):
    """Every message takes the same time, whatever its size and the traffic."""

    def __init__(self, name: str, clock: Clock, end_nodes: list[str], latency: i64) -> None:
        super().__init__(name, clock, "ideal", end_nodes)
        self.latency = latency
        self.ends: list[IdealEnd] = []
        self.ends += [IdealEnd(self) for _ in end_nodes]

    def entry(self, node: int) -> Entry:
        return self.ends[node]

    def connect(self, node: int, port: Port) -> None:
        self.ends[node].onward = port

    def reset_counters(self) -> None:
        for end in self.ends:
            end.sent = end.sent_bytes = end.received = end.received_bytes = 0

    def counters(self) -> NetworkCounters:
        nodes = [
            NodeCounters(name, "end", (), end.sent, end.sent_bytes, end.received, end.received_bytes)
            for name, end in zip(self.end_nodes, self.ends, strict=True)
        ]
        messages, total_bytes = sum(node.sent_packets for node in nodes), sum(node.sent_bytes for node in nodes)
        return NetworkCounters(self.topology, messages, total_bytes, messages * self.latency, nodes, [])
