"""Says when to look for a deadlock: at points that depend only on the work done, so that runs repeat."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.result import Stop

if TYPE_CHECKING:
    from lanewise.emulator.stalls.proof import Prover
    from lanewise.emulator.stalls.stall import Stall

# Work and effort count in the time that `run` takes for an instruction.
_FIRST_INTERVAL, _INTERVAL = 1 << 20, 1 << 23
_EFFORT = 1 << 15
_REGULAR, _REGULAR_EFFORT, _MOST_EFFORT = 8, 4 * _EFFORT, 256 * _EFFORT
_PATIENCE = 32  # checkpoints


class Onlooker(Protocol):
    """Keeps the user informed while a launch runs."""

    def checkpoint(self, workers: Sequence[Worker], is_stalled: bool) -> None:
        """Called several times a second. It `is_stalled` if no work-group has finished since the last call."""

    def waits_for_host(self, stop: Stop) -> None:
        """It would be a deadlock, but for a host that is still running."""


class Watch:
    """A proof is tried only while no work-group finishes. Its effort doubles as that time does."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.due = self._interval = _FIRST_INTERVAL  # the work at which the next checkpoint is
        self._dispatch = dispatch
        self._work = self._finished = 0  # at the last checkpoint
        self._stalled = 0  # checkpoints in a row
        self._polls = 0

    def look(self, work: int, finished: int, workers: Sequence[Worker]) -> "Stall | None":
        """`finished` counts work-groups."""
        return self.prove(workers) if self.is_time(work, finished, workers) else None

    def is_time(self, work: int, finished: int, workers: Sequence[Worker]) -> bool:
        """Whether to try a proof. The workers may be running."""
        if work < self.due:
            return False
        self.due, self._interval = work + self._interval, min(2 * self._interval, _INTERVAL)
        self._stalled = (self._stalled + 1) * (finished == self._finished)
        self._work, self._finished = work, finished
        if self._dispatch.onlooker:
            self._dispatch.onlooker.checkpoint(workers, is_stalled=self._stalled > 0)
        return self.effort > 0

    @property
    def effort(self) -> int:
        """That a proof may take now, for each loop."""
        if self._stalled.bit_count() > 1:
            return _REGULAR_EFFORT * (self._stalled % _REGULAR == 0)
        return min(_EFFORT * self._stalled, _MOST_EFFORT)

    def prove(self, workers: Sequence[Worker]) -> "Stall | None":
        """The workers must stand still."""
        return self._prover.prove(workers, self.effort)

    def wants_company(self, stall: "Stall | None", workers: Sequence[Worker]) -> bool:
        """Whether later work-groups might get these going. Without a proof, it is enough that they have long polled."""
        if stall:
            return stall.depends_on_buffers
        reads = [each.returns and each.coherent for each in self._dispatch.instructions]
        before, self._polls = self._polls, sum(int(worker.steps["executed"][reads].sum()) for worker in workers)
        return self._stalled >= _PATIENCE and self._polls > before

    def restart(self) -> None:
        """More work-groups have become resident."""
        self.due, self._interval, self._stalled = self._work + _FIRST_INTERVAL, _FIRST_INTERVAL, 0

    @cached_property
    def _prover(self) -> "Prover":
        from lanewise.emulator.stalls.proof import Prover

        return Prover(self._dispatch)
