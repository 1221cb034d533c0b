"""What a module's debug information says about its source."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from posixpath import join, normpath

from lanewise.compiler.checking.plan import Call
from lanewise.compiler.ir import split, unquote

MAX_STRUCT_BYTES = 1 << 20
BORROWED = "!DIExpression(DW_OP_plus_uconst, 0"
"""Starts the location of a variable that lives in the caller's memory: a struct that is passed or returned."""
_STRUCTS = ("DW_TAG_structure_type", "DW_TAG_union_type")


class Source:
    def __init__(self, module: str) -> None:
        self._texts: dict[str, str] = dict(re.findall(r"^(!\d+) = (?:distinct )?!(.*)$", module, re.MULTILINE))
        self._nodes: dict[str, dict[str, str]] = {}
        self.stack = cache(self._stack)

    def node(self, name: str) -> dict[str, str]:
        if name not in self._nodes:
            fields = split(self._texts.get(name, "").partition("(")[2][:-1])
            self._nodes[name] = {key: value for key, _, value in (field.partition(": ") for field in fields)}
        return self._nodes[name]

    def _stack(self, location: str) -> tuple[Call, ...]:
        calls = []
        while node := self.node(location):
            calls.append(self._call(node))
            location = node.get("inlinedAt", "")
        # Clang makes a kernel a stub, which calls a function of the same name.
        return tuple(calls[:-1] if len(calls) > 1 and calls[-1].function == calls[-2].function else calls)

    def has_returned(self, declared: str, location: str) -> bool:
        """Whether a location lies outside the call of the helper in which another lies."""
        callers, stack = self.stack(declared)[1:], self.stack(location)
        return bool(callers and stack and stack[0].line) and stack[1:][-len(callers) :] != callers

    def declaration(self, variable: str) -> tuple[str, Call | None]:
        node = self.node(self.node(variable).get("var", variable))
        return unquote(node.get("name", "")), self._call(node) if "line" in node else None

    def data_bits(self, size: int, names: Iterable[str]) -> int:
        """The bits that belong to a member in a struct of one of these names, or else in every struct of this size."""
        return next((self._data_bits[size, name] for name in (*names, "") if (size, name) in self._data_bits), 0)

    def _call(self, node: dict[str, str]) -> Call:
        scope = self.node(node.get("scope", ""))
        file = self.node(node.get("file") or scope.get("file", ""))
        while "scope" in scope and "name" not in scope:
            scope = self.node(scope["scope"])
        path = normpath(join(unquote(file.get("directory", "")), unquote(file.get("filename", ""))))
        return Call(unquote(scope.get("name", "")), path, int(node.get("line", 0)), int(node.get("column", 0)))

    @cached_property
    def _data_bits(self) -> dict[tuple[int, str], int]:
        masks: dict[tuple[int, str], int] = {}
        for name, text in self._texts.items():
            if re.match(r"DI\w+Type\(tag: DW_TAG_(structure|union|typedef)", text):
                struct = self.node(self.node(name).get("baseType", name))
                size = int(struct.get("size", 0)) // 8
                if struct.get("tag") in _STRUCTS and 0 < size <= MAX_STRUCT_BYTES:
                    for key in ((size, ""), (size, unquote(self.node(name).get("name", "")))):
                        masks[key] = masks.get(key, -1) & self._layout(name)[1]
        return masks

    def _layout(self, name: str) -> tuple[int, int]:
        """A type's size in bits, and those that are no padding."""
        node = self.node(name)
        tag, size = node.get("tag"), int(node.get("size", 0))
        elements = re.findall(r"!\d+", self._texts.get(node.get("elements", ""), ""))
        if tag in _STRUCTS:
            mask = 0 if tag == "DW_TAG_structure_type" or not elements else -1
            for member in map(self.node, elements):
                bits = self._layout(member.get("baseType", ""))[1] << int(member.get("offset", 0))
                mask = mask | bits if tag == "DW_TAG_structure_type" else mask & bits
            return size, mask
        if tag == "DW_TAG_array_type":
            stride, mask = self._layout(node["baseType"])
            is_vector = "DIFlagVector" in node.get("flags", "")
            count = int(self.node(elements[0])["count"]) if is_vector else size // max(stride, 1)
            return size, int.from_bytes(mask.to_bytes(stride // 8, "little") * count, "little")
        return (size, (1 << size) - 1) if size or "baseType" not in node else self._layout(node["baseType"])
