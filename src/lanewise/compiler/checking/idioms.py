"""Accesses that the C++ standard would call a race or a use of undefined bits, but that HIP programs rely on."""

from collections.abc import Hashable

from lanewise.compiler.checking.body import Body
from lanewise.compiler.checking.calls import COLLECTIVE
from lanewise.compiler.checking.plan import GLOBAL, IN_LOCKSTEP, IS_FINAL, LOCAL, MAY_POLL
from lanewise.compiler.checking.provenance import Provenance
from lanewise.compiler.ir import Block, Instruction, Value
from lanewise.compiler.ir.instructions import BINARY, CASTS
from lanewise.gpus.target import Target

# A plain read may show that one of these is not worth making, or give a compare-and-exchange its first guess.
_GUARDED = ("min", "max", "umin", "umax", "fmin", "fmax", "and", "or", "xchg")
_DEPTH = 8  # of the expressions that are compared


class Idioms:
    """Those of OpenCL, which has none."""

    def atomic_spaces(self, access: Instruction) -> set[int]:
        """Those in which a load or a store that is no atomic counts as a relaxed one."""
        return set()

    def traits(self, instruction: Instruction) -> int:
        """For the sites of its accesses."""
        return 0

    def assigns_bit_field(self, store: Instruction) -> bool:
        return False


class HipIdioms(Idioms):
    def __init__(self, body: Body, definitions: dict[str, Instruction], provenance: Provenance, target: Target) -> None:
        instructions = body.instructions()
        self._volatile = body.volatile
        self._definitions = definitions
        self._polled = provenance.polled_spaces
        self._used = {name for each in instructions for name in each.references}
        self._final = _after_the_barriers(body, target)
        self._guesses = self._reads_before_atomics(body)

    def atomic_spaces(self, access: Instruction) -> set[int]:
        return self._polled if access in self._volatile else {GLOBAL, LOCAL} if access in self._guesses else set()

    def traits(self, instruction: Instruction) -> int:
        in_lockstep = instruction in self._volatile
        may_poll = instruction.name in self._used and instruction not in self._guesses
        return IN_LOCKSTEP * in_lockstep | IS_FINAL * (instruction in self._final) | MAY_POLL * may_poll

    def assigns_bit_field(self, store: Instruction) -> bool:
        """The other fields of its word are loaded and stored again, whether or not they have been set."""
        made, steps = self._definitions.get(store.operands[0].text), 0
        while made and made.opcode in ("and", "or"):
            steps += made.opcode == "and" and made.operands[1].number is not None
            made = self._definitions.get(made.operands[0].text)
        return bool(steps and made and made.opcode == "load" and made.address.text == store.address.text)

    def _reads_before_atomics(self, body: Body) -> set[Instruction]:
        guarded: dict[Hashable, list[Instruction]] = {}
        for each in body.instructions():
            if each.opcode == "cmpxchg" or (each.opcode == "atomicrmw" and each.flags[-1] in _GUARDED):
                guarded.setdefault(self._meaning(each.address), []).append(each)
        loads = (each for each in body.instructions() if guarded and each.opcode == "load" and not each.flags)
        return {
            load
            for load in loads
            if any(body.always_precedes(load, atomic) for atomic in guarded.get(self._meaning(load.address), ()))
        }

    def _meaning(self, value: Value, depth: int = _DEPTH) -> Hashable:
        """The same for two values that are computed alike, as when the source spells an element twice."""
        made = self._definitions.get(value.text)
        if not made or not depth or made.opcode not in (*BINARY, *CASTS, "getelementptr", "load", "call"):
            return value.text
        parts = tuple(self._meaning(each, depth - 1) for each in made.operands)
        return parts[0] if made.opcode == "addrspacecast" else (made.opcode, made.callee, made.subject.stride, parts)


def _after_the_barriers(body: Body, target: Target) -> set[Instruction]:
    """The instructions from which no way leads to a barrier of the work-group."""

    def is_barrier(each: Instruction) -> bool:
        name = each.function
        is_builtin = "work_group_" in name or (bool(COLLECTIVE.match(name)) and "sub_group_" not in name)
        return is_builtin or name == target.barrier_intrinsic

    waiting = [block for block in body.blocks if any(map(is_barrier, block.instructions))]
    if not waiting:
        return set()
    earlier: set[Block] = set()
    while waiting:
        waiting += (fresh := set(body.flow.predecessors[waiting.pop()]) - earlier)
        earlier |= fresh
    final = set()
    for block in set(body.blocks) - earlier:
        last = max((at for at, each in enumerate(block.instructions) if is_barrier(each)), default=-1)
        final.update(block.instructions[last + 1 :])
    return final
