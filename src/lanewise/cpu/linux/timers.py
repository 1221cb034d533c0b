"""Timers, which send a signal or make a file readable."""

from collections.abc import Callable
from select import POLLIN
from struct import Struct

from lanewise.cpu.linux.alarms import Alarm, Timeline
from lanewise.cpu.linux.files import READ_WRITE, File, require

_TICK_NS = 1_000_000


class Timer:
    """Its times are those of its clock, which is simulated time unless it counts processor time."""

    def __init__(
        self, timeline: Timeline, expire: Callable[[int], None], clock: Callable[[], int] | None = None
    ) -> None:
        self.interval = 0
        self.read = clock or (lambda: timeline.now)
        self._timeline, self._expire = timeline, expire
        self._due: int | None = None
        self._alarm: Alarm | None = None

    @property
    def remaining(self) -> int:
        return 0 if self._due is None else max(self._due - self.read(), 1)

    def set(self, time: int | None, interval: int) -> None:
        if self._alarm:
            self._timeline.alarms.cancel(self._alarm)
        self._due, self.interval = time, interval
        self._alarm = None if time is None else self._timeline.at(self._timeline.now + time - self.read(), self._ring)

    def _ring(self) -> None:
        assert self._due is not None
        if (late := self.read() - self._due) < 0:  # Processor time has stood still for a while.
            self._alarm = self._timeline.at(self._timeline.now + max(-late, _TICK_NS), self._ring)
            return
        periods = late // self.interval + 1 if self.interval else 1
        self.set(self._due + periods * self.interval if self.interval else None, self.interval)
        self._expire(periods)


class TimerFile(File):
    """It counts expiries until it is read."""

    mode = 0o600

    def __init__(self, timeline: Timeline, clock: Callable[[], int], flags: int, order: str) -> None:
        super().__init__(b"anon_inode:[timerfd]", flags | READ_WRITE)
        self.timer = Timer(timeline, self._count, clock)
        self.expiries = 0
        self._form = Struct(f"{order}Q")

    def events(self) -> int:
        return POLLIN * bool(self.expiries)

    def read(self, size: int) -> bytes:
        require(size >= 8)
        count, self.expiries = self.expiries, 0
        return self._form.pack(count)

    def release(self) -> None:
        self.timer.set(None, 0)

    def _count(self, expiries: int) -> None:
        self.expiries += expiries
        self.changes[0].wake_all()
