"""A window while it is being recorded."""

from typing import Protocol

from lanewise.model.recording import Core, Memory, Stay, Window
from lanewise.timing.recorder.rows import Rows
from lanewise.timing.recorder.series import Counts

_CPU_EFFORT = 4


class Film:
    def __init__(self, start: int, origin: int) -> None:
        self.start = start  # among the cycles of the run
        self.origin = origin  # and the same cycle on the clock
        self.end: int | None = None
        self.is_cut = False
        self.room = 0  # how much of its allowance it has used
        self.memories: list[Memory] = []
        self.stays: dict[str, list[Stay]] = {}
        self._rows: dict[str, Rows] = {}

    def rows(self, core: Core) -> Rows:
        if core.name not in self._rows:
            self._rows[core.name] = Rows(core, core.rate.first_cycle(self.origin))
        return self._rows[core.name]

    def words(self) -> int:
        return sum([rows.size() for rows in self._rows.values()])

    def effort(self) -> int:
        """As `words`, but a micro-operation counts for more, as it takes longer to write down than to simulate."""
        return sum([rows.size() * (_CPU_EFFORT if rows.core.out_of_order else 1) for rows in self._rows.values()])

    def add_stay(self, core: Core, stay: Stay) -> None:
        first_cycle = core.rate.first_cycle
        if stay.end > first_cycle(self.start) and (self.end is None or stay.start < first_cycle(self.end + 1)):
            self.stays.setdefault(core.name, []).append(stay)

    def window(self) -> Window:
        assert self.end is not None
        pipelines = [rows.pipeline(self.stays.get(name, [])) for name, rows in self._rows.items()]
        return Window(self.start, self.end, pipelines, self.memories, self.is_cut)


class Camera(Protocol):
    """Records one kind of core. Its `now` is a cycle of the clock that has not begun."""

    def counts(self, now: int) -> Counts:
        """For the utilisation over time. A chart named after the core is its stall breakdown, and is stacked."""

    def open(self, film: Film) -> None:
        """Starts to write instructions to `film.rows(core)`."""

    def close(self, now: int) -> None:
        """Adds those that are under way, and stops."""
