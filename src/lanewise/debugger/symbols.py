"""A kernel's types, variables and scopes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from lanewise.compiler.checking.plan import GLOBAL, LOCAL, PRIVATE
from lanewise.model.codeobject import SourceLine

Kind = Literal["signed", "unsigned", "float", "pointer", "array", "vector", "struct", "opaque"]


class CommandError(Exception):
    """A command cannot be carried out. The message is the whole answer to it."""


@dataclass(eq=False)
class Type:
    kind: Kind
    size: int
    target: "Type | None" = None  # the elements, or what it points to
    count: int = 0
    space: int = GLOBAL  # of what it points to. A generic pointer passes for a global one.
    members: list[tuple[str, int, "Type"]] = field(default_factory=list)  # with their offsets
    enumerators: dict[int, str] = field(default_factory=dict)
    is_reference: bool = False  # a pointer that stands for what it points to


INT, UINT, LONG, ULONG = Type("signed", 4), Type("unsigned", 4), Type("signed", 8), Type("unsigned", 8)
FLOAT, DOUBLE = Type("float", 4), Type("float", 8)
_SCALARS = {"half": Type("float", 2), "float": FLOAT, "double": DOUBLE}
for _size, _name in zip((1, 2, 4, 8), ("char", "short", "int", "long"), strict=True):
    _SCALARS |= {_name: Type("signed", _size), f"u{_name}": Type("unsigned", _size)}


def pointer_to(target: Type | None, space: int) -> Type:
    return Type("pointer", 4 if space in (LOCAL, PRIVATE) else 8, target, space=space)


def sequence_of(kind: Kind, element: Type, count: int) -> Type:
    return Type(kind, element.size * (4 if (kind, count) == ("vector", 3) else count), element, count)


def type_named(name: str) -> Type | None:
    """A scalar or a vector, as a kernel's metadata spells it."""
    found = re.fullmatch(r"([a-z]+)(2|3|4|8|16|)(?: __attribute__\(\(ext_vector_type\((\d+)\)\)\))?", name)
    if not found or not (scalar := _SCALARS.get(found[1])):
        return None
    return sequence_of("vector", scalar, int(count)) if (count := found[2] or found[3]) else scalar


class Variable(NamedTuple):
    name: str
    type: Type
    line: int
    is_parameter: bool
    slot: int | None = None  # its offset in a work-item's stack frame
    is_indirect: bool = False  # the slot holds a private pointer to it
    offset: int = 0  # from there, for a result that is built in place in the caller's variable
    image_offset: int | None = None  # of a constant


@dataclass(eq=False)
class Scope:
    """A block, a call of a function, or the whole program."""

    parent: "Scope | None"
    function: str = ""
    first_line: int = 0  # of a function
    called_at: SourceLine | None = None
    ranges: list[range] = field(default_factory=list)  # of addresses
    variables: dict[str, Variable] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)  # enumerators
    children: list["Scope"] = field(default_factory=list)

    def innermost(self, address: int) -> "Scope":
        inner = (child for child in self.children if any(address in each for each in child.ranges))
        return child.innermost(address) if (child := next(inner, None)) else self

    def enclosing(self) -> Iterator["Scope"]:
        """From this one outwards, through its callers too."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    @cached_property
    def blocks(self) -> list["Scope"]:
        """From this one outwards, as far as its function."""
        return [self] if self.function or not self.parent else [self, *self.parent.blocks]


class Frame(NamedTuple):
    scope: Scope
    line: SourceLine | None

    @property
    def call(self) -> Scope:
        return self.scope.blocks[-1]


class Statement:
    """A place at which some of a line's code starts."""

    def __init__(self, program: Scope, address: int, line: SourceLine) -> None:
        self.line = line
        self._program = program
        self._address = address

    @cached_property
    def frames(self) -> list[Frame]:
        """The innermost call first."""
        frames = [Frame(self._program.innermost(self._address), self.line)]
        while (call := frames[-1].call).called_at and call.parent:
            frames.append(Frame(call.parent, call.called_at))
        return frames

    @cached_property
    def calls(self) -> tuple[Scope, ...]:
        """The outermost first."""
        return tuple(frame.call for frame in reversed(self.frames))

    @cached_property
    def lines(self) -> frozenset[tuple[Scope, SourceLine | None]]:
        """Those that a work-item here is in the middle of, each with the call that runs it."""
        return frozenset((frame.call, frame.line) for frame in self.frames)

    def continues(self, previous: "Statement") -> bool:
        """Whether it is more of the same line, perhaps after a call has returned."""
        return (self.calls[-1], self.line) in previous.lines
