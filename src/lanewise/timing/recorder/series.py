"""Running totals, read at intervals that double so that a run of any length has few readings."""

from collections.abc import Callable, Mapping
from itertools import pairwise

from lanewise.model.recording import Series

Counts = Mapping[tuple[str, str], float]
"""By chart and name, a total that grows by 1 in each cycle of full use."""

Reader = Callable[[int], Counts]
"""Gives the counts of all cycles before this one of the clock."""


class Gauges:
    def __init__(self, start: int, interval: int, most: int) -> None:
        self.due = start + interval
        self._interval = interval
        self._most = most
        self._latest: dict[Reader, Counts] = {}
        self._totals: dict[tuple[str, str], float] = {}
        self._readings: list[tuple[int, Counts]] = [(start, {})]

    def read_at_most_every(self, interval: int) -> None:
        self.due += max(interval - self._interval, 0)
        self._interval = max(self._interval, interval)

    def add(self, reader: Reader, now: int) -> None:
        """Or starts it afresh, once its counts have been reset."""
        self._latest[reader] = reader(now)

    def settle(self, reader: Reader, now: int) -> None:
        before, counts, totals = self._latest[reader], reader(now), self._totals
        for key, count in counts.items():
            totals[key] = totals.get(key, 0) + count - before.get(key, 0)
        self._latest[reader] = counts

    def remove(self, reader: Reader, now: int) -> None:
        self.settle(reader, now)
        del self._latest[reader]

    def read(self, now: int, cycle: int) -> None:
        """`cycle` is what the series calls the clock's `now`."""
        for reader in self._latest:
            self.settle(reader, now)
        if len(self._readings) > self._most:
            self._readings = self._readings[::2]
            self._interval *= 2
        self._readings.append((cycle, dict(self._totals)))
        self.due = cycle + self._interval - (cycle - self._readings[0][0]) % self._interval

    def series(self, end: int) -> Series:
        """A last interval that is very short joins the one before it."""
        readings = self._readings[:1] + [each for each in self._readings[1:] if each[0] + self._interval / 2 <= end]
        readings.append((max(end, readings[-1][0] + 1), self._totals))
        steps = list(pairwise(readings))
        charts: dict[str, dict[str, list[float]]] = {}
        for key in self._totals:
            charts.setdefault(key[0], {})[key[1]] = [new.get(key, 0) - old.get(key, 0) for (_, old), (_, new) in steps]
        lengths = [stop - start for (start, _), (stop, _) in steps]
        for chart in charts.values():
            _correct_earlier(list(chart.values()))
            for gains in chart.values():
                gains[:] = [
                    round(min(max(gain / n, 0), 1) * 1000) / 1000 for gain, n in zip(gains, lengths, strict=True)
                ]
        return Series([cycle for cycle, _ in readings], charts)


def _correct_earlier(causes: list[list[float]]) -> None:
    """A wait for two things is charged in full to the one that ends last, so a cause can lose what it was read to have.

    The loss, and the other's gain, then move back to the intervals of the wait.
    """
    for loser in causes:
        for last in [place for place, gain in enumerate(loser) if place and gain < 0]:
            rises = [cause[last] - cause[last - 1] for cause in causes]
            winner = causes[rises.index(max(rises))]
            for place in range(last, 0, -1):
                if (loss := loser[place]) >= 0:
                    break
                loser[place], loser[place - 1] = 0, loser[place - 1] + loss
                winner[place], winner[place - 1] = winner[place] + loss, winner[place - 1] - loss
