"""The Mini core from Python. The names in `__all__` are public: docs/reference/mini-python.md describes them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanewise.gpus.mini.assembler import assemble
from lanewise.gpus.mini.builder import Builder
from lanewise.gpus.mini.fields import MAX_MEMORY_WORDS, configured, machine_of
from lanewise.gpus.mini.program import Program, disassemble
from lanewise.hosts.calls import ReviewedResult, review_of, reviewed, unless_failed
from lanewise.mini.launching import MiniLaunch, MiniResult, OnBarrier, OnIssue, launch_of, timed
from lanewise.mini.reports import mini_report as report
from lanewise.model.errors import InputError
from lanewise.model.limits import Limits
from lanewise.model.result import TimedResult
from lanewise.report.stop import stop_text
from lanewise.report.viewer import overview
from lanewise.system.device import Device

__all__ = ["Builder", "assemble", "check", "disassemble", "report", "run"]

TimedResult.notebook_view = overview


def run(
    program: Program,
    memory: NDArray[np.int32],
    *,
    on_issue: OnIssue | None = None,
    on_barrier: OnBarrier | None = None,
    max_instructions: int | None = None,
    max_cycles: int | None = None,
    max_seconds: float | None = None,
    **fields: int | str,
) -> MiniResult:
    """Simulates one launch, and changes `memory` in place. The fields are the flags of `lanewise minigpu`."""
    with _launching(program, memory, Limits(max_instructions, max_cycles, max_seconds), fields) as (device, launch):
        result = timed(device, launch, on_issue, on_barrier)
    return unless_failed(result, stop_text(result.stop) if result.stop else "")


def check(
    program: Program,
    memory: NDArray[np.int32],
    *,
    max_instructions: int | None = None,
    max_seconds: float | None = None,
    uniform_writes: bool = False,
    skip: str | Collection[str] = (),
    suppressions: str | Path | None = None,
    **fields: int | str,
) -> ReviewedResult:
    """Emulates one launch with the checks on, as `lanewise.check` does. What it finds is in `findings`."""
    review = review_of(skip, suppressions)
    with _launching(program, memory, Limits(max_instructions, None, max_seconds), fields) as (device, launch):
        result = device.check(*launch, review.checks(bool(uniform_writes), False))
    return reviewed(review, result)


@contextmanager
def _launching(
    program: Program, memory: NDArray[np.int32], limits: Limits, fields: dict[str, int | str]
) -> Iterator[tuple[Device, MiniLaunch]]:
    if not isinstance(program, Program):
        raise InputError("The program must be what assemble() or a builder's build() returns.")
    if not isinstance(memory, np.ndarray) or memory.dtype not in (np.int32, np.uint32) or not memory.flags.writeable:
        raise InputError("The memory must be a writable NumPy array of int32 or uint32.")
    if memory.size > MAX_MEMORY_WORDS:
        raise InputError(f"The memory has {memory.size} words, but the most is {MAX_MEMORY_WORDS}.")
    (grid, core), words = configured(fields), memory.flatten()  # contiguous and aligned
    yield Device(machine_of(core), limits), launch_of(program, words, grid)
    memory[...] = words.reshape(memory.shape)
