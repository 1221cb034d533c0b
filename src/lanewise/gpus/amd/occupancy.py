"""How many of a kernel's work-groups fit on a compute unit, and what stops one more."""

from lanewise.gpus.core import Group
from lanewise.gpus.dialects import spoken_in
from lanewise.gpus.vocabulary import Vocabulary
from lanewise.machines.presets.amd import AmdGpu
from lanewise.model.errors import InputError


def groups_that_fit(gpu: AmdGpu, group: Group, span: int = 1, width: int = 1) -> tuple[int, str]:
    """On a `span` of compute units. A wavefront's vector register takes `width` of those that the machine counts."""
    kernel, _, wavefronts, local_bytes = group

    def in_pools(wavefronts_per_pool: int) -> int:
        return span * gpu.wavefront_pools * wavefronts_per_pool // wavefronts

    vector = _round_up(width * kernel.vector_registers, gpu.vector_register_granule)
    scalar = _round_up(kernel.scalar_registers, gpu.scalar_register_granule)
    fits = {
        "wavefronts": in_pools(gpu.wavefronts_per_pool),
        "vector_registers": in_pools(gpu.vector_registers // vector),
        "scalar_registers": in_pools(gpu.scalar_registers // scalar),
    }
    if local_bytes:
        local = gpu.local_memory
        fits["local_memory"] = span * local.size_bytes // _round_up(local_bytes, local.granule_bytes)
    if wavefronts > 1:  # A lone wavefront needs no barrier, and barriers are what there are few of.
        fits["work_groups"] = span * gpu.work_groups
    limiter = min(fits, key=fits.__getitem__)
    if fits[limiter] == 0:
        words = spoken_in(Vocabulary(), kernel.dialect)
        needs, key = {
            "wavefronts": (f"{wavefronts} {words.wavefront}s", "gpu.wavefronts_per_pool"),
            "vector_registers": (
                f"{wavefronts} {words.wavefront}s of {vector // width} vector registers",
                "gpu.vector_registers",
            ),
            "scalar_registers": (
                f"{wavefronts} {words.wavefront}s of {scalar} scalar registers",
                "gpu.scalar_registers",
            ),
            "local_memory": (f"{local_bytes} bytes of {words.local} memory", "gpu.local_memory.size_bytes"),
        }[limiter]
        raise InputError(
            f"kernel {kernel.title}: a {words.group} needs {needs}, "
            f"but on a compute unit {words.limiters[limiter]}. "
            f"Use a smaller {words.group}, or raise {key}."
        )
    return fits[limiter], limiter


def _round_up(amount: int, granule: int) -> int:
    return max(-(-amount // granule), 1) * granule
