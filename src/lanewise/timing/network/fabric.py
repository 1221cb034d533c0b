"""A network of switches and buses with finite buffers."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from lanewise.model.counters import LinkCounters, NetworkCounters
from lanewise.timing.bits import divide_up
from lanewise.timing.clock import Clock, Resource
from lanewise.timing.network.interconnect import Deadlock, Entry, Interconnect, Unconnected
from lanewise.timing.network.links import Arrivals, Channel, Link, Listener, Packet
from lanewise.timing.network.routing import NO_ROUTE, Routes
from lanewise.timing.ports import Message, Port, Queue

WATCH_CYCLES: Final = 64
MOST_LINES: Final = 32  # of a deadlock report


@final
class Source(Entry):
    """An end node's queue. It cuts messages into packets, and offers one at a time as if a channel had brought it."""

    def __init__(self, fabric: "Fabric", node: i64) -> None:
        super().__init__(fabric.name, fabric.clock)
        self._fabric = fabric
        self._queue = Queue()
        self._packets_made: i64 = 0  # of the first message
        self.channel = Channel(Link(fabric.arrivals, 0, 1, False, None), node, 0, 0, fabric.events)

    def backlog(self) -> i64:
        return self._queue.length

    def send(self, message: Message, cycle: i64) -> None:
        message.due = cycle
        self._queue.push(message)
        if self._queue.length == 1:
            self.fire(self.clock.now)

    def fire(self, now: i64) -> None:
        fabric = self._fabric
        while self.channel.waits_for is None and (message := self._queue.head) is not None:
            if message.due > now:
                self.clock.at(message.due, self)
                return
            if message.destination == self.channel.node:
                fabric.deliver(self._queue.pop(), message.due, now + 1)
                continue
            packet = fabric.new_packet(self.channel, message.destination)
            packet.size = fabric.packet_bytes or max(message.size, 1)
            self._packets_made += 1
            if fabric.packet_bytes == 0 or self._packets_made >= divide_up(message.size, fabric.packet_bytes):
                self._packets_made = 0
                packet.message = self._queue.pop()
                packet.sent = message.due
            packet.fire(now)


@final
class Events(Listener):
    def __init__(self, fabric: "Fabric") -> None:
        self._fabric = fabric

    def delivered(self, packet: Packet, cycle: i64) -> None:
        self._fabric.retire(packet, cycle)

    def blocked(self) -> None:
        self._fabric.watch()

    def drained(self, channel: Channel, now: i64) -> None:
        if channel.node < len(self._fabric.sources):
            self._fabric.sources[channel.node].fire(now)


