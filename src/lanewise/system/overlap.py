"""How the time of a program on the simulated CPU divides among its own code, transfers and kernels."""

from collections import Counter
from itertools import compress

from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread

_ACTIVITIES = ("host", "transfers", "kernels")


class Overlap:
    """Times are the guest's nanoseconds. The host is at work while any of its threads is not blocked."""

    def __init__(self, linux: Linux) -> None:
        self.origin = self._since = linux.now
        self._linux = linux
        self._ready_threads = linux.ready_threads
        self._link_free_at = 0
        self._has_kernel = False
        self._nanoseconds: Counter[tuple[bool, bool, bool]] = Counter()
        linux.on_ready = self._see

    def restart(self) -> None:
        """Leaves out what has been fast-forwarded."""
        self.origin = self._since = self._linux.now
        self._nanoseconds.clear()

    def book_transfer(self, now: int, cost: int) -> int:
        """Returns its start, which is after those booked before it."""
        self._account(now)
        start = max(now, self._link_free_at)
        self._link_free_at = start + cost
        return start

    def set_kernel(self, now: int, is_running: bool) -> None:
        self._account(now)
        self._has_kernel = is_running

    def seconds(self) -> dict[str, float]:
        """By what ran at once, such as "host+kernels", the longest first."""
        self._account(self._linux.now)
        totals = self._nanoseconds.most_common()
        return {"+".join(compress(_ACTIVITIES, active)) or "idle": time / 1e9 for active, time in totals if time}

    def _see(self, thread: Thread) -> None:
        if not self._linux.is_service(thread.process):
            self._account(self._linux.now)
            self._ready_threads += 1 if thread.is_ready else -1

    def _account(self, now: int) -> None:
        moving = min(max(self._link_free_at - self._since, 0), now - self._since)
        self._nanoseconds[self._ready_threads > 0, True, self._has_kernel] += moving
        self._nanoseconds[self._ready_threads > 0, False, self._has_kernel] += now - self._since - moving
        self._since = now
