"""Pipes, socket pairs and event counters. They are simulated, so that who waits for whom repeats exactly."""

import errno
import stat
from select import PIPE_BUF, POLLERR, POLLHUP, POLLIN, POLLOUT
from struct import Struct

from lanewise.guest.linux.files import READ_WRITE, File, Status, require, simulated_status
from lanewise.guest.linux.waiting import WaitQueue

CAPACITY = 1 << 16


class Pipe:
    def __init__(self, inode: int) -> None:
        self.inode = inode
        self.content = bytearray()
        self.readers = self.writers = 0
        self.changed = WaitQueue()


class PipeEnd(File):
    """It reads from one pipe, writes to one, or, as one of a pair of sockets, does both."""

    def __init__(self, source: Pipe | None, sink: Pipe | None, flags: int) -> None:
        pipes = [pipe for pipe in (source, sink) if pipe]
        is_socket = pipes[0] is not pipes[-1]
        self.inode = pipes[0].inode
        super().__init__(b"%s:[%d]" % (b"socket" if is_socket else b"pipe", self.inode), flags)
        self.mode = (stat.S_IFSOCK if is_socket else stat.S_IFIFO) | 0o600
        self.source, self.sink = source, sink
        self.changes = [pipe.changed for pipe in pipes]
        self._count(1, reading=True, writing=True)

    def events(self) -> int:
        events = 0
        if source := self.source:
            events |= POLLIN * bool(source.content) | POLLHUP * (not source.writers)
        if sink := self.sink:
            events |= POLLOUT * self.has_room(PIPE_BUF) | POLLERR * (not sink.readers and not source)
        return events

    def has_room(self, size: int) -> bool:
        """A short write is never split."""
        sink = self.sink
        return not sink or not sink.readers or CAPACITY - len(sink.content) >= min(size, PIPE_BUF)

    def read(self, size: int) -> bytes:
        if not self.source:
            return b""
        content = bytes(self.source.content[:size])
        del self.source.content[:size]
        self.source.changed.wake_all()
        return content

    def write(self, content: memoryview) -> int:
        require(self.sink and self.sink.readers, errno.EPIPE)
        assert self.sink
        content = content[: CAPACITY - len(self.sink.content)]
        self.sink.content += content
        self.sink.changed.wake_all()
        return len(content)

    def status(self) -> Status:
        return simulated_status(self.mode, self.inode)

    def release(self) -> None:
        self.shut(reading=True, writing=True)

    def shut(self, reading: bool, writing: bool) -> None:
        self._count(-1, reading, writing)
        self.source, self.sink = None if reading else self.source, None if writing else self.sink

    def _count(self, change: int, reading: bool, writing: bool) -> None:
        if reading and self.source:
            self.source.readers += change
        if writing and self.sink:
            self.sink.writers += change
        for queue in self.changes:
            queue.wake_all()


class EventCounter(File):
    mode = 0o600

    def __init__(self, value: int, is_semaphore: bool, flags: int, order: str) -> None:
        super().__init__(b"anon_inode:[eventfd]", flags | READ_WRITE)
        self._value, self._is_semaphore = value, is_semaphore
        self._form = Struct(f"{order}Q")

    def events(self) -> int:
        return POLLOUT | POLLIN * bool(self._value)

    def read(self, size: int) -> bytes:
        require(size >= 8)
        taken = 1 if self._is_semaphore else self._value
        self._value -= taken
        return self._form.pack(taken)

    def write(self, content: memoryview) -> int:
        require(len(content) == 8)
        self._value = min(self._value + self._form.unpack(content)[0], (1 << 64) - 2)
        self.changes[0].wake_all()
        return 8
