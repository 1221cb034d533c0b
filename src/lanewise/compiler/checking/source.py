"""What a module's debug information says about its source."""

from collections.abc import Iterable
from functools import cache, cached_property, reduce
from operator import and_, or_
from posixpath import join, normpath

from lanewise.compiler.checking.plan import Call
from lanewise.compiler.ir import Instruction, Module, unquote
from lanewise.model.codeobject import Dialect
from lanewise.model.names import short_name

MAX_STRUCT_BYTES = 1 << 20
BORROWED = "!DIExpression(DW_OP_plus_uconst, 0"
"""Starts the location of a variable that lives in the caller's memory: a struct that is passed or returned."""
_STRUCTS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_MEMBERS = ("DW_TAG_member", "DW_TAG_inheritance")


class Source:
    def __init__(self, module: Module, dialect: Dialect = "") -> None:
        self._module = module
        self._dialect = dialect
        self.stack = cache(self._stack)

    def node(self, name: str) -> dict[str, str]:
        return self._module.nodes[name].fields if name in self._module.nodes else {}

    def _stack(self, location: str) -> tuple[Call, ...]:
        calls = []
        while node := self.node(location):
            calls.append(self._call(node))
            location = node.get("inlinedAt", "")
        # Clang makes a kernel a stub, which calls a function of the same name.
        has_stub = not self._dialect and len(calls) > 1 and calls[-1].function == calls[-2].function
        return tuple(calls[:-1] if has_stub else calls)

    def has_attribute(self, call: Instruction, attribute: str) -> bool:
        groups = (self._module.groups.get(name) for name in call.suffix)
        return any(group and attribute in group.attributes for group in groups)

    def shown_stack(self, location: str) -> tuple[Call, ...]:
        """A function's prologue belongs to its call."""
        stack = self.stack(location)
        return stack[1:] if self._dialect and len(stack) > 1 and not stack[0].line else stack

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
        symbol = unquote(scope.get("linkageName", "")) if self._dialect else ""
        function = short_name(symbol) if symbol.startswith("_Z") else unquote(scope.get("name", ""))
        return Call(function, path, int(node.get("line", 0)), int(node.get("column", 0)))

    @cached_property
    def _data_bits(self) -> dict[tuple[int, str], int]:
        masks: dict[tuple[int, str], int] = {}
        for name, node in self._module.nodes.items():
            if "Type(tag: " in node.text and node.fields["tag"] in (*_STRUCTS, "DW_TAG_typedef"):
                struct = self.node(self.node(name).get("baseType", name))
                size = int(struct.get("size", 0)) // 8
                if struct.get("tag") in _STRUCTS and 0 < size <= MAX_STRUCT_BYTES:
                    # The IR's name for a template's instance has no arguments.
                    for key in ((size, ""), (size, unquote(node.fields.get("name", "")).partition("<")[0])):
                        masks[key] = masks.get(key, -1) & self._layout(name)[1]
        return masks

    def _layout(self, name: str) -> tuple[int, int]:
        """A type's size in bits, and those that are no padding."""
        node = self.node(name)
        tag, size = node.get("tag"), int(node.get("size", 0))
        elements = self._module.elements(node.get("elements", ""))
        if tag in _STRUCTS:
            is_union = tag == "DW_TAG_union_type"
            masks = [self._member_bits(member) for member in map(self.node, elements) if _takes_room(member)]
            mask = reduce(and_ if is_union else or_, masks) if masks else 0
            return size, mask
        if tag == "DW_TAG_array_type":
            stride, mask = self._layout(node["baseType"])
            is_vector = "DIFlagVector" in node.get("flags", "")
            count = int(self.node(elements[0])["count"]) if is_vector else size // max(stride, 1)
            return size, int.from_bytes(mask.to_bytes(stride // 8, "little") * count, "little")
        return (size, (1 << size) - 1) if size or "baseType" not in node else self._layout(node["baseType"])

    def _member_bits(self, member: dict[str, str]) -> int:
        is_bit_field = "DIFlagBitField" in member.get("flags", "")
        bits = (1 << int(member.get("size", 0))) - 1 if is_bit_field else self._layout(member.get("baseType", ""))[1]
        return bits << int(member.get("offset", 0))


def _takes_room(member: dict[str, str]) -> bool:
    """A method or a static member does not."""
    return member.get("tag") in _MEMBERS and "DIFlagStaticMember" not in member.get("flags", "")
