"""Lets a checked work-group that waits for others make way for them, as many as the GPU would hold at once."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from lanewise.checks.accesses import Accesses
from lanewise.checks.reader import Reader, Suspended
from lanewise.emulator.stepping import Stepper
from lanewise.memory.host import Bytes

# So many polls in a row show that a work-group waits. Lanes that only compete for a word make fewer than the first.
_FIRST_PATIENCE, _PATIENCE = 1024, 8
_ROUNDS = 2


class _Waiting(NamedTuple):
    group: int
    checks: Suspended
    contents: list[Bytes]
    slot: int


class Residents:
    """The emulator and the checks have room for one work-group, so those that wait are copied out and in again."""

    def __init__(self, stepper: Stepper, reader: Reader, accesses: Accesses, variables: Sequence[Bytes]) -> None:
        self.waiting: deque[_Waiting] = deque()
        self._stepper = stepper
        self._reader = reader
        self._accesses = accesses
        self._arrays = [*stepper.slot_bytes(0), *variables]
        self._writes = 0
        self._idle_turns = 0  # in a row, in which no buffer was written
        self._slots = 0
        reader.patience = _PATIENCE if stepper.dispatch.ndrange.is_cooperative else _FIRST_PATIENCE

    @cached_property
    def room(self) -> int:
        """For how many work-groups. Only a launch that has had to wait asks."""
        return self._stepper.dispatch.room(self._stepper.dispatch)

    @property
    def is_waiting(self) -> bool:
        """The one that is running."""
        return self._accesses.polls >= self._reader.patience

    @property
    def all_seem_stuck(self) -> bool:
        return self._idle_turns > _ROUNDS * len(self.waiting)

    def carry_on(self) -> None:
        self._accesses.polls = 0

    def give_up(self) -> None:
        self._accesses.polls = self._reader.patience

    def suspend(self, group: int) -> None:
        self._idle_turns = (self._idle_turns + 1) * (self._writes == self._accesses.writes)
        self._writes, self._reader.patience = self._accesses.writes, _PATIENCE
        contents = [each.copy() for each in self._arrays]
        self.waiting.append(_Waiting(group, self._reader.suspend(), contents, self._stepper.shown_slot))
        self._stepper.shown_slot = self._slots = self._slots + 1

    def resume(self) -> int:
        """The one that has waited longest."""
        group, checks, contents, self._stepper.shown_slot = self.waiting.popleft()
        for array, content in zip(self._arrays, contents, strict=True):
            array[:] = content
        self._reader.resume(group, checks)
        return group

    def note_progress(self) -> None:
        """One that seemed stuck is not."""
        self._idle_turns = 0
