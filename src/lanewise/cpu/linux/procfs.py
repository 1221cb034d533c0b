"""Trees of files that are made up as they are read, as /proc is."""

import errno
import os
import stat
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from lanewise.cpu.linux.files import Entry, File, fail


class Link(NamedTuple):
    target: bytes


Found: TypeAlias = "bytes | str | Link | File | Mapping[str, Found | Callable[[], Found]]"
"""A path on the host, a text, a link to a path on the host, an open file, or a folder whose entries may be lazy."""


class Folder(File):
    mode = stat.S_IFDIR | 0o555

    def __init__(self, name: bytes, flags: int, names: list[str]) -> None:
        super().__init__(os.path.normpath(name), flags)
        self._names = names

    def listing(self) -> list[Entry]:
        """glibc counts only those processors that are listed as folders."""
        return [
            Entry(name.encode(), inode, stat.S_IFDIR * (name.startswith("cpu") and name[3:].isdigit()))
            for inode, name in enumerate((".", "..", *self._names), 1)
        ]


def descend(found: Found, names: list[bytes]) -> Found:
    for name in names:
        if isinstance(found, bytes | Link):
            found = (found.target if isinstance(found, Link) else found) + b"/" + name
        elif isinstance(found, Mapping):
            entry = found[key] if (key := os.fsdecode(name)) in found else fail(errno.ENOENT)
            found = entry() if callable(entry) else entry
        else:
            fail(errno.ENOTDIR)
    return found
