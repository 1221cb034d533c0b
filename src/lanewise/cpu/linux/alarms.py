"""Simulated time, in nanoseconds, and what is to happen as it passes."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count


@dataclass(order=True)
class Alarm:
    time: int
    order: int
    action: Callable[[], None] | None = field(compare=False)


class Alarms:
    """What is to happen at given simulated times."""

    def __init__(self) -> None:
        self._heap: list[Alarm] = []
        self._order = count()
        self._cancelled = 0

    @property
    def next(self) -> int | None:
        while self._heap and self._heap[0].action is None:
            heapq.heappop(self._heap)
        return self._heap[0].time if self._heap else None

    def add(self, time: int, action: Callable[[], None]) -> Alarm:
        heapq.heappush(self._heap, alarm := Alarm(time, next(self._order), action))
        return alarm

    def cancel(self, alarm: Alarm) -> None:
        alarm.action = None
        self._cancelled += 1
        if self._cancelled > len(self._heap):  # Long time-outs that never expire would pile up.
            self._heap, self._cancelled = sorted(each for each in self._heap if each.action), 0

    def ring(self, now: int) -> None:
        while (time := self.next) is not None and time <= now:
            if action := heapq.heappop(self._heap).action:
                action()


class Timeline(ABC):
    def __init__(self) -> None:
        self.now = 0
        self.alarms = Alarms()

    def at(self, time: int, action: Callable[[], None]) -> Alarm:
        alarm = self.alarms.add(time, action)
        if self.alarms.next == time:
            self._ask_for_alarm(time)
        return alarm

    @abstractmethod
    def _ask_for_alarm(self, time: int) -> None:
        """Tells whoever moves the time on that the earliest alarm is now this one."""
