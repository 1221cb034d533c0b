"""Decides where each variable lives: in registers, if every access is plainly inside it, or else in a window."""

from collections.abc import Iterator
from dataclasses import dataclass

from lanewise.compiler.checking.body import alignment_of
from lanewise.compiler.checking.plan import (
    FIRST_REGISTER_VARIABLE,
    FIRST_WINDOW,
    FRAME_HOOK,
    MAX_TAGS,
    PRIVATE,
    SPACE_NAMES,
    Frames,
    UncheckableError,
    Variable,
)
from lanewise.compiler.checking.source import BORROWED, Source
from lanewise.compiler.ir import Instruction, Type, Types, Value
from lanewise.compiler.ir.instructions import expression_of
from lanewise.memory.layout import address_in

MAX_REGISTER_BYTES = 1024
MAX_UNROLLED_BYTES = 256  # A longer block is moved in a loop, and so must be in a window.


@dataclass(eq=False)
class Private:
    """An `alloca`."""

    name: str
    type: Type
    alignment: int
    variable: Variable
    in_window: bool = False
    has_lifetime: bool = False
    declaration: Instruction | None = None  # its first; a function that returns a struct into it declares it again
    owner: str = ""  # a location in the call whose return ends it


def give_windows(variables: list[Variable], space: int) -> int:
    """Returns the tag's place in a pointer. It is never 0 or all ones, which stay for null."""
    if len(variables) > MAX_TAGS - 2:
        raise UncheckableError(f"it has more than {MAX_TAGS - 2} arrays in {SPACE_NAMES[space]} memory")
    shift = 32 - max(2, (len(variables) + 1).bit_length())
    for tag, variable in enumerate(variables, 1):
        variable.window, variable.start = FIRST_WINDOW[space] + tag, 1 << shift - 1
        if variable.size >= variable.start:
            raise UncheckableError(f"its arrays in {SPACE_NAMES[space]} memory are too large")
    return shift


def pointer_to(variable: Variable, shift: int | None) -> str:
    """A constant. Without a shift, the pointer has 64 bits."""
    if shift is None:
        return f"inttoptr (i64 {address_in(variable.window, variable.start)} to ptr addrspace({variable.space}))"
    tagged = variable.window - FIRST_WINDOW[variable.space] << shift | variable.start
    return f"inttoptr (i32 {tagged} to ptr addrspace({variable.space}))"


def steps_of(indexing: Instruction) -> Iterator[tuple[Type | None, Value, int]]:
    """For each index of a `getelementptr`: what it picks from, and how many bytes it adds if it is constant."""
    kind = indexing.subject
    first, *others = indexing.operands[1:] or [Value(indexing.types("i32"), "0")]
    yield None, first, (first.number or 0) * kind.stride
    for index in others:
        inner, offset = kind.part(index.number or 0)
        yield kind, index, offset
        kind = inner


def pointee(pointer: Value, definitions: dict[str, Instruction]) -> Type | None:
    if not (found := definitions.get(pointer.text)) or found.opcode not in ("alloca", "getelementptr"):
        return None
    kind = found.subject
    for index in found.operands[2:]:
        kind = kind.part(index.number or 0)[0]
    return kind


def indexed_arrays(pointer: Value, definitions: dict[str, Instruction], types: Types) -> Iterator[tuple[Value, int]]:
    """The indexes that lead to this address and may be past their arrays, with the lengths of those."""
    while (found := definitions.get(pointer.text) or expression_of(pointer, types)) and found.opcode == "getelementptr":
        (_, first, _), *steps = steps_of(found)
        for outer, index, _ in steps:
            if outer and outer.kind == "array" and outer.count and index.number not in range(outer.count):
                yield index, outer.count
        pointer = found.operands[0]
        if first.number != 0:  # Arithmetic may come back from one past an array, or go on into a matrix's next row.
            array = _member_array(pointer, definitions)
            if array and array.parts[0] is found.subject and first.number not in range(array.count):
                yield first, array.count
            return


