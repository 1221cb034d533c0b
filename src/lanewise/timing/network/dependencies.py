"""Which channels a packet may wait for while it holds another. A deadlock needs a cycle of these."""

from collections.abc import Sequence
from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.timing.network.routing import NO_ROUTE, Routes


@final
class Dependencies:
    """Follows the route from each sender to each end node."""

    def __init__(self, routes: Routes, senders: Sequence[Sequence[int]]) -> None:
        self.unreachable: i64 = 0  # pairs
        self.first_unreachable = (0, 0)
        self._routes = routes
        self._onward: dict[int, set[int]] = {}
        self._last_noted = vec[i64]([NO_ROUTE] * len(routes.far_end))  # saves most look-ups in `_onward`
        self._followed_to = vec[i64]([NO_ROUTE] * routes.nodes)
        for end, sources in enumerate(senders):
            for source in sources:
                if source != end:
                    self._follow(source, end)
        self.at_risk = self._channels_that_lead_to_cycles()

    def cycle(self) -> list[int]:
        """The channels of one cycle in order, or none."""
        if not self.at_risk:
            return []
        path: dict[int, int] = {}
        channel = self.at_risk[0]
        while channel not in path:
            path[channel] = len(path)
            closing = [onward for onward in self._onward[channel] if onward in path]
            channel = max(closing, key=path.__getitem__) if closing else min(self._onward[channel])
        return list(path)[path[channel] :]

    def _follow(self, source: i64, end: i64) -> None:
        table, far_end = self._routes.tables[end], self._routes.far_end
        channel = i64(table[source])
        if channel == NO_ROUTE:
            if self.unreachable == 0:
                self.first_unreachable = source, end
            self.unreachable += 1
            return
        # The first channel is left out, as nothing in the network waits for it.
        node = far_end[channel]
        while node != end and self._followed_to[node] != end:
            self._followed_to[node] = end
            channel = i64(table[node])
            node = far_end[channel]
            if node != end:
                onward = i64(table[node])
                if self._last_noted[channel] != onward and far_end[onward] != end:
                    self._last_noted[channel] = onward
                    self._onward.setdefault(channel, set()).add(onward)

    def _channels_that_lead_to_cycles(self) -> list[int]:
        """Takes away channels that depend on nothing, until none is left that does not."""
        users: dict[int, list[int]] = {}
        for channel, onwards in self._onward.items():
            for onward in onwards:
                users.setdefault(onward, []).append(channel)
        free = [channel for channel in users if channel not in self._onward]
        while free:
            channel = free.pop()
            for user in users.get(channel, []):
                self._onward[user].remove(channel)
                if not self._onward[user]:
                    del self._onward[user]
                    free.append(user)
        return sorted(self._onward)
