"""Island, put together."""

from functools import cache

from lanewise.gpus.island.target import TARGET
from lanewise.machines.presets.island.fields import Island
from msgspec.structs import replace

from lanewise.gpus.amd.si import core, family
from lanewise.gpus.core import CoreModel, Cost
from lanewise.gpus.vocabulary import Vocabulary
from lanewise.semantics.instruction import Instruction


class IslandVocabulary(Vocabulary):
    item = "islander"


@cache
def core_of(gpu: Island) -> CoreModel:
    usual = core.core_of(gpu)

    def cost(instruction: Instruction) -> Cost:
        cycles = usual.cost(instruction)
        if instruction.flops:
            cycles.hold += gpu.float_delay
        return cycles

    return replace(usual, cost=cost)


FAMILY = family.FAMILY._replace(title="Island", core=core_of, vocabulary=IslandVocabulary(), target=TARGET)
