"""Replaces each variable that is set once, before any use, by its value.

Clang keeps even parameters in memory. So whatever a helper is given the address of would need a window, and each access
to it a check. LLVM's own passes would also remove the reads of variables that were never set.
"""

from collections import defaultdict

from lanewise.compiler.checking.body import LOCAL_NAME, Blocks, Instruction, successors
from lanewise.compiler.checking.source import Source
from lanewise.compiler.checking.types import Types
from lanewise.model.dominators import immediate_dominators

_ROUNDS = 3  # Each sees through one more level of pointers to variables.


class Dominance:
    def __init__(self, blocks: Blocks) -> None:
        entry = next(iter(blocks))
        _, *tree = immediate_dominators(entry, successors(blocks)).items()
        # A block and those that it dominates get consecutive numbers.
        sizes, starts, free = dict.fromkeys(blocks, 1), {entry: 0}, dict.fromkeys(blocks, 1)
        for label, parent in reversed(tree):
            sizes[parent] += sizes[label]
        for label, parent in tree:
            starts[label] = starts[parent] + free[parent]
            free[parent] += sizes[label]
        self._places = {
            instruction: (starts[label], position, starts[label] + sizes[label])
            for label, block in blocks.items()
            for position, instruction in enumerate(block)
        }

    def always_precedes(self, one: Instruction, other: Instruction) -> bool:
        return self._places[one] < self._places[other] < (self._places[one][2],)


def forward_variables(blocks: Blocks, types: Types, source: Source, keep: bool = False) -> None:
    """For a debugger, it can `keep` the variables and their accesses, although nothing then uses what is loaded."""
    dominance = Dominance(blocks)
    for _ in range(_ROUNDS):
        instructions = [instruction for block in blocks.values() for instruction in block]
        users = defaultdict(list)
        for instruction in instructions:
            for name in LOCAL_NAME.findall(instruction.text):
                users[name].append(instruction)
        stored: dict[Instruction, Instruction] = {}  # for each load, its store
        gone: set[Instruction] = set()
        for alloca in (each for each in instructions if each.opcode == "alloca"):
            store = _only_store(alloca, users[alloca.result], dominance)
            if store and not _dangles(users[alloca.result], source):
                stored |= {user: store for user in users[alloca.result] if user.opcode == "load"}
                gone |= {alloca, *users[alloca.result]}
        if not gone:
            return
        values: dict[str, str] = {}
        for load in filter(stored.__contains__, instructions):
            value = types.value(stored[load].parts[0]).text
            values[load.result] = values.get(value, value)
        for user in {user for name in values for user in users[name]}:
            user.substitute(values)
        for block in () if keep else blocks.values():
            block[:] = [instruction for instruction in block if instruction not in gone]


def _dangles(users: list[Instruction], source: Source) -> bool:
    declared = next((user.parts[3] for user in users if user.opcode == "#dbg_declare"), "")
    return any(source.has_returned(declared, user.location) for user in users if user.opcode in ("load", "store"))


def _only_store(alloca: Instruction, users: list[Instruction], dominance: Dominance) -> Instruction | None:
    """If every other access loads the whole variable, and after that store."""
    kind, pointer = alloca.parts[0], f"ptr addrspace(5) {alloca.result}"
    accesses = [user for user in users if user.opcode[0] != "#" and "@llvm.lifetime." not in user.text]
    others = [user for user in accesses if user.opcode != "load" or user.parts[:2] != [kind, pointer]]
    if len(others) != 1 or (store := others[0]).opcode != "store" or store.parts[1] != pointer:
        return None
    is_whole = store.parts[0].startswith(f"{kind} ") and kind[0] not in "%[{"  # A struct's padding is never stored.
    is_first = all(load is store or dominance.always_precedes(store, load) for load in accesses)
    return store if is_whole and is_first else None
