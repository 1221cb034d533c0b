"""Shadows for a probe, which tells whether two builds of a kernel may rightly differ.

In a probe, a bit is also undefined if OpenCL leaves it open, and it stays so when it is stored to a buffer.
"""

import re
from collections.abc import Collection, Sequence

from lanewise.compiler.checking.emitter import Emitter
from lanewise.compiler.checking.plan import GENERIC, GLOBAL, Probe
from lanewise.compiler.checking.shadows import Shadow, Shadows
from lanewise.compiler.ir import Instruction, Tokens, Types, Value
from lanewise.compiler.ir.instructions import expressions

_MANTISSA_BITS = {16: 10, 32: 23, 64: 52}
# Those of one group give the same in any order.
_COMMUTING = [{"add", "sub"}, {"and"}, {"or"}, {"xor"}, {"min"}, {"max"}, {"umin"}, {"umax"}]


class ProbeShadows(Shadows):
    def __init__(self, code: Emitter, instructions: Collection[Instruction], probe: Probe) -> None:
        super().__init__(code)
        atomics = (each for each in instructions if each.opcode in ("atomicrmw", "cmpxchg"))
        operations = {each.flags[-1] if each.opcode == "atomicrmw" else each.opcode for each in atomics}
        zero = code.target.opaque(0).partition("(")[0]  # It is the same in every build.
        self._zeros = {each.name for each in instructions if each.text.startswith(f"{each.name} = {zero}")}
        self._order_is_open = probe == "order"
        self._atomics_commute = any(operations <= group for group in _COMMUTING)

    def __getitem__(self, value: Value) -> Shadow | None:
        casts = () if value.is_local else expressions(value.text, "ptrtoint", self._code.types)
        is_address = any(cast.operands[0].type.space not in (GENERIC, GLOBAL) for cast in casts)
        return self._open(value) if is_address else super().__getitem__(value)

    def follow(self, opcode: str, result: Value, operands: Sequence[Value], detail: str = "") -> None:
        super().follow(opcode, result, operands, detail)
        # Each build lays out its variables in its own way.
        is_address = opcode == "ptrtoint" and operands[0].type.space != GLOBAL
        is_call = opcode == "call" and result.text and not result.type.is_aggregate
        if is_address or (is_call and self._reads_machine(detail) and result.text not in self._zeros):
            self[result] = self._open(result)
        elif opcode == "bitcast" and operands[0].type.scalar.kind == "float":
            bits = self._code.cast("bitcast", self._nan_bits(operands[0]), self._code.types.shadow(result.type))
            self[result] = self._adding(result, bits)
        elif opcode == "shufflevector" and (unset := _unset_elements(operands, detail, self._code.types)):
            kind = self._code.types.shadow(result.type)
            elements = ", ".join(f"{kind.scalar} {-(index in unset)}" for index in range(kind.count))
            self[result] = self._adding(result, Value(kind, f"<{elements}>"))

    def when_stored(self, value: Value) -> Shadow | None:
        """An optimiser may keep a subnormal that the machine would have flushed."""
        code, kind = self._code, value.type.scalar
        if kind.kind == "pointer" and kind.space != GLOBAL:
            return self._open(value)
        if kind.kind != "float":
            return self[value]
        mantissa, bits = (1 << _MANTISSA_BITS[kind.bits]) - 1, self._nan_bits(value)
        is_tiny = code.compare("eq", code.binary("and", code.as_integers(value), _exponent(kind.bits)), 0)
        return self._adding(value, code.select(is_tiny, mantissa, bits) if kind.bits == 32 else bits)

    def when_loaded(self, value: Value, shadow: Shadow) -> Shadow | None:
        """What storing it left open does not matter while it is used as what it is."""
        code, kind = self._code, value.type.scalar
        if kind.kind == "pointer" and kind.space != GLOBAL:
            return None
        if kind.kind != "float":
            return shadow
        is_known = code.compare("eq", code.binary("and", shadow.bits, _exponent(kind.bits)), 0)
        return Shadow(code.select(is_known, 0, shadow.bits), shadow.origin)

    def after_atomic(self, result: Value, stored: Value | None) -> None:
        if self._order_is_open:
            self[result] = self._open(result)
            if stored and not self._atomics_commute:
                self[stored] = self._open(stored)

    def _reads_machine(self, callee: str) -> bool:
        """Whether it may read a clock or the state of the wavefront. Inline assembly has no name."""
        target = self._code.target
        if callee.startswith(target.intrinsic_prefix):
            return not callee.startswith(target.position_intrinsics)
        return not callee or bool(re.match(r"llvm\.read\w*counter", callee))

    def _nan_bits(self, value: Value) -> Value:
        """The sign and the payload, of those elements that are NaN."""
        code, kind = self._code, self._code.types.shadow(value.type)
        is_nan = code.make(value.type.each("i1"), f"fcmp uno {value}, {value.text}")
        return code.select(is_nan, ~_exponent(kind.scalar.bits), Value(kind, "zeroinitializer"))

    def _adding(self, value: Value, bits: Value) -> Shadow:
        known = self.of(value)
        return Shadow(self._code.binary("or", known.bits, bits), known.origin)

    def _open(self, value: Value) -> Shadow:
        kind = self._code.types.shadow(value.type)
        ones = f"{{ {', '.join(f'{part} -1' for part in kind.parts)} }}" if kind.is_aggregate else kind.splat(-1)
        return Shadow(Value(kind, ones), self._code.constant("i32", 0))


def _exponent(bits: int) -> int:
    return (1 << bits - 1) - (1 << _MANTISSA_BITS[bits])


def _unset_elements(operands: Sequence[Value], mask: str, types: Types) -> list[int]:
    """What was poison in the IR reads as zero here. Clang widens a vector of three with an unset fourth element."""
    given = types.read_value(Tokens(mask))
    picks = [pick.text for pick in types.elements(given)] if given.text != "zeroinitializer" else []
    is_widened = operands[0].type.count == 3 and operands[1].text == "zeroinitializer" and picks == [*"0123"]
    return [3] if is_widened else [index for index, pick in enumerate(picks) if not pick.isdigit()]
