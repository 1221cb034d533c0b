"""Rewrites SPIR, which is LLVM IR for no particular device, as IR for a target."""

import re

from lanewise.compiler.ir import DEFINITION, NAME, group_sizes
from lanewise.gpus.target import Target
from lanewise.model.errors import BuildError

_TEXT = r'"[^"\n]*"'
_TOKEN = re.compile(
    rf"(?P<builtin>@_Z\d+\w+)|[%@!$]?{_TEXT}|[%@!$][-\w$.]+|^[-\w$.]+:|;.*"
    r"|(?P<pointer>\bptr\b(?: addrspace\(\d+\))?)|\baddrspace\(2\)|\bspir_(?:kernel|func) |\bnull\b",
    re.MULTILINE,
)
_POINTERS = {"ptr": "ptr addrspace(5)", "ptr addrspace(2)": "ptr addrspace(4)"}
_WORDS = {"addrspace(2)": "addrspace(4)", "spir_func ": ""}
_NARROW_POINTERS = ("ptr addrspace(3)", "ptr addrspace(5)")
_BY_VALUE = re.compile(
    rf"ptr addrspace\(5\)(?: [a-z_]+(?:\([^)]*\))?)*? byval\((%{NAME})\)[^%]*?align (\d+)[^%]*%({NAME})"
)
_SIZED_BUILTIN = re.compile(
    r"^declare [^@\n]*?(void|i32|<[^>]*>) "
    r"@(_Z\d+(?:get_(?:global|local|group|num|enqueued)_|vload\d|vstore\d)\w+)(\(.*)",
    re.MULTILINE,
)


def for_target(ir: str, target: Target, name: str, pointer_bits: int) -> str:
    _check_pointers_in_memory(ir, name, pointer_bits)
    if pointer_bits == 32 and re.search(r"= inttoptr i32 %\S+ to ptr addrspace\([12]\)", ir):
        raise BuildError(
            f"{name}: makes a global pointer from 32 bits, but it has 64 here. Give its source, or spir64."
        )
    ir = _translate_tokens(ir, target)
    ir = re.sub(r"^(  %\S+ = alloca .*, align \d+)", r"\1, addrspace(5)", ir, flags=re.MULTILINE)
    ir = DEFINITION.sub(lambda function: _translate_function(function, target), ir)
    return _widen_sizes(ir) if pointer_bits == 32 else ir


def _check_pointers_in_memory(ir: str, name: str, pointer_bits: int) -> None:
    """Some pointers change size. Typed accesses follow that, but the length of a block copy does not."""
    resized = r"ptr(?: addrspace\(3\))?" if pointer_bits == 64 else r"ptr addrspace\([12]\)"
    in_aggregate = re.search(rf"^%.* = type .* {resized}(,| \}})|\[\d+ x {resized}\]", ir, re.MULTILINE)
    if in_aggregate and re.search(r"@llvm\.mem(cpy|move|set)|getelementptr[a-z ]* i8, ptr [%@]", ir):
        raise BuildError(f"{name}: keeps pointers in a struct or array, whose layout differs here. Give its source.")


def _translate_tokens(ir: str, target: Target) -> str:
    """Private memory is address space 0 in SPIR and 5 here. Constant memory is 2 there and 4 here."""
    last_pointer = ""

    def translate(token: re.Match[str]) -> str:
        nonlocal last_pointer
        if token["builtin"]:
            return _remangle(token[0])
        if token["pointer"]:
            last_pointer = _POINTERS.get(token[0], token[0])
            return last_pointer
        if token[0] == "null" and last_pointer in _NARROW_POINTERS and ir[ir.rfind("\n", 0, token.start()) + 1] != "!":
            return f"inttoptr (i32 -1 to {last_pointer})"  # Address 0 is in use in those spaces.
        return f"{target.kernel_convention} " if token[0] == "spir_kernel " else _WORDS.get(token[0], token[0])

    return _TOKEN.sub(translate, ir)


def _split_mangled(symbol: str) -> tuple[str, str]:
    """The part up to the end of the function's name, and the part that spells its parameters."""
    digits = re.findall(r"\d+", symbol)[0]
    end = symbol.index(digits) + len(digits) + int(digits)
    return symbol[:end], symbol[end:]


