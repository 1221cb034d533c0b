"""Loads through the scalar cache."""

from functools import partial

from lanewise.gpus.amd.meaning import smem, typed
from lanewise.gpus.amd.meanings.control import no_effect
from lanewise.gpus.amd.operands import B128, B256, B512, OperandType, from_words
from lanewise.gpus.amd.places import Resource
from lanewise.gpus.amd.wave import Wave
from lanewise.semantics.effects import CLOCK, Access, Space
from lanewise.semantics.instruction import Timing
from lanewise.semantics.values import U32, U64, maximum, split


def load(kind: OperandType, base: U64, offset: U32, wave: Wave) -> object:
    low, high = split(base + U64(offset) & ~3)
    # LLVM loads an aligned byte as a word, and three words as four.
    padding = 8 if kind.bits >= 128 else 4
    return from_words(kind, wave.access(Access(Space.GLOBAL, low, high, kind.bits // 8, once=True, padding=padding)))


def load_from_buffer(kind: OperandType, descriptor: B128, offset: U32, wave: Wave) -> object:
    resource = Resource(descriptor)
    size = U64(resource.records) * U64(maximum(resource.stride, 1))
    words = []
    for word in range(kind.bits // 32):
        position = U64(offset & ~3) + 4 * word
        low, high = split((resource.base & ~3) + position)
        words += wave.access(Access(Space.GLOBAL, low, high, 4, enabled=position < size, once=True, padding=4))
    return from_words(kind, words)


WIDTHS: dict[str, OperandType] = {"": U32, "x2": U64, "x4": B128, "x8": B256, "x16": B512}

for suffix, kind in WIDTHS.items():
    smem.add(f"s_load_dword{suffix}", typed(partial(load, kind), U64, U32, Wave, returns=kind))
    meaning = typed(partial(load_from_buffer, kind), B128, U32, Wave, returns=kind)
    smem.add(f"s_buffer_load_dword{suffix}", meaning)


@smem(Timing.CLOCK)
def s_memtime() -> U64:
    return CLOCK


smem.add("s_dcache_inv", typed(no_effect, returns=None), Timing.SCALAR_INVALIDATE)
