"""Integer division. LLVM picks a narrower method by what it knows of the operands, and is wrong in several of them."""

import re
from itertools import count

from lanewise.compiler.ir import NAME, element_of, split

ROUTINE = "@__lanewise_"  # in the target's `faults.division`

DIVISION = re.compile(
    rf"^  (?P<result>%{NAME}) = (?P<operation>[su](?:div|rem)) (?:exact )?(?P<kind>i\d+|<\d+ x i\d+>) (?P<rest>.*)$",
    re.MULTILINE,
)


def with_own_division(module: str, optimises: bool) -> str:
    """In optimised IR. A constant divisor is left to a back end that `optimises`, which multiplies instead."""
    numbers, declarations = count(), set[str]()
    multiplies = optimises and not re.search(r"^attributes .* (minsize|optnone) ", module, re.MULTILINE)

    def lowered(division: re.Match[str]) -> str:
        result, operation, kind = division.group("result", "operation", "kind")
        dividend, divisor, *metadata = split(division["rest"])
        length, element = element_of(kind)
        bits, is_signed = int(element[1:]), operation[0] == "s"
        if bits > 64 or (multiplies and re.fullmatch(r"-?\d+|splat \(i\d+ -?\d+\)|<(i\d+ -?\d+(, )?)+>", divisor)):
            return division[0]
        wide = "i64" if bits > 32 else "i32"
        routine = f"{wide} {ROUTINE}{operation}{16 if bits <= 16 and not is_signed else wide[1:]}"
        declarations.add(f"declare {routine}({wide}, {wide})")
        steps: list[str] = []

        def step(text: str) -> str:
            steps.append(f"{(name := f'%lanewise.division{next(numbers)}')} = {text}")
            return name

        def divide(*operands: str) -> str:
            if element != wide:
                operands = tuple(
                    step(f"{'s' if is_signed else 'z'}ext {element} {each} to {wide}") for each in operands
                )
            value = step(f"call {routine}({wide} {operands[0]}, {wide} {operands[1]})")
            return value if element == wide else step(f"trunc {wide} {value} to {element}")

        value = "poison" if length else divide(dividend, divisor)
        for lane in range(length):
            part = divide(*(step(f"extractelement {kind} {each}, i32 {lane}") for each in (dividend, divisor)))
            value = step(f"insertelement {kind} {value}, {element} {part}, i32 {lane}")
        steps[-1] = result + steps[-1].removeprefix(value)
        place = "".join(f", {each}" for each in metadata if each.startswith("!dbg"))
        return "\n".join(f"  {each}{place}" for each in steps)

    return "\n".join([DIVISION.sub(lowered, module), *sorted(declarations), ""])
