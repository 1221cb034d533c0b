"""Conversions to integers, and choices between floats."""

import re
from itertools import count

from lanewise.compiler.ir import NAME, split

_PLACE = r"(?P<place>, !dbg !\d+|)"
_SATURATING = re.compile(
    rf"^  (?P<result>%{NAME}) = (?:tail )?call [^@\n]*?(?P<kind><\d+ x i\d+>|i\d+) "
    rf"@llvm\.(?P<operation>fpto[su]i)\.sat\.[\w.]+\((?P<operand>.*)\)(?: #\d+)?{_PLACE}.*$",
    re.MULTILINE,
)
_CHOICE = re.compile(
    rf"^  (?P<result>%{NAME}) = select (?:[a-z]+ )*(?P<condition>(?:i1|<\d+ x i1>) %{NAME}), "
    rf"(?P<arms>(?P<kind>float|<\d+ x float>) .*?){_PLACE}(?:, ![^,\n]*)*$",
    re.MULTILINE,
)


def with_plain_conversions(module: str) -> str:
    """Casts saturate while LLVM folds constants. Once it has, the processor's own conversion serves."""
    numbers = count()

    def plain(call: re.Match[str]) -> str:
        result, kind, operation, place = call.group("result", "kind", "operation", "place")
        name, operand = (
            f"%lanewise.converted{next(numbers)}",
            re.sub(r" (noundef|nofpclass\(.*?\))", "", call["operand"]),
        )
        return f"  {name} = {operation} {operand} to {kind}{place}\n  {result} = freeze {kind} {name}{place}"

    return _SATURATING.sub(plain, module)


def with_integer_choices(module: str) -> str:
    """LLVM makes `a > b ? a : b` on floats one instruction, and crashes when it tries to join two of those."""
    numbers = count()

    def by_bits(select: re.Match[str]) -> str:
        result, condition, kind, place = select.group("result", "condition", "kind", "place")
        if "%" not in select["arms"]:
            return select[0]
        name, bits = f"%lanewise.choice{next(numbers)}", kind.replace("float", "i32")
        steps = (
            *(f"{name}.{side} = bitcast {arm} to {bits}" for side, arm in enumerate(split(select["arms"]))),
            f"{name} = select {condition}, {bits} {name}.0, {bits} {name}.1",
            f"{result} = bitcast {bits} {name} to {kind}",
        )
        return "\n".join(f"  {step}{place}" for step in steps)

    return _CHOICE.sub(by_bits, module)
