"""Gives each kernel of an x86 module an entry point that runs whole work-groups, through the library's launcher.c.

The kernel becomes a function of one work-item, which loads its own arguments. If it has barriers, it becomes a
coroutine, and LLVM keeps in a frame just the values that are alive across them.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import count

from lanewise.compiler.ir import DEFINITION, first_free_node, split, unquote
from lanewise.compiler.x86.loaded import ARGUMENTS_OFFSET
from lanewise.model.codeobject import KernelCode, Parameter

ENTRY_PREFIX = "kernel."  # A kernel may well be called memcpy.

_WORK_ITEM_BYTES = 184
_STACK_ALIGNMENT = 16
_BYTES = {"i1": 1, "i8": 1, "i16": 2, "half": 2, "i32": 4, "float": 4}  # or 8
_NUMBERED = re.compile(r" %v\d+")
_WORK_ITEM = re.compile(r"(?:tail )?call [^@\n]*@__work_item\(\)(?: #\d+)?(, !dbg !\d+|).*")
_BARRIER = re.compile(r"(?:tail )?call void @__take_turns\(\)(?: #\d+)?(, !dbg !\d+|).*")
_DECLARATIONS = """
declare void @__run_groups(ptr, ptr, i64, i64, ptr, ptr)
declare void @__run_groups_in_turns(ptr, ptr, i64, i64, ptr, ptr)
declare ptr @__allocate_frame(i64, i64)
declare void @__free_frame(ptr)
declare ptr @__continuation(ptr)
"""
_SUSPEND = r"call void (...) @llvm.coro.suspend.retcon.isVoid()\1"
_END_COROUTINE = "  call void @llvm.coro.end(ptr %coroutine, i1 false, token none)\n  unreachable"


def with_entries(module: str, kernels: Mapping[str, KernelCode]) -> tuple[str, list[str]]:
    """Also returns the names of the kernels that have barriers."""
    in_turns = []
    subprograms = dict(re.findall(r"^(!\d+) = (distinct !DISubprogram\(.*)$", module, re.M))
    nodes = count(first_free_node(module))

    def rewritten(kernel: re.Match[str]) -> str:
        symbol, body = kernel["name"].strip('"'), kernel["body"]
        signature, *attachments = split(kernel["signature"], " ")
        info, has_barriers = kernels[unquote(symbol)], bool(_BARRIER.search(body))
        scope = attachments[attachments.index("!dbg") + 1] if "!dbg" in attachments else ""
        start = [
            f"%item = alloca [{_WORK_ITEM_BYTES} x i8], align 8",
            *(_begin_coroutine(symbol) if has_barriers else ()),
            f"call void @llvm.memcpy.p0.p0.i64(ptr %item, ptr %given, i64 {_WORK_ITEM_BYTES}, i1 false)",
            *(line for pair in zip(split(signature[1:-1]), info.parameters, strict=True) for line in _argument(*pair)),
        ]
        body = _WORK_ITEM.sub(r"getelementptr i8, ptr %item, i64 0\1", body)
        header = f'void @"{symbol}.item"(ptr %given, ptr %launch, ptr %local) alwaysinline'
        if has_barriers:
            in_turns.append(info.name)
            header = f'ptr @"{symbol}.item"(ptr %given, ptr %launch, ptr %local, ptr %frame) presplitcoroutine'
            body = re.sub(r"^  ret void.*", _END_COROUTINE, _BARRIER.sub(_SUSPEND, body), flags=re.M)
        # A first block without a label has the first number that no parameter has.
        label, _, body = (f"v{len(_NUMBERED.findall(signature))}:\n" * body.startswith(" ") + body).partition("\n")
        function = [
            f"define internal {header} nounwind {scope and '!dbg'} {scope} {{",
            label,
            *start,
            f"{body}}}",
            _allocator(symbol, body) * has_barriers,
        ]
        return "\n".join([*function, _entry(symbol, info, has_barriers, subprograms.get(scope), f"!{next(nodes)}")])

    return DEFINITION.sub(rewritten, module) + _DECLARATIONS, in_turns


def _begin_coroutine(symbol: str) -> list[str]:
    functions = f'ptr @__continuation, ptr @"{symbol}.allocate", ptr @__free_frame'
    return [
        f"%id = call token @llvm.coro.id.retcon(i32 8, i32 8, ptr %frame, {functions})",
        "%coroutine = call ptr @llvm.coro.begin(token %id, ptr null)",
    ]


def _allocator(symbol: str, body: str) -> str:
    """A frame holds variables and vectors. LLVM may raise any variable's alignment to the stack's."""
    stated = map(int, re.findall(r" = alloca .*, align (\d+)", body))
    vectors = {int(length) * _BYTES.get(element, 8) for length, element in re.findall(r"<(\d+) x (\w+)>", body)}
    alignment = 1 << (max(_STACK_ALIGNMENT, *stated, *vectors, 0) - 1).bit_length()
    return f"""
define internal ptr @"{symbol}.allocate"(i64 %size) alwaysinline nounwind {{
  %frame = call ptr @__allocate_frame(i64 %size, i64 {alignment})
  ret ptr %frame
}}"""


def _argument(declaration: str, parameter: Parameter) -> Iterator[str]:
    kind, *attributes, name = split(declaration, " ")
    yield f"{name}.place = getelementptr i8, ptr %launch, i64 {ARGUMENTS_OFFSET + parameter.offset}"
    if any(attribute.startswith("byref(") for attribute in attributes):
        yield f"{name} = getelementptr i8, ptr {name}.place, i64 0"
    elif parameter.kind == "dynamic_shared_pointer":
        yield f"{name}.offset = load i32, ptr {name}.place, align 1"
        yield f"{name} = getelementptr i8, ptr %local, i32 {name}.offset"
    else:
        yield f"{name} = load {kind}, ptr {name}.place, align 1"


def _entry(symbol: str, info: KernelCode, has_barriers: bool, subprogram: str | None, node: str) -> str:
    """The launcher's instructions belong to the kernel's first line."""
    line = re.search(r"\bline: \d+", subprogram or "")
    scope, location = (f"!dbg {node}", f", !dbg !DILocation({line[0]}, scope: {node})") if line else ("", "")
    launch = f"ptr noalias readonly dereferenceable({ARGUMENTS_OFFSET + info.argument_bytes}) %launch"
    rest = "i64 %first, i64 %end, ptr %local, ptr %frames"
    return f"""
define void @"{ENTRY_PREFIX}{symbol}"({launch}, {rest}) nounwind {scope} {{
  call void @__run_groups{"_in_turns" * has_barriers}(ptr @"{symbol}.item", ptr %launch, {rest}){location}
  ret void
}}
{f"{node} = {subprogram}" if line else ""}"""
