"""Gives HIP's kernels the metadata on their parameters' types that OpenCL's have, from the debug information."""

import re
from typing import NamedTuple

from lanewise.compiler.ir import Function, Module, Node, unquote

_QUALIFIERS = {"DW_TAG_const_type": "const", "DW_TAG_restrict_type": "restrict", "DW_TAG_volatile_type": "volatile"}
_INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long"}
_FLOATS = {"16": "half", "32": "float", "64": "double"}
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_OF_THE_HEADERS = {"__half": "half", "__half2": "half2"}


class _Described(NamedTuple):
    spelling: str
    base: str  # in OpenCL C's words, where it has the type
    qualifiers: tuple[str, ...] = ()


def describe_parameters(module: Module, kernels: list[Function]) -> None:
    number, lines = module.free_node(), []
    for kernel in kernels:
        if not (subprogram := module.nodes.get(kernel.attachments.get("!dbg", ""))):
            continue
        types = module.elements(module.nodes[subprogram.fields["type"]].fields["types"])[1:]
        if len(types) != len(kernel.parameters):
            continue
        described = [_describe(module, each) for each in types]
        for kind, texts in {
            "type": [each.spelling for each in described],
            "base_type": [each.base for each in described],
            "type_qual": [" ".join(each.qualifiers) if each.base.endswith("*") else "" for each in described],
        }.items():
            strings = (f'!"{_escaped(text)}"' for text in texts)
            lines.append(f"!{number} = !{{{', '.join(strings)}}}")
            kernel.attachments[f"!kernel_arg_{kind}"] = f"!{number}"
            number += 1
        kernel.change()
    module.add("\n".join(lines))


def _escaped(text: str) -> str:
    return text.replace("\\", r"\5C").replace('"', r"\22")


def _describe(module: Module, name: str) -> _Described:
    """A pointer's qualifiers are its target's, and `restrict`."""
    if not (node := module.nodes.get(name)):
        return _Described("void", "void")
    fields = node.fields
    tag, own = fields.get("tag", ""), unquote(fields.get("name", ""))
    if "!DIBasicType" in node.start:
        return _Described(own, _scalar(own, fields))
    if tag in ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type") or not tag:
        own = own or "(unnamed)"
        return _Described(own, _vector(module, node, own) or _OF_THE_HEADERS.get(own, own))
    inner = _describe(module, fields.get("baseType", ""))
    if tag in _POINTERS:
        qualifiers = () if inner.base.endswith("*") else inner.qualifiers
        return _Described(f"{inner.spelling}*", f"{inner.base}*", qualifiers)
    if qualifier := _QUALIFIERS.get(tag):
        applies = qualifier == "restrict" or not inner.base.endswith("*")
        return inner._replace(qualifiers=inner.qualifiers + (qualifier,) * applies)
    if "DIFlagVector" in fields.get("flags", ""):
        count = module.nodes[module.elements(fields["elements"])[0]].fields["count"]
        return _Described(inner.base + count, inner.base + count)
    return inner._replace(spelling=own or inner.spelling)


def _scalar(name: str, fields: dict[str, str]) -> str:
    encoding, size = fields.get("encoding", ""), fields.get("size", "")
    if encoding == "DW_ATE_float":
        return name if name == "__bf16" else _FLOATS.get(size, name)
    if size not in _INTEGERS or encoding == "DW_ATE_complex_float":
        return name
    return _INTEGERS[size] if encoding.startswith("DW_ATE_signed") else f"u{_INTEGERS[size]}"


def _vector(module: Module, node: Node, name: str) -> str:
    found = re.fullmatch(r"HIP_vector_type<.*, (\d)U?>", name)
    if not found or not (parameters := module.elements(node.fields.get("templateParams", ""))):
        return ""
    return _describe(module, module.nodes[parameters[0]].fields["type"]).base + found[1].replace("1", "")
