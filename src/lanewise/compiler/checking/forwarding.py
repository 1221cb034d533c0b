"""Replaces each variable that is set once, before any use, by its value.

Clang keeps even parameters in memory. So whatever a helper is given the address of would need a window, and each access
to it a check. LLVM's own passes would also remove the reads of variables that were never set.
"""

from collections import defaultdict

from lanewise.compiler.checking.body import Body, precedes
from lanewise.compiler.checking.generic import infer_spaces
from lanewise.compiler.checking.source import Source
from lanewise.compiler.ir import Instruction

_ROUNDS = 5  # Each sees through one more level of pointers to variables.


def forward_variables(body: Body, source: Source, keep: bool = False) -> None:
    """For a debugger, it can `keep` the variables and their accesses, although nothing then uses what is loaded."""
    infer_spaces(body)
    for _ in range(_ROUNDS):
        if not _forward(body, source, keep):
            return
        infer_spaces(body)


def _forward(body: Body, source: Source, keep: bool) -> bool:
    places = body.places()
    users = defaultdict(list)
    for instruction in places:
        for name in instruction.references:
            users[name].append(instruction)
    stored: dict[Instruction, Instruction] = {}  # for each load, its store
    gone: set[Instruction] = set()
    for alloca in (each for each in places if each.opcode == "alloca"):
        accesses = [user for user in users[alloca.name] if user.opcode[0] != "#" and not user.calls("llvm.lifetime.")]
        store = _only_store(alloca, accesses)
        if (
            store
            and all(precedes(body.flow, places[store], places[each]) for each in accesses)
            and not _dangles(users[alloca.name], source)
        ):
            stored |= {load: store for load in accesses if load is not store}
            gone |= {alloca, *users[alloca.name]}
    values: dict[str, str] = {}
    for load in filter(stored.__contains__, places):
        value = stored[load].operands[0].text
        values[load.name] = values.get(value, value)
    for user in {user for name in values for user in users[name]}:
        user.substitute(values)
    for block in () if keep else body.blocks:
        block.instructions = [each for each in block.instructions if each not in gone]
    return bool(gone)


def _dangles(users: list[Instruction], source: Source) -> bool:
    declared = next((user.operands[3].text for user in users if user.opcode == "#dbg_declare"), "")
    return any(source.has_returned(declared, user.location) for user in users if user.opcode in ("load", "store"))


def _only_store(alloca: Instruction, accesses: list[Instruction]) -> Instruction | None:
    """If it stores the whole variable, and every other access loads it. A struct's padding is never stored."""
    for each in accesses:
        is_plain = each.opcode in ("load", "store") and not each.flags
        if not is_plain or each.accessed is not alloca.subject or each.address.text != alloca.name:
            return None
    stores = [each for each in accesses if each.opcode == "store"]
    return stores[0] if len(stores) == 1 and not alloca.subject.is_aggregate else None
