"""Where a GPU gives just some value, LLVM would conclude that the code never runs, and delete what leads to it."""

from itertools import count

from lanewise.compiler.ir import Instruction, Module, Value
from lanewise.compiler.ir.instructions import DIVISIONS
from lanewise.gpus.target import Target

FRONT_END_FLAGS = ("-fno-strict-float-cast-overflow",)  # A cast out of range would give poison.
LIBRARY_FLAGS = (*FRONT_END_FLAGS, "-no-enable-noundef-analysis")


def make_harmless(module: Module, target: Target) -> None:
    """Before our optimiser runs: a variable that is passed on before it is set, and a divisor of 0."""
    numbers = count()

    def guarded(division: Instruction) -> list[str] | None:
        (dividend, divisor), kind = division.operands, division.type
        if not divisor.is_local and all(each.number != 0 for each in module.types.elements(divisor)):
            return None
        name, place = f"%lanewise.nonzero{next(numbers)}", division.attached("!dbg")
        return [
            f"{name} = call {kind} @llvm.umax({divisor}, {kind} {kind.splat(1)}){place}",
            f"{division.name} = {division.opcode} {dividend}, {name}{place}",
        ]

    def with_frozen_vectors(call: Instruction) -> list[str | Instruction]:
        steps, frozen = [], {}
        for position, argument in enumerate(call.operands):
            if argument.type.kind == "vector" and argument.is_local and not argument.attributes:
                frozen[position] = Value(argument.type, f"%lanewise.frozen{next(numbers)}")
                steps.append(f"{frozen[position].text} = freeze {argument}")
        call.replace_operands(frozen)
        return [*steps, call]

    helpers = (each for each in module.functions.values() if target.kernel_convention not in each.prefix)
    for statement in (*helpers, *module.instructions("noundef")):
        statement.drop("noundef")
    # If an optimiser has seen it, that left poison in the elements that are not set.
    if any(" local_unnamed_addr" in statement.text for statement in module.statements):
        module.rewrite(["call"], with_frozen_vectors, containing="<")
    module.rewrite(DIVISIONS, guarded)
