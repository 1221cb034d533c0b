"""Locks on files. The host holds them too, against programs outside, but cannot say which of ours has one."""

import fcntl
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from lanewise.cpu.linux.waiting import WaitQueue

FOR_EVER = 1 << 63


class Lock(NamedTuple):
    owner: Hashable  # a process's descriptors, or an open file
    kind: int  # F_RDLCK, F_WRLCK or F_UNLCK
    start: int = 0
    end: int = FOR_EVER


class Locks:
    """Those of one file, from either `flock` or `fcntl`. The two kinds do not see each other."""

    def __init__(self) -> None:
        self.changed = WaitQueue()
        self._held: list[Lock] = []

    def against(self, wanted: Lock) -> Iterator[Lock]:
        for held in self._held if wanted.kind != fcntl.F_UNLCK else ():
            overlaps = held.start < wanted.end and wanted.start < held.end
            if overlaps and held.owner is not wanted.owner and fcntl.F_WRLCK in (held.kind, wanted.kind):
                yield held

    def set(self, new: Lock) -> None:
        """It replaces whatever its owner held in its range."""
        kept = [held for held in self._held if held.owner is not new.owner]
        for held in self._held:
            if held.owner is new.owner:
                parts = held._replace(end=min(held.end, new.start)), held._replace(start=max(held.start, new.end))
                kept += [part for part in parts if part.start < part.end]
        self._held = kept + [new] * (new.kind != fcntl.F_UNLCK)
        self.changed.wake_all()

    def drop(self, owner: Hashable) -> None:
        self.set(Lock(owner, fcntl.F_UNLCK))
