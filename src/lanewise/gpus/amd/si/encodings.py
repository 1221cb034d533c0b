"""The bit layout of each encoding, and which of its fields are which operands."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lanewise.semantics.instruction import Timing
from lanewise.gpus.amd.si import operands
from lanewise.gpus.amd.si.operands import ABSENT, CONDITION, FIRST_VECTOR, LITERAL, IllegalEncodingError, Operand, immediate, scalar_destination, scalar_register, vector_register, words_of
from lanewise.gpus.amd.si.places import Pair
from lanewise.gpus.amd.si.registers import VCC
from lanewise.gpus.amd.si.table import Opcode
from lanewise.gpus.amd.si.wave import Place, Wave
from lanewise.semantics.values import I32, U32, Bool


class Bits:
    """An instruction's words. It notes which bits were read, since the others cannot be put into assembly."""

    def __init__(self, words: int, size: int) -> None:
        self.words = words
        self.size = size
        self.read = 0

    def __call__(self, low: int, width: int = 1) -> int:
        mask = (1 << width) - 1
        self.read |= mask << low
        return self.words >> low & mask

    def source(self, low: int, width: int, kind: Any) -> Operand:
        code = self(low, width)
        if code != LITERAL:
            return operands.source(code, kind)
        if low >= 32:
            raise IllegalEncodingError  # a 64-bit encoding has no room for one
        return operands.literal(self.literal(), kind)

    def literal(self) -> int:
        self.size = 8
        return self(32, 32)


@dataclass
class Layout:
    operands: list[Operand]  # destinations, then sources
    flags: dict[str, int] = field(default_factory=dict)  # those that change the effects
    suffix: str = ""  # of the mnemonic
    shown: list[str] | None = None  # the operands as the assembler has them, if that is not their order
    modifiers: str = ""
    immediate: int = 0
    branch: int | None = None  # in words from the next instruction


def _sources(opcode: Opcode) -> list[Any]:
    return [kind for kind in opcode.parameters if kind is not Wave and not issubclass(kind, Place)]


def _signed(half: int) -> int:
    return half - (half >> 15 << 16)


def _named(**flags: int) -> str:
    return "".join(f" {name}" for name, value in flags.items() if value)


def _numbered(**fields: int) -> str:
    return "".join(f" {name}:{value}" for name, value in fields.items() if value)


def _scalar_results(opcode: Opcode, bits: Bits) -> list[Operand]:
    return [CONDITION if kind is Bool else scalar_destination(bits(16, 7), words_of(kind)) for kind in opcode.results]


def scalar_alu(opcode: Opcode, bits: Bits) -> Layout:
    sources = [CONDITION if kind is Bool else bits.source(8 * n, 8, kind) for n, kind in enumerate(_sources(opcode))]
    return Layout(_scalar_results(opcode, bits) + sources)


def scalar_constant(opcode: Opcode, bits: Bits) -> Layout:
    results, kinds, half = _scalar_results(opcode, bits), _sources(opcode), bits(0, 16)
    constant = immediate(_signed(half) if kinds[-1] is I32 else half, f"{half:#x}")
    if opcode.syntax == "branch":
        return Layout([scalar_register(bits(16, 7), 2), immediate(4 * _signed(half))], branch=_signed(half))
    if opcode.syntax == "hwreg":
        number = {1: "HW_REG_MODE", 2: "HW_REG_STATUS", 3: "HW_REG_TRAPSTS"}.get(half & 63, half & 63)
        which = immediate(half, f"hwreg({number}, {half >> 6 & 31}, {(half >> 11) + 1})")
        if results:
            return Layout([*results, which])
        value = immediate(bits.literal(), f"{bits.literal():#x}") if opcode.literal else scalar_register(bits(16, 7), 1)
        return Layout([which, value])
    return Layout([*results, scalar_register(bits(16, 7), 1), constant] if len(kinds) == 2 else [*results, constant])


def _wait_counts(half: int) -> str:
    counts = (("vmcnt", half & 15, 15), ("expcnt", half >> 4 & 7, 7), ("lgkmcnt", half >> 8 & 15, 15))
    named = " ".join(f"{name}({count})" for name, count, no_wait in counts if count != no_wait)
    return named if named and not half & ~0xF7F else f"{half:#x}"


def program_control(opcode: Opcode, bits: Bits) -> Layout:
    if opcode.syntax == "branch":
        return Layout([], branch=_signed(bits(0, 16)))
    if not _sources(opcode):
        return Layout([], shown=[str(bits(0, 16) or "")] if opcode.timing is Timing.END else None)
    half = bits(0, 16)
    return Layout([immediate(half, _wait_counts(half) if opcode.syntax == "counts" else str(half))], immediate=half)


def scalar_memory(opcode: Opcode, bits: Bits) -> Layout:
    found = [scalar_destination(bits(15, 7), words_of(kind)) for kind in opcode.results]
    if kinds := _sources(opcode):
        offset = immediate(4 * bits(0, 8), f"{bits(0, 8):#x}") if bits(8) else scalar_register(bits(0, 8), 1)
        found += [scalar_register(2 * bits(9, 6), words_of(kinds[0])), offset]
    return Layout(found)


def has_two_encodings(opcode: Opcode) -> bool:
    return opcode.encoding != "VOP3" and not (opcode.scalar_result or opcode.ignores_mask or opcode.literal)


