"""The operand space that all encodings share, and how the assembler spells it."""

import struct
from enum import Enum
from functools import cache
from typing import ClassVar, NamedTuple

from lanewise.gpus.amd.registers import EXEC, GENERAL_SCALARS, M0, SCC, VCC, ZERO
from lanewise.semantics.values import F32, F64, I64, U32, Bool, Float, Value, assemble, split

LITERAL = 255
FIRST_VECTOR = 256


class Half(F32):
    """A float that its register holds in 16 bits."""


class Words(list[U32]):
    """An operand too wide to be a number."""

    bits: ClassVar[int]


class B96(Words):
    bits = 96


class B128(Words):
    bits = 128


class B256(Words):
    bits = 256


class B512(Words):
    bits = 512


OperandType = type[Value] | type[Words]


class IllegalEncodingError(Exception):
    """The bits name no operand, or no instruction."""


class Kind(Enum):
    """What native code has to know of an operand. Its register number and its constant it finds as it runs."""

    VECTOR = "v"
    SCALAR = "s"  # or a constant
    EXEC = "x"  # a scalar destination that overlaps the execution mask
    CONDITION = "c"
    VCC_ZERO = "z"
    EXEC_ZERO = "e"
    LDS_DIRECT = "l"
    ABSENT = "_"


class Operand(NamedTuple):
    kind: Kind
    text: str = ""  # empty if the assembler does not show it
    register: int = ZERO
    constant: int = 0
    words: int = 1
    absolute: bool = False
    negated: bool = False

    @property
    def form(self) -> str:
        return "-" * self.negated + "|" * self.absolute + self.kind.value


ABSENT = Operand(Kind.ABSENT)
CONDITION = Operand(Kind.CONDITION, register=SCC)

_PAIRS = {VCC: "vcc", 108: "tba", 110: "tma", EXEC: "exec"}
_TEMPORARIES = range(112, M0)
_INTEGERS = {128 + n: n for n in range(65)} | {192 + n: -n for n in range(1, 17)}
_FLOATS = dict(enumerate((0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0), 240))
_STATES = {
    251: Operand(Kind.VCC_ZERO, "src_vccz"),
    252: Operand(Kind.EXEC_ZERO, "src_execz"),
    253: Operand(Kind.CONDITION, "src_scc", SCC),
    254: Operand(Kind.LDS_DIRECT, "src_lds_direct"),
}


def words_of(kind: OperandType) -> int:
    return 2 if kind is Bool else kind.bits // 32  # a Bool in a register is a lane mask


def to_words(value: Value | Words) -> list[U32]:
    return value if isinstance(value, Words) else split(value)


def from_words(kind: OperandType, words: list[U32]) -> Value | Words:
    return kind(words) if issubclass(kind, Words) else assemble(kind, words)


def _span(prefix: str, first: int, words: int) -> str:
    return f"{prefix}{first}" if words == 1 else f"{prefix}[{first}:{first + words - 1}]"


def _scalar_name(number: int, words: int) -> str:
    if number % min(words, 4) == 0:
        if number + words <= GENERAL_SCALARS:
            return _span("s", number, words)
        if number in _TEMPORARIES and number + words - 1 in _TEMPORARIES:
            return _span("ttmp", number - _TEMPORARIES.start, words)
        if number & ~1 in _PAIRS and words <= 2:
            return _PAIRS[number & ~1] + ("" if words == 2 else "_hi" if number & 1 else "_lo")
        if number == M0 and words == 1:
            return "m0"
    raise IllegalEncodingError


@cache
def scalar_register(number: int, words: int) -> Operand:
    return Operand(Kind.SCALAR, _scalar_name(number, words), number, words=words)


def scalar_destination(number: int, words: int) -> Operand:
    operand = scalar_register(number, words)
    return operand._replace(kind=Kind.EXEC) if number + words > EXEC else operand


@cache
def vector_register(number: int, words: int) -> Operand:
    if number + words > 256:
        raise IllegalEncodingError
    return Operand(Kind.VECTOR, _span("v", number, words), number, words=words)


def immediate(value: int, text: str = "") -> Operand:
    return Operand(Kind.SCALAR, text, constant=value % 2**64)


def _float_pattern(value: float, kind: OperandType) -> int:
    code = "<e" if kind is Half else "<d" if words_of(kind) == 2 else "<f"
    return int.from_bytes(struct.pack(code, value), "little")


@cache
def source(code: int, kind: OperandType) -> Operand:
    """Any source but a literal."""
    if code >= FIRST_VECTOR:
        return vector_register(code - FIRST_VECTOR, words_of(kind))
    if code in _INTEGERS:
        return immediate(_INTEGERS[code], str(_INTEGERS[code]))
    if code in _FLOATS:
        return immediate(_float_pattern(_FLOATS[code], kind), str(_FLOATS[code]))
    return _STATES.get(code) or scalar_register(code, words_of(kind))


_INLINE_PATTERNS = {n % 2**32 for n in _INTEGERS.values()} | {
    _float_pattern(value, kind) for value in _FLOATS.values() for kind in (F32, Half)
}


def literal(word: int, kind: OperandType) -> Operand:
    # The linker fills in literals that the assembler, left to itself, would make inline constants.
    text = f"lit({word:#x})" if word in _INLINE_PATTERNS else f"{word:#x}"
    if kind is F64:
        return immediate(word << 32, text)
    return immediate(word - (word >> 31 << 32) if kind is I64 else word, text)


def modified(operand: Operand, absolute: bool, negated: bool) -> Operand:
    text = f"|{operand.text}|" if absolute else operand.text
    if negated:
        is_constant = operand.kind is Kind.SCALAR and operand.register == ZERO
        text = f"neg({text})" if is_constant else f"-{text}"
    return operand._replace(text=text, absolute=absolute, negated=negated)


def is_float(kind: OperandType) -> bool:
    return issubclass(kind, Float)
