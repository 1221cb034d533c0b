"""Generic pointers, which C++ uses for `this`, for references and in HIP for everything.

Most plainly come from a pointer into one address space, and their accesses are given that pointer. The others are
tested as the kernel runs. So the machine needs no generic accesses, and every finding names a real address space.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext

from lanewise.compiler.checking.accesses import EVERY_BIT, Accesses
from lanewise.compiler.checking.body import Body
from lanewise.compiler.checking.elements import Assigned
from lanewise.compiler.checking.plan import GENERIC, GLOBAL, READ, WRITE
from lanewise.compiler.checking.shadows import Shadow
from lanewise.compiler.ir import Instruction, Type, Types, Value
from lanewise.compiler.ir.instructions import expression_of
from lanewise.compiler.lowering.generic import casting, finding_space


def infer_spaces(body: Body) -> None:
    """Moves each cast to a generic pointer past the arithmetic on it, and gives accesses the pointer before it."""
    if not any("addrspacecast" in each.text for each in body.instructions()):
        return
    types, origins = body.types, dict[str, Value]()
    holders = {each.name for each in body.instructions() if each.opcode == "alloca" and each.subject.text == "ptr"}

    def specific(pointer: Value) -> Value:
        origin = origins.get(pointer.text) or _specific_constant(pointer, types)
        return Value(origin.type, origin.text, pointer.attributes) if origin else pointer

    def cast(name: str, pointer: Value, like: Instruction) -> Instruction:
        origins[name] = pointer
        return Instruction(f"{name} = addrspacecast {pointer} to ptr{like.attached('!dbg')}", types)

    def rewritten(each: Instruction) -> list[Instruction]:
        if each.opcode == "addrspacecast" and each.type.text == "ptr":
            origins[each.name] = each.operands[0]
        given = {at: each.operands[at] for at in _addresses(each) if each.operands[at].type.text == "ptr"}
        each.replace_operands(found := {at: new for at, old in given.items() if (new := specific(old)) is not old})
        if found and each.opcode == "getelementptr":
            name = each.name
            each.edit(each.text.replace(name, f"{name}.specific", 1))
            return [each, cast(name, Value(each.type, each.name), each)]
        if each.opcode == "store" and each.address.text in holders and each.accessed.space == GLOBAL:
            # A kernel of HIP's stores a global pointer, and loads it again as a generic one.
            made = cast(f"%generic.{len(origins)}{each.address.text[1:]}", each.operands[0], each)
            each.replace_operands({0: Value(made.type, made.name)})
            return [made, each]
        return [each]

    for block in body.blocks:
        block.instructions = [new for each in block.instructions for new in rewritten(each)]
    used = {name for each in body.instructions() for name in each.references}
    for block in body.blocks:
        block.instructions = [each for each in block.instructions if each.name in used or each.name not in origins]


def _addresses(instruction: Instruction) -> list[int]:
    """The positions of the operands that may be pointers into any address space."""
    if instruction.opcode in ("getelementptr", "#dbg_declare") or instruction.calls("llvm.lifetime."):
        return [0]
    return instruction.address_positions


def _specific_constant(pointer: Value, types: Types) -> Value | None:
    made = expression_of(pointer, types)
    if made and made.opcode == "getelementptr" and (base := _specific_constant(made.operands[0], types)):
        made.replace_operands({0: base})
        return Value(base.type, made.text)
    return made.operands[0] if made and made.opcode == "addrspacecast" else None


class GenericAccesses(Accesses):
    """An access through a generic pointer becomes one for each address space, of which a work-item makes one."""

    def cast(self, pointer: Value, kind: Type, name: str) -> None:
        for step in casting(name, pointer, kind) or [f"{name} = addrspacecast {pointer} to {kind}"]:
            self.code.do(step)
        self.shadows.follow("inttoptr", Value(kind, name), [pointer])

    def test(self, pointer: Value, space: int, name: str) -> None:
        """Whether it is into this address space. The machine's own test knows nothing of our windows."""
        result = self.code.make("i1", f"icmp eq {self._space_of(pointer)}, {space}", name)
        self.shadows.follow("call", result, [pointer])

    def load(self, kind: Type, pointer: Value, alignment: int, mark: int = READ, wanted: int = EVERY_BIT) -> Value:
        load = super().load
        return self._result_of(pointer, kind, lambda place: load(kind, place, alignment, mark, wanted))

    def update(self, instruction: Instruction, pointer: Value) -> Value:
        update = super().update
        return self._result_of(pointer, instruction.type, lambda place: update(instruction, place))

    def store(self, value: Value, pointer: Value, alignment: int, mark: int = WRITE, wanted: int = EVERY_BIT) -> None:
        for place in self._in_each_space(pointer):
            super().store(value, place, alignment, mark, wanted)

    def store_elements(self, value: Value, pointer: Value, alignment: int, assigned: Assigned) -> None:
        for place in self._in_each_space(pointer):
            super().store_elements(value, place, alignment, assigned)

    def _space_of(self, pointer: Value) -> Value:
        for step in finding_space(name := self.code.name(), pointer):
            self.code.do(step)
        return self.code.constant("i32", name)

    def _in_each_space(self, pointer: Value) -> Iterator[Value]:
        if pointer.type.space != GENERIC:
            yield pointer
            return
        code, number = self.code, self.code.as_integers(pointer)
        spaces = self._provenance.spaces(pointer)
        found = self._space_of(pointer) if len(spaces) > 1 else None
        spaces += [GLOBAL] if found and GLOBAL not in spaces else []  # for a pointer that is null or wild
        for space in spaces:
            with code.when(code.compare("eq", found, space)) if found else nullcontext():
                place = code.cast("inttoptr", number, f"ptr addrspace({space})")
                self.shadows[place] = self.shadows[pointer]
                self._provenance.inherit(place, pointer)
                if made := self._definitions.get(pointer.text) or expression_of(pointer, code.types):
                    self._definitions[place.text] = made  # for the bounds of the arrays that it indexes
                yield place

    def _result_of(self, pointer: Value, kind: Type, access: Callable[[Value], Value]) -> Value:
        """The branches meet through variables, which the optimiser puts in registers."""
        if pointer.type.space != GENERIC:
            return access(pointer)
        if len(self._provenance.spaces(pointer)) == 1:
            (value,) = map(access, self._in_each_space(pointer))
            return value
        code, kinds = self.code, (kind, self.code.types.shadow(kind), self.code.types("i32"))
        slots = [code.allocate(each, each.alignment) for each in kinds]
        for place in self._in_each_space(pointer):
            value = access(place)
            for part, slot in zip((value, *self.shadows.of(value)), slots, strict=True):
                code.store(part, slot, part.type.alignment)
        value, bits, origin = (code.load(each, slot, each.alignment) for each, slot in zip(kinds, slots, strict=True))
        self.shadows[value] = Shadow(bits, origin) if self._variant.uninitialized else None
        return value
