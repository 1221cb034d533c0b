"""What all processes have in common: the machine, the time, numbers to give out, and the world outside the run."""

import sys
from collections import deque
from collections.abc import Callable
from itertools import count
from random import Random
from time import perf_counter
from weakref import WeakValueDictionary

from lanewise.cpu.linux.alarms import Timeline
from lanewise.cpu.linux.locks import Locks
from lanewise.cpu.linux.pipes import CAPACITY, STREAM, Pipe
from lanewise.cpu.linux.procfs import Found
from lanewise.model.limits import Limits
from lanewise.model.result import Outcome

_FIRST_ID = 1000
_MOST_WARNINGS = 100


def _to_standard_error(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Commons(Timeline):
    def __init__(self, cpus: int, clock_mhz: float, limits: Limits, threads_per_core: int) -> None:
        super().__init__()
        self.cpus, self.clock_mhz, self.limits = cpus, clock_mhz, limits
        self.all_cpus = frozenset(range(cpus))
        self.cores = cpus // threads_per_core  # Processors are dealt out to them in turn.
        self.substitute: Callable[[bytes], Found | None] = lambda path: None  # for one of the host's files
        self.say: Callable[[str], None] = _to_standard_error
        self.outside_signals: deque[int] = deque()  # for the programs. A signal's handler may add to it.
        self.outcome: Outcome = "finished"
        self.stop: str | None = None  # why the run has been ended early

        self.random = Random(0)
        self.named_pipes: dict[tuple[int, int], Pipe] = {}  # by device and inode
        self.file_locks = WeakValueDictionary[tuple[tuple[int, int], str], Locks]()  # by file and system call
        self.foreground = 0  # the process group that has the terminal
        self.last_id = _FIRST_ID - 1

        self._images, self._inodes = count(), count(2)
        self._faults: list[str] = []
        self._warnings: list[str] = []
        self._began = perf_counter()

    @property
    def cycle(self) -> int:
        return int(self.now * self.clock_mhz) // 1000

    @property
    def is_wanted_outside(self) -> bool:
        seconds = self.limits.seconds
        return bool(self.outside_signals) or (seconds is not None and perf_counter() - self._began > seconds)

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def new_image_id(self) -> int:
        return next(self._images)

    def new_pipe(self, kind: int = STREAM, capacity: int = CAPACITY) -> Pipe:
        return Pipe(next(self._inodes), kind, capacity)

    def warn(self, text: str) -> None:
        """Once for each text."""
        if text not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(text)
            self.say(f"lanewise: warning: {text}")

    def _note_fault(self, text: str) -> None:
        if len(self._faults) < _MOST_WARNINGS:
            self._faults.append(text)
            self.say(f"lanewise: fault in {text}")
