"""From machine code to operations."""

from functools import partial

from msgspec.structs import replace

from lanewise.semantics.architecture import ANYWHERE, Operation, trapping
from lanewise.semantics.effects import Effect
from lanewise.gpus.amd.si import instructions  # noqa: F401  (fills the table)
from lanewise.gpus.amd.si.encodings import ENCODINGS, Bits, Encoding, Layout
from lanewise.gpus.amd.si.operands import IllegalEncodingError, Kind
from lanewise.gpus.amd.si.table import OPCODES, Opcode
from lanewise.gpus.amd.si.wave import Wave

_GDS = "the global data share (GDS) is not simulated"
_LITERAL = 0xFF
_GDS_ONLY_OPCODES = {0x19, 0x1A, 0x1B, 0x1C, 0x1D, 0x3F}  # global wave sync, and the ordered counter


def decode(image: bytes, address: int, end: int) -> Operation:
    words = int.from_bytes(image[address : min(address + 8, end)], "little")
    top = f"{words & 0xFFFFFFFF:032b}"
    encoding = next((encoding for encoding in ENCODINGS if top.startswith(encoding.prefix)), None)
    if encoding is not None and address + encoding.size <= end:
        if encoding.layout is None:
            return trapping(
                address, encoding.size, f"{encoding.name} instructions are graphics, which is not simulated"
            )
        bits = Bits(words, encoding.size)
        bits(32 - len(encoding.prefix), len(encoding.prefix))
        number = bits(*encoding.opcode)
        if encoding.name == "DS" and number in _GDS_ONLY_OPCODES:
            return trapping(address, encoding.size, _GDS)
        try:
            opcode = _look_up(encoding, number)
            layout = encoding.layout(opcode, bits)
            if address + bits.size <= end:
                operation = _operation(address, opcode, layout, bits)
                if opcode.name == "s_getpc_b64":
                    operation.points_to = _address_made(image, operation, end)
                return operation
        except IllegalEncodingError:
            pass
    return trapping(address, min(4, end - address), "this is not a Southern Islands instruction")


def _address_made(image: bytes, reading: Operation, end: int) -> int:
    """A compiler adds a constant to the program counter as soon as it has read it."""
    start = reading.address + reading.size
    if start + 8 > end or image[start + 1] != _LITERAL:
        return ANYWHERE
    adding = decode(image, start, end)
    if adding.mnemonic != "s_add_u32" or not adding.operands[0] == adding.operands[2] == reading.operands[0]:
        return ANYWHERE
    return start + int.from_bytes(image[start + 4 : start + 8], "little", signed=True)


def _look_up(encoding: Encoding, number: int) -> Opcode:
    name = encoding.name
    if name == "VOP3" and not 0x140 <= number < 0x180:
        name, first = ("VOP1", 0x180) if number >= 0x180 else ("VOP2", 0x100) if number >= 0x100 else ("VOPC", 0)
        number -= first
    if (name, number) not in OPCODES:
        raise IllegalEncodingError
    return OPCODES[name, number]


def _operation(address: int, opcode: Opcode, layout: Layout, bits: Bits) -> Operation:
    shown = layout.shown or [operand.text for operand in layout.operands]
    text = f"{opcode.name}{layout.suffix} {', '.join(filter(None, shown))}".rstrip() + layout.modifiers
    flags = [f"{name}={value}" for name, value in layout.flags.items() if value]
    vectors = [operand.register + operand.words for operand in layout.operands if operand.kind is Kind.VECTOR]
    operation = Operation(
        address,
        bits.size,
        opcode.name,
        text,
        opcode.timing,
        form=" ".join([opcode.name, *(operand.form for operand in layout.operands), *flags]),
        effects=partial(_effects, opcode, layout),
        operands=[(operand.register, operand.constant) for operand in layout.operands],
        vector_registers=max(vectors, default=0),
        target=None if layout.branch is None else address + 4 + 4 * layout.branch,
        immediate=layout.immediate,
        flops=opcode.flops,
        coherent=bool(layout.flags.get("glc")),
        skippable=not opcode.encoding.startswith("S"),
        trap=opcode.trap,
        exact=not bits.words & ~bits.read & (1 << 8 * bits.size) - 1,
    )
    if layout.flags.get("gds"):
        return replace(trapping(address, bits.size, _GDS), text=text, exact=operation.exact)
    return operation


def _effects(opcode: Opcode, layout: Layout) -> list[Effect]:
    return Wave(opcode, layout.operands, layout.flags).execute()
