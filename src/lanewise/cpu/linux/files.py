"""Open files, and a process's table of descriptors."""

import errno
import os
import select
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import count
from operator import or_
from select import POLLIN, POLLOUT
from typing import NamedTuple, NoReturn

from lanewise.cpu.linux.locks import Locks
from lanewise.cpu.linux.resources import USUAL_DESCRIPTORS
from lanewise.cpu.linux.waiting import WaitQueue

READ_ONLY, WRITE_ONLY, READ_WRITE, ACCESS = 0, 1, 2, 3
CREATE, TRUNCATE, APPEND, NONBLOCK, NO_FOLLOW, CLOSE_ON_EXEC = 0x40, 0x200, 0x400, 0x800, 0x20000, 0x80000
_OPEN_FLAGS = {
    **{CREATE: "O_CREAT", 0x80: "O_EXCL", 0x100: "O_NOCTTY", TRUNCATE: "O_TRUNC", APPEND: "O_APPEND"},
    **{NONBLOCK: "O_NONBLOCK", 0x10000: "O_DIRECTORY", NO_FOLLOW: "O_NOFOLLOW", 0x200000: "O_PATH"},
    **{0x410000: "O_TMPFILE", 0x1000: "O_DSYNC", 0x101000: "O_SYNC", 0x40000: "O_NOATIME"},
}
_ONLY_FOR_OPENING = CREATE | 0x80 | 0x100 | TRUNCATE | CLOSE_ON_EXEC

Status = dict[str, int]  # the fields of `struct stat`


def fail(number: int) -> NoReturn:
    """Ends a system call with an error."""
    raise OSError(number, os.strerror(number))


def require(condition: object, number: int = errno.EINVAL) -> None:
    if not condition:
        fail(number)


def host_flags(flags: int) -> int:
    return reduce(
        or_, (getattr(os, name) for bits, name in _OPEN_FLAGS.items() if flags & bits == bits), flags & ACCESS
    )


def status_of(host: os.stat_result) -> Status:
    names = ("dev", "ino", "mode", "nlink", "uid", "gid", "rdev", "size", "blksize", "blocks")
    status = {name: getattr(host, f"st_{name}") for name in names}
    for time in ("atime", "mtime", "ctime"):
        status[time], status[f"{time}_ns"] = divmod(getattr(host, f"st_{time}_ns"), 10**9)
    return status


def simulated_status(mode: int, inode: int = 1) -> Status:
    return {"mode": mode, "ino": inode, "nlink": 1, "blksize": 4096, "uid": os.geteuid(), "gid": os.getegid()}


class Entry(NamedTuple):
    name: bytes
    inode: int
    mode: int


class File:
    """What descriptors refer to. `read` and `write` are called only when `events` says that they will not block."""

    mode = stat.S_IFCHR | 0o666
    is_outside = False  # whether it is the host that makes it ready, so that nobody says when

    def __init__(self, name: bytes, flags: int) -> None:
        self.name = name  # a folder's is its real path
        self.flags = flags & ~_ONLY_FOR_OPENING
        self.users = 0
        self.changes = [WaitQueue()]
        self.entries: list[Entry] | None = None  # of a folder, once it is being read
        self.position = 0  # among them

    def events(self) -> int:
        return POLLIN | POLLOUT

    def has_room(self, size: int) -> bool:
        return True

    def read(self, size: int) -> bytes:
        fail(errno.EINVAL)

    def write(self, content: memoryview) -> int:
        fail(errno.EINVAL)

    def status(self) -> Status:
        return simulated_status(self.mode)

    def listing(self) -> list[Entry]:
        fail(errno.ENOTDIR)

    def close(self) -> None:
        self.users -= 1
        if not self.users:
            self.release()

    def release(self) -> None:
        """Its last descriptor has been closed."""