def _member_array(pointer: Value, definitions: dict[str, Instruction]) -> Type | None:
    """The array in a struct that has decayed to this pointer."""
    decay = definitions.get(pointer.text)
    if not decay or decay.opcode != "getelementptr" or [each.number for each in decay.operands[1:]] != [0, 0]:
        return None
    array, base = decay.subject, decay.operands[0]
    outer = definitions.get(base.text)
    if not outer or outer.opcode not in ("alloca", "getelementptr") or array.kind != "array" or not array.count:
        return None
    # The step to a first member is folded away.
    whole = pointee(base, definitions)
    return array if "struct" in (outer.subject.kind, whole and whole.kind) else None


class Privates:
    def __init__(self, instructions: list[Instruction], source: Source) -> None:
        self.all: list[Private] = []
        self._places: dict[str, tuple[Private, int]] = {}  # pointers at a constant offset
        self._source = source
        for instruction in instructions:
            if instruction.opcode == "alloca":
                self._add(instruction)
            elif instruction.opcode == "#dbg_declare" and (place := self.place(instruction.operands[0])):
                private = place[0]
                private.declaration = private.declaration or instruction
                if not instruction.operands[2].text.startswith(BORROWED):
                    private.owner = private.owner or instruction.operands[3].text
                described = private.declaration.operands[1].text
                private.variable.name, private.variable.declared = source.declaration(described)
        for instruction in instructions:
            if instruction.calls(FRAME_HOOK) and (place := self.place(instruction.operands[0])):
                size, start = (each.number or 0 for each in instruction.operands[2:4])
                place[0].variable.frames, place[0].has_lifetime, place[0].owner = Frames.of(size, start > 0), True, ""
        for instruction in instructions:
            if instruction.opcode[0] != "#":
                self._expose(instruction, self._safe_uses(instruction))
        for instruction in instructions:  # A loop's phi comes before the pointers that it takes.
            if instruction.opcode == "phi":
                self._expose(instruction, [])
        self.shift = give_windows([each.variable for each in self.all if each.in_window], PRIVATE)

    def place(self, pointer: Value) -> tuple[Private, int] | None:
        return self._places.get(pointer.text)

    def ended(self, possible: list[Private], location: str) -> list[Private]:
        """Those whose function has returned."""
        return [each for each in possible if each.in_window and self._source.has_returned(each.owner, location)]

    def follow(self, part: Value, pointer: Value, offset: Value | int) -> None:
        if isinstance(offset, int) and (place := self.place(pointer)):
            self._places[part.text] = place[0], place[1] + offset

    def _add(self, alloca: Instruction) -> None:
        kind = alloca.subject
        if alloca.operands:
            raise UncheckableError("it has an array whose length is not a constant")
        variable = Variable("", PRIVATE, FIRST_REGISTER_VARIABLE + len(self.all), 0, kind.stride)
        private = Private(alloca.name, kind, alloca.alignment, variable, not 0 < kind.stride <= MAX_REGISTER_BYTES)
        self.all.append(private)
        self._places[alloca.name] = private, 0

    def _expose(self, instruction: Instruction, safe: list[Value]) -> None:
        names = instruction.references.copy()
        for pointer in safe:
            names.remove(pointer.text)
        for name in names:
            if name in self._places:
                self._places[name][0].in_window = True

    def _safe_uses(self, instruction: Instruction) -> list[Value]:
        uses: list[tuple[Value, int, int]] = []
        if instruction.opcode in ("load", "store"):
            uses = [(instruction.address, instruction.accessed.size, alignment_of(instruction))]
        elif instruction.opcode == "getelementptr" and (place := self.place(base := instruction.operands[0])):
            steps = list(steps_of(instruction))
            if all(index.number in range(outer.count if outer else 1 << 16) for outer, index, _ in steps):
                self._places[instruction.name] = place[0], place[1] + sum(offset for _, _, offset in steps)
                return [base]
        elif instruction.calls("llvm."):
            name, arguments = instruction.function, instruction.operands
            if name.startswith("llvm.lifetime.") and (place := self.place(arguments[-1])):
                place[0].has_lifetime = True
                return arguments[-1:]
            if name.startswith("llvm.mem") and (size := arguments[2].number or 0) in range(1, MAX_UNROLLED_BYTES + 1):
                uses = [(pointer, size, 1) for pointer in arguments[:2]]
        return [
            pointer
            for pointer, size, alignment in uses
            if (place := self.place(pointer))
            and place[1] + size <= place[0].variable.size
            and place[1] % alignment == 0
            and not self._source.has_returned(place[0].owner, instruction.location)
        ]
