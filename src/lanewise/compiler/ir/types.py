"""Types with their layout in memory, and values with their types."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from lanewise.compiler.ir.tokens import Tokens, UnreadableError, unquote

_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_TYPES = {*_FLOAT_BITS, "void", "ptr", "label", "metadata", "token", "target", "fp128", "x86_fp80", "ppc_fp128"}
_CONSTANTS = {"true", "false", "null", "none", "undef", "poison", "zeroinitializer", "blockaddress"}
_EXPRESSIONS = {"getelementptr", "inttoptr", "ptrtoint", "ptrtoaddr", "bitcast", "addrspacecast", "trunc", "splat"}
_EXPRESSIONS |= {"add", "sub", "xor", "extractelement", "insertelement", "shufflevector"}


@dataclass(frozen=True, eq=False)
class Type:
    text: str
    kind: Literal["void", "integer", "float", "pointer", "vector", "array", "struct", "other"]  # which has no layout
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

    def contents(self) -> "set[Type]":
        """Itself, and all that it is made of."""
        return {self}.union(*(part.contents() for part in set(self.parts)))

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


class Value(Struct, frozen=True):
    type: Type
    text: str  # empty for a declaration's parameter
    attributes: tuple[str, ...] = ()  # of a parameter or an argument

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def in_full(self) -> str:
        return " ".join(filter(None, (self.type.text, *self.attributes, self.text)))

    @property
    def is_local(self) -> bool:
        return self.text.startswith("%")

    @property
    def number(self) -> int | None:
        """If it is an integer constant."""
        text = "0" if self.text == "zeroinitializer" else self.text
        return int(text) if text.removeprefix("-").isdecimal() else None

    @property
    def string(self) -> str | None:
        """If it is one, without its last NUL."""
        if self.text == "zeroinitializer":
            return ""
        return unquote(self.text[1:]).removesuffix("\0") if self.text.startswith('c"') else None


def argument_of(keyword: str, phrases: tuple[str, ...] | list[str]) -> str:
    """The 4 of `align 4` or of `addrspace(4)`, if there is such a phrase."""
    for phrase in phrases:
        if phrase.startswith((f"{keyword} ", f"{keyword}(")):
            return phrase[len(keyword) + 1 : -1 if phrase[len(keyword)] == "(" else None]
    return ""


def is_type(token: str) -> bool:
    """Whether one begins with it."""
    return token in _TYPES or token.startswith(("%", "<", "[", "{")) or (token[:1] == "i" and token[1:].isdecimal())


class Types:
    """Those of one module. Each is made once, so `is` compares them."""

    def __init__(self) -> None:
        self.named: dict[str, str] = {}  # what follows `= type`
        self._pointer_bits: dict[int, int] = {}
        self._known: dict[str, Type] = {}

    def lay_out(self, data_layout: str) -> None:
        pointers = (part[1:].split(":") for part in data_layout.split("-") if part.startswith("p"))
        self._pointer_bits = {int(space or 0): int(bits) for space, bits, *_ in pointers}

    def __call__(self, text: str) -> Type:
        if text not in self._known:
            self._known[text] = Type(text, "other")  # in case it contains itself
            self._known[text] = self._parse(text, Tokens(self.named.get(text, text)))
        return self._known[text]

    def read(self, tokens: Tokens) -> Type:
        start, first = tokens.at, tokens.next
        tokens.skip()
        if first == "target" or (first == "ptr" and tokens.accept("addrspace")):
            tokens.skip()
        return self(tokens.since(start))

    def read_value(self, tokens: Tokens, kind: Type | None = None) -> Value:
        """A type unless it is given, any attributes, and the value if there is one."""
        kind = kind or (self("metadata") if tokens.next.startswith("!") else self.read(tokens))
        if kind.text == "metadata":
            return Value(kind, tokens.until(",", ")"))
        attributes: tuple[str, ...] = ()
        while (token := tokens.next) not in ("", ",", ")"):
            start = tokens.at
            if token[0] in "%@":
                return Value(kind, tokens.take(), attributes)
            if token in _EXPRESSIONS:
                while tokens.next != "(":
                    tokens.phrase()
            elif token not in _CONSTANTS and (token[0] == '"' or (token[0].isalpha() and token[-1] != '"')):
                attributes += (tokens.phrase(),)
                continue
            elif token == "blockaddress":
                tokens.take()
            tokens.skip()
            return Value(kind, tokens.since(start), attributes)
        return Value(kind, "", attributes)

    def elements(self, constant: Value) -> list[Value]:
        """Of a constant vector. Any other value is its own only element."""
        kind, tokens = constant.type, Tokens(constant.text)
        if kind.kind == "vector" and constant.text in ("zeroinitializer", "undef", "poison"):
            return [Value(kind.scalar, constant.text)] * kind.count
        if (is_splat := tokens.accept("splat")) or (kind.kind == "vector" and tokens.next == "<"):
            return tokens.listed(lambda: self.read_value(tokens)) * (kind.count if is_splat else 1)
        return [constant]

    def shadow(self, kind: Type) -> Type:
        """Integers in the same shape."""
        if kind.kind == "struct":
            return self(f"{{ {', '.join(self.shadow(part).text for part in kind.parts)} }}")
        if kind.kind == "array":
            return self(f"[{kind.count} x {self.shadow(kind.parts[0])}]")
        return self(kind.each(f"i{kind.scalar.bits}"))

    def _parse(self, text: str, tokens: Tokens) -> Type:
        first = tokens.next
        if first == "void":
            return Type(text, "void")
        if bits := _FLOAT_BITS.get(first):
            return Type(text, "float", bits, bits // 8)
        if first[:1] == "i" and first[1:].isdecimal():
            return Type(text, "integer", int(first[1:]), min(8, _power_of_two_bytes(int(first[1:]))))
        if first == "ptr":
            space = tokens.all[3] if tokens.all[1] else "0"
            if not space.isdecimal():
                raise UnreadableError("an address space without a number", text)
            bits = self._pointer_bits.get(int(space), self._pointer_bits.get(0, 64))
            return Type(text, "pointer", bits, _power_of_two_bytes(bits), space=int(space))
        if first in ("<", "[") and tokens.all[1].isdecimal():
            _, count, _, element = tokens.take(), int(tokens.take()), tokens.take(), self.read(tokens)
            if first == "[":
                return Type(text, "array", 8 * count * element.stride, element.alignment, (element,), count=count)
            bits = count * element.bits
            return Type(text, "vector", bits, _power_of_two_bytes(bits), (element,), count=count)
        packed = tokens.accept("<")
        if tokens.next == "{":
            return _struct(text, tokens.listed(lambda: self.read(tokens)), packed)
        return Type(text, "other")


def _power_of_two_bytes(bits: int) -> int:
    return 1 << ((bits - 1) // 8).bit_length()


def _struct(text: str, fields: list[Type], packed: bool) -> Type:
    offsets, end = [], 0
    for field in fields:
        offsets.append(end if packed else end + -end % field.alignment)
        end = offsets[-1] + field.stride
    alignment = 1 if packed else max((field.alignment for field in fields), default=1)
    return Type(text, "struct", 8 * (end + -end % alignment), alignment, tuple(fields), tuple(offsets), len(fields))
