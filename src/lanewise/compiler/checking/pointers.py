"""Whether the addresses of buffers may pass from one launch to another, through memory or as integers."""

from lanewise.compiler.checking.plan import LOCAL, PRIVATE
from lanewise.compiler.checking.variables import Private, Privates
from lanewise.compiler.ir import Instruction, Type


def holds_address(kind: Type) -> bool:
    return kind.space not in (LOCAL, PRIVATE) if kind.kind == "pointer" else any(map(holds_address, kind.parts))


def pointer_travels(instructions: list[Instruction], privates: Privates) -> tuple[bool, bool]:
    """Whether the kernel may store an address, and whether it may use one that was stored.

    A pointer variable that is only ever loaded and stored as a pointer does neither.
    """
    stores = loads = False
    punned: set[Private] = set()
    accesses: list[tuple[Private | None, bool]] = []  # of addresses, and whether each is a store
    for instruction in instructions:
        if instruction.opcode in ("ptrtoint", "inttoptr"):
            stores |= holds_address(instruction.operands[0].type)
            loads |= holds_address(instruction.type)
        elif instruction.opcode in ("load", "store"):
            place = privates.place(instruction.address)
            if holds_address(instruction.accessed):
                accesses.append((place[0] if place else None, instruction.opcode == "store"))
            elif place:
                punned.add(place[0])
        elif instruction.calls("llvm.mem"):
            punned.update(place[0] for place in map(privates.place, instruction.operands) if place)
    for private, is_store in accesses:
        if private is None or private.in_window or private in punned:
            stores, loads = stores or is_store, loads or not is_store
    return stores, loads
