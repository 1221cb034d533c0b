"""How a packet moves: from an input buffer to an output buffer, then over a link into the next input buffer.

Each step needs room for the whole packet, which is all there is to back-pressure. A switch is no object. Where nothing
is in the way, a hop is one event that passes through both buffers.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from lanewise.timing.bits import divide_up
from lanewise.timing.clock import Clock, Event, Resource
from lanewise.timing.ports import Message

WAVES: Final = 16


class Listener:
    """What a channel tells the rest of the network."""

    def delivered(self, packet: "Packet", cycle: i64) -> None:
        raise NotImplementedError

    def blocked(self) -> None:
        raise NotImplementedError

    def drained(self, channel: "Channel", now: i64) -> None:
        raise NotImplementedError


@final
class Packet(Event):
    """Fires when it reaches the far end of its channel. What every hop needs comes first, to share a cache line."""

    def __init__(self, channel: "Channel", channels: "vec[Channel]") -> None:
        super().__init__()
        self.channel = channel  # in which it takes up room
        self.onward = channel  # the next, once it has arrived
        self.size: i64 = 0
        self.tail: i64 = 0  # the cycle after the one in which its last byte gets to where its first is
        self.table = vec[i32]()
        self.channels = channels
        self.destination: i64 = 0
        self.message: Message | None = None  # on the last packet of one
        self.sent: i64 = 0
        self.since: i64 = 0  # in the buffer where it waits
        self.next: Packet | None = None

    def fire(self, now: i64) -> None:
        self.look_ahead()
        self.arrive(now)

    def look_ahead(self) -> None:
        number = i64(self.table[self.channel.node])
        self.onward = self.channels[number]

    def arrive(self, now: i64) -> None:
        channel = self.channel
        if channel.waits_for is None:
            onward = self.onward
            if onward.is_clear(self.size, now):
                channel.release(self.size)
                onward.cross(self, now)
                return
            if onward.has_room(self.size):
                channel.release(self.size)
                onward.queue(self, now)
                return
            channel.wait_for(onward)
        channel.input.push(self, now)


@final
class Wave(Event):
    """Fires all packets that arrive in one cycle, which costs far less than the clock would for each."""

    def __init__(self) -> None:
        super().__init__()
        self.length: i64 = 0
        self._packets = vec[Packet]()

    def add(self, packet: Packet) -> None:
        if self.length < len(self._packets):
            self._packets[self.length] = packet
        else:
            self._packets = append(self._packets, packet)
        self.length += 1

    def fire(self, now: i64) -> None:
        packets, length = self._packets, self.length
        self.length = 0
        # In a loop of their own, the host overlaps the cache misses of these look-ups.
        for place in range(length):
            packets[place].look_ahead()
        for place in range(length):
            packets[place].arrive(now)


@final
class Arrivals:
    """A wave for each of the coming cycles."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._waves = vec[Wave]([Wave() for _ in range(WAVES)])

    def at(self, cycle: i64, packet: Packet) -> None:
        if cycle - self.clock.now >= WAVES:
            self.clock.at(cycle, packet)
            return
        wave = self._waves[cycle & (WAVES - 1)]
        if wave.length == 0:
            self.clock.at(cycle, wave)
        wave.add(packet)


@final
class Buffer:
    """The packets that stand still at one end of a channel."""

    def __init__(self) -> None:
        self.head: Packet | None = None
        self.length: i64 = 0
        self.byte_cycles: i64 = 0
        self._tail: Packet | None = None

    def push(self, packet: Packet, now: i64) -> None:
        packet.since = now
        if self._tail is None:
            self.head = packet
        else:
            self._tail.next = packet
        self._tail = packet
        self.length += 1

    def pop(self, now: i64) -> Packet:
        packet = self.head
        assert packet is not None
        self.head = packet.next
        packet.next = None
        self.length -= 1
        if self.length == 0:
            self._tail = None
        self.byte_cycles += packet.size * (now - packet.since)
        return packet


