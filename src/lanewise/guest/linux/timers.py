"""Timers that send a signal."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from lanewise.guest.linux.waiting import Alarm

if TYPE_CHECKING:
    from lanewise.guest.linux.kernel import Linux


class Timer:
    def __init__(self, linux: "Linux", expire: Callable[[], None], epoch: int = 0) -> None:
        self.epoch = epoch  # what its clock read when the simulation began
        self.interval = 0
        self._linux, self._expire = linux, expire
        self._alarm: Alarm | None = None

    @property
    def remaining(self) -> int:
        return max(self._alarm.time - self._linux.now, 1) if self._alarm else 0

    def set(self, time: int | None, interval: int) -> None:
        if self._alarm:
            self._linux.alarms.cancel(self._alarm)
        self._alarm, self.interval = None if time is None else self._linux.at(time, self._ring), interval

    def _ring(self) -> None:
        assert self._alarm
        now, late = self._linux.now, self._linux.now - self._alarm.time
        self.set(now + self.interval - late % self.interval if self.interval else None, self.interval)
        self._expire()
