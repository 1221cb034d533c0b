"""Synthetic traffic: end nodes that send at random times, and a meter for what arrives."""

from collections.abc import Sequence
from math import log1p
from random import Random
from typing import Final, final

from mypy_extensions import i64

from lanewise.timing.clock import NEVER, Clock, Event
from lanewise.timing.network.interconnect import Entry
from lanewise.timing.ports import Message, Port

MOST_QUEUED: Final = 64


@final
class Probe(Message):
    def __init__(self) -> None:
        super().__init__()
        self.created: i64 = 0


@final
class Meter(Port):
    """Counts the messages that arrive after `first_cycle` and by `last_cycle`, by their latency."""

    def __init__(self, clock: Clock, first_cycle: i64, last_cycle: i64) -> None:
        super().__init__("meter", clock)
        self.latencies: dict[int, int] = {}
        self.spare: list[Probe] = []
        self._first_cycle = first_cycle
        self._last_cycle = last_cycle

    def send(self, message: Message, cycle: i64) -> None:
        assert isinstance(message, Probe)
        if self._first_cycle < cycle <= self._last_cycle:
            latency = cycle - message.created
            self.latencies[latency] = self.latencies.get(latency, 0) + 1
        self.spare.append(message)


@final
class Sender(Event):
    """Creates a message in each cycle with probability `load`, whether or not the network keeps up.

    Behind a long queue it makes them late, but dates them as if it had not, so that overload takes no memory.
    """

    def __init__(
        self, entry: Entry, meter: Meter, random: Random, destinations: Sequence[int], load: float, size_bytes: i64
    ) -> None:
        super().__init__()
        self._entry = entry
        self._meter = meter
        self._random = random
        self._destinations = destinations
        self._size_bytes = size_bytes
        self._mean_gap = 0.0 if load == 1 else -1 / log1p(-load)
        self._created: i64 = 0

    def start(self) -> None:
        self._draw_next()
        self._entry.clock.at(self._created, self)

    def fire(self, now: i64) -> None:
        while self._created <= now and self._entry.backlog() < MOST_QUEUED:
            probe = self._meter.spare.pop() if self._meter.spare else Probe()
            probe.created = self._created
            probe.size = self._size_bytes
            probe.destination = self._destinations[int(self._random.random() * len(self._destinations))]
            self._entry.send(probe, now)
            self._draw_next()
        self._entry.clock.at(self._created if self._created > now else now + MOST_QUEUED // 8, self)

    def _draw_next(self) -> None:
        self._created += 1 + int(min(-log1p(-self._random.random()) * self._mean_gap, float(NEVER)))
