"""A program as the CPU device loads it."""

from msgspec import Struct

from lanewise.model.codeobject import CodeObject

ARGUMENTS_OFFSET = 128  # in a launch's record


class CpuProgram(Struct, frozen=True):
    code: CodeObject  # without kernels: their parameters are those of the GPU's build
    entries: dict[str, int]  # by kernel
    in_turns: list[str]  # the kernels with barriers, whose work-items are all alive at once
    local_bytes: int  # of all kernels' `local` variables, which are thread-local
    notice: str = ""
