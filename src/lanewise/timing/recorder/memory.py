"""Records a memory hierarchy: its shape, its lines, its messages and its load."""

from collections import Counter, defaultdict

from lanewise.machines.layout import Site
from lanewise.machines.modules import Cache as CacheShape
from lanewise.model.counters import Rate
from lanewise.model.recording import Contents, Entrance, Memory, Module, Network
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.memory.cache import Cache
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.memory.readings import levels_of
from lanewise.timing.memory.terminals import Terminal
from lanewise.timing.ports import Port
from lanewise.timing.recorder.accesses import KINDS, WORDS, Arrival, Departure, Traffic
from lanewise.timing.recorder.film import Film
from lanewise.timing.recorder.lines import STATES, LineLog, Relay
from lanewise.timing.recorder.series import Counts, Gauges
from lanewise.timing.recorder.totals import mean_cache_cycles, mean_channel_cycles

MOST_LINES = 100_000  # of a hierarchy's caches together. Beyond that, the largest show only their first sets.
_MOST_LOADS = 100_000  # readings of links, ports and channels


class MemoryCamera:
    """It is told of ticks, and writes down the cycles of the hierarchy's own clock."""

    def __init__(self, memory: Hierarchy, clock: Clock, rate: Rate, is_geared: bool) -> None:
        """If it `is_geared`, its clock is not the run's, and it is the CPU's alone."""
        self.hierarchy = memory
        self._clock = clock
        self._rate = rate
        self._is_geared = is_geared
        self._numbers = {site: number for number, site in enumerate(memory.layout.sites)}
        self._channels = [channel for channels in memory.channels.values() for channel in channels]
        self._levels: dict[str, list[Cache]] = defaultdict(list)
        levels = levels_of(site.table for site in memory.caches)
        for site, cache in memory.caches.items():
            if isinstance(site.shape, CacheShape):
                self._levels[levels[site.table]].append(cache)
        self._traffic: Traffic | None = None
        self._outlets: dict[Terminal, Port | None] = {}  # that taps stand in for
        self._lines: LineLog | None = None
        self._load: Gauges | None = None
        self._origin = 0

    def counts(self, now: int) -> Counts:
        busy = {name: mean_cache_cycles(caches) for name, caches in self._levels.items()}
        busy["dram"] = mean_channel_cycles(self._channels)
        chart, scale = "CPU memory" if self._is_geared else "memory", self._rate.ticks / self._rate.cycles
        return {(chart, name): scale * cycles for name, cycles in busy.items()}

    def follow_accesses(self, is_wanted: bool) -> None:
        """Puts a tap on each terminal and at each exit of a network, or takes them off again."""
        if is_wanted == (self._traffic is not None):
            return
        board = self.hierarchy._board
        terminals = list(board.terminals)[1:]
        lower_sides = {cache.lower for cache in self.hierarchy.caches.values()}
        traffic = Traffic({each.number for each in terminals if each not in lower_sides})
        arrival = Arrival(traffic, board)
        crowd = Counter((each._network, each._node) for each in terminals)
        for terminal in terminals:
            if is_wanted:
                self._outlets[terminal] = terminal._outlet
                terminal._outlet = Departure(traffic, terminal._outlet or arrival)
            else:
                terminal._outlet = self._outlets.pop(terminal)
            if (network := terminal._network) is not None:
                usual = terminal.inlet if crowd[network, terminal._node] == 1 else board
                network.connect(terminal._node, arrival if is_wanted else usual)
        self._traffic = traffic if is_wanted else None

    def expect(self, tick: int) -> None:
        """The window opens then. Accesses that are over by then are forgotten."""
        if self._traffic:
            self._traffic.keeps_from = min(self._rate.first_cycle(tick), NEVER)

    def open(self, film: Film, relay: Relay) -> None:
        self.follow_accesses(True)
        self.expect(film.origin)
        self._origin = self._rate.first_cycle(film.origin)
        self._lines = LineLog(_shares(list(self.hierarchy.caches.values())), self._origin)
        readings = min(max(_MOST_LOADS // len(self._loads(0)), 2), 16)
        self._load = Gauges(start=0, interval=128, most=readings)
        self.restart_load()
        if self._is_geared:
            self._clock.onlooker, self._clock.look_at = self._lines.before, 0
        else:
            relay.lines.append(self._lines)

    def look(self, now: int) -> int:
        """Returns the room that the window takes so far."""
        assert self._lines and self._load and self._traffic
        cycle = self._rate.first_cycle(now) - self._origin
        if cycle >= self._load.due:
            self._load.read(now, cycle)
        return self._lines.words() + WORDS * len(self._traffic.finished)

    def settle_load(self) -> None:
        if self._load:
            self._load.settle(self._loads, self._clock.now)

    def restart_load(self) -> None:
        if self._load:
            self._load.add(self._loads, self._clock.now)

    def close(self, film: Film, now: int) -> None:
        memory, lines, traffic, load = self.hierarchy, self._lines, self._traffic, self._load
        if not (lines and traffic and load):
            return
        if self._is_geared:
            self._clock.onlooker = None
        now = self._rate.first_cycle(now)
        lines.close()
        self.settle_load()
        changes = {log.cache: (log.changes, len(log._addresses)) for log in lines.logs}
        modules = [self._module(site) for site in self._numbers]
        for site, cache in memory.caches.items():
            (rows, frames), tags, share = changes[cache], cache.tags, site.share
            contents = Contents(tags.sets, tags.ways, frames // tags.ways, share.banks, share.interleave_bytes, rows)
            modules[self._numbers[site]].contents = contents
        recorded = Memory(
            self._rate,
            modules,
            self._entrances(),
            self._networks(),
            list(STATES),
            list(lines.sharers),
            KINDS,
            traffic.rows(self._owners(), self._origin, now),
            load.series(now - self._origin),
        )
        film.memories.append(recorded)
        traffic.finished, traffic.keeps_from = [], NEVER
        self._lines = self._load = None

    def _loads(self, now: int) -> Counts:
        loads = {("ports", site.name): cache.busy_cycles() for site, cache in self.hierarchy.caches.items()}
        loads |= {("channels", channel.name): channel.busy_cycles() for channel in self._channels}
        for name, network in self.hierarchy.networks.items():
            chart = f"network {name}"
            loads |= {(chart, str(place)): link.busy_cycles for place, link in enumerate(network.counters().links)}
        return loads

    def _owners(self) -> dict[int, int]:
        """The module of each terminal."""
        memory = self.hierarchy
        owners = {memory._upper[site].number: number for site, number in self._numbers.items()}
        for site, cache in memory.caches.items():
            owners[cache.lower.number] = self._numbers[site]
            if site in memory.channels:
                owners[cache.router.find(0).number] = self._numbers[site]
        return owners

    def _module(self, site: Site) -> Module:
        shape = site.shape
        if isinstance(shape, CacheShape):
            size = f"{shape.size_bytes / 1024:g} KiB, {shape.ways} ways"
            description, lower_node = f"{size}, {shape.protocol.replace('_', '-')}", site.end_node(shape.lower_node)
        else:
            description, lower_node = f"{shape.dram.gigabytes_per_second:g} GB/s, {shape.dram.standard}", ""
        return Module(
            site.name,
            site.table,
            description,
            shape.line_bytes,
            [self._numbers[below] for below in site.below],
            shape.network if site.above else "",
            site.end_node(shape.node),
            lower_node,
            [channel.name for channel in self.hierarchy.channels.get(site, ())],
        )

    def _entrances(self) -> list[Entrance]:
        return [
            Entrance(device.upper(), unit, [*dict.fromkeys(self._numbers[site] for sites in each for site in sites)])
            for (device, unit), each in self.hierarchy.layout.entrances.items()
        ]

    def _networks(self) -> dict[str, Network]:
        counted = {name: network.counters() for name, network in self.hierarchy.networks.items()}
        return {
            name: Network(
                each.topology,
                [(node.name, node.kind, node.position) for node in each.nodes],
                [(link.source, link.destination) for link in each.links],
            )
            for name, each in counted.items()
        }


def _shares(caches: list[Cache]) -> list[tuple[Cache, int]]:
    """How many sets to record of each. What the small ones leave goes to the large."""
    shares, left = [], MOST_LINES
    for place, cache in enumerate(sorted(caches, key=lambda cache: cache.tags.frames)):
        sets = min(cache.tags.sets, left // (len(caches) - place) // cache.tags.ways)
        shares.append((cache, sets))
        left -= sets * cache.tags.ways
    return shares
