"""Typed values, and how they are shown."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from lanewise.debugger.symbols import CommandError, Type

MAX_ELEMENTS_SHOWN = 200


class Value(NamedTuple):
    """Either it is at an address, and is read only when that is needed, or it has its data."""

    type: Type
    data: bytes = b""
    space: int = 0
    address: int | None = None

    def part(self, kind: Type, offset: int) -> "Value":
        if self.address is None:
            return Value(kind, self.data[offset : offset + kind.size])
        return Value(kind, b"", self.space, self.address + offset)


def value_of(kind: Type, number: float) -> Value:
    """Converts as C does."""
    if kind.kind == "float":
        with np.errstate(all="ignore"):
            return Value(kind, np.array(float(number), f"f{kind.size}").tobytes())
    return Value(kind, (int(number) % 256**kind.size).to_bytes(kind.size, "little"))


def number_in(kind: Type, data: bytes) -> int | float:
    if kind.kind == "float":
        return float(np.frombuffer(data, f"f{kind.size}")[0])
    if kind.kind not in ("signed", "unsigned", "pointer"):
        raise CommandError("not a number: pick an element or a member")
    return int.from_bytes(data, "little", signed=kind.kind == "signed")


def text_of(kind: Type, data: bytes, in_hex: bool = False) -> str:
    return _text(kind, data, in_hex, count(1))


def _text(kind: Type, data: bytes, in_hex: bool, shown: Iterator[int]) -> str:
    if kind.kind == "struct":
        members = (
            f"{name}=" * bool(name) + _text(inner, data[at : at + inner.size], in_hex, shown)
            for name, at, inner in kind.members
        )
        return f"{{{', '.join(members)}}}"
    if kind.kind in ("array", "vector") and (inner := kind.target):
        texts = []
        for at in range(kind.count):
            if next(shown) > MAX_ELEMENTS_SHOWN:
                texts.append("...")
                break
            texts.append(_text(inner, data[at * inner.size : (at + 1) * inner.size], in_hex, shown))
        return f"({','.join(texts)})" if kind.kind == "vector" else f"{{{','.join(texts)}}}"
    if kind.kind == "opaque":
        return f"(raw) 0x{data.hex().upper()}"
    if in_hex or kind.kind == "pointer":
        return hex(int.from_bytes(data, "little"))
    if kind.kind == "float":  # with the fewest digits that tell it from its neighbours
        return str(np.frombuffer(data, f"f{kind.size}")[0]).removesuffix(".0")
    number = int(number_in(kind, data))
    return kind.enumerators.get(number, str(number))
