"""A network whose end nodes note what arrives, and when."""

from itertools import pairwise

from lanewise.machines.network_tables import network_of
from lanewise.model.errors import InputError
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.network.building import Blueprint
from lanewise.timing.network.traffic import Meter, Probe


def names(count):
    return [f"n{number}" for number in range(count)]


def described(**table):
    return network_of(table, "test")


def line(switches, **table):
    """n0 and n1 at the two ends of a row of switches."""
    nodes = ["n0", *(f"s{number}" for number in range(switches)), "n1"]
    links = [f"{near} <-> {far}" for near, far in pairwise(nodes)]
    return {"switches": nodes[1:-1], "links": links, **table}


class Rig:
    def __init__(self, ends, largest=64, senders=None, **table):
        self.clock = Clock()
        ends = names(ends) if isinstance(ends, int) else ends
        blueprint = Blueprint("test", described(**table), ends, largest, senders)
        if blueprint.unreachable:
            raise InputError(f"network test: {blueprint.unreachable}")
        self.network = blueprint.build(self.clock)
        self._meters = [Meter(self.clock, -1, NEVER) for _ in ends]
        for node, meter in enumerate(self._meters):
            self.network.connect(node, meter)

    def send(self, source, destination, size=64, cycle=0):
        probe = Probe()
        probe.sender, probe.destination, probe.size = source, destination, size
        self.network.entry(source).send(probe, cycle)
        return probe

    def run(self, last_cycle=NEVER):
        self.clock.run(last_cycle, 1 << 40)
        return self

    def arrivals(self, node):
        """The cycles. Every probe counts as created at 0."""
        return sorted(cycle for cycle, count in self._meters[node].latencies.items() for _ in range(count))

    def received(self, node):
        return self._meters[node].spare

    def link(self, source, destination):
        links = self.network.counters().links
        return next(link for link in links if (link.source, link.destination) == (source, destination))

    def path(self, source, destination):
        return [node for node, _ in self.network.route(source, destination)]
