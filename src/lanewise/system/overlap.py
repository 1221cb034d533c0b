"""How a program's time divides among its own code, transfers and kernels."""

from collections import Counter
from heapq import heappop, heappush
from itertools import compress

_ACTIVITIES = ("host", "transfers", "kernels")
HOST, TRANSFERS, KERNELS = range(3)


class Overlap:
    """Times are nanoseconds. The host's code counts only on the simulated CPU, and else takes no time."""

    def __init__(self, now: int) -> None:
        self.origin = self._since = now
        self.has_occurred = False  # whether any two things have run at once
        self._counts = [0, 0, 0]  # by activity
        self._changes: list[tuple[int, int, int]] = []  # a heap of those to come: time, activity and amount
        self._nanoseconds: Counter[tuple[bool, ...]] = Counter()

    def restart(self, now: int) -> None:
        """Leaves out what has been fast-forwarded."""
        self._account(now)
        self.origin = now
        self._nanoseconds.clear()

    def change(self, now: int, activity: int, amount: int, at: int = 0) -> None:
        """So many more of that activity run from now on, or from a later time."""
        heappush(self._changes, (max(at, now), activity, amount))
        self._account(now)

    def seconds(self, now: int) -> dict[str, float]:
        """By what ran at once, such as "host+kernels", the longest first."""
        self._account(now)
        totals = self._nanoseconds.most_common()
        return {"+".join(compress(_ACTIVITIES, active)) or "idle": time / 1e9 for active, time in totals}

    def _account(self, now: int) -> None:
        while self._changes and self._changes[0][0] <= now:
            time, activity, amount = heappop(self._changes)
            self._pass(time)
            self._counts[activity] += amount
        self._pass(now)

    def _pass(self, time: int) -> None:
        if time > self._since:
            self._nanoseconds[tuple(map(bool, self._counts))] += time - self._since
            self.has_occurred |= sum(self._counts) > 1
            self._since = time
