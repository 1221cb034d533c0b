"""Multi2Sim's limits bound a whole run, where ours bound one launch."""

from time import perf_counter

from lanewise.compat.m2s.gpu_reports import Totals
from lanewise.model.limits import Limits


class Budget:
    def __init__(self, instructions: int, cycles: int, launches: int, seconds: float) -> None:
        """0 is no limit."""
        self._limits = Limits(instructions or None, cycles or None, seconds or None)
        self._launches = launches
        self._started = perf_counter()

    @property
    def seconds_spent(self) -> float:
        return perf_counter() - self._started

    @property
    def seconds_left(self) -> float | None:
        return self._limits.seconds and max(self._limits.seconds - self.seconds_spent, 1e-3)

    def for_next_launch(self, totals: Totals) -> Limits:
        instructions, cycles = self._limits.instructions, self._limits.cycles
        return Limits(
            instructions and instructions - totals.instructions, cycles and cycles - totals.cycles, self.seconds_left
        )

    def used_up(self, totals: Totals) -> str:
        """The SimEnd of a limit that has been reached, if one has."""
        counts = {
            "SIMaxKernels": (totals.launches, self._launches),
            "SIMaxInstructions": (totals.instructions, self._limits.instructions),
            "SIMaxCycles": (totals.cycles, self._limits.cycles),
        }
        return next((end for end, (count, most) in counts.items() if most and count >= most), "")
