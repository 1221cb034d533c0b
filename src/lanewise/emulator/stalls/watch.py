"""Says when to look for a deadlock: at points that depend only on the work done, so that runs repeat."""

from collections.abc import Container, Sequence
from ctypes import c_uint32
from functools import cached_property
from typing import TYPE_CHECKING

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.semantics.instruction import Timing

if TYPE_CHECKING:
    from lanewise.emulator.stalls.proof import Prover
    from lanewise.emulator.stalls.stall import Stall

# Work and effort count in the time that `run` takes for an instruction, which is some 20 ns.
_FIRST_INTERVAL, _INTERVAL = 1 << 20, 1 << 23  # between checkpoints
_SHARE = 64  # A proof may take the work since the last progress, divided by this, for each loop.
_LEAST_EFFORT, _REGULAR_EFFORT, _MOST_EFFORT = 1 << 14, 1 << 16, 1 << 23
_LOOPS_AT_FULL_EFFORT = 64  # so that many spinners beside one that works cannot slow it by much
_MOST_IN_ALL = 1 << 28  # several seconds, in which no limit is looked at
# These count in intervals without progress.
_UNLESS_POLLING = 2  # before a kernel that reads no volatile or atomic variable is suspected at all
_REGULARLY = 4
_PATIENCE = 32  # with one that polls, before later work-groups are started without a proof


class Watch:
    """A proof is tried only while no work-group finishes: briefly and regularly, and in earnest ever more seldom."""

    def __init__(self, dispatch: Dispatch, atomic_loads: Container[int] = ()) -> None:
        """`atomic_loads` numbers the instructions that stand for one, where the machine code does not show that."""
        self._atomic_loads = atomic_loads
        self.due = self._interval = _FIRST_INTERVAL  # the work at which the next checkpoint is
        self.effort = 0  # that a proof may take at this checkpoint, for each loop
        self._dispatch = dispatch
        self._work = self._finished = 0  # at the last checkpoint
        self._progressed = self._tried = self._tried_in_earnest = 0  # the work at which each last happened
        self._polled = 0

    def look(self, work: int, finished: int, workers: Sequence[Worker]) -> "Stall | None":
        """`finished` counts work-groups."""
        return self.prove(workers) if self.is_time(work, finished, workers) else None

    def is_time(self, work: int, finished: int, workers: Sequence[Worker]) -> bool:
        """Whether to try a proof. The workers may be running."""
        if work < self.due:
            return False
        self.due, self._interval = work + self._interval, min(2 * self._interval, _INTERVAL)
        is_stalled, self._work, self._finished = finished == self._finished, work, finished
        if self._dispatch.onlooker:
            self._dispatch.onlooker.checkpoint(workers, is_stalled)
        if not is_stalled:
            self._progressed = self._tried = self._tried_in_earnest = work
        stalled = work - self._progressed
        if stalled < (1 if any(self._polls) else _UNLESS_POLLING * _INTERVAL):
            return False
        if stalled > 3 * (self._tried_in_earnest - self._progressed):
            self.effort, self._tried_in_earnest = min(max(stalled // _SHARE, _LEAST_EFFORT), _MOST_EFFORT), work
        elif work - self._tried >= _REGULARLY * _INTERVAL:
            self.effort = _REGULAR_EFFORT
        else:
            return False
        self._tried = work
        return True

    def prove(self, workers: Sequence[Worker]) -> "Stall | None":
        """The workers must stand still."""
        return self._prover.prove(workers, self.effort, min(_LOOPS_AT_FULL_EFFORT * self.effort, _MOST_IN_ALL))

    def outlasts_host(self, stall: "Stall", workers: Sequence[Worker]) -> bool:
        """Nothing on the GPU can end it. No simulated time passes while the host has its chance to."""
        host, relied_on = self._dispatch.host, (word for spin in stall.spins for word in spin.footprint.relies)
        words = [c_uint32.from_address(at) for at in relied_on if host and isinstance(at, int) and host.can_write(at)]
        if not host or not words:
            return True
        self._dispatch.has_waited_for_host, before = True, [word.value for word in words]
        # They may have changed since the proof.
        return bool(self.prove(workers)) and not host.waits_for(lambda: [word.value for word in words] != before)

    def wants_company(self, stall: "Stall | None", workers: Sequence[Worker]) -> bool:
        """Whether later work-groups might get these going. Without a proof, it is enough that they have long polled."""
        if stall:
            return stall.depends_on_buffers
        before, self._polled = self._polled, sum(int(each.steps["executed"][self._polls].sum()) for each in workers)
        return self._work - self._progressed >= _PATIENCE * _INTERVAL and self._polled > before

    def restart(self) -> None:
        """More work-groups have become resident."""
        self._progressed = self._tried = self._tried_in_earnest = self._work
        self.due, self._interval = self._work + _FIRST_INTERVAL, _FIRST_INTERVAL

    @cached_property
    def _polls(self) -> list[bool]:
        """By instruction."""
        return [
            index in self._atomic_loads or (each.returns and (each.coherent or each.timing is Timing.LOCAL_ATOMIC))
            for index, each in enumerate(self._dispatch.instructions)
        ]

    @cached_property
    def _prover(self) -> "Prover":
        from lanewise.emulator.stalls.proof import Prover

        return Prover(self._dispatch)
