"""Follows the clock through a run, and decides when the window is open."""

from collections.abc import Callable, Hashable

from lanewise.model.counters import Rate
from lanewise.model.recording import Core, Recording, Span, Stay
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.recorder.film import Camera, Film
from lanewise.timing.recorder.lines import Relay
from lanewise.timing.recorder.listings import Listings
from lanewise.timing.recorder.memory import MemoryCamera
from lanewise.timing.recorder.series import Gauges
from lanewise.timing.recorder.timeline import Timeline

# In the numbers that a window's instructions, accesses and changes of lines take, at up to 7 bytes each in the page.
USUAL_WORDS = 300_000
MOST_WORDS = 1_300_000
USUAL_CYCLES = 50_000
MOST_STAYS = 50_000

# Cycles before the window, from which accesses are followed so that it opens with those in flight.
_LEAD_IN = 10_000
_USUAL_LEAD_IN = 4_000
_STEP = 32  # cycles between looks at the room that an open window takes
_LATER = 3, 6  # times as far into a scene as its first default window ended, or a later one, another is tried
_MOST_SCENES = 64
_LEAST_INTERVAL = 64  # between readings of a machine with caches, which has many parts and no very short runs


class Recorder:
    """Cycles count from the run's start, through all its launches. `window` has the first and last to record.

    By default, the window is in the longest scene. It is the whole of that if it fits, and else a late part.
    """

    def __init__(
        self, clock_mhz: float, window: tuple[int, int] | None = None, has_window: bool = True, has_stays: bool = True
    ) -> None:
        """It `has_stays` if it keeps those outside the window too."""
        self.timeline = Timeline()
        self.listings = Listings()
        self.last_words: list[Callable[[], None]] = []  # called before it lets go of the clock
        self._clock_mhz = clock_mhz
        self._asked = window if has_window else (NEVER, NEVER)
        self._opens_at, self._closes_after = window or (NEVER, NEVER)
        self._lead_in = _LEAD_IN if window else _USUAL_LEAD_IN
        self._has_stays = has_stays
        self._relay = Relay(self._look)
        self._clock = Clock()
        self._offset = 0  # the cycles of earlier clocks
        self._rate = Rate()
        self._memories: dict[Hierarchy, MemoryCamera] = {}
        self._cameras: list[Camera] = []
        self._gauges = Gauges(start=1, interval=4, most=128)
        self._stays: dict[str, tuple[Core, list[Stay]]] = {}
        self._scenes: set[Hashable] = set()
        self._scene: tuple[Hashable, int] | None = None  # and its first cycle
        self._film: Film | None = None  # that is open
        self._candidate: Film | None = None  # the best of this scene
        self._kept: Film | None = None
        self._kept_cycles = -1  # of its scene

    @property
    def cycle(self) -> int:
        """The latest that has begun."""
        return self._offset + int(self._clock.now)

    def watch(self, clock: Clock, memory: Hierarchy | None = None) -> None:
        """Is called before the clock runs, and again whenever the hierarchy's counters have been reset."""
        if clock is not self._clock:
            self._let_go()
            self._offset, self._clock = self.cycle - int(clock.now), clock
            clock.onlooker = self._relay.look
        if memory:
            self.watch_memory(memory, clock, Rate())
        self._look_soon()

    def watch_memory(self, memory: Hierarchy, clock: Clock, rate: Rate) -> None:
        self._gauges.read_at_most_every(_LEAST_INTERVAL)
        if memory not in self._memories:
            self._memories[memory] = MemoryCamera(memory, clock, rate, is_geared=clock is not self._clock)
            if self._film:
                self._memories[memory].open(self._film, self._relay)
        self._gauges.add(self._memories[memory].counts, self._clock.now + 1)
        self._memories[memory].restart_load()

    def settle_memories(self) -> None:
        """Is called before a hierarchy's counters are reset."""
        for memory in self._memories.values():
            self._gauges.settle(memory.counts, self._clock.now + 1)
            memory.settle_load()

    def count_in(self, rate: Rate, mhz: float) -> None:
        """Before the run: the user counts these cycles, and so does the window that was asked for."""
        self._rate, self._clock_mhz = rate, mhz * rate.ticks / rate.cycles
        if self._asked and self._opens_at != NEVER:
            self._opens_at, self._closes_after = (min(rate.tick_of(cycle), NEVER - 1) for cycle in self._asked)

    def add(self, camera: Camera) -> None:
        self._cameras.append(camera)
        self._gauges.add(camera.counts, self._clock.now + 1)
        if self._film:
            camera.open(self._film)

    def remove(self, camera: Camera) -> None:
        now = self._clock.now + 1
        self._cameras.remove(camera)
        self._gauges.remove(camera.counts, now)
        self.settle_memories()
        if self._film:
            camera.close(now)

    def begin_scene(self, name: Hashable) -> None:
        """A launch, or a CPU's program. Only the first of a name may get the default window. It ends any other."""
        if self._asked is None and name not in self._scenes and len(self._scenes) < _MOST_SCENES:
            self._close(self.cycle)
            self._scenes.add(name)
            self._scene, self._candidate = (name, self.cycle + 1), None
            self._opens_at = self.cycle + 1
            self._look_soon()

    def end_scene(self, name: Hashable) -> None:
        if self._scene and self._scene[0] == name:
            self._close(self.cycle)
            if self._candidate and (cycles := self.cycle - self._scene[1]) > self._kept_cycles:
                self._kept, self._kept_cycles = self._candidate, cycles
            self._scene, self._candidate, self._opens_at = None, None, NEVER

    def wants_stay(self, start: int) -> bool:
        """Whether one that ends now could be kept. Most cannot, and naming them would take time."""
        if self._has_stays or self._film:
            return True
        return any(film and start + self._offset <= (film.end or 0) for film in (self._candidate, self._kept))

    def add_stay(self, core: Core, unit: int, slot: int, tenant: str, start: int, end: int, track: str = "") -> None:
        """Once it is over, or the run is. It goes on the timeline if it has a `track` there."""
        offset = core.rate.first_cycle(self._offset)
        stay = Stay(unit, slot, tenant, start + offset, end + offset)
        _, stays = self._stays.setdefault(core.name, (core, []))
        if track:
            self.add_span(track, tenant, start, end)
        elif self._has_stays and len(stays) < MOST_STAYS:
            stays.append(stay)
        for film in (self._film, self._candidate, self._kept):
            if film:
                film.add_stay(core, stay)

    def add_span(self, track: str, name: str, start: int, end: int) -> None:
        """In the cycles that the user counts, on a clock that has run from the start."""
        nanoseconds = 1000 / self._clock_mhz * self._rate.ticks / self._rate.cycles
        self.timeline.add(track, Span(name, start * nanoseconds, end * nanoseconds))

    def finish(self) -> Recording:
        self._let_go()
        if self._scene:
            self.end_scene(self._scene[0])
        return Recording(
            self._clock_mhz,
            self._rate,
            self._rate.first_cycle(self.cycle),
            self.timeline.tracks,
            self._gauges.series(self.cycle + 1),
            list(self._stays.values()),
            self._kept.window() if self._kept else None,
            self.listings.listing,
        )

    def _let_go(self) -> None:
        self._close(self.cycle)
        while self.last_words:
            self.last_words.pop()()
        for camera in list(self._cameras):
            self.remove(camera)
        for memory in self._memories.values():
            self._gauges.remove(memory.counts, self._clock.now + 1)
            memory.follow_accesses(False)
        self._memories.clear()
        self._clock.onlooker = None

    def _look_soon(self) -> None:
        self._clock.look_at = self._relay.due = 0

    def _look(self, now: int) -> int:
        """Returns the cycle before which it is next called, which is as seldom as can be."""
        cycle, memories = now + self._offset, self._memories.values()
        if cycle >= self._gauges.due:
            self._gauges.read(now, cycle)
        if self._film is None and cycle >= self._opens_at:
            self._open(max(self._opens_at, self._offset + 1))
        if film := self._film:
            film.room = film.words() if self._asked else film.effort()
            for memory in memories:
                film.room += memory.look(now)
            if cycle > self._closes_after:
                self._close(self._closes_after, is_full=True)
            elif film.room > (MOST_WORDS if self._asked else USUAL_WORDS) and cycle > film.start:
                film.is_cut = self._asked is not None
                self._close(cycle - 1, is_full=True)
            else:
                return min(now + _STEP, self._gauges.due - self._offset, self._closes_after + 1 - self._offset)
        is_near = cycle >= self._opens_at - self._lead_in
        for memory in memories:
            memory.follow_accesses(is_near)
            memory.expect(self._opens_at - self._offset)
        return min(self._gauges.due, self._opens_at - self._lead_in * (not is_near)) - self._offset

    def _open(self, start: int) -> None:
        self._film = film = Film(start, start - self._offset)
        self._opens_at = NEVER
        if self._asked is None:
            self._closes_after = start + self._rate.tick_of(USUAL_CYCLES) - 1
        for memory in self._memories.values():
            memory.open(film, self._relay)
        for camera in self._cameras:
            camera.open(film)

    def _close(self, end: int, is_full: bool = False) -> None:
        if (film := self._film) is None:
            return
        self._film, film.end = None, max(end, film.start)
        self._relay.lines.clear()
        now = film.end + 1 - self._offset
        for camera in self._cameras:
            camera.close(now)
        for memory in self._memories.values():
            memory.close(film, now)
        if self._scene is None:
            self._kept = film
            return
        # A later one is more typical, unless the program slept through it.
        if self._candidate is None or (is_full and film.room > self._candidate.room / 4):
            self._candidate = film
        self._opens_at = self._scene[1] + _LATER[film.start > self._scene[1]] * (end + 1 - self._scene[1])
