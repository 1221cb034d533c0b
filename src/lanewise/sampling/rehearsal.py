"""Emulates a launch to take its fingerprint, in such a way that it can be undone."""

from collections.abc import Callable
from random import Random

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.state import Status
from lanewise.memory.layout import window_of
from lanewise.memory.protection import protected, writable_windows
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
        writable = writable_windows(memory)
        windows = [window for name, each in self._arguments() if name in self._written for window in each]
        windows = writable.tolist() if _ANY_BUFFER in self._written else windows
        size = sum(each.size for each in memory.blocks(windows) if each.writable)
        if size > _FREE_BYTES + _BYTES_PER_INSTRUCTION * self._instructions:
            return False
        count, most, done = dispatch.ndrange.group_count, 4 * self._instructions, 0
        errands = Errands(self.worker, survey.follow(self.worker, fingerprints=True), lambda: watch(done))
        self.has_begun = True
        longest, random = most * dispatch.wavefronts_per_group, Random(0)
        self._snapshot = memory.snapshot(windows)
        left_out = writable[~np.isin(writable, windows)]
        try:
            with protected(memory, left_out):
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
            self._note_fault(self.worker.wavefronts[halt.args[1]], left_out)
            return False
        return True

    def undo(self) -> None:
        if self._snapshot:
            self._dispatch.memory.restore(self._snapshot)

    def _arguments(self) -> list[tuple[str, range]]:
        """The parameters' names, with the windows of their buffers."""
        names, memory = self._dispatch.parameter_names, self._dispatch.memory
        return [(name, buffer.windows) for address, name in names.items() if (buffer := memory.around(address))]

    def _note_fault(self, wavefront: np.void, left_out: NDArray[np.int64]) -> None:
        window = window_of(int(wavefront["fault"]["address"]))
        if wavefront["status"] == Status.WILD_ACCESS and window in left_out:
            names = {name for name, windows in self._arguments() if window in windows}
            self._written |= names or {_ANY_BUFFER}
            self.has_found_writes = True
