"""Sends accesses into small hierarchies, and times them."""

from lanewise.machines.loading import machine_from_table
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.probe import Probe, Tap

LOOKUP, BELOW = 10, 100


class Bench:
    def __init__(self):
        self.clock = Clock()
        self.asked = []

    def hierarchy(self, units, caches, answers=True, **tables):
        """Units enter at the first cache. Unless the tables give memories, `main` takes BELOW cycles."""
        caches = {name: {"size_bytes": 128, "ways": 2, "latency": LOOKUP, **cache} for name, cache in caches.items()}
        entries = {"gpu": {"data": next(iter(caches), "main")}}
        table = {"gpu.compute_units": units, "entries": entries, "caches": caches, "memories": {"main": {}}, **tables}
        self.memory = Hierarchy(machine_from_table(table, "bench"), self.clock)
        self.caches = {cache.name: cache for cache in self.memory.caches.values()}
        self.units = [self.memory.entries["gpu", number].data for number in range(units)]
        if "memories" not in tables:
            terminal = list(self.caches.values())[-1].router.find(0)

            def below(message, cycle):
                self.asked.append((message.kind, message.address))
                if answers:
                    terminal.send(message, cycle + BELOW)

            terminal.inlet = Tap("main", self.clock, below)
        return self.units

    def cache(self, protocol, answers=True, **fields):
        """Unless the fields say otherwise, one set of two ways."""
        return self.hierarchy(1, {"cache": {"protocol": protocol, "below": ["main"], **fields}}, answers)[0]

    def latencies(self, port, *addresses, **fields):
        """Sends a request for each address at once, and runs until all is quiet."""
        start, answered = self.clock.now, {}
        for number, address in enumerate(addresses):
            probe = Probe(lambda _, now, number=number: answered.update({number: now - start}))
            for name, value in {"address": address, **fields}.items():
                setattr(probe, name, value)
            (port[number] if isinstance(port, list) else port).send(probe, start)
        self.clock.run(NEVER, 10**9)
        return [answered.get(number) for number in range(len(addresses))]
