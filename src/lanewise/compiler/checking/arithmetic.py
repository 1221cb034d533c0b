"""Marks the integer operations whose result OpenCL leaves undefined."""

from lanewise.compiler.checking.emitter import Emitter
from lanewise.compiler.checking.plan import MISTAKE
from lanewise.compiler.checking.shadows import Shadows
from lanewise.compiler.ir import Value


def divide(code: Emitter, shadows: Shadows, opcode: str, a: Value, b: Value, name: str, reports: bool) -> None:
    """Never by 0 or with an overflow, or the optimiser could drop the code around it. Division by 0 gives 0."""
    mistakes = {"division-by-zero": (by_zero := code.compare("eq", b, 0), [b])}
    divisor = code.select(by_zero, 1, b)
    if opcode[0] == "s":
        least = code.compare("eq", a, -(1 << a.type.scalar.bits - 1))
        mistakes["division-overflow"] = (overflows := code.binary("and", least, code.compare("eq", b, -1)), [a, b])
        divisor = code.select(overflows, 1, divisor)
    for cause, (happens, operands) in mistakes.items() if reports else ():
        report(code, shadows, cause, happens, operands)
    code.select(by_zero, 0, code.binary(opcode, a, divisor), name)


def check_overflow(code: Emitter, shadows: Shadows, opcode: str, a: Value, b: Value) -> None:
    flags = a.type.each("i1")
    both = code.make(
        f"{{ {a.type}, {flags} }}", f"call {{ {a.type}, {flags} }} @llvm.s{opcode}.with.overflow({a}, {b})"
    )
    report(code, shadows, "signed-overflow", code.make(flags, f"extractvalue {both}, 1"), [a, b])


def where_defined(code: Emitter, shadows: Shadows, happens: Value, operands: list[Value]) -> Value:
    """An undefined operand, as in a vector's unused element, makes no mistake."""
    for shadow in filter(None, map(shadows.__getitem__, operands)):
        happens = code.binary("and", happens, code.compare("eq", shadow.bits, 0))
    return happens


def report(
    code: Emitter,
    shadows: Shadows,
    cause: str,
    happens: Value,
    operands: list[Value],
    detail: str = "",
    is_signed: bool = True,
) -> None:
    """`detail` says what the work-item does, with the operands of the first faulty element as {0}, {1} and so on."""
    happens, shown = where_defined(code, shadows, happens, operands), operands if detail else []
    with code.when(code.any(happens)):
        code.mark_values([_first(code, happens, operand) for operand in shown])
        kinds = [operand.type.scalar for operand in shown]
        types = tuple(f"{'f' if kind.kind == 'float' else 'i' if is_signed else 'u'}{kind.size}" for kind in kinds)
        code.mark(MISTAKE, cause=cause, action="arithmetic", detail=detail, operands=types)


def _first(code: Emitter, flags: Value, value: Value) -> Value:
    """The first element whose flag is set."""
    if value.type.kind != "vector":
        return value
    chosen = Value(value.type.scalar, "zeroinitializer")
    for index in reversed(range(value.type.count)):
        flag, part = (code.make(each.type.scalar, f"extractelement {each}, i32 {index}") for each in (flags, value))
        chosen = code.select(flag, part, chosen)
    return chosen
