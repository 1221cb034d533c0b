"""Simulates a network by itself under synthetic traffic."""

from array import array
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import accumulate
from math import ceil, isqrt, prod, sqrt
from random import Random

from msgspec import Struct

from lanewise.machines.networks import Network
from lanewise.model.counters import NetworkCounters
from lanewise.model.errors import InputError
from lanewise.timing.clock import Clock
from lanewise.timing.network.building import Blueprint
from lanewise.timing.network.dropping import DroppingSender
from lanewise.timing.network.interconnect import Deadlock, Interconnect
from lanewise.timing.network.traffic import Meter, Sender

EVENTS_PER_SLICE = 20_000  # Compiled code never sees Ctrl-C.
PROBE_MESSAGES = 400  # from each end node


class Point(Struct, frozen=True):
    """One run. Loads are in messages a cycle for each end node that sends."""

    offered: float
    accepted: float
    saturated: bool  # it accepted less than was offered, by more than chance explains
    mean_latency: float | None  # from creation to the last byte's arrival; none if nothing arrived
    p99_latency: int | None
    cycles: int  # that were measured
    deadlock: str  # who waits for whom, if one ended the run
    counters: NetworkCounters


class Bench:
    """With `reachable_only`, end nodes that have no route between them exchange nothing. Without, they are refused.

    `senders` has, for each end node, those that may send to it: by default, all.
    """

    def __init__(
        self,
        network: Network,
        name: str,
        message_bytes: int,
        reachable_only: bool = True,
        senders: Sequence[Set[int]] = (),
    ) -> None:
        self._name, self._message_bytes, self._senders = name, message_bytes, senders
        self.end_nodes = [node.name for node in network.end_nodes]
        if network.size and not self.end_nodes:
            self.end_nodes = [f"n{number}" for number in range(prod(network.size))]
        if len(self.end_nodes) < 2:
            raise InputError(f"network {name}: traffic needs two end nodes or more. Write, say, end_nodes = 16.")
        self._blueprint = Blueprint(name, network, self.end_nodes, message_bytes, list(map(sorted, senders)))
        self.warnings = self._blueprint.warnings
        if self._blueprint.unreachable and not reachable_only:
            raise InputError(
                f"network {name}: {self._blueprint.unreachable} Add a link, or leave such pairs out with --reachable."
            )
        self._idle = self._blueprint.build(Clock())
        self.topology = self._idle.topology
        self._longest_link = max([network.latency, *(link.latency or 0 for link in network.links)])

    def route(self, source: int, destination: int) -> list[tuple[str, int]]:
        return self._idle.route(source, destination)

    def run(
        self,
        load: float,
        cycles: int,
        pattern: str = "uniform",
        seed: int = 1,
        warm_up: int = 0,
        should_stop: Callable[[], bool] = bool,
        drops: bool = False,
    ) -> Point:
        """Measures so many cycles after the warm-up, or fewer if there is a deadlock or `should_stop` says so.

        With `drops`, a message is dropped if it has no route, or finds its end node's buffer full.
        """
        if not 0 < load <= 1:
            raise InputError(f"a load of {load:g} messages a cycle cannot be offered. Give more than 0, and at most 1.")
        clock, random = Clock(), Random(seed)
        network = self._blueprint.build(clock)
        meter = Meter(clock, warm_up, warm_up + cycles)
        senders, sender = 0, DroppingSender if drops else Sender
        for node, destinations in enumerate(self._destinations(pattern, random)):
            network.connect(node, meter)
            if destinations:
                senders += 1
                share = len(destinations) / (len(self.end_nodes) - 1) if drops and pattern == "uniform" else 1
                sender(network.entry(node), meter, random, destinations, load * share, self._message_bytes).start()
        if not senders:
            raise InputError(f"network {self._name}: no end node has a {pattern} destination that it can reach.")
        began = 0
        if _advance(network, warm_up, should_stop):
            network.reset_counters()
            began = warm_up
            _advance(network, warm_up + cycles, should_stop)
        return _point(network, meter.latencies, load, senders, clock.now - began)

    def capacity(self, pattern: str, seed: int = 1) -> float:
        """The load that would fill the busiest link or bus, estimated from a run that is too light to queue."""
        load = 1 / self._slowest_transfer() / len(self.end_nodes) / 8
        point = self.run(load, round(PROBE_MESSAGES / load), pattern, seed)
        busy: list[float] = [link.busy_cycles for link in point.counters.links]
        busy += [node.busy_cycles / node.lanes for node in point.counters.nodes if node.lanes]
        return min(load * point.cycles / max([1, *busy]), 1)

    def crossing_cycles(self) -> int:
        """Ample for a message to cross the idle network. After a shorter warm-up, it would seem not to keep up."""
        others = [node for node in range(1, len(self.end_nodes)) if self._idle.reaches(0, node)]
        links = 2 * max((len(self.route(0, node)) for node in others), default=1)
        return ceil(max(links, 1) * (self._longest_link + self._slowest_transfer()))

    def _slowest_transfer(self) -> float:
        """The cycles that a message takes on the narrowest link."""
        return max([1, *(self._message_bytes / link.bytes_per_cycle for link in self._idle.counters().links)])

    def _destinations(self, pattern: str, random: Random) -> Iterator[Sequence[int]]:
        """For each end node, those that it chooses from."""
        count = len(self.end_nodes)
        everyone = array("H", range(count))
        partners = None if pattern == "uniform" else self._partners(pattern, random)
        for node in range(count):
            others: Sequence[int] = everyone[:node] + everyone[node + 1 :]
            if partners:
                others = [partners[node]] if partners[node] != node else []
            if self._blueprint.unreachable:
                others = array("H", [other for other in others if self._idle.reaches(node, other)])
            if self._senders:
                others = array("H", [other for other in others if node in self._senders[other]])
            yield others

    def _partners(self, pattern: str, random: Random) -> list[int]:
        count, side = len(self.end_nodes), isqrt(len(self.end_nodes))
        if pattern == "permutation":
            return sorted(range(count), key=lambda _: random.random())
        if pattern == "transpose" and side * side != count:
            raise InputError(f"network {self._name}: transpose needs a square number of end nodes, and it has {count}.")
        rules: dict[str, Callable[[int], int]] = {
            "neighbour": lambda node: node + 1,
            "tornado": lambda node: node + (count - 1) // 2,
            "transpose": lambda node: node % side * side + node // side,
            "complement": lambda node: count - 1 - node,
            "hotspot": lambda node: 0,
        }
        return [rules[pattern](node) % count for node in range(count)]


def _advance(network: Interconnect, last_cycle: int, should_stop: Callable[[], bool]) -> bool:
    try:
        while network.clock.now < last_cycle and not should_stop():
            network.clock.run(last_cycle, EVENTS_PER_SLICE)
    except Deadlock:
        return False
    return network.clock.now == last_cycle


def _point(network: Interconnect, latencies: dict[int, int], load: float, senders: int, cycles: int) -> Point:
    arrived, expected = sum(latencies.values()), load * senders * cycles
    ordered = sorted(latencies)
    so_far = accumulate(latencies[latency] for latency in ordered)
    return Point(
        offered=load,
        accepted=arrived / max(senders * cycles, 1),
        saturated=arrived < 0.99 * expected - 3 * sqrt(expected * (1 - load)),
        mean_latency=sum(latency * count for latency, count in latencies.items()) / arrived if arrived else None,
        p99_latency=next((each for each, count in zip(ordered, so_far, strict=True) if count >= 0.99 * arrived), None),
        cycles=cycles,
        deadlock=network.waiting_for(),
        counters=network.counters(),
    )
