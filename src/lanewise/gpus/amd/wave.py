"""Operand fetch, modifiers and the execution mask: everything around an instruction's own expression."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from lanewise.gpus.amd import registers
from lanewise.gpus.amd.meaning import Denormals, Opcode
from lanewise.gpus.amd.operands import Half, Kind, Operand, OperandType, Words, to_words, words_of
from lanewise.semantics import effects, floats
from lanewise.semantics.effects import (
    ACTIVE,
    ALWAYS,
    Access,
    Effect,
    Halt,
    MaskChanged,
    SetScalar,
    SetVector,
    Space,
    Stop,
)
from lanewise.semantics.floats import F
from lanewise.semantics.narrow import HALF
from lanewise.semantics.values import (
    F32,
    I8,
    I16,
    U8,
    U16,
    U32,
    U64,
    Bool,
    Float,
    V,
    Value,
    assemble,
    clamp,
    first_of,
    select,
)

T = TypeVar("T", bound=Value | Words)


class Wave:
    """The wavefront as one instruction sees it. It collects that instruction's effects."""

    def __init__(self, opcode: Opcode, operands: Sequence[Operand], flags: Mapping[str, int]) -> None:
        self.opcode = opcode
        self.operands = operands
        self.flags = flags
        self.effects: list[Effect] = []
        self.exec = effects.scalar(U64, registers.EXEC)
        self.vcc = effects.scalar(U64, registers.VCC)
        self.m0 = effects.scalar(U32, registers.M0)
        self.mode = effects.scalar(U32, registers.MODE)
        self.scc = effects.scalar(U32, registers.SCC) != 0

    def execute(self) -> list[Effect]:
        arguments: list[object] = []
        position = len(self.opcode.results)
        for kind in self.opcode.parameters:
            if kind is Wave:
                arguments.append(self)
            elif issubclass(kind, Place):
                arguments.append(kind(self, position))
                position += kind.operand_count
            else:
                arguments.append(self.read(position, kind))
                position += 1
        results: Any = self.opcode.function(*arguments)
        for position, kind in enumerate(self.opcode.results):
            self.write(position, kind, results[position] if isinstance(results, tuple) else results)
        return self.effects

    def do(self, effect: Effect) -> None:
        self.effects.append(effect)

    def access(self, access: Access) -> list[U32]:
        self.do(access)
        return access.result

    def set_scalar(self, register: U32 | int, value: U32 | U64) -> None:
        self.do(SetScalar(U32.of(register), value))

    def set_exec(self, mask: U64) -> None:
        self.set_scalar(registers.EXEC, mask)
        self.do(MaskChanged())

    def trap(self, condition: Bool = ALWAYS) -> None:
        self.do(Stop(Halt.TRAP, condition))

    def mask_of(self, condition: Bool) -> U64:
        return effects.ballot(condition) & self.exec

    def previous(self, kind: type[V]) -> V:
        """What the destination holds now."""
        return self.read(0, kind)

    def read(self, position: int, kind: type[T]) -> T:
        operand = self.operands[position]
        value: Any
        if kind is Bool:
            value = self.scc if operand.kind is Kind.CONDITION else effects.lane_bit(self.read(position, U64))
        elif issubclass(kind, Words):
            value = kind(self.words(position, words_of(kind)))
        elif kind is Half:
            value = self._modify_source(operand, HALF.widen(self.words(position, 1)[0]))
        elif operand.kind in (Kind.SCALAR, Kind.EXEC) and kind.bits == 64:
            value = (effects.scalar(U64, self._register(position)) | effects.constant_of(position)).view(kind)
        else:
            value = assemble(kind, self.words(position, kind.bits // 32))
        if issubclass(kind, Float) and kind is not Half:
            value = self._modify_source(operand, self._flush(value, result=False))
        typed: T = value
        return typed

    def words(self, position: int, count: int) -> list[U32]:
        register = self._register(position)
        match self.operands[position].kind:
            case Kind.VECTOR:
                return [effects.vector(register + word) for word in range(count)]
            case Kind.SCALAR | Kind.EXEC if count == 1:
                return [effects.scalar(U32, register) | U32(effects.constant_of(position))]
            case Kind.SCALAR | Kind.EXEC:
                return [effects.scalar(U32, register + word) for word in range(count)]
            case Kind.CONDITION:
                low = U32(self.scc)
            case Kind.VCC_ZERO:
                low = U32(self.vcc == 0)
            case Kind.EXEC_ZERO:
                low = U32(self.exec == 0)
            case Kind.LDS_DIRECT:
                low = self._lds_direct()
            case Kind.ABSENT:
                low = U32(0)
        return [low] + [U32(0)] * (count - 1)

    def write(self, position: int, kind: OperandType, value: Any) -> None:
        operand = self.operands[position]
        if operand.kind is Kind.ABSENT:
            return
        if operand.kind is Kind.CONDITION:
            self.set_scalar(registers.SCC, U32(value))
            return
        if kind is Bool:
            value = self.mask_of(value)
        elif kind is Half:
            value = HALF.nearest(self._modify_result(value))
        elif issubclass(kind, Float):
            value = self._flush(self._modify_result(value), result=True)
        register, exists = self._indexed(position)
        words = to_words(value)
        if operand.kind is Kind.VECTOR:
            lanes = ALWAYS if self.opcode.ignores_mask else ACTIVE
            for number, word in enumerate(words):
                self.do(SetVector(select(exists, register, 0) + number, word, lanes & exists))
            return
        register = select(exists, register, registers.DISCARD)
        if len(words) == 2:
            self.set_scalar(register, value.view(U64))
        else:
            for number, word in enumerate(words):
                self.set_scalar(register + number, word)
        if operand.kind is Kind.EXEC:
            self.do(MaskChanged())

    def _indexed(self, position: int) -> tuple[U32, Bool]:
        """The operand's register number, and whether the wavefront has that register."""
        register = effects.register_of(position)
        if position not in self.opcode.relative:
            return register, ALWAYS
        operand = self.operands[position]
        count = effects.VECTOR_REGISTERS if operand.kind is Kind.VECTOR else U32(registers.GENERAL_SCALARS)
        return register + self.m0, U64(register) + U64(self.m0) + operand.words <= U64(count)

    def _register(self, position: int) -> U32:
        register, exists = self._indexed(position)
        return select(exists, register, 0)  # as in the hardware, a source out of range is register 0

    def _lds_direct(self) -> U32:
        address = self.m0 & 0xFFFF
        word = self.access(Access(Space.LOCAL, address & ~3, U32(0), 4, once=True, traced=False))[0]
        item, code = word >> (address & 3) * 8, self.m0.field(16, 3)
        narrow = [(code == number, U32(kind(item))) for number, kind in ((0, U8), (1, U16), (4, I8), (5, I16))]
        return first_of(*narrow, otherwise=word)

    def keeps_denormals(self, value: Float, result: bool) -> Bool:
        first = registers.SINGLE_DENORMALS if isinstance(value, F32) else registers.DOUBLE_DENORMALS
        return self.mode.bit(first + result)

    def _flush(self, value: F, result: bool) -> F:
        if self.opcode.denormals is Denormals.KEPT:
            return value
        always = self.opcode.denormals is Denormals.FLUSHED
        return floats.flush(value, ALWAYS if always else ~self.keeps_denormals(value, result))

    def _modify_source(self, operand: Operand, value: F) -> F:
        if operand.absolute:
            value = value.of(abs(value))
        return -value if operand.negated else value

    def _modify_result(self, value: F) -> F:
        if scale := self.flags.get("omod"):
            ignored = self.mode.bit(registers.IEEE) | self.keeps_denormals(value, result=True)
            never_minus_zero = floats.flush(value, ALWAYS) + 0
            value = select(ignored, value, never_minus_zero * (1, 2, 4, 0.5)[scale])
        if self.flags.get("clamp"):
            value = select(value.is_nan & ~self.mode.bit(registers.DX10_CLAMP), value, clamp(value, 0, 1))
        return value


class Place:
    """A parameter that stands for several operands, which together say where in memory an instruction goes."""

    operand_count: ClassVar[int]

    def __init__(self, wave: Wave, position: int) -> None:
        self.wave = wave
        self.position = position
