"""The scalar encodings."""

from lanewise.gpus.amd import spelling
from lanewise.gpus.amd.encoding import Bits, Layout
from lanewise.gpus.amd.layouts.common import sources_of
from lanewise.gpus.amd.meaning import Opcode
from lanewise.gpus.amd.operands import CONDITION, Operand, immediate
from lanewise.semantics.instruction import Timing
from lanewise.semantics.values import I32, Bool

_INTERRUPT = 1  # as a message


def _results(opcode: Opcode, bits: Bits) -> list[Operand]:
    return [CONDITION if kind is Bool else bits.destination("sdst", kind) for kind in opcode.results]


def _spelt(opcode: Opcode, bits: Bits, name: str) -> Operand:
    value = bits[name]
    bits.is_unusual |= spelling.has_idle_bits(bits.generation, opcode.syntax, value)
    return immediate(value, spelling.SPELLINGS.get(opcode.syntax, spelling.plain)(bits.generation, value))


def alu(opcode: Opcode, bits: Bits) -> Layout:
    kinds = sources_of(opcode)
    sources = [
        CONDITION
        if kind is Bool
        else _spelt(opcode, bits, f"src{n}")
        if opcode.syntax in spelling.SPELLINGS and n == len(kinds) - 1
        else bits.source(f"src{n}", kind)
        for n, kind in enumerate(kinds)
    ]
    return Layout(_results(opcode, bits) + sources)


def with_constant(opcode: Opcode, bits: Bits) -> Layout:
    results, kinds, half = _results(opcode, bits), sources_of(opcode), bits["simm16"]
    if opcode.syntax == "branch":
        distance = bits.signed("simm16")
        return Layout(results or [bits.scalar("sdst", 2), immediate(4 * distance)], branch=distance)
    if opcode.syntax == "hwreg":
        which = _spelt(opcode, bits, "simm16")
        if results:
            return Layout([*results, which], {"clock": bits.generation.is_rdna and half & 63 == spelling.SHADER_CYCLES})
        if not opcode.literal:
            return Layout([which, bits.scalar("sdst", 1)])
        return Layout([which, immediate(bits.literal(), spelling.word(bits.generation, bits.literal()))])
    constant = immediate(bits.signed("simm16") if kinds[-1] is I32 else half, f"{half:#x}")
    found = [*results, bits.scalar("sdst", 1), constant] if len(kinds) == 2 else [*results, constant]
    if opcode.syntax == "version":
        found = [_spelt(opcode, bits, "simm16")]
    return Layout(found, immediate=half if opcode.timing is Timing.WAIT else 0)


def control(opcode: Opcode, bits: Bits) -> Layout:
    if opcode.syntax == "branch":
        return Layout([], branch=bits.signed("simm16"))
    if not sources_of(opcode):
        return Layout([], shown=[str(bits["simm16"] or "")] if opcode.name == "s_endpgm" else None)
    flags = {"interrupt": 1} if opcode.syntax == "message" and bits["simm16"] == _INTERRUPT else {}
    return Layout([_spelt(opcode, bits, "simm16")], flags, immediate=bits["simm16"])
