"""Turns a module whose kernel has had its calls inlined into one whose kernel carries its checks."""

import re

from lanewise.compiler.checking import plan
from lanewise.compiler.checking.accesses import SIZES
from lanewise.compiler.checking.body import read_blocks
from lanewise.compiler.checking.builtins import STORES_RESULT, private_overload
from lanewise.compiler.checking.forwarding import forward_variables
from lanewise.compiler.checking.inlining import DECLARATION, REFERENCE, parameters_of, reachable, revealed
from lanewise.compiler.checking.plan import CONSTANT, LOCAL, Plan, UncheckableError, Variable, Variant
from lanewise.compiler.checking.pointers import pointer_travels
from lanewise.compiler.checking.rewriting import Rewriter
from lanewise.compiler.checking.source import Source
from lanewise.compiler.checking.types import Types
from lanewise.compiler.checking.variables import give_windows, pointer_to
from lanewise.compiler.ir import DEFINITION, NAME, split, unquote
from lanewise.gpus.target import Target

_GLOBAL = re.compile(rf"^(@{NAME}) = [\w ]*addrspace\(([34])\) (?:global|constant) (.*)$", re.MULTILINE)
_ASSUMPTIONS = r"optnone|noinline|nosync|willreturn|memory\([^)]*\)"
_NEEDED = {"_Z19get_local_linear_idv": "", "_Z14get_local_sizej": "i32"}


def instrument(module: str, variant: Variant, target: Target) -> tuple[str, Plan]:
    module = revealed(module)
    kernel = next(found for found in DEFINITION.finditer(module) if unquote(found["name"]) == variant.kernel)
    header, body = kernel.group("header", "body")
    for found in DEFINITION.finditer(module):
        if f"@{found['name']}(" in body:
            raise UncheckableError(f"{unquote(found['name'])} cannot be inlined")
    types, source = Types(module), Source(module)
    parameters = [types.value(part) for part in split(parameters_of(header))]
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
    body = _in_windows(body, pointers)
    entry = f"%{sum(parameter.text[1:].isdigit() for parameter in parameters)}"
    body, header, entry = (_named(text) for text in (body, header, entry))

    blocks = read_blocks(body, entry)
    forward_variables(blocks, types, source, keep=variant.debug)
    rewriter = Rewriter(blocks, types, source, local_shift, variant, target)
    lines = rewriter.body()
    privates = [private.variable for private in rewriter.privates.all]
    rest = _outside_functions(module, header, pointers, target)
    code, travels = rewriter.code, pointer_travels(blocks, types, rewriter.privates)
    made = Plan(code.sites, list(code.stacks), [*variables.values(), *privates], rewriter.shifts, *travels)
    return "\n".join([rest, _sizes(privates, rewriter.privates.shift), header + "{", *lines, "}\n"]), made


def _in_windows(text: str, pointers: dict[str, str]) -> str:
    return REFERENCE.sub(lambda name: pointers.get(name[0], name[0]), text)


def _named(text: str) -> str:
    """LLVM wants numbered values in order, and blocks are about to move."""
    return re.sub(r"^(?=\d+:)|(?<=%)(?=\d)", "v.", re.sub(r" +; preds = .*", "", text), flags=re.MULTILINE)


def _globals(module: str, body: str, types: Types, source: Source) -> dict[str, Variable]:
    used, variables = reachable([""], {"": body} | {name: rest for name, _, rest in _GLOBAL.findall(module)}), {}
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


def _outside_functions(module: str, header: str, pointers: dict[str, str], target: Target) -> str:
    """With a symbol for each constant, by which the launch finds its content."""
    rest, kept = DEFINITION.sub("", module), []

    def keep_symbol(found: re.Match[str]) -> str:
        if found[1] not in pointers or int(found[2]) != CONSTANT:
            return found[0]
        kept.append(f"ptr addrspacecast (ptr addrspace(4) {found[1]} to ptr)")
        return f"{found[1]} = internal addrspace(4) constant {_in_windows(found[3], pointers)}"

    rest = _GLOBAL.sub(keep_symbol, re.sub(r"^@llvm\.(compiler\.)?used = .*", "", rest, flags=re.MULTILINE))
    assumptions = re.compile(rf' (?:{_ASSUMPTIONS}|"{target.inferred_prefix}[\w-]+")(?= )')
    for group in re.findall(r" (#\d+) ", header):
        rest = re.sub(f"^attributes {group} = .*", lambda line: assumptions.sub("", line[0]), rest, flags=re.MULTILINE)
    declarations = {found[1]: found[0] for found in DECLARATION.finditer(rest)}
    stores = filter(STORES_RESULT.match, declarations)
    declarations |= {private_overload(name): private_overload(declarations[name]) for name in stores}
    declarations |= {name: f"declare i64 @{name}({parameter})" for name, parameter in _NEEDED.items()}
    used = f'@llvm.used = appending global [{len(kept)} x ptr] [{", ".join(kept)}], section "llvm.metadata"'
    return "\n".join([DECLARATION.sub("", rest), *declarations.values(), used * bool(kept)])


def _sizes(privates: list[Variable], shift: int) -> str:
    by_window = {variable.window: variable.size for variable in privates}
    sizes = [f"i32 {by_window.get(plan.FIRST_WINDOW[plan.PRIVATE] + tag, 0)}" for tag in range(1 << 32 - shift)]
    return f"{SIZES} = internal addrspace(4) constant [{len(sizes)} x i32] [{', '.join(sizes)}], align 4"
