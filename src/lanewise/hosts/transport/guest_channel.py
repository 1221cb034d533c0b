"""The channel to a thread on the simulated CPU. Calls come through a descriptor, and memory is used in place."""

import errno
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from signal import SIGSEGV
from struct import iter_unpack
from typing import NamedTuple

import numpy as np

from lanewise.cpu.engine.memory import READ, WRITE, BadAddress, zeros
from lanewise.cpu.linux.files import READ_WRITE, File, require
from lanewise.cpu.linux.image import whole_pages
from lanewise.cpu.linux.tasks import KILLED, Thread
from lanewise.cpu.linux.waiting import Blocking, wait_until
from lanewise.hosts.transport.channel import Channel, DisconnectedError
from lanewise.hosts.transport.fibers import Fibers
from lanewise.hosts.transport.protocol import Notice, Request
from lanewise.memory.host import Bytes

_LONGEST_STRING = 1 << 30
_NOTICES = {Notice.SERVE_CALLBACKS: "{} callbacks to make", Notice.DRAIN: "the {} device, before it exits"}


class Api(NamedTuple):
    """Its names, for messages."""

    name: str
    calls: Sequence[str]  # by number


class Line(File):
    """What stands in for a socket. A fiber serves it until the program closes it."""

    def __init__(self, api: Api, fibers: Fibers, serve: Callable[["Line"], None]) -> None:
        super().__init__(f"the {api.name} runtime".encode(), READ_WRITE)
        self.api = api
        self.is_open = True
        self.purpose = f"the {api.name} runtime"  # what its thread waits for
        self._fibers = fibers
        self._sent, self._answers = bytearray(), bytearray()
        self._fiber = fibers.start(lambda: serve(self))

    # The program's end

    def send(self, content: bytes) -> int:
        self._sent += content
        self._resume()
        return len(content)

    def receive(self, thread: Thread, address: int, size: int) -> Blocking[int]:
        yield from wait_until(thread, lambda: self._answers or not self.is_open, lambda: self.purpose, self.changes)
        thread.write(address, content := bytes(self._answers[:size]))
        del self._answers[:size]
        return len(content)

    def release(self) -> None:
        self.is_open = False
        self.changes[0].wake_all()
        self._resume()

    def _resume(self) -> None:
        self._fibers.wake(self._fiber)
        self._fibers.run()

    # The runtime's end

    def sendall(self, content: bytes | bytearray | memoryview) -> None:
        require(self.is_open, errno.EPIPE)
        self._answers += content
        self.changes[0].wake_all()

    def recv_into(self, into: memoryview, size: int, flags: int) -> int:
        self._fibers.wait(lambda: self._sent or not self.is_open)
        count = min(len(into), len(self._sent))
        into[:count] = self._sent[:count]
        del self._sent[:count]
        return count

    def fileno(self) -> int:
        raise NotImplementedError("the host knows nothing of it")


class GuestChannel(Channel):
    def __init__(self, line: Line, thread: Thread) -> None:
        super().__init__(line)
        self.image = thread.image
        # These two are shared by the channels of a process.
        self.unprinted = bytearray()
        self.allocations: dict[int, int] = {}  # sizes, by address
        self._line, self._thread, self._space = line, thread, thread.image.space
        self._has_faulted = False

    def next_call(self) -> tuple[int, ...]:
        number, *_ = call = super().next_call()
        api = self._line.api
        if 0 <= number < len(api.calls):
            self._line.purpose = f"{api.calls[number]} to return"
        elif number in _NOTICES:
            self._line.purpose = _NOTICES[Notice(number)].format(api.name)
        return call

    def finish_call(self, value: int) -> None:
        self._pass_on_text()
        super().finish_call(value)

    def start_callback(self, function: int, *arguments: int) -> None:
        self._pass_on_text()
        super().start_callback(function, *arguments)

    def print(self, text: bytes) -> None:
        """The device has no thread in the program, so the next that could learn of the kernel's end prints it."""
        self.unprinted += text

    def read(self, address: int, size: int) -> bytes:
        with self._accessing():
            return self._space.read(address, size)

    def read_rows(self, address: int, into: memoryview, rows: int = 1, pitch: int = 0) -> None:
        size, done = len(into) // rows, 0
        with self._accessing():
            for row in range(rows):
                for view in self._space.views(address + row * pitch, size):
                    into[done : (done := done + len(view))] = view

    def gather(self, pointers: int, sizes: Sequence[int]) -> bytes:
        return b"".join(map(self.read, self.read_words(pointers, len(sizes)), sizes))

    def write(self, address: int, content: bytes | memoryview, rows: int = 1, pitch: int = 0) -> None:
        size = len(content) // rows
        with self._accessing():
            for row in range(rows):
                self._space.write(address + row * pitch, content[row * size : (row + 1) * size])

    def confirm(self) -> None:
        """Nothing is on its way."""

    def read_string(self, address: int) -> bytes:
        with self._accessing():
            return self._space.read_string(address, _LONGEST_STRING)

    def working_folder(self) -> str:
        return os.fsdecode(self._thread.process.folder)

    def allocate(self, size: int) -> int:
        with self._accessing(), suppress(OSError):
            address = self.image.find_room(size := whole_pages(size))
            self._space.map(address, size, READ | WRITE)
            self.allocations[address] = size
            return address
        return 0

    def free(self, address: int) -> None:
        self._space.unmap(address, self.allocations.pop(address))

    def share(self, address: int, size: int) -> tuple[int, Bytes]:
        pages = np.frombuffer(zeros(size), np.uint8)
        with self._accessing(), suppress(OSError):
            start = address if self._space.is_free(address, size) else self.image.find_room(size)
            self._space.map(start, size, READ | WRITE, pages.data, shared=True)
            return start, pages
        return 0, pages

    def unshare(self, address: int, size: int) -> None:
        self._space.unmap(address, size)

    def digest(self, ranges: bytes) -> int:
        digest = 0
        with self._accessing(), suppress(BadAddress):
            for start, stop in iter_unpack("=2Q", ranges):
                for view in self._space.views(start, stop - start):
                    digest = zlib.crc32(view, digest)
        return digest

    def hide(self, address: int, size: int) -> int:
        return 0

    def trip(self, address: int, size: int) -> int:
        return 0

    def is_closed(self) -> bool:
        return not self._line.is_open or self._has_faulted or self._thread.linux.stop is not None

    def _pass_on_text(self) -> None:
        if self.unprinted:
            self._request(Request.PRINT, len(self.unprinted))
            self._append(bytes(self.unprinted))
            self.unprinted.clear()

    @contextmanager
    def _accessing(self) -> Iterator[None]:
        if self.is_closed():
            raise DisconnectedError
        try:
            yield
        except BadAddress as bad:
            self._has_faulted, thread, process = True, self._thread, self._thread.process
            api, problem = self._line.api.name, "is not there, is too small or is read-only"
            thread.linux.report_fault(thread, f"{api} was given a pointer to memory that {problem}, at {bad}.")
            # Not at once, because one of its system calls may be running.
            thread.linux.at(thread.linux.now, lambda: None if process.status else process.end(KILLED, SIGSEGV))
            raise DisconnectedError from None