class HostFile(File):
    def __init__(self, name: bytes, flags: int, descriptor: int) -> None:
        self.descriptor = descriptor
        self.locks: set[Locks] = set()  # those among which it may have some
        status = os.fstat(descriptor)
        self.mode, self.identity = status.st_mode, (status.st_dev, status.st_ino)
        self.is_outside = stat.S_ISFIFO(self.mode) or stat.S_ISSOCK(self.mode) or os.isatty(descriptor)
        super().__init__(os.path.realpath(name) if stat.S_ISDIR(self.mode) else name, flags)

    @property
    def path(self) -> bytes:
        """It leads here even if the file has been renamed or removed."""
        return b"/proc/self/fd/%d" % self.descriptor

    def events(self) -> int:
        # Writing waits for the host, in no simulated time. A slow reader would otherwise change the run.
        return self._poll(POLLIN, 0) | POLLOUT if self.is_outside else POLLIN | POLLOUT

    def read(self, size: int) -> bytes:
        return os.read(self.descriptor, size)

    def write(self, content: memoryview) -> int:
        while True:
            with suppress(BlockingIOError):
                return os.write(self.descriptor, content)
            self._poll(POLLOUT, None)

    def status(self) -> Status:
        return status_of(os.fstat(self.descriptor))

    def listing(self) -> list[Entry]:
        require(stat.S_ISDIR(self.mode), errno.ENOTDIR)
        entries = [Entry(name, os.stat(name, dir_fd=self.descriptor).st_ino, stat.S_IFDIR) for name in (b".", b"..")]
        with os.scandir(self.path) as found:
            return entries + [Entry(each.name, each.inode(), _kind(each)) for each in found]

    def release(self) -> None:
        for locks in self.locks:
            locks.drop(self)
        descriptor, self.descriptor = self.descriptor, -1
        os.close(descriptor)

    def _poll(self, events: int, milliseconds: int | None) -> int:
        poll = select.poll()
        poll.register(self.descriptor, events)
        return sum(found for _, found in poll.poll(milliseconds))


def _kind(entry: os.DirEntry[bytes]) -> int:
    """0 leaves the program to ask."""
    return stat.S_IFLNK if entry.is_symlink() else stat.S_IFDIR if entry.is_dir() else stat.S_IFREG * entry.is_file()


def on_host(file: File, error: int = errno.EINVAL) -> HostFile:
    if not isinstance(file, HostFile):
        fail(error)
    return file


def memory_file(name: bytes, flags: int, content: bytes = b"", is_sealable: bool = False) -> HostFile:
    descriptor = os.memfd_create("lanewise", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING * is_sealable)
    os.pwrite(descriptor, content, 0)
    return HostFile(name, flags, descriptor)


class RandomFile(File):
    def __init__(self, name: bytes, flags: int, source: Callable[[int], bytes]) -> None:
        super().__init__(name, flags)
        self._source = source

    def read(self, size: int) -> bytes:
        return self._source(min(size, 1 << 25))

    def write(self, content: memoryview) -> int:
        return len(content)


class Descriptors:
    def __init__(self) -> None:
        self.files: dict[int, File] = {}
        self.closed_on_exec: set[int] = set()
        self.limit = USUAL_DESCRIPTORS
        self._locks: dict[tuple[int, int], tuple[int, Locks]] = {}

    def __getitem__(self, number: int) -> File:
        return self.files.get(number) or fail(errno.EBADF)

    def add(self, file: File, flags: int = 0, lowest: int = 0) -> int:
        number = next(number for number in count(lowest) if number not in self.files)
        if number >= self.limit:
            if not file.users:
                file.release()
            fail(errno.EMFILE)
        return self.put(number, file, flags)

    def put(self, number: int, file: File, flags: int = 0) -> int:
        file.users += 1
        if number in self.files:
            self.close(number)
        self.files[number] = file
        if flags & CLOSE_ON_EXEC:
            self.closed_on_exec.add(number)
        return number

    def close(self, number: int) -> None:
        file = self[number]
        del self.files[number]
        self.closed_on_exec.discard(number)
        if isinstance(file, HostFile) and file.identity in self._locks:
            holder, locks = self._locks.pop(file.identity)
            os.close(holder)
            locks.drop(self)
        file.close()

    def close_all(self, only_on_exec: bool = False) -> None:
        for number in sorted(self.closed_on_exec if only_on_exec else self.files):
            with suppress(OSError):
                self.close(number)

    def copy(self) -> "Descriptors":
        copy = Descriptors()
        copy.limit = self.limit
        for number, file in self.files.items():
            copy.put(number, file, CLOSE_ON_EXEC * (number in self.closed_on_exec))
        return copy

    def lock_holder(self, file: HostFile, locks: Locks) -> int:
        """To the host, all our processes are one. So each holds its locks on a file through an opening of its own."""
        if file.identity not in self._locks:
            access = os.O_RDWR if os.access(file.path, os.W_OK) else os.O_RDONLY
            self._locks[file.identity] = os.open(file.path, access), locks
        return self._locks[file.identity][0]
