"""The fields of an instruction word. Each fills whole hexadecimal digits, so a word can be read by eye."""

from typing import NamedTuple

REGISTERS = 16
PRELOADED = {"ctaid": 13, "ntid": 14, "tid": 15}
NEVER = 0xFFF  # in place of a reconvergence point: the lanes exit without meeting again
MAX_INSTRUCTIONS = NEVER


class Field(NamedTuple):
    name: str
    kind: str  # register, number or label
    low: int
    bits: int
    signed: bool = False

    @property
    def values(self) -> range:
        least = -(1 << self.bits - 1) * self.signed
        return range(least, least + (1 << self.bits))

    def get(self, word: int) -> int:
        least = self.values.start
        return ((word >> self.low) - least) % (1 << self.bits) + least

    def put(self, value: int) -> int:
        return value % (1 << self.bits) << self.low


OPCODE = Field("opcode", "number", 28, 4)
FUNCTION = Field("function", "number", 24, 4)
RD = Field("rd", "register", 20, 4)  # written
RS = Field("rs", "register", 20, 4)  # stored
RA = Field("ra", "register", 16, 4)
RB = Field("rb", "register", 0, 4)
IMMEDIATE = Field("imm", "number", 0, 16, signed=True)
HALF = Field("half", "number", 0, 16)
TESTED = Field("rt", "register", 24, 4)
TARGET = Field("target", "label", 12, 12)
JOIN = Field("join", "label", 0, 12)
