"""Emulates a launch to take its fingerprint, in such a way that it can be undone."""

from collections.abc import Callable
from random import Random

import numpy as np

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.state import Status
from lanewise.memory.protection import writable_windows
from lanewise.memory.snapshot import Snapshot
from lanewise.sampling.errands import Errands
from lanewise.sampling.survey import Survey
from lanewise.timing.clock import Halt

_BYTES_PER_INSTRUCTION = 1024  # Keeping a copy of more would cost as much as timing the launch.
_FREE_BYTES = 1 << 22
_GROUPS_AT_ONCE = 256
_ANY_BUFFER = "*"


class Rehearsal:
    """Only the buffers that the kernel is known to write are copied. The others are read-only meanwhile."""

    def __init__(self, dispatch: Dispatch, written: set[str], instructions: int) -> None:
        """`written` has the names of those parameters, and grows. The launch should have about so many instructions."""
        self.worker = Worker(dispatch, 1)
        self.has_begun = False
        self.has_found_writes = False  # to another buffer, and so is worth trying again
        self._dispatch = dispatch
        self._written = written
        self._instructions = instructions
        self._snapshot: Snapshot | None = None

    def run(self, survey: Survey, groups: int, watch: Callable[[int], None]) -> bool:
        """Runs so many work-groups, which are the same ones each time. Says whether they all came to their end.

        `watch` is given the number that have. Whatever it raises, and a failure, leave the launch to be undone.
        """
        dispatch, memory, state = self._dispatch, self._dispatch.memory, self.worker.state
        windows = {address >> 32 for address, name in dispatch.parameter_names.items() if name in self._written}
        windows = set(writable_windows(memory).tolist()) if _ANY_BUFFER in self._written else windows
        size = int(memory.regions["writable_size"][list(windows)].sum())
        if size > _FREE_BYTES + _BYTES_PER_INSTRUCTION * self._instructions:
            return False
        count, most, done = dispatch.ndrange.group_count, 4 * self._instructions, 0
        errands = Errands(self.worker, survey.follow(self.worker, fingerprints=True), lambda: watch(done))
        self.has_begun = True
        longest, random = most * dispatch.wavefronts_per_group, Random(0)
        self._snapshot = Snapshot(memory, windows)
        try:
            with self._snapshot.confined():
                for done in range(0, groups, _GROUPS_AT_ONCE):
                    watch(done)
                    numbers = np.arange(done, min(done + _GROUPS_AT_ONCE, groups))
                    if groups < count:  # one from each stretch, or they might all be in one column
                        numbers = np.array(
                            [(it * count + random.randrange(count)) // groups for it in numbers.tolist()]
                        )
                    if errands.run(0, numbers, longest)[-1] == longest or state["executed"] > most:
                        return False
        except Halt as halt:
            self._note_fault(self.worker.wavefronts[halt.args[1]], self._snapshot)
            return False
        return True

    def undo(self) -> None:
        if self._snapshot:
            self._snapshot.restore()

    def _note_fault(self, wavefront: np.void, snapshot: Snapshot) -> None:
        window = int(wavefront["fault"]["address"]) >> 32
        if wavefront["status"] == Status.WILD_ACCESS and window in snapshot.left_out:
            names = {name for address, name in self._dispatch.parameter_names.items() if address >> 32 == window}
            self._written |= names or {_ANY_BUFFER}
            self.has_found_writes = True
