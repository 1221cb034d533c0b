"""Integer division. LLVM picks a narrower method by what it knows of the operands, and is wrong in several of them."""

from itertools import count

from lanewise.compiler.ir import Instruction, Module
from lanewise.compiler.ir.instructions import DIVISIONS

ROUTINE = "@__lanewise_"  # in the target's `faults.division`


def use_own_division(module: Module, optimises: bool) -> None:
    """In optimised IR. A constant divisor is left to a back end that `optimises`, which multiplies instead."""
    numbers, declarations = count(), set[str]()
    multiplies = optimises and module.attributes.isdisjoint(("minsize", "optnone"))

    def lowered(division: Instruction) -> list[str] | None:
        (dividend, divisor), operation, kind = division.operands, division.opcode, division.type
        element, is_signed = kind.scalar, operation[0] == "s"
        if element.bits > 64 or (multiplies and all(e.number is not None for e in module.types.elements(divisor))):
            return None
        wide = "i64" if element.bits > 32 else "i32"
        routine = f"{wide} {ROUTINE}{operation}{16 if element.bits <= 16 and not is_signed else wide[1:]}"
        declarations.add(f"declare {routine}({wide}, {wide})")
        steps: list[str] = []

        def step(text: str) -> str:
            steps.append(f"{(name := f'%lanewise.division{next(numbers)}')} = {text}")
            return name

        def divide(*operands: str) -> str:
            if element.text != wide:
                operands = tuple(
                    step(f"{'s' if is_signed else 'z'}ext {element} {each} to {wide}") for each in operands
                )
            value = step(f"call {routine}({wide} {operands[0]}, {wide} {operands[1]})")
            return value if element.text == wide else step(f"trunc {wide} {value} to {element}")

        value = "poison" if kind.count else divide(dividend.text, divisor.text)
        for lane in range(kind.count):
            part = divide(*(step(f"extractelement {each}, i32 {lane}") for each in (dividend, divisor)))
            value = step(f"insertelement {kind} {value}, {element} {part}, i32 {lane}")
        steps[-1] = division.name + steps[-1].removeprefix(value)
        return [each + division.attached("!dbg") for each in steps]

    module.rewrite(DIVISIONS, lowered)
    module.add("\n".join(sorted(declarations)))
