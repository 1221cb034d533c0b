"""LLVM's types, laid out as on a GPU."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from lanewise.compiler.checking.plan import LOCAL, PRIVATE, UncheckableError
from lanewise.compiler.ir import NAME, split

_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_VALUE_WORDS = (
    "true|false|null|undef|poison|zeroinitializer|splat|getelementptr|inttoptr|ptrtoint|\\w*cast|add|sub|xor|trunc"
)
_ATTRIBUTE = re.compile(rf"(?!(?:{_VALUE_WORDS})$)[a-z_]+(\(.*\))?")


@dataclass(frozen=True, eq=False)
class Type:
    text: str
    kind: Literal["void", "integer", "float", "pointer", "vector", "array", "struct"]
    bits: int = 0
    alignment: int = 1
    parts: tuple["Type", ...] = ()  # a struct's fields, or the one type of all elements
    offsets: tuple[int, ...] = ()
    count: int = 0
    space: int = 0

    def __str__(self) -> str:
        return self.text

    @property
    def size(self) -> int:
        return -(-self.bits // 8)

    @property
    def stride(self) -> int:
        return self.size + -self.size % self.alignment

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "struct")

    @property
    def scalar(self) -> "Type":
        return self.parts[0] if self.kind == "vector" else self

    def part(self, index: int) -> tuple["Type", int]:
        """A field or an element, and its offset."""
        if self.kind == "struct":
            return self.parts[index], self.offsets[index]
        return self.parts[0], index * self.parts[0].stride

    def each(self, scalar: str) -> str:
        """A type of this one's shape."""
        return f"<{self.count} x {scalar}>" if self.kind == "vector" else scalar

    def splat(self, number: int | str) -> str:
        return f"splat ({self.scalar} {number})" if self.kind == "vector" else str(number)


@dataclass(frozen=True)
class Value:
    type: Type
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def number(self) -> int | None:
        """If it is an integer constant."""
        return int(text) if re.fullmatch(r"-?\d+", text := self.text.replace("zeroinitializer", "0")) else None


class Types:
    def __init__(self, module: str) -> None:
        self._bodies = dict(re.findall(rf"^(%{NAME}) = type (.*)$", module, re.MULTILINE))
        self._known: dict[str, Type] = {}
        self.value = cache(self._value)

    def __call__(self, text: str) -> Type:
        if text not in self._known:
            self._known[text] = self._parse(text, self._bodies.get(text, text))
        return self._known[text]

    def _value(self, text: str) -> Value:
        """From a type, any attributes, and a value."""
        kind, *words = split(text, " ")
        if words and words[0].startswith("addrspace("):
            kind += f" {words.pop(0)}"
        while len(words) > 1 and _ATTRIBUTE.fullmatch(words[0]):
            del words[: 1 + (words[0] == "align")]
        return Value(self(kind), " ".join(words))

    def shadow(self, kind: Type) -> Type:
        """Integers in the same shape."""
        if kind.kind == "struct":
            return self(f"{{ {', '.join(self.shadow(part).text for part in kind.parts)} }}")
        if kind.kind == "array":
            return self(f"[{kind.count} x {self.shadow(kind.parts[0])}]")
        return self(kind.each(f"i{kind.scalar.bits}"))

    def _parse(self, text: str, body: str) -> Type:
        if body == "void":
            return Type(text, "void")
        if bits := _FLOAT_BITS.get(body):
            return Type(text, "float", bits, bits // 8)
        if re.fullmatch(r"i\d+", body):
            return Type(text, "integer", int(body[1:]), min(8, _power_of_two_bytes(int(body[1:]))))
        if pointer := re.fullmatch(r"ptr(?: addrspace\(([0-5])\))?", body):
            bits = 32 if (space := int(pointer[1] or 0)) in (LOCAL, PRIVATE) else 64
            return Type(text, "pointer", bits, bits // 8, space=space)
        if sequence := re.fullmatch(r"([<\[])(\d+) x (.*)[>\]]", body):
            count, element = int(sequence[2]), self(sequence[3])
            if sequence[1] == "[":
                return Type(text, "array", 8 * count * element.stride, element.alignment, (element,), count=count)
            bits = count * element.bits
            return Type(text, "vector", bits, _power_of_two_bytes(bits), (element,), count=count)
        if fields := re.fullmatch(r"(<?)\{(.*)\}>?", body):
            return _struct(text, [self(field) for field in split(fields[2])], packed=bool(fields[1]))
        raise UncheckableError(f"it uses the type {text}")


def _power_of_two_bytes(bits: int) -> int:
    return 1 << ((bits - 1) // 8).bit_length()


def _struct(text: str, fields: list[Type], packed: bool) -> Type:
    offsets, end = [], 0
    for field in fields:
        offsets.append(end if packed else end + -end % field.alignment)
        end = offsets[-1] + field.stride
    alignment = 1 if packed else max((field.alignment for field in fields), default=1)
    return Type(text, "struct", 8 * (end + -end % alignment), alignment, tuple(fields), tuple(offsets), len(fields))
