"""C structures, described as text."""

from struct import Struct, calcsize
from typing import Any


class Layout:
    """Fields are `name:code`, in the codes of `struct`. `l` and `L` are a word, and `12x` alone is padding."""

    def __init__(self, fields: str, order: str = "<", word: int = 8) -> None:
        words = str.maketrans("lL", "qQ" if word == 8 else "iI")
        self._fields: dict[str, tuple[int, Struct]] = {}
        self.size = 0
        for field in fields.split():
            name, _, code = field.rpartition(":")
            code = order + code.translate(words)
            if name:
                self._fields[name] = self.size, Struct(code)
            self.size += calcsize(code)

    def offset(self, name: str) -> int:
        return self._fields[name][0]

    def pack(self, /, **values: int | bytes) -> bytes:
        """Missing fields are zero, values without a field are left out, and numbers wrap as they do in C."""
        content = bytearray(self.size)
        for name in values.keys() & self._fields.keys():
            (offset, form), value = self._fields[name], values[name]
            if isinstance(value, int):
                half = 1 << 8 * form.size - 1 if form.format.islower() else 0
                value = (value + half) % (1 << 8 * form.size) - half
            form.pack_into(content, offset, value)
        return bytes(content)

    def unpack(self, content: bytes, start: int = 0) -> dict[str, Any]:
        return {name: form.unpack_from(content, start + offset)[0] for name, (offset, form) in self._fields.items()}
