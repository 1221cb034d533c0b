"""What a proof has found."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lanewise.emulator.dispatch import Worker


class Footprint(NamedTuple):
    """The words of a loop that goes the same way for ever if nobody else changes those that it relies on.

    A buffer's word goes by its host address, and any other by a tuple.
    """

    relies: frozenset[Hashable]
    changes: frozenset[Hashable]


class Poll(NamedTuple):
    """A load or an atomic that keeps finding the same value."""

    address: int
    value: int
    is_local: bool = False
    is_atomic: bool = False
    words: frozenset[int] = frozenset()  # that all its lanes read


class Spin(NamedTuple):
    """A wavefront in an endless loop. If the loop has a barrier, it stands for its whole work-group."""

    worker: Worker
    wavefront: int
    lanes: int
    instruction: int  # the poll, or else the loop's branch
    poll: Poll | None
    has_barrier: bool
    footprint: Footprint


class Holder(NamedTuple):
    """Lanes that would change a word that is polled, if they could run."""

    worker: Worker
    wavefront: int
    lanes: int
    instruction: int  # the store
    awaited_by: Spin


class ThreadSpin(NamedTuple):
    """A thread of the CPU device in an endless loop."""

    thread: int
    groups: range
    pc: int
    poll: Poll | None
    footprint: Footprint


class Stall(Struct, frozen=True):
    """Everything that is resident either spins, or waits at a barrier for what spins."""

    spins: list[Spin]
    at_barriers: list[tuple[Worker, int]]
    groups: int  # on the GPU
    holder: Holder | None = None
    threads: tuple[ThreadSpin, ...] = ()
    unstarted: int = 0  # work-groups
    is_one_at_a_time: bool = False  # Otherwise those wait because the machine is full.

    def alone(self, unstarted: int) -> "Stall":
        """Of a work-group that the others cannot join."""
        return replace(self, unstarted=unstarted, is_one_at_a_time=True)

    @property
    def every_spin(self) -> list[Spin | ThreadSpin]:
        return [*self.spins, *self.threads]

    @property
    def depends_on_buffers(self) -> bool:
        """If it does not, no other work-group and no host could end it."""
        return any(isinstance(word, int) for spin in self.every_spin for word in spin.footprint.relies)

    @property
    def first_spin(self) -> Spin:
        """The one to point to."""
        return self.holder.awaited_by if self.holder else max(self.spins, key=lambda spin: spin.poll is not None)


def are_independent(footprints: Iterable[Footprint]) -> bool:
    """Whether none changes what another relies on. Then no order of their turns can end any of the loops."""
    footprints = list(footprints)
    changers = Counter(word for each in footprints for word in each.changes)
    return all(
        changers[word] == (word in each.changes) for each in footprints for word in each.relies & changers.keys()
    )
