"""An encoding is named bit fields, which both decode and encode."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from lanewise.gpus.amd import operands
from lanewise.gpus.amd.meaning import Opcode
from lanewise.gpus.amd.operands import LITERAL, IllegalEncodingError, Operand


class Layout(Struct):
    """Which operands an instruction has."""

    operands: list[Operand]  # destinations, then sources
    flags: dict[str, int] = {}  # those that change the effects
    suffix: str = ""  # of the mnemonic
    shown: list[str] | None = None  # the operands as the assembler has them, if that is not their order
    modifiers: str = ""
    immediate: int = 0
    branch: int | None = None  # in words from the next instruction


class Encoding(Struct, frozen=True):
    name: str
    prefix: str  # the top bits of the first word
    size: int  # without a literal
    layout: "Callable[[Opcode, Bits], Layout] | None" = None  # None for graphics
    fields: Mapping[str, tuple[int, int]] = {}  # the lowest bit and the width of each

    def encode(self, **values: int) -> int:
        """The other fields are zero."""
        words = int(self.prefix, 2) << 32 - len(self.prefix)
        for name, value in values.items():
            low, width = self.fields[name]
            assert 0 <= value < 1 << width, name
            words |= value << low
        return words


class Bits:
    """An instruction's words. It notes which bits were read, since the others cannot be put into assembly."""

    def __init__(self, encoding: Encoding, words: int) -> None:
        self.encoding = encoding
        self.words = words
        self.size = encoding.size
        self._read = (1 << 32) - (1 << 32 - len(encoding.prefix))

    def __getitem__(self, name: str) -> int:
        return self._take(*self.encoding.fields[name])

    def source(self, name: str, kind: Any) -> Operand:
        code = self[name]
        if code != LITERAL:
            return operands.source(code, kind)
        if self.encoding.size == 8:
            raise IllegalEncodingError  # It has no room for one.
        return operands.literal(self.literal(), kind)

    def literal(self) -> int:
        self.size = 8
        return self._take(32, 32)

    @property
    def has_stray_bits(self) -> bool:
        return bool(self.words & ~self._read & (1 << 8 * self.size) - 1)

    def _take(self, low: int, width: int) -> int:
        mask = (1 << width) - 1
        self._read |= mask << low
        return self.words >> low & mask
