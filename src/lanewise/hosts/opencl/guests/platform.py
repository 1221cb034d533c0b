"""The OpenCL platform that is installed on the simulated machine. It costs nothing until a program looks for it."""

import errno
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TYPE_CHECKING, Protocol

from lanewise.cpu.linux import procfs
from lanewise.cpu.linux.calls import Outcome, handler_of
from lanewise.cpu.linux.calls.table import Int
from lanewise.cpu.linux.files import CLOSE_ON_EXEC, fail, require
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.turns import Turns
from lanewise.hosts.opencl.protocol import SYSTEM_CALL, Operation
from lanewise.hosts.opencl.simulator import Owner
from lanewise.system.overlap import Overlap

if TYPE_CHECKING:
    from lanewise.compiler import Kernel
    from lanewise.hosts.opencl.guests.engines import GuestRuntime
    from lanewise.model.launch import Argument, DeviceName, NDRange
    from lanewise.model.result import Result
    from lanewise.system.board import Board

_VENDORS = [b"", b"etc", b"OpenCL", b"vendors"]
_LIBRARY_FOLDERS = (b"/lib", b"/usr/lib")  # and those whose names begin so
_LOADER = b"libOpenCL.so.1"
_LONGEST_MESSAGE = 1 << 16

Until = Callable[[Callable[[], bool]], None]


class GuestOwner(Owner, Protocol):
    def skip(
        self, kernel: "Kernel", ndrange: "NDRange", arguments: "Sequence[Argument]", device: "DeviceName"
    ) -> "Result": ...


class Platform(ExitStack):
    def __init__(self, linux: Linux, owner: GuestOwner, build_options: str = "", builtins: Path | None = None) -> None:
        super().__init__()
        self.linux, self.owner, self.build_options, self.builtins = linux, owner, build_options, builtins
        self.overlap = Overlap(linux)
        self.is_skipping = False  # while the run is fast-forwarded
        self.is_used = False
        self.seconds_in_calls = 0.0  # of the host's, nearly all of them for compiling
        self.board: Board | None = None  # once the cores are timed
        self._errand: Callable[[], None] | None = None
        linux.reserved[SYSTEM_CALL], linux.reserved_names[SYSTEM_CALL] = handler_of(self._serve), "opencl"
        linux.substitute = self._substitute

    @property
    def has_failed(self) -> bool:
        return self.is_used and self._runtime.simulator.failed

    def emulate(self, turns: Turns) -> None:
        self._run(turns.run_until)

    def fast_forward(self, turns: Turns, done: Callable[[], bool]) -> None:
        self.is_skipping = True
        self._run(turns.run_until, done)
        self.is_skipping = False
        self.overlap.restart()

    def time_on(self, board: "Board") -> None:
        self.board = board
        board.cpu.start()
        self._run(board.run_until)

    def _run(self, run_until: Until, done: Callable[[], bool] = lambda: False) -> None:
        """Has a scheduler run the programs until they are over or it is `done`, and runs their launches in between."""
        while True:
            run_until(lambda: self._errand is not None or done())
            if done() or not self._errand:
                return
            errand, self._errand = self._errand, None
            if not self.linux.is_over:
                self.catch_up()
                errand()
            if self.linux.stop:
                return

    def ask_for(self, errand: Callable[[], None]) -> None:
        self._errand = errand
        if self.board:
            self.board.clock.pause()

    def catch_up(self) -> None:
        """The clock may have run while every thread slept."""
        if self.board:
            self.linux.advance(self.board.now_ns)

    @cached_property
    def _runtime(self) -> "GuestRuntime":
        from lanewise.hosts.opencl.guests.engines import GuestRuntime
        from lanewise.hosts.opencl.guests.fibers import Fibers
        from lanewise.hosts.opencl.guests.simulator import GuestSimulator

        self.is_used = True
        return GuestRuntime(GuestSimulator(self, Fibers(self.linux)))

    @cached_property
    def _icd(self) -> Path:
        from lanewise.hosts.opencl import library

        return library.install(Path(self.enter_context(TemporaryDirectory(prefix="lanewise-"))))

    def _substitute(self, path: bytes) -> "procfs.Found | None":
        """A loader finds only this platform. If there is no loader, the library is one too."""
        names = path.split(b"/")
        if names[: len(_VENDORS)] == _VENDORS:
            return procfs.descend({"lanewise.icd": lambda: bytes(self._icd)}, names[len(_VENDORS) :])
        if names[-1] == _LOADER and path.startswith(_LIBRARY_FOLDERS) and not os.path.lexists(path):
            return bytes(self._icd.with_name(os.fsdecode(_LOADER)))
        return None

    def _serve(self, thread: Thread, operation: Int, descriptor: Int, address: int, size: int) -> Outcome:
        from lanewise.hosts.opencl.guests.channel import Line

        started = perf_counter()
        try:
            if operation == Operation.OPEN:
                return thread.process.descriptors.add(self._runtime.open_line(thread), CLOSE_ON_EXEC)
            require(operation in (Operation.SEND, Operation.RECEIVE), errno.ENOSYS)
            if not isinstance(line := thread.process.descriptors[descriptor], Line):
                fail(errno.ENOTSOCK)
            if operation == Operation.SEND:
                return line.send(thread.read(address, min(size, _LONGEST_MESSAGE)))
            return line.receive(thread, address, size)
        finally:
            self.seconds_in_calls += perf_counter() - started
