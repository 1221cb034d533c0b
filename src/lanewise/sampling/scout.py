"""Finds out how long a work-group is, so that a leap can stop short of the launch's end."""

from collections.abc import Callable

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.memory.protection import protected, writable_windows
from lanewise.sampling.errands import PIECE


class Scout:
    """It runs a copy of one work-group, whose writes to global memory are suppressed."""

    def __init__(self, dispatch: Dispatch, watch: Callable[[], None]) -> None:
        self._dispatch = dispatch
        self._watch = watch
        self._worker = Worker(dispatch, 1)
        self._forward = self._worker.bind("fast_forward")
        self._has_ended = False
        self._worker.bind("start_group")(0, dispatch.ndrange.group_count // 2)

    def length(self, most: int) -> int | None:
        """Its instructions, unless they are more than about so many."""
        state, launch, memory = self._worker.state, self._dispatch.record, self._dispatch.memory
        while not self._has_ended and (span := min(most - int(state["executed"]), PIECE)) > 0:
            forgiving, launch["forgiving"] = launch["forgiving"], 1
            try:
                with protected(memory, writable_windows(memory)):
                    self._has_ended = self._forward(0, span) < span
            finally:
                launch["forgiving"] = forgiving
            self._watch()
        return int(state["executed"]) if self._has_ended else None
