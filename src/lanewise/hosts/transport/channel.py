"""The runtime's end of the channel to one thread of a program."""

import mmap
import os
import select
import socket
from collections.abc import Sequence
from pathlib import Path
from struct import pack, unpack
from typing import Protocol

from lanewise.hosts.transport.protocol import CALL, ENCLOSURE, ENCLOSURES, REQUEST, WORD, Request, Use
from lanewise.memory.host import Bytes, reserve
from lanewise.memory.sparse import map_file

_BATCHED_BYTES = 1 << 16


class DisconnectedError(Exception):
    """The thread or its whole process has ended."""


class Connection(Protocol):
    """As much of a socket as a channel needs."""

    def sendall(self, content: bytes | bytearray | memoryview, /) -> None: ...

    def recv_into(self, into: memoryview, size: int, flags: int, /) -> int: ...

    def fileno(self) -> int: ...


class Channel:
    """Requests that have no answer may be held back until one has."""

    def __init__(self, connection: Connection) -> None:
        self._socket = connection
        self._held_back = bytearray()
        self._call = memoryview(bytearray(CALL.size + ENCLOSURES * ENCLOSURE.size))

    def next_call(self) -> tuple[int, ...]:
        """Its number, then its arguments."""
        self._receive(self._call)
        return CALL.unpack_from(self._call)

    def finish_call(self, value: int) -> None:
        self._request(Request.RETURN, value & (1 << 64) - 1)
        self._flush()

    def read(self, address: int, size: int) -> bytes:
        for start, length, content in ENCLOSURE.iter_unpack(self._call[CALL.size :]):
            if start == address and length == size:
                return bytes(content[:size])
        self.read_rows(address, whole := memoryview(bytearray(size)))
        return bytes(whole)

    def read_words(self, address: int, count: int) -> tuple[int, ...]:
        return unpack(f"={count}Q", self.read(address, count * WORD.size))

    def read_rows(self, address: int, into: memoryview, rows: int = 1, pitch: int = 0) -> None:
        self._request(Request.READ, address, len(into) // rows, rows, pitch)
        self._receive(into)

    def gather(self, pointers: int, sizes: Sequence[int]) -> bytes:
        """So many bytes from each of an array of pointers."""
        self._request(Request.GATHER, pointers, len(sizes))
        self._append(pack(f"={len(sizes)}Q", *sizes))
        self._receive(whole := memoryview(bytearray(sum(sizes))))
        return bytes(whole)

    def stack(self) -> tuple[int, ...]:
        """The thread's return addresses, the innermost first."""
        self._request(Request.STACK)
        words = self._receive_string()
        return unpack(f"={len(words) // WORD.size}Q", words)

    def locate(self, address: int) -> tuple[str, int]:
        """The file that code was loaded from, or "", and its address there."""
        self._request(Request.LOCATE, address)
        return os.fsdecode(self._receive_string()), address - self._receive_word()

    def write(self, address: int, content: bytes | memoryview, rows: int = 1, pitch: int = 0) -> None:
        self._request(Request.WRITE, address, len(content) // rows, rows, pitch)
        self._append(content)

    def write_words(self, address: int, *words: int) -> None:
        """Like `write_int`, this does nothing at a null pointer, which is how a program declines a result."""
        if address:
            self.write(address, pack(f"={len(words)}Q", *words))

    def write_int(self, address: int, value: int) -> None:
        if address:
            self.write(address, pack("=i", value))

    def confirm(self) -> None:
        """Returns when all that was written has arrived, so that other threads may be told of it."""
        self._request(Request.CONFIRM)
        self._receive_word()

    def read_string(self, address: int) -> bytes:
        self._request(Request.READ_STRING, address)
        return self._receive_string()

    def working_folder(self) -> str:
        self._request(Request.READ_FOLDER)
        return os.fsdecode(self._receive_string())

    def allocate(self, size: int) -> int:
        """Page-aligned memory in the program, or 0."""
        self._request(Request.ALLOCATE, size)
        return self._receive_word()

    def free(self, address: int) -> None:
        self._request(Request.FREE, address)

    def share(self, address: int, size: int) -> tuple[int, Bytes]:
        """Zeroed pages that both processes use. Also returns where the program has them: there, elsewhere, or 0."""
        assert isinstance(self._socket, socket.socket)
        with os.fdopen(os.memfd_create("lanewise-shared"), "wb") as file:
            file.truncate(size)
            map_file(pages := reserve(size, mmap.mmap), file.fileno(), mmap.MAP_SHARED)
            self._request(Request.SHARE, address, size)
            self._flush()
            try:
                socket.send_fds(self._socket, [b"\0"], [file.fileno()])
            except OSError:
                raise DisconnectedError from None
        return self._receive_word(), pages

    def unshare(self, address: int, size: int) -> None:
        """At once, since another thread may be given the same address."""
        self._request(Request.UNSHARE, address, size)
        self.confirm()

    def digest(self, ranges: bytes) -> int:
        """Of the memory between each start and stop, which are words. It need not be there."""
        self._request(Request.DIGEST, len(ranges) // (2 * WORD.size))
        self._append(ranges)
        return self._receive_word()

    def hide(self, address: int, size: int) -> int:
        """Has any use of these pages noted. Returns what `reveal` needs, or 0 if that cannot be done."""
        self._request(Request.HIDE, address, size)
        return self._receive_word()

    def reveal(self, address: int, size: int, parked: int, is_shared: bool) -> Use:
        self._request(Request.REVEAL, address, size, parked, is_shared)
        return Use(self._receive_word())

    def trip(self, address: int, size: int) -> int:
        """Has this thread's uses of an aligned word logged. Returns what `untrip` needs, or 0 if that cannot be."""
        self._request(Request.TRIP, address, size)
        return self._receive_word()

    def untrip(self, log: int) -> Use:
        self._request(Request.UNTRIP, log)
        return Use(self._receive_word())

    def print(self, text: bytes) -> None:
        """To the program's standard output, where it is when this returns."""
        self._request(Request.PRINT, len(text))
        self._append(text)
        self.confirm()

    def start_callback(self, function: int, *arguments: int) -> None:
        """The calls that the function makes follow, and then `Notice.CALLBACK_RETURNED`."""
        self._request(Request.CALL_BACK, function)
        self._append(pack("=4Q", *(argument % (1 << 64) for argument in (*arguments, 0, 0, 0)[:4])))

    def start_callback_thread(self) -> bool:
        """A new thread, which calls `Notice.SERVE_CALLBACKS`."""
        self._request(Request.START_CALLBACK_THREAD)
        return not self._receive_word()

    def drain_at_exit(self) -> None:
        """The process is to call `Notice.DRAIN` when it exits."""
        self._request(Request.DRAIN_AT_EXIT)

    def count_threads(self) -> int:
        """Of the process at the other end."""
        assert isinstance(self._socket, socket.socket)
        (process,) = unpack("=i", self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
        return sum(1 for _ in Path(f"/proc/{process}").glob("task/*"))

    def is_closed(self) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLHUP)
        return bool(poll.poll(0))

    def _request(self, kind: Request, first: int = 0, size: int = 0, rows: int = 0, pitch: int = 0) -> None:
        self._held_back += REQUEST.pack(kind, first, size, rows, pitch)

    def _append(self, content: bytes | memoryview) -> None:
        if len(self._held_back) + len(content) <= _BATCHED_BYTES:
            self._held_back += content
        else:
            self._flush()
            self._send(content)

    def _flush(self) -> None:
        if self._held_back:
            self._send(self._held_back)
            self._held_back.clear()

    def _send(self, content: bytes | bytearray | memoryview) -> None:
        try:
            self._socket.sendall(content)
        except OSError:
            raise DisconnectedError from None

    def _receive(self, into: memoryview) -> None:
        self._flush()
        while into:
            try:
                count = self._socket.recv_into(into, 0, socket.MSG_WAITALL)
            except OSError:
                count = 0
            if not count:
                raise DisconnectedError
            into = into[count:]

    def _receive_word(self) -> int:
        word = memoryview(bytearray(WORD.size))
        self._receive(word)
        return int(WORD.unpack(word)[0])

    def _receive_string(self) -> bytes:
        text = bytearray(self._receive_word())
        self._receive(memoryview(text))
        return bytes(text)
