"""Turns Triton's optimised IR into what the build for checking takes."""

import ast
from collections.abc import Mapping
from functools import cache
from posixpath import join, normpath

from lanewise.compiler.checking.plan import GLOBAL, LOCAL, NO_WINDOW, UncheckableError
from lanewise.compiler.ir import Function, Module, Value, unquote
from lanewise.gpus.target import Target
from lanewise.hosts.triton.literals import respelt
from lanewise.hosts.triton.messages import Compiled, Source
from lanewise.memory.layout import address_in

_RESOURCE, _POINTER = "ptr addrspace(8)", f"ptr addrspace({GLOBAL})"
_MASKED_BELOW = -1 << 30  # Triton gives a lane that is masked off the offset -2^31, which no buffer reaches.
_ATOMICS = {"swap": "xchg", "smax": "max", "smin": "min"}  # those that atomicrmw spells otherwise
_KEPT_ATTRIBUTES = ("convergent", "nounwind", '"denormal-fp-math-f32"')


def checkable(compiled: Compiled, target: Target) -> str:
    if not compiled.ir:
        raise UncheckableError("Triton has not kept its IR")
    if f"@{target.intrinsic_prefix}s.sendmsg(" in compiled.ir:
        raise UncheckableError("it prints or asserts")
    module = Module(respelt(compiled.ir).replace(_RESOURCE, _POINTER))
    module.remove_lines("target triple")
    kept = (*_KEPT_ATTRIBUTES, f'"{target.group_size_attribute}"')
    for group in module.groups.values():  # The rest are hints, of which LLVM 22 may not know all.
        group.change(
            [*(each for each in group.attributes if each.startswith(kept)), f'"target-cpu"="{target.processor}"']
        )
    for function in module.declarations:
        function.attachments.clear()
        function.change(attributes=[])
    for each in module.globals.values():
        if each.space == LOCAL and not each.value.text:
            each.define(
                f"internal addrspace({LOCAL}) global", Value(module.types(f"[{compiled.local_bytes} x i8]"), "poison")
            )
    _lower_buffer_accesses(module, target.intrinsic_prefix)
    _name_places(module, compiled.sources)
    return str(module)


def _lower_buffer_accesses(module: Module, prefix: str) -> None:
    """A resource becomes the pointer that it was made from.

    The hardware drops an access below that pointer without a word, but here it is one like any other, and is found.
    """
    names = {}
    for function in module.declarations:
        what = function.symbol.removeprefix(prefix)
        if what.startswith("make.buffer.rsrc."):
            body = [f"ret {_POINTER} %a0"]
        elif what.startswith("raw.ptr.buffer."):
            body = _access(function, what.split(".")[3:])
        else:
            continue
        names[function.name] = name = f"@lanewise.{what}"
        parameters = ", ".join(f"{each.type} %a{number}" for number, each in enumerate(function.parameters))
        module.remove(function)
        module.add("\n".join([f"define internal {function.result} {name}({parameters}) {{", *body, "}"]))
    module.rename(names)


def _access(function: Function, words: list[str]) -> list[str]:
    """Its parameters are any data, the resource, two offsets, and flags for the caches."""
    kind, first = function.result, len(function.parameters) - 4
    data, order = f"{function.parameters[0].type} %a0", 'syncscope("agent") monotonic'
    match words:
        case ["load", _]:
            access = [f"%got = load {kind}, {_POINTER} %at, align 1"]
        case ["store", _]:
            access = [f"store {data}, {_POINTER} %at, align 1"]
        case ["atomic", "cmpswap", _]:
            exchange = f"%both = cmpxchg {_POINTER} %at, {kind} %a1, {data} {order} monotonic, align {kind.size}"
            access = [exchange, f"%got = extractvalue {{ {kind}, i1 }} %both, 0"]
        case ["atomic", operation, _]:
            operation = _ATOMICS.get(operation, operation)
            access = [f"%got = atomicrmw {operation} {_POINTER} %at, {data} {order}, align {kind.size}"]
        case _:
            raise UncheckableError(f"it calls {function.symbol}")
    return [
        f"%masked = icmp slt i32 %a{first + 1}, {_MASKED_BELOW}",
        f"%offset = add i32 %a{first + 1}, %a{first + 2}",
        f"%wanted = getelementptr i8, {_POINTER} %a{first}, i32 %offset",
        f"%at = select i1 %masked, {_POINTER} inttoptr (i64 {address_in(NO_WINDOW)} to {_POINTER}), {_POINTER} %wanted",
        *access,
        "ret void" if words[0] == "store" else f"ret {kind} %got",
    ]


def _name_places(module: Module, sources: Mapping[str, Source]) -> None:
    """Triton gives all inlined code the kernel's name. A call stack needs the user's functions, and no others."""
    nodes, numbers = module.nodes, iter(range(module.free_node(), 1 << 31))
    files = {
        name: sources.get(normpath(join(unquote(node.fields["directory"]), unquote(node.fields["filename"]))))
        for name, node in nodes.items()
        if "!DIFile(" in node.text
    }
    for name, source in files.items():
        if source:
            nodes[name].change({"filename": _quoted(source.name), "directory": '""'})

    def file_of(location: dict[str, str]) -> str:
        return nodes[location["scope"]].fields["file"]

    @cache
    def scope(file: str, function: str) -> str:
        unit = module.elements("!llvm.dbg.cu")[0]
        name, fields = f"!{next(numbers)}", f"scope: {file}, file: {file}, spFlags: DISPFlagDefinition, unit: {unit}"
        kind = "!DISubroutineType(types: !{})"
        module.add(f"{name} = distinct !DISubprogram(name: {_quoted(function)}, type: {kind}, {fields})")
        return name

    locations = {name: dict(node.fields) for name, node in nodes.items() if "!DILocation(" in node.text}
    for name, location in locations.items():
        while "inlinedAt" in location and not files[file_of(location)]:
            location = locations[location["inlinedAt"]]
        if "inlinedAt" in location and (source := files[file := file_of(location)]):
            location = location | {"scope": scope(file, _function_at(source.text, int(location["line"])))}
        nodes[name].change(location)


@cache
def _function_at(text: str, line: int) -> str:
    try:
        functions = [each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.FunctionDef)]
    except SyntaxError:  # as a notebook's cell may have
        functions = []
    return next((each.name for each in reversed(functions) if each.lineno <= line <= (each.end_lineno or 0)), "")


def _quoted(text: str) -> str:
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode(errors="replace")) + '"'
