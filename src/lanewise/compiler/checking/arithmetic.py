"""Marks the integer operations whose result OpenCL leaves undefined."""

from lanewise.compiler.checking.emitter import Emitter
from lanewise.compiler.checking.plan import MISTAKE
from lanewise.compiler.checking.shadows import Shadows
from lanewise.compiler.checking.types import Value


def divide(code: Emitter, shadows: Shadows, opcode: str, a: Value, b: Value, name: str, reports: bool) -> None:
    """Never by 0 or with an overflow, or the optimiser could drop the code around it. Division by 0 gives 0."""
    mistakes = {"division-by-zero": (by_zero := code.compare("eq", b, 0), [b])}
    divisor = code.select(by_zero, 1, b)
    if opcode[0] == "s":
        least = code.compare("eq", a, -(1 << a.type.scalar.bits - 1))
        mistakes["division-overflow"] = (overflows := code.binary("and", least, code.compare("eq", b, -1)), [a, b])
        divisor = code.select(overflows, 1, divisor)
    for cause, (happens, operands) in mistakes.items() if reports else ():
        _report(code, shadows, cause, happens, operands)
    code.select(by_zero, 0, code.binary(opcode, a, divisor), name)


def check_overflow(code: Emitter, shadows: Shadows, opcode: str, a: Value, b: Value) -> None:
    flags = a.type.each("i1")
    both = code.make(
        f"{{ {a.type}, {flags} }}", f"call {{ {a.type}, {flags} }} @llvm.s{opcode}.with.overflow({a}, {b})"
    )
    _report(code, shadows, "signed-overflow", code.make(flags, f"extractvalue {both}, 1"), [a, b])


def _report(code: Emitter, shadows: Shadows, cause: str, happens: Value, operands: list[Value]) -> None:
    for shadow in filter(None, map(shadows.__getitem__, operands)):  # as in a vector's unused element
        happens = code.binary("and", happens, code.compare("eq", shadow.bits, 0))
    with code.when(code.any(happens)):
        code.mark(MISTAKE, cause=cause, action="arithmetic")
