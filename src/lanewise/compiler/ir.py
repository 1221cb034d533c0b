"""Edits to LLVM's textual IR, as clang prints it: one definition, instruction or metadata node a line."""

import re

from msgspec import json

from lanewise.compiler.target import DEFAULT_GROUP_SIZE, MAX_GROUP_SIZE
from lanewise.gpus.target import Target
from lanewise.model.codeobject import BASE_TYPES_SECTION, SOURCES_SECTION

NAME = r'(?:[-\w$.]+|"[^"]*")'
DEFINITION = re.compile(
    rf"^(?P<header>(?P<start>define [^@\n]*)@(?P<name>{NAME})(?P<signature>\(.*))\{{\n(?P<body>(?:.*\n)*?)\}}$",
    re.MULTILINE,
)
_VARIABLES = re.compile(r"^ +#dbg_.*\n|, (?:retainedNodes|retainedTypes|enums|globals): !\d+(?=[,)])", re.MULTILINE)
_TOKEN = re.compile(r'"[^"]*"|[(<\[{]|[)>\]}]|[, ]')


def split(text: str, separator: str = ",") -> list[str]:
    """At the commas, or the spaces, that are outside all brackets and quotes."""
    parts, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "(<[{") - (token[0] in ")>]}")
        if token[0] == separator and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def without_variables(ir: str) -> str:
    """Leaves only the lines of the debug information."""
    return _VARIABLES.sub("", ir).replace("Kind: FullDebug", "Kind: LineTablesOnly")


def element_of(kind: str) -> tuple[int, str]:
    """A vector type's length and element, or 0 and the scalar type."""
    vector = re.fullmatch(r"<(\d+) x (.*)>", kind)
    return (int(vector[1]), vector[2]) if vector else (0, kind)


def internalize(ir: str, target: Target) -> str:
    """Leaves only kernels visible, so that a function inlined everywhere is not also emitted by itself."""
    linkage = "internal|private|weak|weak_odr|linkonce|linkonce_odr|available_externally|dso_local|hidden|protected"
    helper = rf"^define (?![^@\n]*{target.kernel_convention} )(?:(?:{linkage}) )*"
    return re.sub(helper, "define internal ", ir, flags=re.MULTILINE)


def allow_inlining(ir: str) -> str:
    return re.sub(r"^attributes .*", lambda line: re.sub(r" (optnone|noinline)\b", "", line[0]), ir, flags=re.MULTILINE)


def first_free_node(ir: str) -> int:
    """A number above that of every metadata node."""
    return 1 + max(map(int, re.findall(r"^!(\d+) = ", ir, re.MULTILINE)), default=0)


def group_sizes(target: Target, least: int = 1, most: int = DEFAULT_GROUP_SIZE) -> str:
    return f'"{target.group_size_attribute}"="{least},{most}"'


def widen_groups(ir: str, target: Target) -> str:
    """Lifts clang's default bound on the work-group size. Kernels that state another bound keep theirs."""
    return ir.replace(group_sizes(target), group_sizes(target, most=MAX_GROUP_SIZE))


def has_folded_group_size(ir: str, target: Target) -> bool:
    """Whether an optimiser may have relied on the bound already. It leaves the attributes that it inferred behind."""
    return f'"{target.inferred_prefix}' in ir and any(f"@{name}" in ir for name in target.size_intrinsics)


def with_library_setting(ir: str, name: str, value: bool) -> str:
    """Defines a constant that the builtin library reads, and that the optimiser then folds away."""
    return f"{ir}\n@{name} = linkonce_odr hidden addrspace(4) constant i8 {int(value)}\n"


def with_sources(ir: str, sources: dict[str, str]) -> str:
    return _with_section(ir, SOURCES_SECTION, sources)


def with_base_types(ir: str, target: Target) -> str:
    """The code object's own metadata has only the types as they are spelt."""
    nodes = dict(re.findall(r'^(!\d+) = !\{(!".*)\}$', ir, re.MULTILINE))
    kernels = rf"^define [^@\n]*{target.kernel_convention} [^@\n]*@({NAME})\(.*!kernel_arg_base_type (!\d+)"
    types = {
        unquote(kernel): [_type_name(unquote(text)) for text in re.findall(r'"[^"]*"', nodes.get(node, ""))]
        for kernel, node in re.findall(kernels, ir, re.MULTILINE)
    }
    return _with_section(ir, BASE_TYPES_SECTION, types)


def section_directives(section: str, content: object) -> list[str]:
    return [f".pushsection {section}", f".ascii {c_string(json.encode(content))}", ".popsection"]


def _with_section(ir: str, section: str, content: object) -> str:
    lines = section_directives(section, content)
    escaped = (line.replace("\\", r"\5C").replace('"', r"\22") for line in lines)
    return ir + "".join(f'\nmodule asm "{line}"' for line in escaped) + "\n"


def c_string(content: bytes) -> str:
    """A literal that both the preprocessor and the assembler read back as these bytes."""
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], content).decode() + '"'


def _type_name(clang_spelling: str) -> str:
    return re.sub(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)", r"\1", clang_spelling)


def unquote(name: str) -> str:
    unescaped = re.sub(rb"\\([0-9A-F]{2})", lambda match: bytes([int(match[1], 16)]), name.strip('"').encode())
    return unescaped.decode(errors="replace")