def vector_short(opcode: Opcode, bits: Bits) -> Layout:
    vcc = scalar_register(VCC, 2)
    destination = scalar_destination if opcode.scalar_result else vector_register
    found = [vcc if kind is Bool else destination(bits(17, 8), words_of(kind)) for kind in opcode.results]
    for n, kind in enumerate(_sources(opcode)):
        if kind is Bool:
            found.append(vcc)
        elif n == opcode.literal:
            found.append(immediate(bits.literal(), f"{bits.literal():#x}"))
        elif n == 0:
            found.append(bits.source(0, 9, kind))
        else:
            names_lane = opcode.scalar_result or opcode.ignores_mask
            found.append(operands.source(bits(9, 8) + (0 if names_lane else FIRST_VECTOR), kind))
    return Layout(found, suffix="_e32" if found and has_two_encodings(opcode) else "")


def vector_long(opcode: Opcode, bits: Bits) -> Layout:
    if opcode.encoding != "VOP3" and not has_two_encodings(opcode):
        raise IllegalEncodingError
    has_carry = len(opcode.results) == 2  # its register takes the bits of abs and clamp
    found = [
        scalar_destination(bits(8 * n, 7), 2) if kind is Bool else vector_register(bits(0, 8), words_of(kind))
        for n, kind in enumerate(opcode.results)
    ]
    for n, kind in enumerate(_sources(opcode)):
        source = bits.source(32 + 9 * n, 9, kind)
        if operands.is_float(kind):
            source = operands.modified(source, not has_carry and bool(bits(8 + n)), bool(bits(61 + n)))
        found.append(source)
    flags = {"clamp": 0, "omod": 0}
    if opcode.results and operands.is_float(opcode.results[0]):
        flags = {"clamp": 0 if has_carry else bits(11), "omod": bits(59, 2)}
    modifiers = _named(clamp=flags["clamp"]) + ("", " mul:2", " mul:4", " div:2")[flags["omod"]]
    return Layout(found, flags, "" if opcode.encoding == "VOP3" else "_e64", modifiers=modifiers)


def local_memory(opcode: Opcode, bits: Bits) -> Layout:
    found = [vector_register(bits(56, 8), words_of(kind)) for kind in opcode.results]
    found += [ABSENT if opcode.syntax == "no address" else vector_register(bits(32, 8), 1), immediate(bits(0, 16))]
    found += [vector_register(bits(40 + 8 * n, 8), words_of(kind)) for n, kind in enumerate(_sources(opcode))]
    paired = Pair in opcode.parameters
    offsets = _numbered(offset0=bits(0, 8), offset1=bits(8, 8)) if paired else _numbered(offset=bits(0, 16))
    return Layout(found, {"gds": bits(17)}, modifiers=offsets + _named(gds=bits(17)))


def buffer_memory(opcode: Opcode, bits: Bits) -> Layout:
    if not any(issubclass(kind, Place) for kind in opcode.parameters):
        return Layout([])
    typed, sources = opcode.encoding == "MTBUF", _sources(opcode)
    flags = {"idxen": bits(13), "offen": bits(12), "addr64": bits(15), "glc": bits(14)}
    flags |= {"lds": 0 if typed else bits(16), "tfe": 0 if typed or sources else bits(55)}
    address_words = 2 * flags["addr64"] + flags["idxen"] + flags["offen"]
    if address_words > 2 or (flags["lds"] and (sources or flags["tfe"] or words_of(opcode.results[0]) > 1)):
        raise IllegalEncodingError
    data_words = words_of((sources or opcode.results)[0]) + flags["tfe"]
    data = ABSENT if flags["lds"] else vector_register(bits(40, 8), data_words)
    address = vector_register(bits(32, 8), address_words) if address_words else ABSENT
    place = [address, scalar_register(4 * bits(48, 5), 4), bits.source(56, 8, U32)]
    offset = immediate(bits(0, 12) | (bits(19, 7) << 12 if typed else 0))

    result = data if flags["glc"] or not sources else ABSENT  # an atomic answers only with glc
    modifiers = f" format:{bits(19, 7)}" if typed else ""
    modifiers += _named(idxen=flags["idxen"], offen=flags["offen"], addr64=flags["addr64"])
    modifiers += _numbered(offset=bits(0, 12)) + _named(
        glc=flags["glc"], slc=bits(54), lds=flags["lds"], tfe=flags["tfe"]
    )
    shown = [data.text, address.text or "off", place[1].text, place[2].text]
    found = [result] * len(opcode.results) + place + [offset] + [data] * len(sources)
    return Layout(found, flags, shown=shown, modifiers=modifiers)


@dataclass(frozen=True)
class Encoding:
    name: str
    prefix: str  # the top bits of the first word
    size: int
    opcode: tuple[int, int] = (0, 0)  # the field's lowest bit and its width
    layout: Callable[[Opcode, Bits], Layout] | None = None  # None for graphics


ENCODINGS = (  # a longer prefix comes before a shorter one that it starts with
    Encoding("SOP1", "101111101", 4, (8, 8), scalar_alu),
    Encoding("SOPC", "101111110", 4, (16, 7), scalar_alu),
    Encoding("SOPP", "101111111", 4, (16, 7), program_control),
    Encoding("SOPK", "1011", 4, (23, 5), scalar_constant),
    Encoding("SOP2", "10", 4, (23, 7), scalar_alu),
    Encoding("SMRD", "11000", 4, (22, 5), scalar_memory),
    Encoding("VOP1", "0111111", 4, (9, 8), vector_short),
    Encoding("VOPC", "0111110", 4, (17, 8), vector_short),
    Encoding("VOP2", "0", 4, (25, 6), vector_short),
    Encoding("VOP3", "110100", 8, (17, 9), vector_long),
    Encoding("DS", "110110", 8, (18, 8), local_memory),
    Encoding("MUBUF", "111000", 8, (18, 7), buffer_memory),
    Encoding("MTBUF", "111010", 8, (16, 3), buffer_memory),
    Encoding("interpolation", "110010", 4),
    Encoding("image", "111100", 8),
    Encoding("export", "111110", 8),
)
