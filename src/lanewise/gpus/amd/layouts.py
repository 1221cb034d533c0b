"""Which fields of an encoding are which operands. Each generation says where the fields are."""

from typing import Any

from lanewise.gpus.amd import operands
from lanewise.gpus.amd.encoding import Bits, Layout
from lanewise.gpus.amd.meaning import Opcode
from lanewise.gpus.amd.operands import (
    ABSENT,
    CONDITION,
    FIRST_VECTOR,
    IllegalEncodingError,
    Operand,
    immediate,
    scalar_destination,
    scalar_register,
    vector_register,
    words_of,
)
from lanewise.gpus.amd.places import Pair
from lanewise.gpus.amd.registers import VCC
from lanewise.gpus.amd.wave import Place, Wave
from lanewise.semantics.instruction import Timing
from lanewise.semantics.values import I32, U32, Bool


def _sources(opcode: Opcode) -> list[Any]:
    return [kind for kind in opcode.parameters if kind is not Wave and not issubclass(kind, Place)]


def _signed(half: int) -> int:
    return half - (half >> 15 << 16)


def _named(**flags: int) -> str:
    return "".join(f" {name}" for name, value in flags.items() if value)


def _numbered(**fields: int) -> str:
    return "".join(f" {name}:{value}" for name, value in fields.items() if value)


def _scalar_results(opcode: Opcode, bits: Bits) -> list[Operand]:
    return [CONDITION if kind is Bool else scalar_destination(bits["sdst"], words_of(kind)) for kind in opcode.results]


def scalar_alu(opcode: Opcode, bits: Bits) -> Layout:
    sources = [CONDITION if kind is Bool else bits.source(f"src{n}", kind) for n, kind in enumerate(_sources(opcode))]
    return Layout(_scalar_results(opcode, bits) + sources)


def scalar_constant(opcode: Opcode, bits: Bits) -> Layout:
    results, kinds, half = _scalar_results(opcode, bits), _sources(opcode), bits["simm16"]
    constant = immediate(_signed(half) if kinds[-1] is I32 else half, f"{half:#x}")
    if opcode.syntax == "branch":
        return Layout([scalar_register(bits["sdst"], 2), immediate(4 * _signed(half))], branch=_signed(half))
    if opcode.syntax == "hwreg":
        number = {1: "HW_REG_MODE", 2: "HW_REG_STATUS", 3: "HW_REG_TRAPSTS"}.get(half & 63, half & 63)
        which = immediate(half, f"hwreg({number}, {half >> 6 & 31}, {(half >> 11) + 1})")
        if results:
            return Layout([*results, which])
        value = (
            immediate(bits.literal(), f"{bits.literal():#x}") if opcode.literal else scalar_register(bits["sdst"], 1)
        )
        return Layout([which, value])
    return Layout([*results, scalar_register(bits["sdst"], 1), constant] if len(kinds) == 2 else [*results, constant])


def _wait_counts(half: int) -> str:
    counts = (("vmcnt", half & 15, 15), ("expcnt", half >> 4 & 7, 7), ("lgkmcnt", half >> 8 & 15, 15))
    named = " ".join(f"{name}({count})" for name, count, no_wait in counts if count != no_wait)
    return named if named and not half & ~0xF7F else f"{half:#x}"


def program_control(opcode: Opcode, bits: Bits) -> Layout:
    if opcode.syntax == "branch":
        return Layout([], branch=_signed(bits["simm16"]))
    if not _sources(opcode):
        return Layout([], shown=[str(bits["simm16"] or "")] if opcode.timing is Timing.END else None)
    half = bits["simm16"]
    return Layout([immediate(half, _wait_counts(half) if opcode.syntax == "counts" else str(half))], immediate=half)


def scalar_memory(opcode: Opcode, bits: Bits) -> Layout:
    found = [scalar_destination(bits["sdst"], words_of(kind)) for kind in opcode.results]
    if kinds := _sources(opcode):
        offset = (
            immediate(4 * bits["offset"], f"{bits['offset']:#x}") if bits["imm"] else scalar_register(bits["offset"], 1)
        )
        found += [scalar_register(2 * bits["sbase"], words_of(kinds[0])), offset]
    return Layout(found)


def has_two_encodings(opcode: Opcode) -> bool:
    return opcode.encoding != "VOP3" and not (opcode.scalar_result or opcode.ignores_mask or opcode.literal)


