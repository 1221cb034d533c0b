"""The Mini core from Python. The names in `__all__` are public: docs/mini-python.md describes them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lanewise.model.errors import InputError
from lanewise.gpus.mini.assembler import assemble
from lanewise.gpus.mini.builder import Builder
from lanewise.gpus.mini.program import Program, disassemble
from lanewise.model.limits import Limits
from lanewise.gpus.mini.core import MAX_MEMORY_WORDS, configured
from lanewise.report.mini import mini_report as report
from lanewise.report.stop import stop_text
from lanewise.report.viewer import overview
from lanewise.model.result import SimulationError, TimedResult
from lanewise.system.mini import MiniResult, Watchers, run_mini
from lanewise.timing.mini.launch import Issue

__all__ = ["Builder", "assemble", "disassemble", "report", "run"]

TimedResult.notebook_view = overview


def run(
    program: Program,
    memory: NDArray[np.int32],
    *,
    on_issue: Callable[[Issue], object] | None = None,
    on_barrier: Callable[[int, NDArray[np.int32]], object] | None = None,
    max_instructions: int | None = None,
    max_cycles: int | None = None,
    max_seconds: float | None = None,
    **fields: int | str,
) -> MiniResult:
    """Simulates one launch, and changes `memory` in place. The fields are the flags of `lanewise minigpu`."""
    if not isinstance(program, Program):
        raise InputError("The program must be what assemble() or a builder's build() returns.")
    if not isinstance(memory, np.ndarray) or memory.dtype not in (np.int32, np.uint32) or not memory.flags.writeable:
        raise InputError("The memory must be a writable NumPy array of int32 or uint32.")
    if memory.size > MAX_MEMORY_WORDS:
        raise InputError(f"The memory has {memory.size} words, but the most is {MAX_MEMORY_WORDS}.")
    limits, words = Limits(max_instructions, max_cycles, max_seconds), memory.flatten()  # contiguous and aligned
    result = run_mini(program, words, *configured(fields), limits, Watchers(None, on_issue, on_barrier))
    memory[...] = words.reshape(memory.shape)
    if result.stop is not None:
        text = stop_text(result.stop)
        raise KeyboardInterrupt(text) if result.outcome == "interrupted" else SimulationError(text, result)
    return result
