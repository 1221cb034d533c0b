"""Every Mini instruction, declared once. Decoding, assembly, disassembly and native code follow from this table."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lanewise.gpus.mini import stack
from lanewise.gpus.mini.encoding import FUNCTION, HALF, IMMEDIATE, JOIN, OPCODE, RA, RB, RD, RS, TARGET, TESTED, Field
from lanewise.semantics.effects import (
    ACTIVE,
    NEXT_ADDRESS,
    Access,
    Effect,
    SetVector,
    Space,
    constant_of,
    register_of,
    scalar,
    vector,
)
from lanewise.semantics.instruction import Timing
from lanewise.semantics.values import F64, I32, U32, Bool, first_of, maximum, minimum

LI, ALU, ALUI, CMP, CMPI, LD, ST, BZ, BNZ, JMP, BAR, EXIT = range(1, 13)  # so that a word of zeros traps


class Opcode(NamedTuple):
    mnemonic: str
    number: int
    function: int | None
    fields: tuple[Field, ...]  # its operands, in the assembler's order
    timing: Timing
    effects: Callable[[], list[Effect]]
    syntax: str = ""  # where the operands are more than a list

    def encode(self, *operands: int) -> int:
        bits = sum(field.put(operand) for field, operand in zip(self.fields, operands, strict=True))
        return OPCODE.put(self.number) | FUNCTION.put(self.function or 0) | bits

    def spell(self, *operands: str) -> str:
        return f"{self.mnemonic} {self.syntax.format(*operands) or ', '.join(operands)}".rstrip()


def _quotient(a: I32, b: I32) -> I32:
    """Doubles give it exactly, and hosts have no vector division of integers."""
    return first_of((b == 0, -1), (b == -1, -a), otherwise=I32(F64(a) / F64(b)))


ARITHMETIC: dict[str, Callable[[I32, I32], I32]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": _quotient,
    "rem": lambda a, b: a - _quotient(a, b) * b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "shl": lambda a, b: a << b,
    "shr": lambda a, b: (a.view(U32) >> b).view(I32),
    "sra": lambda a, b: a >> b,
    "min": minimum,
    "max": maximum,
}
COMPARES: dict[str, Callable[[I32, I32], I32]] = {
    "seq": lambda a, b: I32(a == b),
    "sne": lambda a, b: I32(a != b),
    "slt": lambda a, b: I32(a < b),
    "sle": lambda a, b: I32(a <= b),
    "sgt": lambda a, b: I32(a > b),
    "sge": lambda a, b: I32(a >= b),
}
_MULTIPLIER = ("mul", "div", "rem")


def _register(operand: int) -> I32:
    return vector(register_of(operand)).view(I32)


def _constant(operand: int) -> I32:
    return I32(constant_of(operand))


def _result(value: I32 | U32) -> list[Effect]:
    return [SetVector(register_of(0), value.view(U32), ACTIVE), stack.go_on()]


def _compute(meaning: Callable[[I32, I32], I32], second: Callable[[int], I32]) -> list[Effect]:
    return _result(meaning(_register(1), second(2)))


def _access(space: Space, *data: U32) -> Access:
    """Mini addresses words, and the emulator bytes."""
    word = _register(1) + _constant(2)
    origin, high = (scalar(U32, stack.MEMORY + half) if space is Space.GLOBAL else U32(0) for half in (0, 1))
    low = origin + (word.view(U32) << 2)
    return Access(space, low, high + (word >> 30).view(U32) + U32(low < origin), 4, list(data))


def _load(space: Space) -> list[Effect]:
    access = _access(space)
    return [access, *_result(access.result[0])]


def _store(space: Space) -> list[Effect]:
    return [_access(space, _register(0).view(U32)), stack.go_on()]


def _branch(if_zero: bool) -> list[Effect]:
    """Two constants follow its own operands, and say whether each side starts with an exit."""
    condition: Bool = _register(0) == 0 if if_zero else _register(0) != 0
    target = stack.Side(U32(constant_of(1)), constant_of(3) != 0)
    following = stack.Side(U32(NEXT_ADDRESS), constant_of(4) != 0)
    return stack.branch(condition, target, following, U32(constant_of(2)))


def _family(number: int, meanings: dict[str, Callable[[I32, I32], I32]], second: Field) -> list[Opcode]:
    return [
        Opcode(
            mnemonic,
            number,
            function,
            (RD, RA, second),
            Timing.VECTOR_QUARTER if mnemonic in _MULTIPLIER else Timing.VECTOR,
            partial(_compute, meaning, _register if second is RB else _constant),
        )
        for function, (mnemonic, meaning) in enumerate(meanings.items())
    ]


def _load_high() -> list[Effect]:
    return _result(_register(0) & 0xFFFF | _constant(1) << 16)


_MEMORY = "{}, [{}+{}]"
OPCODES = [
    Opcode("li", LI, 0, (RD, IMMEDIATE), Timing.VECTOR, lambda: _result(_constant(1))),
    Opcode("lih", LI, 1, (RD, HALF), Timing.VECTOR, _load_high),
    *_family(ALU, ARITHMETIC, RB),
    *_family(ALUI, ARITHMETIC, IMMEDIATE),
    *_family(CMP, COMPARES, RB),
    *_family(CMPI, COMPARES, IMMEDIATE),
    Opcode("ld", LD, 0, (RD, RA, IMMEDIATE), Timing.LOAD, partial(_load, Space.GLOBAL), _MEMORY),
    Opcode("lds", LD, 1, (RD, RA, IMMEDIATE), Timing.LOCAL_LOAD, partial(_load, Space.LOCAL), _MEMORY),
    Opcode("st", ST, 0, (RS, RA, IMMEDIATE), Timing.STORE, partial(_store, Space.GLOBAL), _MEMORY),
    Opcode("sts", ST, 1, (RS, RA, IMMEDIATE), Timing.LOCAL_STORE, partial(_store, Space.LOCAL), _MEMORY),
    Opcode("bz", BZ, None, (TESTED, TARGET, JOIN), Timing.BRANCH, partial(_branch, if_zero=True)),
    Opcode("bnz", BNZ, None, (TESTED, TARGET, JOIN), Timing.BRANCH, partial(_branch, if_zero=False)),
    Opcode("jmp", JMP, 0, (TARGET,), Timing.BRANCH, lambda: stack.go_to(U32(constant_of(0)))),
    Opcode("bar", BAR, 0, (), Timing.BARRIER, stack.wait_at_barrier),
    Opcode("exit", EXIT, 0, (), Timing.END, stack.leave),
]
_BY_NUMBER = {(opcode.number, opcode.function): opcode for opcode in OPCODES}


class Decoded(NamedTuple):
    opcode: Opcode
    operands: dict[Field, int]

    @property
    def registers(self) -> list[int]:
        return [value for field, value in self.operands.items() if field.kind == "register"]


def decode(word: int) -> Decoded | None:
    """Nothing, if the word is no instruction. Bits outside its fields must be zero."""
    opcode = _BY_NUMBER.get((OPCODE.get(word), FUNCTION.get(word))) or _BY_NUMBER.get((OPCODE.get(word), None))
    if opcode is None:
        return None
    operands = {field: field.get(word) for field in opcode.fields}
    return Decoded(opcode, operands) if opcode.encode(*operands.values()) == word else None
