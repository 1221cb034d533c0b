"""Turns a module into one with a single kernel, which calls nothing that touches memory and carries its checks."""

import re
from collections.abc import Callable

from lanewise.compiler import ir
from lanewise.compiler.checking import plan
from lanewise.compiler.checking.accesses import SIZES
from lanewise.compiler.checking.body import read_blocks
from lanewise.compiler.checking.builtins import OUTSIDE_IMAGE, STORES_RESULT, private_overload
from lanewise.compiler.checking.calls import COLLECTIVE
from lanewise.compiler.checking.forwarding import forward_variables
from lanewise.compiler.checking.plan import CONSTANT, LOCAL, Plan, UncheckableError, Variable, Variant
from lanewise.compiler.checking.rewriting import Rewriter
from lanewise.compiler.checking.source import Source
from lanewise.compiler.checking.types import Types
from lanewise.compiler.checking.variables import give_windows, pointer_to
from lanewise.compiler.ir import NAME, split, unquote

MAX_INSTRUCTIONS = 300_000

_DEFINITION = re.compile(rf"^(define [^@\n]*@({NAME})\(.*)\{{\n((?:.*\n)*?)\}}$", re.MULTILINE)
_DECLARATION = re.compile(rf"^declare [^@\n]*@({NAME})\(.*$", re.MULTILINE)
_GLOBAL = re.compile(rf"^(@{NAME}) = [\w ]*addrspace\(([34])\) (?:global|constant) (.*)$", re.MULTILINE)
_REFERENCE = re.compile(rf'[@%]{NAME}|c"[^"]*"')  # or a string, in which nothing is one
# Their result takes some bits from one argument and some from another, which only their code says.
_PICKS_BITS = re.compile(
    r"_Z\d+((select|bitselect|shuffle|shuffle2|any|all|upsample|rotate|cross)[A-Za-z]"
    r"|convert_u?(char|short|int|long)\d*(Dv\d+_)?[chstijlm]$)"
)
# The inliner would fold away a division by a literal 0, and the step from an array to its first element.
_TELLING_ZERO = re.compile(
    rf"^(  %{NAME} = (?:[su](?:div|rem) (i\d+) %{NAME},|getelementptr inbounds \[.*, (i\d+) 0, \3)) 0(?=, !|$)",
    re.MULTILINE,
)
_ZERO = "@lanewise.zero"
_REWRITTEN = (COLLECTIVE, STORES_RESULT, re.compile("printf$"))
_HIDDEN = "lanewise.hidden."
_ASSUMPTIONS = re.compile(r' (?:optnone|noinline|nosync|willreturn|memory\([^)]*\)|"amdgpu-no-[\w-]+")(?= )')
_NEEDED = {"_Z19get_local_linear_idv": "", "_Z14get_local_sizej": "i32"}


def hide_pure_builtins(module: str, kernel: str) -> str:
    """Keeps them out of the first link. Their insides would branch on elements that nobody uses."""
    hidden = {
        found[1]
        for found in _DECLARATION.finditer(module)
        if not found[1].startswith(("llvm.", '"'))
        and (any(each.match(found[1]) for each in _REWRITTEN) or not re.search(r"\bptr\b", found[0]))
        and not _PICKS_BITS.match(found[1])
    }
    bodies = {f"@{found[2]}": found[3] for found in _DEFINITION.finditer(module)}
    needed = _reachable([name for name in bodies if unquote(name[1:]) == kernel], bodies)
    module = ir.internalize(_DEFINITION.sub(lambda found: found[0] * (f"@{found[2]}" in needed), module))
    return re.sub(rf"@({NAME})\(", lambda call: f"@{_HIDDEN * (call[1] in hidden)}{call[1]}(", module)


def inline_everything(module: str) -> str:
    module = re.sub(r"^attributes .*$", lambda line: re.sub(r" (optnone|noinline)\b", "", line[0]), module, flags=re.M)
    module = _TELLING_ZERO.sub(rf"\1 ptrtoint (ptr {_ZERO} to \2\3)", module) + f"{_ZERO} = external global i8\n"

    def inlined(found: re.Match[str]) -> str:
        if found[2].startswith(OUTSIDE_IMAGE):
            return f"declare void @{found[2]}({_parameters(found[1])})"
        return f"{_with_attribute(found[1], 'alwaysinline')}{{\n{found[3]}}}"

    return _DEFINITION.sub(inlined, module)


