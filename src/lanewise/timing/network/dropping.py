"""Synthetic traffic that never queues at its source."""

from collections.abc import Sequence
from math import log1p
from random import Random

from lanewise.timing import probe
from lanewise.timing.clock import NEVER
from lanewise.timing.network.interconnect import Entry
from lanewise.timing.network.traffic import Meter, Probe
from lanewise.timing.ports import Message


class DroppingSender:
    """Creates a message in each cycle with probability `load`, and drops it if the network cannot take it at once."""

    def __init__(
        self, entry: Entry, meter: Meter, random: Random, destinations: Sequence[int], load: float, size_bytes: int
    ) -> None:
        self._entry, self._meter, self._random = entry, meter, random
        self._destinations, self._size_bytes = destinations, size_bytes
        self._mean_gap = 0.0 if load == 1 else -1 / log1p(-load)

    def start(self) -> None:
        self._wait(probe.Probe(self._offer), 0)

    def _offer(self, alarm: Message, now: int) -> None:
        if not self._entry.backlog():
            message = self._meter.spare.pop() if self._meter.spare else Probe()
            message.created, message.size = now, self._size_bytes
            message.destination = self._random.choice(self._destinations)
            self._entry.send(message, now)
        self._wait(alarm, now)

    def _wait(self, alarm: Message, now: int) -> None:
        gap = min(-log1p(-self._random.random()) * self._mean_gap, NEVER)
        self._entry.clock.at(now + 1 + int(gap), alarm)
