"""Pipes, socket pairs and event counters. They are simulated, so that who waits for whom repeats exactly."""

import errno
import stat
from collections import deque
from collections.abc import Sequence
from select import PIPE_BUF, POLLERR, POLLHUP, POLLIN, POLLOUT, POLLRDHUP
from struct import Struct
from typing import NamedTuple

from lanewise.cpu.linux.files import READ_WRITE, File, Status, require, simulated_status
from lanewise.cpu.linux.waiting import WaitQueue

CAPACITY, SOCKET_CAPACITY = 1 << 16, 208 << 10
STREAM, DATAGRAMS, SEQUENCE, PACKETS = 1, 2, 5, 0  # the kinds of socket, and a pipe with O_DIRECT


class Message(NamedTuple):
    content: bytearray
    rights: list[File]  # the files that are being passed with it


class Pipe:
    def __init__(self, inode: int, kind: int = STREAM, capacity: int = CAPACITY) -> None:
        self.inode, self.kind, self.capacity = inode, kind, capacity
        self.messages: deque[Message] = deque()  # In a stream, only passing files starts a new one.
        self.size = 0
        self.readers = self.writers = 0
        self.changed = WaitQueue()

    def clear(self) -> None:
        self.size = 0
        while self.messages:
            for file in self.messages.popleft().rights:
                file.close()


class PipeEnd(File):
    """It reads from one pipe, writes to one, or, as one of a pair of sockets, does both."""

    def __init__(self, source: Pipe | None, sink: Pipe | None, flags: int) -> None:
        self.pipes = [pipe for pipe in (source, sink) if pipe]
        self.is_socket = self.pipes[0] is not self.pipes[-1]
        self.inode, self.kind = self.pipes[0].inode, self.pipes[0].kind
        super().__init__(b"%s:[%d]" % (b"socket" if self.is_socket else b"pipe", self.inode), flags)
        self.mode = (stat.S_IFSOCK if self.is_socket else stat.S_IFIFO) | 0o600
        self.source, self.sink = source, sink
        self.changes = [pipe.changed for pipe in self.pipes]
        self._count(1, reading=True, writing=True)

    @property
    def unread(self) -> int:
        pipe = self.pipes[0]
        return len(pipe.messages[0].content) if self.kind == DATAGRAMS and pipe.messages else pipe.size

    def events(self) -> int:
        source, sink = self.source, self.sink
        events = POLLIN * bool(source and source.messages) | POLLOUT * bool(sink and self.has_room(PIPE_BUF))
        is_at_end, is_unread = not (source and source.writers), not (sink and sink.readers)
        if not self.is_socket:
            return events | POLLHUP * bool(source and is_at_end) | POLLERR * bool(sink and is_unread)
        if self.kind == DATAGRAMS:  # It never learns that the other end has gone.
            is_at_end, is_unread = not source, not sink
        return events | POLLOUT * (not sink) | (POLLIN | POLLRDHUP | POLLHUP * is_unread) * is_at_end

    def has_room(self, size: int) -> bool:
        """A message or a short write is never split."""
        sink = self.sink
        if not sink or not sink.readers:
            return True
        require(self.kind in (STREAM, PACKETS) or size <= sink.capacity, errno.EMSGSIZE)
        return sink.capacity - sink.size >= (min(size, PIPE_BUF) if self.kind in (STREAM, PACKETS) else size)

    def read(self, size: int) -> bytes:
        content, _, rights = self.receive(size)
        for file in rights:
            file.close()
        return content

    def receive(self, room: int, peeks: bool = False) -> tuple[bytes, int, list[File]]:
        """What fits of the next message, its whole size, and its files, each of which the caller is to close."""
        if not (source := self.source) or not source.messages:
            return b"", 0, []
        content, rights = source.messages[0]
        taken, size, passed = bytes(content[:room]), len(content), list(rights)
        if peeks:
            for file in passed:
                file.users += 1
        else:
            del content[: room if self.kind == STREAM else size]
            source.size -= size - len(content)
            rights.clear()
            if not content:
                source.messages.popleft()
            source.changed.wake_all()
        return taken, size, passed

    def write(self, content: memoryview, rights: Sequence[File] = ()) -> int:
        sink = self.sink
        require(sink and sink.readers, errno.ECONNREFUSED if sink and self.kind == DATAGRAMS else errno.EPIPE)
        assert sink
        content = content[: PIPE_BUF if self.kind == PACKETS else sink.capacity - sink.size]
        for file in rights:
            file.users += 1
        if self.kind == STREAM and sink.messages and not (rights or sink.messages[-1].rights):
            sink.messages[-1].content.extend(content)
        else:
            sink.messages.append(Message(bytearray(content), list(rights)))
        sink.size += len(content)
        sink.changed.wake_all()
        return len(content)

    def status(self) -> Status:
        return simulated_status(self.mode, self.inode)

    def release(self) -> None:
        self.shut(reading=True, writing=True)
        if not self.pipes[0].readers and (self.is_socket or not self.pipes[0].writers):
            self.pipes[0].clear()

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
        require(len(content) == 8 and self._form.unpack(content)[0] < (1 << 64) - 1)
        self._value = min(self._value + self._form.unpack(content)[0], (1 << 64) - 2)
        self.changes[0].wake_all()
        return 8
