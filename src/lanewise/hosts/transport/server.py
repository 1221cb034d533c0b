"""Serves native programs over a local socket, in a folder that only this user can enter."""

import errno
import os
import resource
import select
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Protocol

from lanewise.hosts.transport.channel import Channel, DisconnectedError
from lanewise.hosts.transport.protocol import Notice

_LONGEST_TEMPORARY_FOLDER = 70  # A socket's whole path must fit 107 bytes.
_SPECIAL_TO_LOADERS = frozenset("\n:;$")  # in an .icd file or in LD_LIBRARY_PATH
_STOP_SECONDS = 5.0


class Service(Protocol):
    """The runtime of an API."""

    def serve(self, channel: Channel, introduction: Sequence[int]) -> None:
        """Until the other end is gone."""

    def fail(self, error: Exception) -> None: ...


class Server:
    def __init__(self, runtime: Service) -> None:
        usual = tempfile.gettempdir()
        self._folder = tempfile.TemporaryDirectory(prefix="lanewise-", dir=usual if _is_usable(usual) else "/tmp")
        self.folder = Path(self._folder.name).absolute()
        self.path = self.folder / "socket"
        self.visited = threading.Event()
        self.deserted = threading.Event()
        """Set when the last process has gone, or the one that started the runtime is exiting."""
        self._runtime = runtime
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._exiting: socket.socket | None = None
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(self.path))
        self._listener.listen(socket.SOMAXCONN)
        threading.Thread(target=self._accept, daemon=True).start()

    def stop(self) -> None:
        """Hangs up on everyone, which ends any launch or build that is still running."""
        connections, deadline = dict(self._connections), monotonic() + _STOP_SECONDS
        self.path.unlink(missing_ok=True)  # That tells a process which outlives the runtime that it has not crashed.
        for each in (self._listener, *connections):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        for thread in connections.values():
            while thread.is_alive() and monotonic() < deadline:
                _end_compilers(thread)
                thread.join(0.02)
        self._listener.close()
        self._folder.cleanup()

    def _accept(self) -> None:
        # If this ends early, programs are refused rather than kept waiting.
        with suppress(OSError, RuntimeError), self._listener:
            for connection in self._arrivals():
                if not self.visited.is_set():
                    _allow_many_descriptors()  # only now, or the program would inherit the new limit
                    self.visited.set()
                self._connections[connection] = threading.Thread(target=self._serve, args=(connection,), daemon=True)
                self._connections[connection].start()

    def _arrivals(self) -> Iterator[socket.socket]:
        """One descriptor is held back, to tell a thread that there is none for it."""
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        while True:
            try:
                with self._listener.dup():
                    waiting.poll()  # `accept` would fail for want of a descriptor even with nobody there.
                    connection, _ = self._listener.accept()
                yield connection
            except OSError as error:
                if error.errno != errno.EMFILE:
                    raise
                sleep(0.01)  # A build may have taken that one too.
                with suppress(OSError, DisconnectedError), self._listener.accept()[0] as connection:
                    self._runtime.fail(error)
                    (channel := Channel(connection)).next_call()
                    channel.finish_call(0)

    def _serve(self, connection: socket.socket) -> None:
        channel = Channel(connection)
        with connection:
            try:
                introduction = channel.next_call()
                if introduction[0] == Notice.EXITING:
                    self._exiting = connection.dup()  # The program waits until this closes, with the runtime's process.
                else:
                    self._runtime.serve(channel, introduction)
            except DisconnectedError:
                pass
            except Exception as error:
                self._runtime.fail(error)
            finally:
                del self._connections[connection]
                if self._exiting or not self._connections:
                    self.deserted.set()


def _is_usable(folder: str) -> bool:
    """For a socket, and for a library to be loaded from."""
    return (
        len(os.fsencode(folder)) <= _LONGEST_TEMPORARY_FOLDER
        and _SPECIAL_TO_LOADERS.isdisjoint(folder)
        and not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)
    )


def _allow_many_descriptors() -> None:
    """Each thread of each process takes one."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _end_compilers(thread: threading.Thread) -> None:
    """The only processes that a connection's thread starts are the shells that look after them."""
    with suppress(OSError):
        for shell in Path(f"/proc/self/task/{thread.native_id}/children").read_text().split():
            for child in Path(f"/proc/{shell}/task/{shell}/children").read_text().split():
                os.kill(int(child), signal.SIGKILL)
