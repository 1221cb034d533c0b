"""How a coherent cache takes messages in and sends them out. What it does about them is in coherent.py."""

from typing import final

from msgspec.structs import replace
from mypy_extensions import i64

from lanewise.machines import modules
from lanewise.model.counters import CacheCounters
from lanewise.timing.clock import NEVER
from lanewise.timing.memory.cache import Cache, Wiring
from lanewise.timing.memory.lines import Line, Observer, Packet
from lanewise.timing.memory.protocol import GRANT_E, GRANT_S, INVALID, PUT
from lanewise.timing.memory.tags import Tags
from lanewise.timing.memory.terminals import CORE, Terminal
from lanewise.timing.ports import COHERENCE, WRITE, Message, Port, Queue


@final
class Spares:
    """The packets of a hierarchy that are not in use."""

    def __init__(self) -> None:
        self.first: Packet | None = None


class Controller(Cache):
    """Every message takes a port. Each class has its own queue, so that no request holds up what it waits for."""

    def __init__(self, name: str, shape: modules.Cache, tags: Tags, wiring: Wiring, spares: Spares) -> None:
        super().__init__(name, shape, tags, wiring)
        self.observer: Observer | None = None
        self.latency += shape.directory_latency
        self._directory_latency: i64 = shape.directory_latency
        self._spares = spares
        self._reports = Queue()
        self._grants = Queue()
        self._probes = Queue()
        self._reports_due: i64 = 0  # A request must not overtake a report, nor a probe a grant.
        self._grants_due: i64 = 0
        self._wakes_at: i64 = NEVER

        self.noncoherent_writes: i64 = 0
        self.noncoherent_write_misses: i64 = 0
        self.noncoherent_write_retries: i64 = 0
        self.upgrades: i64 = 0
        self.invalidations: i64 = 0
        self.downgrades: i64 = 0
        self.peer_transfers: i64 = 0
        self.coherence_messages: i64 = 0
        self.coherence_bytes: i64 = 0

    def reset_counters(self) -> None:
        super().reset_counters()
        self.noncoherent_write_retries = 0
        self.noncoherent_writes = self.noncoherent_write_misses = self.upgrades = self.invalidations = 0
        self.downgrades = self.peer_transfers = self.coherence_messages = self.coherence_bytes = 0

    def counters(self) -> CacheCounters:
        return replace(
            super().counters(),
            noncoherent_writes=self.noncoherent_writes,
            noncoherent_write_misses=self.noncoherent_write_misses,
            noncoherent_write_retries=self.noncoherent_write_retries,
            upgrades=self.upgrades,
            invalidations=self.invalidations,
            downgrades=self.downgrades,
            peer_transfers=self.peer_transfers,
            coherence_messages=self.coherence_messages,
            coherence_bytes=self.coherence_bytes,
        )

    def take_report(self, report: Packet, now: i64) -> None:
        raise NotImplementedError

    def take_grant(self, grant: Packet, now: i64) -> None:
        raise NotImplementedError

    def take_probe(self, probe: Packet, now: i64) -> None:
        raise NotImplementedError

    def send(self, message: Message, cycle: i64) -> None:
        if isinstance(message, Packet) and message.event >= PUT:
            self._reports_due = max(self._reports_due, cycle + self._directory_latency)
            self._enqueue(self._reports, message, self._reports_due)
        else:
            self._enqueue(self.requests, message, max(self._reports_due, cycle + self.latency))

    def receive(self, packet: Packet, cycle: i64) -> None:
        """Takes what comes from below, or from a peer."""
        if packet.kind == WRITE:
            self.recycle(packet)
        elif packet.event >= GRANT_S:
            self._grants_due = max(self._grants_due, cycle + self._directory_latency)
            self._enqueue(self._grants, packet, self._grants_due)
        else:
            self._enqueue(self._probes, packet, max(self._grants_due, cycle + self.latency))

    def fire(self, now: i64) -> None:
        if now != self._wakes_at:
            return
        lookups: i64 = 0
        while lookups < self.ports:
            if _first_due(self._reports) <= now:
                self.take_report(_pop(self._reports), now)
            elif _first_due(self._grants) <= now:
                self.take_grant(_pop(self._grants), now)
            elif _first_due(self._probes) <= now:
                self.take_probe(_pop(self._probes), now)
            else:
                break
            lookups += 1
        self.ends_stall(now - 1)
        due = min(self.take_requests(lookups, now), _first_due(self._reports))
        self._wakes_at = NEVER
        self.wake(min(due, min(_first_due(self._grants), _first_due(self._probes))))

    def wake(self, cycle: i64) -> None:
        cycle = max(max(cycle, self.free_at), self.clock.now + 1)
        if cycle < self._wakes_at:
            self._wakes_at = cycle
            self.clock.at(cycle, self)

    def packet(self, event: i64, address: i64, parts: i64) -> Packet:
        packet = self._spares.first
        if packet is None:
            packet = Packet()
        else:
            self._spares.first = packet.later
            packet.later = None
        packet.kind = COHERENCE
        packet.event = event
        packet.address = address
        packet.parts = parts
        packet.held = INVALID
        packet.peer = CORE
        packet.sender = CORE
        return packet

    def recycle(self, packet: Packet) -> None:
        packet.later = self._spares.first
        self._spares.first = packet

    def tell(self, side: Terminal, to: Terminal, packet: Packet, line: Line, now: i64) -> None:
        if packet.parts and self.observer is not None:
            self.observer.sent(self.name, line, packet)
        side.transmit(packet, to, min(self.line_bytes, to.line_bytes) if packet.parts else i64(0), now)
        self.coherence_messages += 1
        self.coherence_bytes += packet.size

    def ask_memory(self, kind: i64, line: Line, parts: i64, now: i64) -> None:
        """Reads or writes a memory that keeps no directory. Nobody else can have the line, so a read grants E."""
        packet = self.packet(GRANT_E, line.address, parts)
        packet.kind = kind
        if kind == WRITE:
            self.write_backs += 1
            if self.observer is not None:
                self.observer.sent(self.name, line, packet)
        self.lower.transmit(packet, self.router.find(line.address), self.line_bytes if kind == WRITE else i64(0), now)

    def _enqueue(self, queue: Queue, message: Message, due: i64) -> None:
        message.due = due
        queue.push(message)
        if queue.length == 1:
            self.wake(due)


@final
class FromBelow(Port):
    """The inlet of a controller's lower side."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller.name, controller.clock)
        self._controller = controller

    def send(self, message: Message, cycle: i64) -> None:
        assert isinstance(message, Packet)
        self._controller.receive(message, cycle)


def _first_due(queue: Queue) -> i64:
    head = queue.head
    return i64(NEVER) if head is None else head.due


def _pop(queue: Queue) -> Packet:
    packet = queue.pop()
    assert isinstance(packet, Packet)
    return packet
