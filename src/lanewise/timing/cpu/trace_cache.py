"""Remembers runs of decoded micro-operations, taken branches included, by the address at which they start."""

from typing import Final, final

from mypy_extensions import i64

from lanewise.machines import cpu
from lanewise.timing.cpu.steps import CALL, CONDITIONAL, JUMP, NEXT, Step
from lanewise.timing.cpu.targets import UNKNOWN, Table

# A trace is one number: its length, a bit that is set once fetch has strayed from it, and a bit for each taken branch.
LENGTH: Final = 0xFFFF
STRAYED: Final = 1 << 16
FIRST_BRANCH: Final = 1 << 17


@final
class TraceCache:
    """A miss starts a new trace, which fills from the right path as that is fetched."""

    def __init__(self, shape: cpu.TraceCache) -> None:
        self.traces = Table(shape.sets, shape.ways)
        self.supplied: i64 = 0  # micro-operations
        self.room: i64 = shape.queue_uops
        self.is_filling = False
        self._most_uops: i64 = min(shape.trace_uops, shape.queue_uops)
        self._last_branch: i64 = FIRST_BRANCH << shape.branches
        self._start: i64 = 0
        self._trace: i64 = 0
        self._branch: i64 = 0

    def has_room(self) -> bool:
        return self.room >= self._most_uops

    def find(self, address: i64, may_fill: bool) -> i64:
        trace = self.traces.get(address)
        if trace == UNKNOWN and may_fill:
            self.is_filling = True
            self._start, self._trace, self._branch = address, 0, FIRST_BRANCH
        return trace

    def fill(self, step: Step, taken: bool) -> None:
        self._trace += 1
        if step.flow != NEXT:
            self._trace |= self._branch if taken else i64(0)
            self._branch <<= 1
        is_full = self._trace & LENGTH >= self._most_uops or self._branch == self._last_branch
        if step.instructions and (is_full or step.flow not in (NEXT, CONDITIONAL, JUMP, CALL)):
            self.traces.put(self._start, self._trace)
            self.is_filling = False

    def judge(self, address: i64, trace: i64, was_followed: bool) -> None:
        """A trace that fetch strays from twice in a row makes way for a better one."""
        if was_followed == bool(trace & STRAYED):
            self.traces.put(address, trace ^ STRAYED)
        elif not was_followed:
            self.traces.put(address, UNKNOWN)
