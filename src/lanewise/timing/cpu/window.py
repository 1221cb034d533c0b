"""The micro-operations in flight, and the resources that they hold."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from lanewise.timing.bits import ceiling_log2
from lanewise.timing.clock import NEVER
from lanewise.timing.cpu.steps import Step


@final
@mypyc_attr(acyclic=True)
class Uop:
    """One execution of a step. Other micro-operations are named by their positions, and 0 is none."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.address: i64 = 0  # of a load or a store
        self.bytes: i64 = 0  # that it holds in the fetch queue, or -1 if it came from the trace cache
        self.producer_a: i64 = 0
        self.producer_b: i64 = 0
        self.producer_c: i64 = 0
        self.producer_d: i64 = 0
        self.store: i64 = 0  # the number of the store that a load reads from
        self.first_waiter: i64 = 0
        self.next_waiter: i64 = 0
        self.unanswered: i64 = 0  # lines that a load has missed

        self.fetched_at: i64 = 0
        self.decoded_at: i64 = 0
        self.dispatched_at: i64 = 0
        self.ready_at: i64 = 0
        self.issued_at: i64 = 0


@final
class Window:
    """One ring is a thread's fetch queue, micro-operation queue and reorder buffer, so a stage only moves a bound.

    Positions count up for ever. The last one to have committed stays in the ring, and stands for all before it.
    The stages' loops index the ring themselves, as calls of `at` would take a tenth of the time.
    """

    def __init__(self, capacity: int, nothing: Step) -> None:
        self.mask: i64 = (1 << ceiling_log2(capacity + 2)) - 1
        self.uops: Final = vec[Uop]([Uop(nothing) for _ in range(self.mask + 1)])
        # Until it is known, NEVER plus the position: the greatest of several then names one that must be waited for.
        self.done_at: Final = vec[i64]([0] * (self.mask + 1))
        self.committed: i64 = 1  # each of these is the first position that has not passed the stage
        self.dispatched: i64 = 1
        self.decoded: i64 = 1
        self.fetched: i64 = 1
        self.wrong_from: i64 = NEVER  # the position after a mispredicted branch

    def at(self, position: i64) -> Uop:
        return self.uops[position & self.mask]

    def done(self, position: i64) -> i64:
        return self.done_at[position & self.mask]


@final
class Pool:
    """The entries of a queue or a register file, which may serve several threads."""

    def __init__(self, size: i64) -> None:
        self.size = size
        self.free = size
        self.used_cycles: i64 = 0  # entries in use, summed over the cycles


@final
class Unit:
    """The copies of a functional unit. They are all alike, so they come free in the order in which they were taken."""

    def __init__(self, count: i64, latency: i64, interval: i64) -> None:
        self.latency = latency
        self.denied: i64 = 0
        self.waited: i64 = 0  # cycles from ready to issued, over all that it took
        self._interval = interval
        self._free_at: Final = vec[i64]([0] * count)
        self._turn: i64 = 0
        self._count = count
        self._taken_at: i64 = 0

    def take(self, now: i64) -> bool:
        if self._interval > 1:
            return self._take_slow(now)
        turn = self._turn if now == self._taken_at else i64(0)
        if turn == self._count:
            self.denied += 1
            return False
        self._taken_at, self._turn = now, turn + 1
        return True

    def _take_slow(self, now: i64) -> bool:
        if self._free_at[self._turn] > now:
            self.denied += 1
            return False
        self._free_at[self._turn] = now + self._interval
        self._turn = (self._turn + 1) % self._count
        return True
