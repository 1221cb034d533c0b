"""Builds for the CPU device. A build that is in the cache needs nothing beyond this module."""

from collections.abc import Callable

from msgspec import msgpack

from lanewise.compiler import Program, fingerprint
from lanewise.compiler.x86.loaded import ARGUMENTS_OFFSET, CpuProgram
from lanewise.model import cache
from lanewise.model.errors import BuildError
from lanewise.model.progress import tell

__all__ = ["ARGUMENTS_OFFSET", "CpuProgram", "for_cpu", "pool_program"]


def for_cpu(program: Program) -> CpuProgram:
    if not program.can_be_rebuilt:
        raise BuildError(f"{program.name}: is the GPU's machine code, which the CPU cannot run. Give its source.")
    job = program.job_to_rebuild

    def build() -> CpuProgram:
        from lanewise.compiler.x86.pipeline import translate

        return translate(job, program.code.kernels)

    built = _cached(build, fingerprint.of_compiler(job.target), job.options, job.content)
    tell(built.notice)
    return built


def pool_program() -> CpuProgram:
    """What the pool's threads run between work-groups. Its one entry is `work`."""

    def build() -> CpuProgram:
        from lanewise.compiler.x86.pipeline import build_pool

        return build_pool()

    return _cached(build, fingerprint.of_compiler())


def _cached(build: Callable[[], CpuProgram], *inputs: str | bytes) -> CpuProgram:
    key = cache.key("x86", *inputs)
    return msgpack.decode(cache.kept(key, lambda: msgpack.encode(build())), type=CpuProgram)
