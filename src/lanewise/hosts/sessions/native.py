"""Takes a session through an OpenCL program."""

import gc
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from lanewise.compiler.job import read_library
from lanewise.compiler.options import parse_options
from lanewise.hosts.opencl import library
from lanewise.hosts.opencl.runtime import Runtime
from lanewise.hosts.opencl.simulator import Simulator
from lanewise.hosts.sessions.exits import FAILED, KILLED
from lanewise.hosts.sessions.session import Session
from lanewise.hosts.sessions.signals import ENDING, catching_signals
from lanewise.hosts.transport.server import Server
from lanewise.model.errors import InputError
from lanewise.system.paces import NativeEngines

_COLLECTION_THRESHOLD = 700  # Python's own
_GRACE_SECONDS = 2.0  # for a program to end after SIGTERM. Whoever sent that may kill everything next.


def simulator_for(session: Session) -> Simulator:
    gc.set_threshold(_COLLECTION_THRESHOLD)  # Start-up raised it, but released programs are large garbage.
    shared = session.shared
    parse_options(shared.build_options)
    read_library(shared.builtins)
    session.engines = NativeEngines(session)
    return Simulator(session, session.engines, shared.build_options, shared.builtins)


def run_program(session: Session, simulator: Simulator | None = None) -> int:
    """Returns the exit status."""
    shared = session.shared
    shared.check_outputs(session.outputs, [*session.inputs, *map(Path, shared.command)])
    simulator = simulator or simulator_for(session)
    with ExitStack() as until_reported:
        server = Server(Runtime(simulator))
        try:
            library.install(server.folder)
            program = _start(shared.command, library.environment(os.environ, server.folder, server.path))
            session.kill_program = program.kill
            overdue = threading.Timer(_GRACE_SECONDS, _report_so_far, [session, simulator])
            until_reported.enter_context(catching_signals(partial(_pass_on, program, session, overdue)))
            program.wait()
            overdue.cancel()
            if overdue.is_alive():
                overdue.join()
            status = 0 if session.has_ended_program else program.returncode
        finally:
            server.stop()
        session.finish()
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
        status = KILLED - status
    session.say_last_words()
    return status or session.exit_status() or FAILED * simulator.failed


def _start(command: Sequence[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    try:
        # Descriptors that this process was given, such as make's job server, are meant for the program.
        return subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        hint = f" Write ./{command[0]} for the one here." if "/" not in command[0] and Path(command[0]).exists() else ""
        raise InputError(f"{command[0]}: cannot be run: {error.strerror}.{hint}") from None


def _pass_on(
    program: subprocess.Popen[bytes], session: Session, overdue: threading.Timer, number: int, _: object
) -> None:
    """The program decides whether to end. The report is written either way."""
    if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
        program.send_signal(number)
    if number in ENDING:
        session.interrupt()
    if number == signal.SIGTERM:
        with suppress(RuntimeError):  # Only the first starts it.
            overdue.start()


def _report_so_far(session: Session, simulator: Simulator) -> None:
    while not simulator.engines.busy.acquire(timeout=0.1):
        session.interrupt()
    try:
        session.say("lanewise: the program is still running after SIGTERM. This is the report so far.")
        session.finish()
    except InputError as error:
        session.say(str(error))
    finally:
        simulator.engines.busy.release()


def _in_foreground() -> bool:
    """If so, the terminal has sent its signal to the program too."""
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
