"""Programs as the CPU device loads them. A build that is in the cache needs nothing beyond this module."""

from collections.abc import Callable

from msgspec import Struct, msgpack

from lanewise.compiler import Program, fingerprint
from lanewise.model import cache
from lanewise.model.codeobject import CodeObject
from lanewise.model.errors import BuildError
from lanewise.model.progress import tell

ARGUMENTS_OFFSET = 128  # in a launch's record


class CpuProgram(Struct, frozen=True):
    code: CodeObject  # without kernels: their parameters are those of the GPU's build
    entries: dict[str, int]  # by kernel
    in_turns: list[str]  # the kernels with barriers, whose work-items are all alive at once
    local_bytes: int  # of all kernels' `local` variables, which are thread-local
    notice: str = ""


def for_cpu(program: Program) -> CpuProgram:
    if not program.can_be_rebuilt:
        raise BuildError(f"{program.name}: is the GPU's machine code, which the CPU cannot run. Give its source.")
    job = program.job_to_rebuild

    def build() -> CpuProgram:
        from lanewise.compiler.x86.pipeline import translate

        return translate(job, program.code.kernels)

    built = _cached(build, "kernels", job.options, job.content)
    tell(built.notice)
    return built


def pool_program() -> CpuProgram:
    """What the pool's threads run between work-groups. Its one entry is `work`."""

    def build() -> CpuProgram:
        from lanewise.compiler.x86.pipeline import build_pool

        return build_pool()

    return _cached(build, "pool")


def _cached(build: Callable[[], CpuProgram], *inputs: str | bytes) -> CpuProgram:
    key = cache.key("x86", fingerprint.of_compiler(), *inputs)
    return msgpack.decode(cache.kept(key, lambda: msgpack.encode(build())), type=CpuProgram)
