"""Whether the addresses of buffers may pass from one launch to another, through memory or as integers."""

from lanewise.compiler.checking.body import Blocks
from lanewise.compiler.checking.plan import LOCAL, PRIVATE
from lanewise.compiler.checking.types import Type, Types
from lanewise.compiler.checking.variables import Private, Privates


def _holds_address(kind: Type) -> bool:
    return kind.space not in (LOCAL, PRIVATE) if kind.kind == "pointer" else any(map(_holds_address, kind.parts))


def pointer_travels(blocks: Blocks, types: Types, privates: Privates) -> tuple[bool, bool]:
    """Whether the kernel may store an address, and whether it may use one that was stored.

    A pointer variable that is only ever loaded and stored as a pointer does neither.
    """
    stores = loads = False
    punned: set[Private] = set()
    accesses: list[tuple[Private | None, bool]] = []  # of addresses, and whether each is a store
    for instruction in (each for block in blocks.values() for each in block):
        opcode, parts = instruction.opcode, instruction.parts
        if opcode in ("ptrtoint", "inttoptr"):
            given, _, made = parts[0].rpartition(" to ")
            stores |= _holds_address(types.value(given).type)
            loads |= _holds_address(types(made))
        elif opcode in ("load", "store"):
            place = privates.place(types.value(parts[1]))
            if _holds_address(types.value(parts[0]).type):
                accesses.append((place[0] if place else None, opcode == "store"))
            elif place:
                punned.add(place[0])
        elif opcode == "call" and "@llvm.mem" in instruction.text:
            punned.update(place[0] for place in map(privates.place, instruction.call(types)[2]) if place)
    for private, is_store in accesses:
        if private is None or private.in_window or private in punned:
            stores, loads = stores or is_store, loads or not is_store
    return stores, loads
