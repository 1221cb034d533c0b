"""Times one point, here or as Dask's task. A child process does the work, so that threads run side by side,
a point that crashes takes no worker with it, and a point that is no longer wanted can be stopped."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from msgspec import json

from lanewise.model.errors import InputError
from lanewise.sweeps.jobs import ERROR, PackedMachine, Record, simulator_digest

ATTEMPTS = 3
OUTPUT_BYTES = 16 << 10
_POLL_SECONDS = 0.2
_IDLE_SECONDS = 5  # after which a child is taken to have had the last point of its sweep
_START = "import sys; sys.path[:] = sys.argv[3:]; from lanewise.sweeps.child import serve; serve(*sys.argv[1:3])"


class _Child:
    def __init__(self, sweep: str) -> None:
        self.sweep = sweep
        self.timer = threading.Timer(0, dismiss, [sweep])  # runs while it is idle
        self.has_target = False
        self.scratch = TemporaryDirectory(prefix="lanewise-", ignore_cleanup_errors=True)
        self.log = TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), self.scratch.name, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=self.log,
                stderr=self.log,
                pass_fds=[theirs.fileno()],
                # BLAS threads would spin on the cores of the other points.
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "TMPDIR": self.scratch.name},
                start_new_session=True,  # so that a program, and whatever that starts, can be ended with it
            )

    def time(self, target: bytes, job: bytes, is_unwanted: Callable[[], bool]) -> Record:
        """Raises EOFError or OSError if the child has died."""
        self.log.truncate(0)
        if not self.has_target:
            self.connection.send_bytes(target)
            self.has_target = True
        self.connection.send_bytes(job)
        while not self.connection.poll(_POLL_SECONDS):
            if is_unwanted():
                raise _UnwantedError
        return json.decode(self.connection.recv_bytes(), type=Record)

    def output(self) -> str:
        size = os.fstat(self.log.fileno()).st_size
        return os.pread(self.log.fileno(), OUTPUT_BYTES, max(0, size - OUTPUT_BYTES)).decode(errors="replace")

    def close(self) -> int:
        self.timer.cancel()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process, self.log, self.connection, self.scratch:
            return self.process.wait()


class _UnwantedError(Exception):
    pass


_idle: list[_Child] = []
_lock = threading.Lock()


def time_point(sweep: str, simulator: str, target: bytes, job: bytes, policies: list[str]) -> bytes:
    """Dask's task. Only plain values cross the cluster, so its scheduler needs no Lanewise."""
    from distributed import get_worker

    if simulator != simulator_digest():
        raise InputError(f"{socket.gethostname()} has another version of Lanewise")
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def is_unwanted() -> bool:
        return task.state == "cancelled" or worker.status.name in ("closing", "closed")

    return time_in_child(sweep, target, job, policies, is_unwanted)


def time_in_child(sweep: str, target: bytes, job: bytes, policies: list[str], is_unwanted: Callable[[], bool]) -> bytes:
    """The point's `Record`, as JSON."""
    for _ in range(ATTEMPTS):
        child = _take(sweep)
        try:
            record = child.time(target, job, is_unwanted)
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(1)
            output, status = child.output(), child.close()
            ending = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
            record = Record(status=ERROR, reason=f"Its process ended {ATTEMPTS} times, with {ending}.", output=output)
        except BaseException:
            child.close()
            raise
        else:
            record.output = child.output()
            _put_back(child)
            break
    if record.status == ERROR and bytes(record.report) == b"null":  # It never got as far as a report.
        last_line = record.output.strip().rpartition("\n")[2]
        record.reason += f" {last_line}" * (last_line not in record.reason)
    text = json.encode(record)
    for path in policies:
        copy = PackedMachine.copy_of(path, Path(child.scratch.name))
        text = text.replace(json.encode(str(copy))[1:-1], json.encode(path)[1:-1])
    return text


def _take(sweep: str) -> _Child:
    """Never another sweep's, which may have imported an older policy."""
    with _lock:
        child = next((child for child in _idle if child.sweep == sweep), None)
        if child:
            child.timer.cancel()
            _idle.remove(child)
    return child or _Child(sweep)


def _put_back(child: _Child) -> None:
    with _lock:
        child.timer = threading.Timer(_IDLE_SECONDS, dismiss, [child.sweep])
        child.timer.daemon = True
        child.timer.start()
        _idle.append(child)


def dismiss(sweep: str) -> None:
    """Ends its idle children."""
    with _lock:
        for child in [child for child in _idle if child.sweep == sweep]:
            _idle.remove(child)
            child.close()
