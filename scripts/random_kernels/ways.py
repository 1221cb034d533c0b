"""The ways of running a case, and where they disagree."""

import io
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr

import numpy as np

import lanewise
from scripts.random_kernels.kernels import generate
from scripts.random_kernels.pocl import expected_values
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
    for case, expected in zip(cases, expected_values(cases), strict=True) if ways else ():
        for way in ways:
            try:
                values = _on_lanewise(case, program[case.name], way, machine)
                if expected is None:
                    print(f"seed {case.seed}: PoCL crashes, so the others are held to {way}", file=sys.stderr)
                    expected = values
                _compare(case, values, expected)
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
