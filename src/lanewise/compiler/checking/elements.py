"""Accesses to the elements of a vector."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from lanewise.compiler.checking.body import LOCAL_NAME, Instruction
from lanewise.compiler.checking.emitter import Emitter
from lanewise.compiler.checking.plan import MISTAKE
from lanewise.compiler.checking.types import Types, Value


class Assigned(NamedTuple):
    elements: list[int]
    chosen: Value | None = None  # an index that picks one of them as the kernel runs


def check_element(code: Emitter, index: Value, count: int, action: str) -> None:
    with code.when(code.compare("uge", wide := code.resize(index, "i64", "sext"), count)):
        code.mark_values([wide])
        code.mark(MISTAKE, size=count, cause="array-index", action=action)


def element_assignments(instructions: list[Instruction], types: Types) -> dict[Instruction, Assigned]:
    """To assign `p->x`, clang loads the vector and stores it again. Gives both, with the elements that change."""
    uses = Counter(name for each in instructions for name in LOCAL_NAME.findall(each.text))
    found, load = {}, None
    for change, store in pairwise(instructions):
        if change.opcode not in ("insertelement", "shufflevector"):
            load = change if change.opcode == "load" and change.parts[0].startswith("<") else None
        if not load or store.opcode != "store" or store.parts[1] != load.parts[1]:
            continue
        kind = load.parts[0]
        if not uses[load.result]:  # Every element is assigned, so the store is a plain one.
            found[load] = Assigned([*range(types(kind).count)])
        elif change is not load and uses[load.result] == uses[change.result] == 1:
            is_round_trip = (store.parts[0], change.parts[0]) == (f"{kind} {change.result}", f"{kind} {load.result}")
            if is_round_trip and (assigned := _changed(change, types)).elements:
                found[load] = found[store] = assigned
    return found


def _changed(change: Instruction, types: Types) -> Assigned:
    """No elements if the others move."""
    count, index = types.value(change.parts[0]).type.count, types.value(change.parts[2])
    if change.opcode == "insertelement":
        if index.number is None:
            return Assigned([*range(count)], index)
        return Assigned([index.number] if 0 <= index.number < count else [])
    picks = [(place, int(pick)) for place, pick in enumerate(re.findall(r"i32 (\w+)", index.text)) if pick.isdigit()]
    if any(place != pick < count for place, pick in picks):
        return Assigned([])
    return Assigned([place for place, pick in picks if pick >= count])
