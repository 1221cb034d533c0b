"""A random kernel's syntax tree. Any expression in it may stand in for another of its type, and no harm comes of it."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
FLOATS = ("float", "double")
_BITS = {"char": 8, "short": 16, "int": 32, "long": 64, "float": 32, "double": 64}


class Type(NamedTuple):
    element: str
    count: int = 1

    def __str__(self) -> str:
        return f"{self.element}{self.count if self.count > 1 else ''}"

    @property
    def bits(self) -> int:
        return _BITS[self.element.removeprefix("u")]

    @property
    def is_float(self) -> bool:
        return self.element in FLOATS

    @property
    def is_signed(self) -> bool:
        return not self.element.startswith("u")

    @property
    def scalar(self) -> "Type":
        return Type(self.element)

    @property
    def signed(self) -> "Type":
        """Integers of the same shape."""
        return self.of(next(name for name in INTEGERS if _BITS.get(name) == self.bits))

    @property
    def unsigned(self) -> "Type":
        return self.of(f"u{self.signed.element}")

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(f"{'f' if self.is_float else 'i' if self.is_signed else 'u'}{self.bits // 8}")

    @property
    def stored_count(self) -> int:
        return 4 if self.count == 3 else self.count

    def of(self, element: str) -> "Type":
        return Type(element, self.count)


INT, UINT = Type("int"), Type("uint")


@dataclass(eq=False)
class Node:
    """`$0` in the text stands for the first child. A block has no text, and may lose any of its children."""

    kind: Type | Literal["statement", "block", "fixed"]
    text: str
    children: list["Node"] = field(default_factory=list)

    def __str__(self) -> str:
        parts = [str(child) for child in self.children]
        if self.kind == "block":
            return "\n".join(parts)
        return re.sub(r"\$(\d+)", lambda slot: parts[int(slot[1])], self.text)


@dataclass
class Case:
    """A kernel and its launch. Every buffer is compared afterwards."""

    seed: int
    tree: Node
    options: str
    global_size: int
    local_size: int
    buffers: list[tuple[Type, np.ndarray]]
    scalars: list[np.generic]

    @property
    def name(self) -> str:
        return f"k{self.seed}"

    @property
    def source(self) -> str:
        return f"#pragma OPENCL FP_CONTRACT OFF\n{self.tree}\n"
