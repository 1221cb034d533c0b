"""From machine code to operations."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial

from msgspec.structs import replace

from lanewise.gpus.amd.encoding import Bits, Encoding, Layout
from lanewise.gpus.amd.meaning import Meaning, Opcode
from lanewise.gpus.amd.operands import LITERAL, IllegalEncodingError, Kind
from lanewise.gpus.amd.wave import Wave
from lanewise.semantics.effects import Effect
from lanewise.semantics.operation import ANYWHERE, Operation, trapping

_GDS = "the global data share (GDS) is not simulated"


@dataclass
class Decoder:
    """Of one generation."""

    title: str
    encodings: Sequence[Encoding]
    numbers: Mapping[str, Mapping[int, str]]  # by encoding: a first number, and the names that follow it
    promoted: Mapping[str, int]  # where each short vector encoding begins among the numbers of VOP3
    gds_only: Collection[int]
    meanings: Mapping[str, Meaning]  # AMD's, with the generation's differences
    _opcodes: dict[tuple[str, int], Opcode] = field(default_factory=dict)

    def decode(self, image: bytes, address: int, end: int) -> Operation:
        words = int.from_bytes(image[address : min(address + 8, end)], "little")
        top = f"{words & 0xFFFFFFFF:032b}"
        encoding = next((encoding for encoding in self.encodings if top.startswith(encoding.prefix)), None)
        if encoding is not None and address + encoding.size <= end:
            if encoding.layout is None:
                reason = f"{encoding.name} instructions are graphics, which is not simulated"
                return trapping(address, encoding.size, reason)
            bits = Bits(encoding, words)
            if encoding.name == "DS" and bits["op"] in self.gds_only:
                return trapping(address, encoding.size, _GDS)
            try:
                opcode = self.opcode(encoding.name, bits["op"])
                layout = encoding.layout(opcode, bits)
                if address + bits.size <= end:
                    operation = _operation(address, opcode, layout, bits)
                    if opcode.name == "s_getpc_b64":
                        operation.points_to = self._address_made(image, operation, end)
                    return operation
            except IllegalEncodingError:
                pass
        return trapping(address, min(4, end - address), f"this is not a {self.title} instruction")

    def opcodes(self) -> list[Opcode]:
        return [self.opcode(*key) for key in sorted(self._names)]

    def opcode(self, encoding: str, number: int) -> Opcode:
        if (key := (encoding, number)) not in self._opcodes:
            promoted = [(short, number - first) for short, first in self.promoted.items() if encoding == "VOP3"]
            own = next((each for each in (key, *promoted) if each in self._names), None)
            if own is None:
                raise IllegalEncodingError
            meaning = self.meanings[self._names[own]]
            traits = {each.name: getattr(meaning, each.name) for each in fields(meaning)}
            self._opcodes[key] = Opcode(**traits, encoding=own[0], number=own[1])
        return self._opcodes[key]

    @cached_property
    def _names(self) -> dict[tuple[str, int], str]:
        return {
            (encoding, number): name
            for encoding, rows in self.numbers.items()
            for first, names in rows.items()
            for number, name in enumerate(names.split(), first)
        }

    def _address_made(self, image: bytes, reading: Operation, end: int) -> int:
        """A compiler adds a constant to the program counter as soon as it has read it."""
        start = reading.address + reading.size
        if start + 8 > end or image[start + 1] != LITERAL:
            return ANYWHERE
        adding = self.decode(image, start, end)
        if adding.mnemonic != "s_add_u32" or not adding.operands[0] == adding.operands[2] == reading.operands[0]:
            return ANYWHERE
        return start + int.from_bytes(image[start + 4 : start + 8], "little", signed=True)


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
        exact=not bits.has_stray_bits,
    )
    if layout.flags.get("gds"):
        return replace(trapping(address, bits.size, _GDS), text=text, exact=operation.exact)
    return operation


def _effects(opcode: Opcode, layout: Layout) -> list[Effect]:
    return Wave(opcode, layout.operands, layout.flags).execute()