def instrument(module: str, variant: Variant) -> tuple[str, Plan]:
    module = re.sub(rf"ptrtoint \(ptr {_ZERO} to i\d+\)", "0", module)
    definitions = list(_DEFINITION.finditer(module))
    kernel = next(found for found in definitions if unquote(found[2]) == variant.kernel)
    header, body = kernel[1], kernel[3]
    for found in definitions:
        if f"@{found[2]}(" in body:
            raise UncheckableError(f"{unquote(found[2])} calls itself, which OpenCL C forbids")
    if body.count("\n") > MAX_INSTRUCTIONS:
        raise UncheckableError(f"it has more than {MAX_INSTRUCTIONS:,} IR instructions with its calls inlined")
    types, source = Types(module), Source(module)
    parameters = [types.value(part) for part in split(_parameters(header))]
    variables = _globals(module, body, types, source) | {
        parameter.text: Variable("", LOCAL, 0, 0, 0, parameter=number)
        for number, parameter in enumerate(parameters)
        if parameter.type.space == LOCAL
    }
    local_shift = give_windows([each for each in variables.values() if each.space == LOCAL], LOCAL)
    give_windows([each for each in variables.values() if each.space == CONSTANT], CONSTANT)
    pointers = {
        name: pointer_to(each, local_shift if each.space == LOCAL else None) for name, each in variables.items()
    }
    body = _in_windows(body.replace(f"@{_HIDDEN}", "@"), pointers)
    entry = f"%{sum(parameter.text[1:].isdigit() for parameter in parameters)}"
    body, header, entry = (_named(text) for text in (body, header, entry))

    blocks = read_blocks(body, entry)
    if not variant.debug:
        forward_variables(blocks, types)
    rewriter = Rewriter(blocks, types, source, local_shift, variant)
    lines = rewriter.body()
    privates = [private.variable for private in rewriter.privates.all]
    rest = _outside_functions(module, header, pointers)
    made = Plan(rewriter.code.sites, list(rewriter.code.stacks), [*variables.values(), *privates], rewriter.shifts)
    return "\n".join([rest, _sizes(privates, rewriter.privates.shift), header + "{", *lines, "}\n"]), made


def _reachable(roots: list[str], texts: dict[str, str]) -> set[str]:
    """The names that these lead to, through what each one's text refers to."""
    found = set(roots)
    while roots:
        fresh = set(_REFERENCE.findall(texts.get(roots.pop(), ""))) - found
        found |= fresh
        roots += fresh & texts.keys()
    return found


def _parameters(header: str) -> str:
    signature = split(header[header.index("@") :], " ")[0]
    return signature[signature.index("(", signature.index('"', 2) if signature[1] == '"' else 0) + 1 : -1]


def _with_attribute(header: str, attribute: str) -> str:
    words = split(header, " ")
    after = next(number for number, word in enumerate(words) if word.startswith("@")) + 1
    after += sum(word.endswith("unnamed_addr") for word in words[after : after + 1])
    return " ".join([*words[:after], attribute, *words[after:], ""])


def _in_windows(text: str, pointers: dict[str, str]) -> str:
    return _REFERENCE.sub(lambda name: pointers.get(name[0], name[0]), text)


def _named(text: str) -> str:
    """LLVM wants numbered values in order, and blocks are about to move."""
    return re.sub(r"^(?=\d+:)|(?<=%)(?=\d)", "v.", re.sub(r" +; preds = .*", "", text), flags=re.MULTILINE)


def _globals(module: str, body: str, types: Types, source: Source) -> dict[str, Variable]:
    used, variables = _reachable([""], {"": body} | {name: rest for name, _, rest in _GLOBAL.findall(module)}), {}
    for name, space, rest in _GLOBAL.findall(module):
        first, *others = split(rest)
        if name in used and (value := types.value(first)).text:
            described = next((part[5:] for part in others if part.startswith("!dbg ")), "")
            spelt, declared = source.declaration(described)
            if not described and "__const" not in name:
                spelt = unquote(name[1:]).rpartition(".")[2]
            symbol = unquote(name[1:]) if int(space) == CONSTANT else ""
            variables[name] = Variable(spelt, int(space), 0, 0, value.type.stride, declared, symbol=symbol)
    return variables


def _outside_functions(module: str, header: str, pointers: dict[str, str]) -> str:
    """With a symbol for each constant, by which the launch finds its content."""
    rest, kept = _DEFINITION.sub("", module), []

    def keep_symbol(found: re.Match[str]) -> str:
        if found[1] not in pointers or int(found[2]) != CONSTANT:
            return found[0]
        kept.append(f"ptr addrspacecast (ptr addrspace(4) {found[1]} to ptr)")
        return f"{found[1]} = internal addrspace(4) constant {_in_windows(found[3], pointers)}"

    rest = _GLOBAL.sub(keep_symbol, re.sub(r"^@llvm\.(compiler\.)?used = .*", "", rest, flags=re.MULTILINE))
    for group in re.findall(r" (#\d+) ", header):
        rest = _edit_line(rest, f"attributes {group} = ", lambda line: _ASSUMPTIONS.sub("", line))
    declarations = {found[1].removeprefix(_HIDDEN): found[0] for found in _DECLARATION.finditer(rest)}
    stores = filter(STORES_RESULT.match, declarations)
    declarations |= {private_overload(name): private_overload(declarations[name]) for name in stores}
    declarations |= {name: f"declare i64 @{name}({parameter})" for name, parameter in _NEEDED.items()}
    used = f'@llvm.used = appending global [{len(kept)} x ptr] [{", ".join(kept)}], section "llvm.metadata"'
    return "\n".join([_DECLARATION.sub("", rest), *declarations.values(), used * bool(kept)]).replace(
        f"@{_HIDDEN}", "@"
    )


def _edit_line(text: str, start: str, edit: Callable[[str], str]) -> str:
    return re.sub(f"^{start}.*$", lambda line: edit(line[0]), text, flags=re.MULTILINE)


def _sizes(privates: list[Variable], shift: int) -> str:
    by_window = {variable.window: variable.size for variable in privates}
    sizes = [f"i32 {by_window.get(plan.FIRST_WINDOW[plan.PRIVATE] + tag, 0)}" for tag in range(1 << 32 - shift)]
    return f"{SIZES} = internal addrspace(4) constant [{len(sizes)} x i32] [{', '.join(sizes)}], align 4"