def _remangle(symbol: str) -> str:
    function, parameters = _split_mangled(symbol)
    return function + re.sub(r"P(?!U3AS)", "PU3AS5", parameters.replace("U3AS2", "U3AS4"))


def _translate_function(function: re.Match[str], target: Target) -> str:
    start, name, signature, body = function.group("start", "name", "signature", "body")
    if target.kernel_convention not in start:
        return f"{start}@{name}{_with_attributes(signature, target, '')} {{\n{body}}}"

    # A struct arrives in the argument segment, which is read-only, so the kernel works on a copy.
    for parameter in _BY_VALUE.finditer(signature):
        kind, align, variable = parameter.groups()
        copy = '%"' + variable.strip('"') + '.copy"'
        signature = signature.replace(parameter[0], f"ptr addrspace(4) byref({kind}) align {align} %{variable}")
        body = re.sub(rf"%{re.escape(variable)}(?![-\w$.])", copy.replace("\\", r"\\"), body)
        # After the other allocas, because the copy may become a loop, and only the first block's are static.
        entry = next(re.finditer(r"^  (?!%\S+ = alloca )", body, re.MULTILINE)).start()
        size = f"ptrtoint (ptr getelementptr ({kind}, ptr null, i32 1) to i64)"
        body = (
            f"{body[:entry]}  {copy} = alloca {kind}, align {align}, addrspace(5)\n"
            f"  call void @llvm.memcpy(ptr addrspace(5) align {align} {copy},"
            f" ptr addrspace(4) align {align} %{variable}, i64 {size}, i1 false)\n{body[entry:]}"
        )
    bound = _size_bound(signature, function.string, target)
    return f"{start}@{name}{_with_attributes(signature, target, bound)} {{\n{body}}}"


def _size_bound(signature: str, ir: str, target: Target) -> str:
    """The bound that clang would have given the kernel."""
    required = re.search(r"!reqd_work_group_size (!\d+)", signature)
    sizes = required and re.search(rf"^{required[1]} = !\{{i32 (\d+), i32 (\d+), i32 (\d+)", ir, re.MULTILINE)
    if not sizes:
        return group_sizes(target)
    size = int(sizes[1]) * int(sizes[2]) * int(sizes[3])
    return group_sizes(target, size, size)


def _with_attributes(signature: str, target: Target, more: str) -> str:
    head, bang, metadata = signature.partition(" !")
    return f"{head} {' '.join(target.function_attributes)} {more}{bang}{metadata}"


def _widen_sizes(ir: str) -> str:
    """In 32-bit SPIR, size_t is a uint. Each builtin that gives or takes one is called through an adapter."""
    adapters = ""
    for result, symbol, listed in _SIZED_BUILTIN.findall(ir):
        function, mangled = _split_mangled(symbol)
        types = re.findall(r"<[^>]*>|\bi32\b|ptr addrspace\(\d\)", listed)
        arguments = [f"{kind} %{number}" for number, kind in enumerate(types)]
        adapters += f"\ndefine {result} @{symbol}.32({', '.join(arguments)}) alwaysinline {{\n"
        if "get_" in function:
            target, wide_result = symbol, "i64"
            ending = "%narrow = trunc i64 %result to i32\n  ret i32 %narrow"
        else:
            target, wide_result = function + mangled.replace("jP", "mP"), result
            ending = "ret void" if result == "void" else f"ret {result} %result"
            adapters += f"  %offset = zext {arguments[-2]} to i64\n"
            types[-2], arguments[-2] = "i64", "i64 %offset"
        adapters += (
            f"  {'' if result == 'void' else '%result = '}call {wide_result} @{target}({', '.join(arguments)})\n"
        )
        adapters += f"  {ending}\n}}\ndeclare {wide_result} @{target}({', '.join(types)})\n"
        ir = ir.replace(f"@{symbol}(", f"@{symbol}.32(")
    return re.sub(r"^declare [^@\n]*@_Z\w+\.32\(.*\n", "", ir, flags=re.MULTILINE) + adapters
