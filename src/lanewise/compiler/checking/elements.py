"""Accesses to the elements of a vector."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from lanewise.compiler.checking.emitter import Emitter
from lanewise.compiler.checking.plan import MISTAKE
from lanewise.compiler.ir import Instruction, Value


class Assigned(NamedTuple):
    elements: list[int]
    chosen: Value | None = None  # an index that picks one of them as the kernel runs


def check_element(code: Emitter, index: Value, count: int, action: str) -> None:
    with code.when(code.compare("uge", wide := code.resize(index, "i64", "sext"), count)):
        code.mark_values([wide])
        code.mark(MISTAKE, size=count, cause="array-index", action=action)


def element_assignments(instructions: list[Instruction]) -> dict[Instruction, Assigned]:
    """To assign `p->x`, clang loads the vector and stores it again. Gives both, with the elements that change."""
    uses = Counter(name for each in instructions for name in each.references)
    found, load = {}, None
    for change, store in pairwise(instructions):
        if change.opcode not in ("insertelement", "shufflevector"):
            load = change if change.opcode == "load" and change.type.kind == "vector" else None
        if not load or store.opcode != "store" or store.address != load.address:
            continue
        if not uses[load.name]:  # Every element is assigned, so the store is a plain one.
            found[load] = Assigned([*range(load.type.count)])
        elif change is not load and uses[load.name] == uses[change.name] == 1:
            round_trip = Value(load.type, change.name), Value(load.type, load.name)
            if (store.operands[0], change.operands[0]) == round_trip and (assigned := _changed(change)).elements:
                found[load] = found[store] = assigned
    return found


def _changed(change: Instruction) -> Assigned:
    """No elements if the others move."""
    count, index = change.operands[0].type.count, change.operands[2]
    if change.opcode == "insertelement":
        if index.number is None:
            return Assigned([*range(count)], index)
        return Assigned([index.number] if 0 <= index.number < count else [])
    # A mask of all zeros may have been all poison.
    mask = change.types.elements(index) if index.text != "zeroinitializer" else []
    picks = [(place, int(pick.text)) for place, pick in enumerate(mask) if pick.text.isdecimal()]
    if any(place != pick < count for place, pick in picks):
        return Assigned([])
    return Assigned([place for place, pick in picks if pick >= count])
