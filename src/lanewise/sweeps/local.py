"""Runs jobs on this computer's cores."""

import os
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from msgspec import json

from lanewise.sweeps import worker
from lanewise.sweeps.jobs import Job, Record
from lanewise.sweeps.targets import Target


def run_here(target: Target, jobs: Sequence[Job], finished: Callable[[int, Record], None], workers: int) -> None:
    """Calls `finished` with each job's index, in the order in which they finish."""
    sweep, shared, is_over = os.urandom(8).hex(), pickle.dumps(target, protocol=5), Event()

    def time(job: Job) -> bytes:
        return worker.time_in_child(sweep, shared, pickle.dumps(job), list(job.machine.files), is_over.is_set)

    pool = ThreadPoolExecutor(workers)
    try:
        waiting = {pool.submit(time, job): index for index, job in enumerate(jobs)}
        for future in as_completed(waiting):
            finished(waiting.pop(future), json.decode(future.result(), type=Record))
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)
        worker.dismiss(sweep)
