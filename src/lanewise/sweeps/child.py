"""The process that simulates points, one after another, for one thread of a sweep or of a Dask worker."""

import gc
import os
import pickle
import shutil
import signal
import sys
import sysconfig
import threading
import traceback
from functools import cache
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

from msgspec import json

from lanewise.model.errors import InputError, LanewiseError
from lanewise.sweeps.figures import failure_of, figures_of, overlapped, results_in
from lanewise.sweeps.jobs import ERROR, INVALID, OK, Job, Record, digest_of
from lanewise.sweeps.targets import Target


def serve(descriptor: str, scratch: str) -> None:
    threading.Thread(target=_end_with_parent, args=[scratch], daemon=True).start()
    connection = Connection(int(descriptor))
    target = connection.recv_bytes()
    for number in count():
        job = pickle.loads(connection.recv_bytes())
        record = _time(pickle.loads(target), job, Path(scratch))
        sys.stdout.flush()
        connection.send_bytes(json.encode(record))
        gc.collect()  # or one point's buffers would still be there beside the next one's
        if number == 0:
            gc.freeze()  # What is left is modules, which need not be searched again.


def _end_with_parent(scratch: str) -> None:
    """However the parent ends, its end of our standard input closes."""
    os.read(0, 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def _time(target: Target, job: Job, scratch: Path) -> Record:
    try:
        record = target.time(job, job.machine.unpack(scratch))
        record.files |= _users_modules(scratch)
        _read_report(record)
    except LanewiseError as error:
        record = Record(status=INVALID if isinstance(error, InputError) else ERROR, reason=str(error))
    except MemoryError:
        record = Record(status=ERROR, reason="The worker has too little free memory for it.")
    except Exception as error:
        traceback.print_exc()
        record = Record(status=ERROR, reason=f"Lanewise failed with {type(error).__name__}: {error}")
    return record


def _users_modules(scratch: Path) -> dict[str, str]:
    """A digest of each module that a policy has imported, but for Python's own and installed libraries."""
    libraries = map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
    not_theirs = tuple(f"{folder}/" for folder in (*libraries, Path(__file__).parents[1], scratch))
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    return {file: _digest_when_imported(file) for file in files if file and not file.startswith(not_theirs)}


_digest_when_imported = cache(digest_of)  # A later point still runs the code that an earlier one loaded.


def _read_report(record: Record) -> None:
    report = json.decode(record.report)
    results = results_in(report) if report else []
    if failure := failure_of(results):
        record.status, record.reason = failure
    elif not results and record.status == OK:
        record.status, record.reason = ERROR, "The program launched no kernel."
    if record.status == OK:
        record.figures = figures_of(results) | overlapped(report)