@final
class Fabric(Interconnect):
    """It fires only to look for a deadlock, and only while a packet is blocked in a network that can have one."""

    def __init__(self, name: str, clock: Clock, routes: Routes, at_risk: list[int]) -> None:
        graph = routes.graph
        super().__init__(name, clock, graph.topology, [node.name for node in graph.nodes[: graph.end_nodes]])
        self.packet_bytes: i64 = graph.packet_bytes
        self.sources = vec[Source]()
        self._routes = routes
        self._at_risk = at_risk
        self._exits = vec[Port]([Unconnected(name, clock)] * graph.end_nodes)
        self._links: list[Link] = []
        self._channels = vec[Channel]()
        self._spare_packet: Packet | None = None  # and the others behind it
        self.arrivals = Arrivals(clock)
        self.events = Events(self)
        buses = [Resource(node.lanes) if node.lanes else None for node in graph.nodes]
        for edge in graph.edges:
            link = Link(self.arrivals, edge.latency, edge.bytes_per_cycle, graph.store_and_forward, buses[edge.source])
            self._links.append(link)
            for _ in range(edge.virtual_channels):
                channel = Channel(
                    link, edge.destination, edge.output_buffer_bytes, edge.input_buffer_bytes, self.events
                )
                channel.is_last = edge.destination < graph.end_nodes
                link.add(channel)
                self._channels = append(self._channels, channel)
        for node in range(graph.end_nodes):
            self.sources = append(self.sources, Source(self, node))

    def entry(self, node: int) -> Entry:
        return self.sources[node]

    def connect(self, node: int, port: Port) -> None:
        self._exits[node] = port

    def reaches(self, source: int, destination: int) -> bool:
        return source == destination or self._routes.tables[destination][source] != NO_ROUTE

    def route(self, source: int, destination: int) -> list[tuple[str, int]]:
        routes = self._routes
        steps: list[tuple[str, int]] = []
        while (channel := i64(routes.tables[destination][source])) != NO_ROUTE:
            source = routes.far_end[channel]
            steps.append((routes.graph.nodes[source].name, routes.virtual_channel(channel)))
        return steps

    def new_packet(self, channel: Channel, destination: i64) -> Packet:
        packet = self._spare_packet
        if packet is None:
            packet = Packet(channel, self._channels)
        else:
            self._spare_packet = packet.next
            packet.next = None
            packet.channel = channel
        packet.destination = destination
        packet.table = self._routes.tables[destination]
        packet.tail = 0
        if packet.table[channel.node] == NO_ROUTE:
            raise RuntimeError(f"{self.name}: no route from end node {channel.node} to {destination}")
        return packet

    def retire(self, packet: Packet, cycle: i64) -> None:
        message = packet.message
        packet.message = None
        packet.next = self._spare_packet
        self._spare_packet = packet
        if message is not None:
            self.deliver(message, packet.sent, cycle)

    def deliver(self, message: Message, sent: i64, cycle: i64) -> None:
        self.messages += 1
        self.bytes += message.size
        self.latency_cycles += cycle - sent
        self._exits[message.destination].send(message, cycle)

    def watch(self) -> None:
        if self._at_risk and not self.is_scheduled:
            self.clock.at(self.clock.now + WATCH_CYCLES + min(len(self._at_risk), 1024), self)

    def fire(self, now: i64) -> None:
        if self._deadlock():
            raise Deadlock
        if any(self._channels[number].waits_for is not None for number in self._at_risk):
            self.watch()

    def _deadlock(self) -> list[Channel]:
        """A circle of channels, each with no room for its next packet until its first has moved into the next."""
        walk_of: dict[Channel, int] = {}
        for walk in self._at_risk:
            path: list[Channel] = []
            channel = self._channels[walk]
            while (onward := channel.waits_for) is not None and channel not in walk_of:
                if onward.can_admit_waiter() or onward.is_ready():
                    break
                walk_of[channel] = walk
                path.append(channel)
                channel = onward
            if walk_of.get(channel) == walk:
                return path[path.index(channel) :]
        return []

    def waiting_for(self) -> str:
        circle = self._deadlock()
        if not circle:
            return ""
        numbers = {channel: number for number, channel in enumerate(self._channels)}
        lines: list[str] = []
        since: i64 = 0
        for channel, onward in zip(circle, [*circle[1:], circle[0]], strict=True):
            packet = channel.input.head
            assert packet is not None
            since = max(since, packet.since)
            lines.append(
                f"  a packet for {self.end_nodes[packet.destination]} in "
                f"{self._routes.channel_name(numbers[channel])} waits for {self._routes.channel_name(numbers[onward])}"
            )
        if len(lines) > MOST_LINES:
            lines[MOST_LINES - 2 : -1] = [f"  and so on, through {len(lines) - MOST_LINES + 1} more"]
        return "\n".join([f"{len(circle)} full channels have waited for each other since cycle {since}:", *lines])

    def reset_counters(self) -> None:
        super().reset_counters()
        for link in self._links:
            link.packets = link.bytes = link.busy_cycles = 0
        for channel in self._channels:
            channel.input.byte_cycles = channel.output.byte_cycles = 0

    def counters(self) -> NetworkCounters:
        nodes = self._routes.graph.nodes
        links = [
            LinkCounters(
                edge.name,
                nodes[edge.source].name,
                nodes[edge.destination].name,
                link.bytes_per_cycle,
                link.packets,
                link.bytes,
                link.busy_cycles,
                sum(channel.output.byte_cycles for channel in link.channels),
                sum(channel.input.byte_cycles for channel in link.channels),
            )
            for edge, link in zip(self._routes.graph.edges, self._links, strict=True)
        ]
        return self.summary(nodes, links)
