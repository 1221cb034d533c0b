"""`run` and `time` with an OpenCL program as their target."""

import gc
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NoReturn

from lanewise.cli.exits import FAILED, INTERRUPTED
from lanewise.cli.options import Shared
from lanewise.cli.progress_bar import ProgressBar
from lanewise.compiler import Kernel
from lanewise.compiler.job import read_library
from lanewise.compiler.options import parse_options
from lanewise.errors import InputError
from lanewise.files import write_atomically
from lanewise.opencl import library
from lanewise.opencl.server import Server
from lanewise.opencl.simulator import Direction, Simulator
from lanewise.report.document import program_to_json
from lanewise.report.launches import LaunchLog, launches_report
from lanewise.report.stop import problems
from lanewise.result import Outcome, Result

_PROBLEMS_SHOWN = 50
_COLLECTION_THRESHOLD = 700  # Python's own
_KILLED = 128  # plus the signal's number, as shells report it


class Session:
    """A runtime, and the account of what programs do with it."""

    def __init__(self, shared: Shared, timed: bool, list_to: Callable[[str], object] | None = None) -> None:
        gc.set_threshold(_COLLECTION_THRESHOLD)  # Start-up raised it, but released programs are large garbage.
        self._machine = shared.load_machine()
        self._json = shared.json
        self._log = LaunchLog()
        self._stops: list[Outcome] = []
        self._shown: set[str] = set()
        self._bar = ProgressBar("")
        parse_options(shared.build_options)
        read_library(shared.builtins)
        self.simulator = Simulator(
            self._machine, shared.limits, self, timed, shared.threads, list_to, shared.build_options, shared.builtins
        )

    def launching(self, kernel: Kernel) -> AbstractContextManager[None]:
        self._bar = ProgressBar(kernel.name)
        return self._bar

    def progress(self, finished: int, total: int) -> None:
        self._bar.update(finished, total)

    def launched(self, kernel: Kernel, result: Result) -> None:
        self._log.add((kernel.name, hash(kernel.program.binary)), result)
        if result.stop:
            self._stops.append(result.outcome)
        for text in problems(result):
            if text not in self._shown and len(self._shown) < _PROBLEMS_SHOWN:
                self._shown.add(text)
                print(text, file=sys.stderr, flush=True)

    def transferred(self, direction: Direction, size: int, seconds: float | None) -> None:
        self._log.add_transfer(direction, size, seconds)

    @property
    def has_launches(self) -> bool:
        return bool(self._log.rows)

    def interrupt(self) -> None:
        self.simulator.interruptions += 1

    def report(self) -> int:
        """Returns the exit status that the launches call for."""
        if self._json is not None:
            write_atomically(self._json, program_to_json(self._machine, self._log))
        print(launches_report(self._log, self._machine), file=sys.stderr)
        if self._log.findings:
            print(f"\nlanewise: found bad accesses in {len(self._log.findings):,} of the lines.", file=sys.stderr)
        if self._stops:
            print(f"\nlanewise: {len(self._stops):,} of the launches did not finish.", file=sys.stderr)
        if self.simulator.interruptions and "interrupted" in self._stops:
            return INTERRUPTED
        return FAILED if self._stops or self._log.findings or self.simulator.failed else 0


def run_program(shared: Shared, timed: bool, list_to: Callable[[str], object] | None = None) -> NoReturn:
    shared.check_json([Path(word) for word in shared.command])
    session = Session(shared, timed, list_to)
    server = Server(session.simulator)
    try:
        library.install(server.folder)
        status = _wait_for(shared.command, library.environment(os.environ, server.folder, server.path), session)
    finally:
        server.stop()
    own_status = session.report()
    if not server.visited.is_set():
        print(
            "lanewise: it never asked for this platform. If it does use OpenCL, see that it keeps OCL_ICD_VENDORS, "
            f"{library.SOCKET_VARIABLE} and LD_LIBRARY_PATH in its environment.",
            file=sys.stderr,
        )
    if status < 0:
        print(
            f"lanewise: {shared.command[0]} was ended by signal {-status} ({signal.strsignal(-status)}).",
            file=sys.stderr,
        )
        status = _KILLED - status
    sys.exit(status or own_status)


def _wait_for(command: Sequence[str], environment: dict[str, str], session: Session) -> int:
    """Signals go to the program, which decides whether to end. The report is written either way."""
    try:
        # Descriptors that this process was given, such as make's job server, are meant for the program.
        program = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        hint = f" Write ./{command[0]} for the one here." if "/" not in command[0] and Path(command[0]).exists() else ""
        raise InputError(f"{command[0]}: cannot be run: {error.strerror}.{hint}") from None

    def pass_on(number: int, _: object) -> None:
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
            program.send_signal(number)
        if number in ending:
            session.interrupt()

    ending = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
    for number in (*ending, signal.SIGUSR1, signal.SIGUSR2):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    return program.wait()


def _in_foreground() -> bool:
    """If so, the terminal has sent its signal to the program too."""
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