def vector_short(opcode: Opcode, bits: Bits) -> Layout:
    vcc = scalar_register(VCC, 2)
    destination = scalar_destination if opcode.scalar_result else vector_register
    found = [vcc if kind is Bool else destination(bits["vdst"], words_of(kind)) for kind in opcode.results]
    for n, kind in enumerate(_sources(opcode)):
        if kind is Bool:
            found.append(vcc)
        elif n == opcode.literal:
            found.append(immediate(bits.literal(), f"{bits.literal():#x}"))
        elif n == 0:
            found.append(bits.source("src0", kind))
        else:
            names_lane = opcode.scalar_result or opcode.ignores_mask
            found.append(operands.source(bits["vsrc1"] + (0 if names_lane else FIRST_VECTOR), kind))
    return Layout(found, suffix="_e32" if found and has_two_encodings(opcode) else "")


def vector_long(opcode: Opcode, bits: Bits) -> Layout:
    if opcode.encoding != "VOP3" and not has_two_encodings(opcode):
        raise IllegalEncodingError
    has_carry = len(opcode.results) == 2  # its register takes the bits of abs and clamp
    found = [
        scalar_destination(bits["carry" if n else "sdst"], 2)
        if kind is Bool
        else vector_register(bits["vdst"], words_of(kind))
        for n, kind in enumerate(opcode.results)
    ]
    for n, kind in enumerate(_sources(opcode)):
        source = bits.source(f"src{n}", kind)
        if operands.is_float(kind):
            source = operands.modified(source, not has_carry and bool(bits[f"abs{n}"]), bool(bits[f"neg{n}"]))
        found.append(source)
    flags = {"clamp": 0, "omod": 0}
    if opcode.results and operands.is_float(opcode.results[0]):
        flags = {"clamp": 0 if has_carry else bits["clamp"], "omod": bits["omod"]}
    modifiers = _named(clamp=flags["clamp"]) + ("", " mul:2", " mul:4", " div:2")[flags["omod"]]
    return Layout(found, flags, "" if opcode.encoding == "VOP3" else "_e64", modifiers=modifiers)


def local_memory(opcode: Opcode, bits: Bits) -> Layout:
    found = [vector_register(bits["vdst"], words_of(kind)) for kind in opcode.results]
    found += [ABSENT if opcode.syntax == "no address" else vector_register(bits["addr"], 1), immediate(bits["offset"])]
    found += [vector_register(bits[f"data{n}"], words_of(kind)) for n, kind in enumerate(_sources(opcode))]
    paired = Pair in opcode.parameters
    offsets = (
        _numbered(offset0=bits["offset0"], offset1=bits["offset1"]) if paired else _numbered(offset=bits["offset"])
    )
    return Layout(found, {"gds": bits["gds"]}, modifiers=offsets + _named(gds=bits["gds"]))


def buffer_memory(opcode: Opcode, bits: Bits) -> Layout:
    if not any(issubclass(kind, Place) for kind in opcode.parameters):
        return Layout([])
    typed, sources = opcode.encoding == "MTBUF", _sources(opcode)
    flags = {name: bits[name] for name in ("idxen", "offen", "addr64", "glc")}
    flags |= {"lds": 0 if typed else bits["lds"], "tfe": 0 if typed or sources else bits["tfe"]}
    address_words = 2 * flags["addr64"] + flags["idxen"] + flags["offen"]
    if address_words > 2 or (flags["lds"] and (sources or flags["tfe"] or words_of(opcode.results[0]) > 1)):
        raise IllegalEncodingError
    data_words = words_of((sources or opcode.results)[0]) + flags["tfe"]
    data = ABSENT if flags["lds"] else vector_register(bits["vdata"], data_words)
    address = vector_register(bits["vaddr"], address_words) if address_words else ABSENT
    place = [address, scalar_register(4 * bits["srsrc"], 4), bits.source("soffset", U32)]
    offset = immediate(bits["offset"] | (bits["format"] << 12 if typed else 0))

    result = data if flags["glc"] or not sources else ABSENT  # an atomic answers only with glc
    modifiers = f" format:{bits['format']}" if typed else ""
    modifiers += _named(idxen=flags["idxen"], offen=flags["offen"], addr64=flags["addr64"])
    modifiers += _numbered(offset=bits["offset"]) + _named(
        glc=flags["glc"], slc=bits["slc"], lds=flags["lds"], tfe=flags["tfe"]
    )
    shown = [data.text, address.text or "off", place[1].text, place[2].text]
    found = [result] * len(opcode.results) + place + [offset] + [data] * len(sources)
    return Layout(found, flags, shown=shown, modifiers=modifiers)
