"""The expected values. Each platform runs in a process of its own, because a few kernels crash or hang PoCL."""

import io
import multiprocessing.util
import os
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache as once

import numpy as np

from lanewise.model import cache
from scripts.random_kernels.tree import Case

Values = list[np.ndarray]
OCLGRIND_DRIVER = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
_MOST_CPU_SECONDS = 30  # for one kernel, which takes about one
_SETTINGS = {
    "PoCL": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_DEVICES": "basic", "POCL_KERNEL_CACHE": "0"},
    "Oclgrind": {"OCL_ICD_VENDORS": OCLGRIND_DRIVER, "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable"},
}


def expected_values(cases: Sequence[Case], oracle: str) -> list[Values | None]:
    """None where it crashes or hangs. The rest are kept on disk, so that a second look costs only Lanewise's time."""
    keys = [_key(case, oracle) for case in cases]
    found = [cache.load(key) for key in keys]
    if None in found:
        found = _survived(cases, oracle)
        for key, content in zip(keys, found, strict=True):
            if content:
                cache.store(key, content)
    return [_arrays(case, content) if content else None for case, content in zip(cases, found, strict=True)]


def _key(case: Case, oracle: str) -> str:
    inputs = (*(array for _, array in case.buffers), *case.scalars)
    return cache.key(oracle, case.source, *(each.tobytes() for each in inputs))


def _arrays(case: Case, content: bytes) -> Values:
    stream = io.BytesIO(content)
    return [np.frombuffer(stream.read(array.nbytes), array.dtype).reshape(array.shape) for _, array in case.buffers]


def _survived(cases: Sequence[Case], oracle: str) -> list[bytes | None]:
    try:
        return _process(oracle).submit(_launched, cases, oracle).result()
    except BrokenProcessPool:
        _process.cache_clear()
        return [None] if len(cases) == 1 else [_survived([case], oracle)[0] for case in cases]


@once
def _process(oracle: str) -> ProcessPoolExecutor:
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    multiprocessing.util.Finalize(None, process.shutdown, exitpriority=100)  # or a worker would wait for it at its end
    return process


@once
def _queue(oracle: str):
    os.environ |= {"PYOPENCL_NO_CACHE": "1", **_SETTINGS[oracle]}
    import pyopencl as cl

    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def _launched(cases: Sequence[Case], oracle: str) -> list[bytes | None]:
    queue = _queue(oracle)
    import pyopencl as cl

    signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS * len(cases))  # The signal ends the process.
    program, contents = cl.Program(queue.context, "".join(case.source for case in cases)).build("-w"), []
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS)
        arrays = [array.copy() for _, array in case.buffers]
        buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]
        kernel = cl.Kernel(program, case.name)
        kernel.set_args(*buffers, *case.scalars)
        cl.enqueue_nd_range_kernel(queue, kernel, (case.global_size,), (case.local_size,))
        for array, buffer in zip(arrays, buffers, strict=True):
            cl.enqueue_copy(queue, array, buffer)
        contents.append(b"".join(array.tobytes() for array in arrays))
    return contents
