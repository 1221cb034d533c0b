"""Joins first-level caches, a crossbar, the banks of the second level and DRAM channels."""

from lanewise.machines import Machine, schema
from lanewise.timing.clock import Clock, Component
from lanewise.timing.memory.cache import Cache, WriteBackCache, WriteThroughCache
from lanewise.timing.memory.dram import make_channel
from lanewise.timing.memory.replacement import REPLACEMENTS, Replacement
from lanewise.timing.memory.tags import Tags
from lanewise.timing.network.crossbar import Input, Link, Output
from lanewise.timing.policies import find_policy
from lanewise.timing.ports import ByAddress, BySource, Home, Port


class Hierarchy:
    def __init__(self, machine: Machine, clock: Clock) -> None:
        self._clock = clock
        self._memory = memory = machine.memory
        self._home = Home("home", clock)
        self.links: list[Link] = []
        self.channels = [
            make_channel(
                f"dram[{number}]",
                clock,
                memory.dram,
                memory.line_bytes,
                machine.gpu.clock_mhz,
                self._home,
                memory.interleave_bytes,
                memory.dram.channels,
            )
            for number in range(memory.dram.channels)
        ]
        self._to_l1 = BySource("l1", clock)
        self.l2 = self._second_level()
        outputs: list[Port] = [self._link(Output, f"to {bank.name}", bank) for bank in self.l2]
        self._to_l2 = ByAddress("l2", clock, outputs, memory.interleave_bytes)
        units = machine.gpu.compute_units
        self.vector_l1 = self._first_level("vector_l1", memory.vector_l1, units)
        self.scalar_l1 = self._first_level("scalar_l1", memory.scalar_l1, units)
        self.instruction_l1 = self._first_level("instruction_l1", memory.instruction_l1, units)
        self.levels: dict[str, list[Cache]] = {
            "vector_l1": [*self.vector_l1],
            "scalar_l1": [*self.scalar_l1],
            "instruction_l1": [*self.instruction_l1],
            "l2": self.l2,
        }

    def components(self) -> list[Component]:
        return [*(cache for caches in self.levels.values() for cache in caches), *self.links, *self.channels]

    def begin_launch(self) -> None:
        """Starts the counts afresh, and empties the caches that could hold stale data, as a driver does."""
        for cache in (*self.vector_l1, *self.scalar_l1):
            cache.tags.drop_all()
        for caches in self.levels.values():
            for level_cache in caches:
                level_cache.reset_counters()
        for link in self.links:
            link.busy_cycles = 0
        for channel in self.channels:
            channel.reset_counters()

    def _second_level(self) -> list[Cache]:
        shape = self._memory.l2
        to_dram = ByAddress("dram", self._clock, [*self.channels], self._memory.interleave_bytes)
        banks: list[Cache] = []
        for number, tags in enumerate(self._tags(shape, copies=shape.banks, banks=shape.banks)):
            above = self._link(Input, f"from l2[{number}]", self._to_l1)
            banks.append(WriteBackCache(f"l2[{number}]", self._clock, shape, tags, above, to_dram, number))
        return banks

    def _first_level(self, level: str, shape: schema.FirstLevel, compute_units: int) -> list[WriteThroughCache]:
        caches = []
        for number, tags in enumerate(self._tags(shape, copies=-(-compute_units // shape.shared_by), banks=1)):
            name = f"{level}[{number}]"
            below = self._link(Input, f"from {name}", self._to_l2)
            node = self._to_l1.connect(self._link(Output, f"to {name}", self._home))
            caches.append(WriteThroughCache(name, self._clock, shape, tags, self._home, below, node))
        return caches

    def _tags(self, shape: schema.Level, copies: int, banks: int) -> list[Tags]:
        policy = find_policy(shape.replacement, REPLACEMENTS, Replacement)
        line_bytes, interleave_bytes = self._memory.line_bytes, self._memory.interleave_bytes
        sets = shape.size_bytes // (shape.ways * line_bytes)
        return [Tags(policy(sets, shape.ways), line_bytes, banks, interleave_bytes) for _ in range(copies)]

    def _link(self, kind: type[Link], name: str, onward: Port) -> Link:
        link = kind(f"the crossbar's port {name}", self._clock, self._memory.crossbar, self._memory.line_bytes, onward)
        self.links.append(link)
        return link
