"""Prepares a module for LLVM to link the builtin library, and then to inline into one kernel all that it calls."""

import re
from graphlib import CycleError, TopologicalSorter

from lanewise.compiler import ir
from lanewise.compiler.checking.builtins import STORES_RESULT
from lanewise.compiler.checking.calls import COLLECTIVE
from lanewise.compiler.checking.domains import SATURATING_CAST
from lanewise.compiler.checking.images import IMAGE_HOOK
from lanewise.compiler.checking.plan import UncheckableError
from lanewise.compiler.checking.source import BORROWED
from lanewise.compiler.ir import DEFINITION, NAME, split, unquote
from lanewise.gpus.target import Target

MAX_INSTRUCTIONS = 300_000

DECLARATION = re.compile(rf"^declare [^@\n]*@({NAME})\(.*$", re.MULTILINE)
REFERENCE = re.compile(rf'[@%]{NAME}|c"[^"]*"')  # or a string, in which nothing is one

_REWRITTEN = (COLLECTIVE, STORES_RESULT, IMAGE_HOOK, SATURATING_CAST, re.compile("printf$"))
# Their result takes some bits from one argument and some from another, which only their code says.
_PICKS_BITS = re.compile(
    r"_Z\d+((select|bitselect|shuffle|shuffle2|any|all|upsample|rotate|cross)[A-Za-z]"
    r"|convert_u?(char|short|int|long)\d*(Dv\d+_)?[chstijlm]$)"
)
_EXPORTED = re.compile(rf"_Z\d+[a-z]|{IMAGE_HOOK.pattern}")  # unlike a library's own helpers
_HIDDEN = "@lanewise.hidden."
# The inliner simplifies as it goes. A zero that it cannot see keeps it from these two.
_ZERO = "@lanewise.zero"
_DIVISION = re.compile(rf"^  (%{NAME} = [su](?:div|rem) (i\d+) \S+), (%{NAME}|0)", re.MULTILINE)
_DECLARED = re.compile(rf"(#dbg_declare\(ptr addrspace\(5\) (%{NAME}), !\d+, )!DIExpression\((\)?)")
_FIRST_ELEMENT = re.compile(r"( = getelementptr inbounds \[.*, (i\d+) 0, \2) 0(?=, !|$)", re.MULTILINE)


def hide_builtins(module: str, kernel: str, target: Target) -> str:
    """Keeps those that stay calls out of the first link, and drops the functions that the kernel never calls."""
    hidden = {found[1] for found in DECLARATION.finditer(module) if _stays_a_call(found[1], found[0])}
    bodies = {f"@{found['name']}": found["body"] for found in DEFINITION.finditer(module)}
    needed = reachable([name for name in bodies if unquote(name[1:]) == kernel], bodies)
    _check_inlined_size({name: bodies[name] for name in bodies if name in needed})
    module = ir.internalize(DEFINITION.sub(lambda found: found[0] * (f"@{found['name']}" in needed), module), target)
    return re.sub(rf"@({NAME})\(", lambda call: f"{_HIDDEN}{call[1]}(" if call[1] in hidden else call[0], module)


def inline_the_rest(linked: str, unlinked: str) -> str:
    own = {found["name"] for found in DEFINITION.finditer(unlinked)}

    def inlined(found: re.Match[str]) -> str:
        header, name, body = found.group("header", "name", "body")
        if name in own or not _EXPORTED.match(name) or not _stays_a_call(name, header):
            return f"{_with_attribute(header, 'alwaysinline')}{{\n{_with_borrowing_marked(body)}}}"
        result = re.sub(r"^define( (internal|linkonce\w*|weak\w*|available_externally))?", "", found["start"])
        return f"declare{result}@{name}({parameters_of(header)})"

    def with_unseen_divisor(division: re.Match[str]) -> str:
        start, kind, divisor = division.groups()
        name = f"%lanewise.divisor{division.start()}"
        return f"  {name} = or {kind} {divisor}, ptrtoint (ptr {_ZERO} to {kind})\n  {start}, {name}"

    module = ir.allow_inlining(linked)
    module = _FIRST_ELEMENT.sub(rf"\1 ptrtoint (ptr {_ZERO} to \2)", _DIVISION.sub(with_unseen_divisor, module))
    return f"{DEFINITION.sub(inlined, module)}\n{_ZERO} = external global i8\n"


def revealed(inlined: str) -> str:
    """Without the disguises of the two steps above."""
    return re.sub(rf"ptrtoint \(ptr {_ZERO} to i\d+\)", "0", inlined).replace(_HIDDEN, "@")


def reachable(roots: list[str], texts: dict[str, str]) -> set[str]:
    """The names that these lead to, through what each one's text refers to."""
    found = set(roots)
    while roots:
        fresh = set(REFERENCE.findall(texts.get(roots.pop(), ""))) - found
        found |= fresh
        roots += fresh & texts.keys()
    return found


def parameters_of(header: str) -> str:
    signature = split(header[header.index("@") :], " ")[0]
    return signature[signature.index("(", signature.index('"', 2) if signature[1] == '"' else 0) + 1 : -1]


def _with_borrowing_marked(body: str) -> str:
    """Once it is inlined, nothing else tells whose memory a variable is in."""
    own = set(re.findall(rf"^  (%{NAME}) = alloca ", body, re.MULTILINE))
    return _DECLARED.sub(lambda found: found[0] if found[2] in own else found[1] + BORROWED + (found[3] or ", "), body)


def _stays_a_call(name: str, header: str) -> bool:
    """So does a builtin without pointers, whose insides would branch on elements that nobody uses."""
    is_pure = not (name.startswith(("llvm.", '"')) or re.search(r"\bptr\b", header) or _PICKS_BITS.match(name))
    return is_pure or any(pattern.match(name) for pattern in _REWRITTEN)


def _check_inlined_size(bodies: dict[str, str]) -> None:
    calls = {name: [callee for callee in REFERENCE.findall(body) if callee in bodies] for name, body in bodies.items()}
    sizes: dict[str, int] = {}
    try:
        for name in TopologicalSorter(calls).static_order():
            sizes[name] = bodies[name].count("\n") + sum(sizes[callee] for callee in calls[name])
    except CycleError as cycle:
        raise UncheckableError(f"{unquote(cycle.args[1][0][1:])} calls itself, which OpenCL C forbids") from None
    if max(sizes.values(), default=0) > MAX_INSTRUCTIONS:
        raise UncheckableError(f"it has more than {MAX_INSTRUCTIONS:,} IR instructions with its calls inlined")


def _with_attribute(header: str, attribute: str) -> str:
    words = split(header, " ")
    after = next(number for number, word in enumerate(words) if word.startswith("@")) + 1
    after += sum(word.endswith("unnamed_addr") for word in words[after : after + 1])
    return " ".join([*words[:after], attribute, *words[after:], ""])
