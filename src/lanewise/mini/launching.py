"""A Mini program as a launch of a kernel, which the device takes like any other."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from lanewise import compiler
from lanewise.compiler.job import Job
from lanewise.gpus.mini.architecture import code_object
from lanewise.gpus.mini.fields import WORD_BYTES, Grid
from lanewise.gpus.mini.program import Program, instruction_at
from lanewise.mini.issues import Issue, IssueTeller
from lanewise.model.launch import LocalMemory, NDRange
from lanewise.model.result import TimedResult
from lanewise.model.text import only_printable
from lanewise.report.sections import line_total
from lanewise.semantics.instruction import KIND_OF
from lanewise.system.device import Device
from lanewise.timing.gpu.launch import Launch

OnIssue = Callable[[Issue], object]
OnBarrier = Callable[[int, NDArray[np.int32]], object]
"""Is given the CTA's number and a copy of its shared memory, as each barrier completes."""


class MiniResult(TimedResult, frozen=True, kw_only=True):
    shared_words: int  # of each CTA
    transactions: int  # lines that the memory pipe moved
    ideal_transactions: int
    replays: int


class MiniLaunch(NamedTuple):
    kernel: compiler.Kernel
    ndrange: NDRange
    arguments: tuple[NDArray[np.int32], LocalMemory]


def launch_of(program: Program, memory: NDArray[np.int32], grid: Grid) -> MiniLaunch:
    kernel, shares = _kernel_of(program)
    ndrange = NDRange((grid.grid * grid.block, 1, 1), (grid.block, 1, 1), dimensions=1)
    return MiniLaunch(kernel, ndrange, (memory, LocalMemory(WORD_BYTES * grid.shared_words * shares)))


@lru_cache(maxsize=64)
def _kernel_of(program: Program) -> tuple[compiler.Kernel, bool]:
    """And whether it uses shared memory."""
    name = only_printable(PurePath(program.name).stem)
    built = compiler.Program(Job("code object", b"", program.name, family="mini"), code_object(program, name))
    decoded = (instruction_at(program.words, pc) for pc in range(len(program.words)))
    return built[name], any(each and KIND_OF[each.opcode.timing] == "local_memory" for each in decoded)


def timed(
    device: Device, launch: MiniLaunch, on_issue: OnIssue | None = None, on_barrier: OnBarrier | None = None
) -> MiniResult:
    def watch(running: Launch) -> None:
        stepper = running.stepper
        if on_issue:
            running.kernel.listeners.append(IssueTeller(on_issue, stepper.dispatch.wavefronts_per_group))
        if on_barrier:
            running.dispatcher.on_barrier = lambda cta: on_barrier(
                cta.group, stepper.local_memory(cta.number).view(np.int32).copy()
            )

    device.gpu.on_launch = watch
    result = device.time(*launch)
    return MiniResult(
        **asdict(result),
        shared_words=launch.arguments[1].size // WORD_BYTES,
        transactions=line_total(result, "cache_lines"),
        ideal_transactions=line_total(result, "ideal_cache_lines"),
        replays=line_total(result, "replays"),
    )
