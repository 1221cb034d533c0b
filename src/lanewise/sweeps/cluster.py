"""Runs jobs on the user's Dask cluster."""

import asyncio
import logging
import operator
import os
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import islice
from pkgutil import resolve_name
from typing import Any

from dask.task_spec import Task
from distributed import Client, KilledWorker, as_completed
from distributed.comm.addressing import get_address_host
from msgspec import json

from lanewise.model.errors import InputError, LanewiseError
from lanewise.sweeps import worker
from lanewise.sweeps.jobs import Job, Record, simulator_digest
from lanewise.sweeps.targets import Target

CONNECT_SECONDS = 10
_BACKLOG = 1000  # points that the scheduler holds beyond two for each thread. Each has a copy of its kernel.


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.sweep = os.urandom(8).hex()
        self.threads: int = sum(client.nthreads().values())  # at the start

    def run(self, target: Target, jobs: Sequence[Job], finished: Callable[[int, Record], None]) -> None:
        """Calls `finished` with each job's index, in the order in which they finish."""
        # A task, because scattered data would be lost with the worker that holds it.
        shared = self._client.submit(bytes, pickle.dumps(target, protocol=5), key=f"target-{self.sweep}")
        waiting: dict[Any, int] = {}
        queue = as_completed(loop=self._client.loop)

        def submit(index: int) -> None:
            # By name: a worker that cannot unpickle a task dies, whereas one that cannot import it says so.
            function = Task(None, resolve_name, f"{worker.__name__}:time_point")
            job = jobs[index]
            arguments = self.sweep, simulator_digest(), shared, pickle.dumps(job), list(job.machine.files)
            key = f"point-{os.urandom(16).hex()}"
            future = self._client.submit(operator.call, function, *arguments, key=key, priority=-index)
            waiting[future] = index
            queue.add(future)

        unsent = iter(range(len(jobs)))
        try:
            for index in islice(unsent, _BACKLOG + 2 * self.threads):
                submit(index)
            for future in queue:
                index = waiting.pop(future)
                if (text := _result_of(future)) is None:
                    if shared.status == "error":  # Every point would fail with it again.
                        raise LanewiseError("Workers keep dying as they take the sweep's input. Give them more memory.")
                    submit(index)
                else:
                    finished(index, json.decode(text, type=Record))
                    if (following := next(unsent, None)) is not None:
                        submit(following)
                future.release()
        finally:
            for future in (*waiting, shared):
                future.release()


def _result_of(future: Any) -> bytes | None:
    """None if Dask gave up because workers kept dying. No point causes that, as each has its own process."""
    try:
        text: bytes = future.result()
    except KilledWorker:
        return None
    except (CancelledError, asyncio.CancelledError):
        raise LanewiseError("The scheduler has gone, or has cancelled the sweep. Start it again to resume.") from None
    except (ImportError, InputError) as error:
        raise InputError(
            f"A worker cannot run the sweep: {error}. Install this very Lanewise on each, and restart them."
        ) from None
    except Exception as error:
        raise LanewiseError(f"The cluster failed with {type(error).__name__}: {error}") from None
    return text


@contextmanager
def connected(scheduler: object) -> Iterator[Cluster]:
    """`scheduler` is an address, or one of Dask's clusters or clients."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")
        if isinstance(scheduler, Client):
            client = scheduler
        else:
            stack.enter_context(_quiet())
            client = stack.enter_context(_connect(scheduler))
        cluster = Cluster(client)
        stack.callback(worker.dismiss, cluster.sweep)
        yield cluster


def _connect(scheduler: object) -> Client:
    try:
        if isinstance(scheduler, str):
            get_address_host(scheduler)  # A client that is given no real address hangs as Python exits.
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give its address, such as tcp://HOST:8786."
        ) from None


@contextmanager
def _quiet() -> Iterator[None]:
    """Whatever matters comes back as an exception."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
