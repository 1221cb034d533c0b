"""Conversions to integers, and choices between floats."""

import re
from itertools import count

from lanewise.compiler.ir import NAME, split

# Out of range a cast gives some value in OpenCL. LLVM's plain conversion gives poison, which deletes code.
SATURATING_CASTS = "-fno-strict-float-cast-overflow"

_PLACE = r"(?P<place>, !dbg !\d+|)"
_SATURATING = re.compile(
    rf"^  (?P<result>%{NAME}) = (?:tail )?call [^@\n]*?(?P<kind><\d+ x i\d+>|i\d+) "
    rf"@llvm\.(?P<operation>fpto[su]i)\.sat\.[\w.]+\((?P<operand>.*)\)(?: #\d+)?{_PLACE}.*$",
    re.MULTILINE,
)
_CHOICE = re.compile(
    rf"^  (?P<result>%{NAME}) = (?P<choice>select [^,\n]*, (?P<kind>float|<\d+ x float>) .*?){_PLACE}(?:, ![^,\n]*)*$",
    re.MULTILINE,
)


def with_plain_conversions(module: str) -> str:
    """In optimised IR, where constants have been folded: the processor's own conversion serves for the rest."""
    numbers = count()

    def plain(call: re.Match[str]) -> str:
        result, kind, operation, place = call.group("result", "kind", "operation", "place")
        name, operand = (
            f"%lanewise.converted{next(numbers)}",
            re.sub(r" (noundef|nofpclass\(.*?\))", "", call["operand"]),
        )
        return f"  {name} = {operation} {operand} to {kind}{place}\n  {result} = freeze {kind} {name}{place}"

    return _SATURATING.sub(plain, module)


def with_fenced_choices(module: str) -> str:
    """LLVM makes `a > b ? a : b` one instruction, and crashes when it tries to join two of those."""
    numbers = count()

    def fenced(select: re.Match[str]) -> str:
        result, choice, kind, place = select.group("result", "choice", "kind", "place")
        if not any("%" in arm for arm in split(choice)[1:]):
            return select[0]
        name = f"%lanewise.choice{next(numbers)}"
        return f"  {name} = {choice}{place}\n  {result} = call {kind} @llvm.arithmetic.fence({kind} {name}){place}"

    return _CHOICE.sub(fenced, module)
