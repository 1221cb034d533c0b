"""Changes a machine's caches, so that a short run shows what only a long one would."""

from collections.abc import Iterable
from itertools import count
from math import ceil, isqrt, log2
from typing import NamedTuple

from msgspec.structs import replace

from lanewise.machines import Machine
from lanewise.machines.layout import Layout, Site
from lanewise.machines.modules import Cache
from lanewise.model.counters import Counters

_CROWDED = 0.5  # of a cache. Some of its sets overflow well before all of it does.
_OVERFLOWED = 2  # times a cache, so that nothing is left of one pass through a loop when the next begins


class Growth(NamedTuple):
    """Two runs, of which the `longer` has one loop twice as long. The `late` one is far into the loops."""

    shorter: Counters
    longer: Counters
    late: Counters
    first: Counters  # the run that it differs from only in that
    factor: float  # from the longer to the whole loop
    passes: float  # through the loop that follow each other: its entries for each resident wavefront

    def shrinkage(self, site: Site, shape: Cache) -> float:
        """By how much to shrink a cache, for the shorter run to crowd it as the whole loop will."""
        lines = shape.size_bytes // shape.line_bytes
        shorter, longer, late, first = (_fills(run, site, shape) for run in self[:4])
        # The first iterations may find lines that the code before the loop has fetched.
        filled = 2 * (longer - shorter + max(late - first, 0)) / lines
        if filled * self.factor < _CROWDED or filled > _OVERFLOWED * self.passes:
            return 1
        return 2 * min(self.factor, _OVERFLOWED * self.passes / filled)


def _fills(run: Counters, site: Site, shape: Cache) -> int:
    counts = run.modules[site.name]
    return counts.misses - counts.merged + counts.prefetches + counts.write_misses * (shape.protocol != "write_through")


def without_conflicts(machine: Machine) -> Machine:
    """Wavefronts start in step, and rows that are a power of two apart then fight over a few sets. That eases if they
    drift apart, which can take any time. A prime number of sets shows how much there is to gain."""
    machine, caches = Layout(machine).machine, {}
    for name, shape in machine.caches.items():
        set_bytes = shape.ways * shape.line_bytes
        sets = next(n for n in count(shape.size_bytes // set_bytes) if all(n % d for d in range(2, isqrt(n) + 1)))
        caches[name] = replace(shape, size_bytes=sets * set_bytes)
    return replace(machine, caches=caches)


def with_crowded_caches(machine: Machine, growths: Iterable[Growth]) -> Machine | None:
    """Nothing, if each cache either holds the whole loops' data or has overflowed already."""
    layout = Layout(machine)
    caches = dict(layout.machine.caches)
    for growth in growths:
        for site in layout.sites:
            if isinstance(shape := site.shape, Cache) and site.name in growth.longer.modules:
                set_bytes = shape.ways * shape.line_bytes
                sets = max(shape.size_bytes // set_bytes >> ceil(log2(growth.shrinkage(site, shape))), 1)
                if sets * set_bytes < caches[site.table].size_bytes:
                    caches[site.table] = replace(shape, size_bytes=sets * set_bytes)
    return None if caches == layout.machine.caches else replace(layout.machine, caches=caches)