@final
class Link(Event):
    """One direction of a link. It fires when it comes free, if a packet is ready to cross."""

    def __init__(
        self, arrivals: Arrivals, latency: i64, bytes_per_cycle: i64, forwards_whole: bool, bus: Resource | None
    ):
        super().__init__()
        self.free_at: i64 = 0
        self.is_wanted = False  # whether a packet is ready and waits for `free_at`
        self.forwards_whole = forwards_whole
        self.latency = latency
        self.bytes_per_cycle = bytes_per_cycle
        self.packets: i64 = 0
        self.bytes: i64 = 0
        self.busy_cycles: i64 = 0
        self.arrivals = arrivals
        self.bus = bus  # the lanes that it shares with the other links out of a bus
        self.channels = vec[Channel]()
        self._turn: i64 = 0

    def add(self, channel: "Channel") -> None:
        self.channels = append(self.channels, channel)

    def wake(self) -> None:
        if not self.is_wanted:
            self.is_wanted = True
            self.arrivals.clock.at(self.free_at, self)

    def fire(self, now: i64) -> None:
        """The virtual channels that are ready take turns."""
        self.is_wanted = False
        while not self.channels[self._turn].is_ready():
            self._pass_turn()
        channel = self.channels[self._turn]
        self._pass_turn()
        channel.send_first(now)
        for other in self.channels:
            if other.is_ready():
                self.wake()

    def _pass_turn(self) -> None:
        self._turn = self._turn + 1 if self._turn + 1 < len(self.channels) else i64(0)


@final
class Channel:
    """One virtual channel of a link: an output buffer where it starts, and an input buffer at `node`."""

    def __init__(self, link: Link, node: i64, output_bytes: i64, input_bytes: i64, listener: Listener) -> None:
        self.link = link
        self.node = node
        self.input_room = input_bytes  # less what is on its way there
        self.is_queued = False  # whether the output buffer holds anything
        self.is_last = False  # whether `node` is an end node
        self.waits_for: Channel | None = None  # whose output buffer the first packet of the input buffer needs
        self.output_room = output_bytes
        self.first_waiter: Channel | None = None  # of those that wait for this one, which take turns
        self.output = Buffer()
        self.input = Buffer()
        self._last_waiter: Channel | None = None
        self._next_waiter: Channel | None = None
        self._listener = listener

    def is_clear(self, size: i64, now: i64) -> bool:
        """Whether a packet can cross at once."""
        return not self.is_queued and self.link.free_at <= now and not self.link.is_wanted and size <= self.input_room

    def has_room(self, size: i64) -> bool:
        return self.first_waiter is None and size <= self.output_room

    def is_ready(self) -> bool:
        first = self.output.head
        return first is not None and first.size <= self.input_room

    def release(self, size: i64) -> None:
        self.input_room += size
        if self.is_queued and self.is_ready():
            self.link.wake()

    def wait_for(self, onward: "Channel") -> None:
        self.waits_for = onward
        if onward._last_waiter is None:
            onward.first_waiter = self
        else:
            onward._last_waiter._next_waiter = self
        onward._last_waiter = self
        self._listener.blocked()

    def send_first(self, now: i64) -> None:
        packet = self.output.pop(now)
        self.output_room += packet.size
        self.is_queued = self.output.length != 0
        self.cross(packet, now)
        while (waiter := self.first_waiter) is not None and self.can_admit_waiter():
            self.first_waiter = waiter._next_waiter
            if self.first_waiter is None:
                self._last_waiter = None
            waiter._next_waiter = None
            waiter._move_on(self, now)

    def can_admit_waiter(self) -> bool:
        waiter = self.first_waiter
        return waiter is not None and waiter.input.head is not None and waiter.input.head.size <= self.output_room

    def _move_on(self, onward: "Channel", now: i64) -> None:
        """Empties the input buffer as far as it can, now that its first packet has a place."""
        while True:
            packet = self.input.pop(now)
            self.release(packet.size)
            if onward.is_clear(packet.size, now):
                onward.cross(packet, now)
            else:
                onward.queue(packet, now)
            following = self.input.head
            if following is None:
                self.waits_for = None
                self._listener.drained(self, now)
                return
            onward = following.onward
            if not onward.has_room(following.size):
                self.wait_for(onward)
                return

    def queue(self, packet: Packet, now: i64) -> None:
        self.output_room -= packet.size
        self.output.push(packet, now)
        if not self.is_queued:
            self.is_queued = True
            if packet.size <= self.input_room:
                self.link.wake()

    def cross(self, packet: Packet, start: i64) -> None:
        packet.channel = self
        link, size = self.link, packet.size
        cycles = i64(1) if size <= link.bytes_per_cycle else divide_up(size, link.bytes_per_cycle)
        link.packets += 1
        link.bytes += size
        link.busy_cycles += cycles
        cycles = max(cycles, packet.tail - start)  # Its bytes cannot leave faster than they come.
        if link.bus is not None:
            start = link.bus.reserve(start, cycles)
        link.free_at = start + cycles
        packet.tail = start + cycles + link.latency
        if self.is_last:
            self._listener.delivered(packet, packet.tail - 1)
        else:
            self.input_room -= size
            link.arrivals.at(packet.tail - 1 if link.forwards_whole else start + link.latency, packet)
