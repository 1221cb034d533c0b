"""The ways of running a case, and where they disagree."""

import io
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr
from functools import cache as once

import numpy as np

import lanewise
from lanewise import cache
from scripts.random_kernels.kernels import generate
from scripts.random_kernels.tree import Case

WAYS = ("run", "check", "time", "cpu")
MAX_INSTRUCTIONS = 20_000_000  # far above any case's own, in case a wrong build loops


class FailureError(Exception):
    """A way gave no values, or had a complaint."""


def of_seeds(seeds: list[int], ways: Sequence[str], machine: str) -> dict[int, dict[str, str]]:
    return differences([generate(seed) for seed in seeds], ways, machine)


def differences(cases: Sequence[Case], ways: Sequence[str], machine: str) -> dict[int, dict[str, str]]:
    """By seed and by way, what is not as on PoCL. The cases share their options, and are built as one program."""
    try:
        program = _build("".join(case.source for case in cases), cases[0].options)
    except FailureError as error:
        if len(cases) == 1:
            return {cases[0].seed: {"build": str(error)}}
        return {seed: found for case in cases for seed, found in differences([case], ways, machine).items()}
    found: dict[int, dict[str, str]] = {}
    for case, expected in zip(cases, _on_pocl(cases), strict=True) if ways else ():
        for way in ways:
            try:
                _compare(case, _on_lanewise(case, program[case.name], way, machine), expected)
            except FailureError as error:
                found.setdefault(case.seed, {})[way] = str(error)
    return found


def _build(source: str, options: str):
    try:
        with redirect_stderr(io.StringIO()) as said:
            program = lanewise.compile(source, f"-w {options}")
    except lanewise.BuildError as error:
        raise FailureError(error) from None
    if "crashed" in said.getvalue():
        raise FailureError(said.getvalue())
    return program


def _on_lanewise(case: Case, kernel, way: str, machine: str) -> list[np.ndarray]:
    arrays = [array.copy() for _, array in case.buffers]
    launch = {"check": lanewise.check, "time": lanewise.time}.get(way, lanewise.run)
    settings = {"device": "cpu"} if way == "cpu" else {"threads": 1} if way == "run" else {}
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # such as that some checks were not made
            sizes = case.global_size, case.local_size
            result = launch(
                kernel, *sizes, *arrays, *case.scalars, machine=machine, max_instructions=MAX_INSTRUCTIONS, **settings
            )
    except (lanewise.LanewiseError, UserWarning) as error:
        raise FailureError(error) from None
    if result.findings:
        raise FailureError(result.findings[0].message)
    return arrays


def _compare(case: Case, got: list[np.ndarray], expected: list[np.ndarray]) -> None:
    """Bit for bit, but for what a NaN holds and for the padding of a 3-vector."""
    for number, ((kind, _), *both) in enumerate(zip(case.buffers, got, expected, strict=True)):
        ours, theirs = (array[:, : kind.count] for array in both)
        wrong = ours.view(kind.unsigned.dtype) != theirs.view(kind.unsigned.dtype)
        if (wrong := wrong & ~(np.isnan(ours) & np.isnan(theirs))).any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            raise FailureError(f"p{number}{list(at)} is {ours[at]}, and {theirs[at]} on PoCL ({wrong.sum()} differ)")


def _on_pocl(cases: Sequence[Case]) -> list[list[np.ndarray]]:
    """Kept on disk, so that a second look at the same cases costs only Lanewise's time."""

    @once
    def program():
        return _pocl().Program(_queue().context, "".join(case.source for case in cases)).build("-w")

    def launch(case: Case) -> bytes:
        cl, queue = _pocl(), _queue()
        buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for _, array in case.buffers]
        kernel = cl.Kernel(program(), case.name)
        kernel.set_args(*buffers, *case.scalars)
        cl.enqueue_nd_range_kernel(queue, kernel, (case.global_size,), (case.local_size,))
        results = [np.empty_like(array) for _, array in case.buffers]
        for result, buffer in zip(results, buffers, strict=True):
            cl.enqueue_copy(queue, result, buffer)
        return b"".join(result.tobytes() for result in results)

    def values(case: Case) -> list[np.ndarray]:
        inputs = [each.tobytes() for each in (*(array for _, array in case.buffers), *case.scalars)]
        stream = io.BytesIO(cache.kept(cache.key("PoCL", case.source, *inputs), lambda: launch(case)))
        return [np.frombuffer(stream.read(array.nbytes), array.dtype).reshape(array.shape) for _, array in case.buffers]

    return [values(case) for case in cases]


def _pocl():
    import pyopencl

    return pyopencl


@once
def _queue():
    cl = _pocl()
    platform = next(each for each in cl.get_platforms() if "Portable Computing Language" in each.name)
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
