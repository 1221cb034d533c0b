"""Takes the marks and hints out of a module, or turns them into code."""

import re
from collections import defaultdict

from msgspec.structs import replace

from lanewise.compiler.checking.source import Source
from lanewise.compiler.ir import DEFINITION, NAME, unquote
from lanewise.compiler.marks import plan, tallies
from lanewise.compiler.marks.bounds import Counted, counted
from lanewise.compiler.marks.finding import MARK, Function, MarkedLoop, literals_of
from lanewise.compiler.marks.plan import PREFIX, Mark, Marks, Purpose
from lanewise.compiler.marks.tallies import GLOBAL, NOTES, PRIVATE
from lanewise.gpus.target import Target
from lanewise.model.errors import BuildError

MAX_MARKS = 256
_HINT = re.compile(rf"(?<== )(?:tail )?call [^@\n]*@{PREFIX}(level|num)\(\)(?: #\d+)?")
_CALLEE = re.compile(rf"\bcall [^@\n]*@({NAME})\(")


def without_marks(module: str) -> str:
    """As on any other platform, except that a misuse is refused."""
    literals, source = literals_of(module), Source(module)
    for function in DEFINITION.finditer(module):
        if MARK.search(function[0]):
            list(Function(function[0]).marked_loops(literals, source))
    return _HINT.sub(_hint_when_off, MARK.sub("", module))


def _hint_when_off(hint: re.Match[str]) -> str:
    return f"add i32 0, {int(hint[1] == 'num')}"


def _hint_from_settings(hint: re.Match[str]) -> str:
    return tallies.load_setting(plan.LEVEL if hint[1] == "level" else plan.NUM)


def with_marks(module: str, purpose: Purpose, target: Target) -> tuple[str, Marks]:
    literals, source, users = literals_of(module), Source(module), _users(module)
    marks: list[Mark] = []

    def rewritten(found: re.Match[str]) -> str:
        if found["name"] not in users:
            return found[0]
        function = Function(found[0])
        loops = dict(enumerate(function.marked_loops(literals, source), len(marks)))
        counters = {number: counted(function.lines, each) for number, each in loops.items()}
        marks.extend(replace(each.mark, is_counted=bool(counters[number])) for number, each in loops.items())
        cutting = _Counting(function.lines, loops, users, target) if purpose.counts else _Cutting(function.lines)
        for number, marked in loops.items():
            is_shaped = purpose.counts or number in purpose.shaped
            if is_shaped or number in purpose.cut:
                cutting.rewrite(number, marked, counters[number], is_shaped)
        return MARK.sub("", cutting.text())

    module = DEFINITION.sub(rewritten, module)
    if len(marks) > MAX_MARKS:
        raise BuildError(f"{marks[MAX_MARKS]} is one more than the {MAX_MARKS} that a program can have. Use fewer.")
    module = _HINT.sub(_hint_from_settings if purpose.has_hints else _hint_when_off, module)
    module += tallies.settings(len(marks)) + tallies.shaping(target)
    module += tallies.functions(module, len(marks), target) if purpose.counts else ""
    return module, Marks(marks, sorted(map(unquote, users)))


def _users(module: str) -> set[str]:
    """The functions from which a mark or a hint can be reached."""
    callers = defaultdict(list)
    for function in DEFINITION.finditer(module):
        for callee in _CALLEE.findall(function[0]):
            callers[callee].append(function["name"])
    users: set[str] = set()
    pending = [name for name in callers if name.startswith(PREFIX)]
    while pending:
        new = set(callers[pending.pop()]) - users
        users |= new
        pending += new
    return users


def _own(number: int) -> str:
    """What the names of a mark's values begin with."""
    return f"%lanewise.mark{number}"


class _Cutting:
    """Makes a function's marked loops end at their limits too."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = list(lines)
        self._before: dict[int, list[str]] = defaultdict(list)
        self._start = self._before[
            next(at for at, line in enumerate(lines) if line[:1] == " " and "alloca" not in line)
        ]

    def text(self) -> str:
        return "\n".join(
            text for at, line in enumerate(self._lines) for text in (*(f"  {new}" for new in self._before[at]), line)
        )

    def rewrite(self, number: int, marked: MarkedLoop, loop: Counted | None, is_shaped: bool) -> None:
        own, entering = _own(number), self._entering(marked)
        self._allocate(f"{own}.count", "i32")
        entering += (f"store i32 0, {PRIVATE} {own}.count", f"{own}.least = {tallies.load_cut(number, 'limit')}")
        limit = f"{own}.limit = {self._shaped(number, marked) if is_shaped else f'add i32 {own}.least, 0'}"
        self._before[marked.test] += (
            f"{own}.done = load i32, {PRIVATE} {own}.count",
            f"{own}.next = add nuw i32 {own}.done, 1",
            f"store i32 {own}.next, {PRIVATE} {own}.count",
        )
        if loop:
            entering.append(f"{own}.skip = {tallies.load_cut(number, 'skip')}")
            entering += loop.on_entry(own, "0" if is_shaped else f"{own}.skip")
            body = slice(marked.loop.header, marked.loop.latch)
            self._lines[body] = map(loop.without_wrapping, self._lines[body])
            self._before[marked.test] += (*loop.measure(own), limit, *loop.test(own))
        else:
            so_far = f"{own}.next" if marked.test == marked.loop.latch else f"{own}.done"
            self._before[marked.test] += (
                f"{own}.trips = uitofp i32 {own}.least to float",
                limit,
                f"{own}.below = icmp ult i32 {so_far}, {own}.limit",
                f"{own}.wanted = xor i1 {marked.condition}, {int(not marked.stays_if)}",
                f"{own}.stays = and i1 {own}.wanted, {own}.below",
            )
        self._lines[marked.test] = f"  br i1 {own}.stays, {marked.targets}"

    def _shaped(self, number: int, marked: MarkedLoop) -> str:
        """A limit of each work-item's own. That may change the code of a loop whose lanes leave together."""
        own = _own(number)
        unmarked = f"store float 1.0, {PRIVATE} {own}.given"  # The mark may be under an `if`.
        self._allocate(f"{own}.given", "float")
        self._start.append(unmarked)
        self._lines[marked.call] = f"  store float {marked.factor}, {PRIVATE} {own}.given"
        self._entering(marked).extend(
            (
                f"{own}.rough = load float, {PRIVATE} {own}.given",
                unmarked,
                f"{own}.scale = {tallies.load_cut(number, 'scale')}",
            )
        )
        return f"call i32 @{PREFIX}shaped(i32 {own}.least, float {own}.scale, float {own}.rough, float {own}.trips)"

    def _allocate(self, name: str, kind: str) -> None:
        """Before any call, because inlining that would move it out of the first block."""
        self._start.insert(0, f"{name} = alloca {kind}, addrspace(5)")

    def _entering(self, marked: MarkedLoop) -> list[str]:
        """Clang enters a loop from the block above it."""
        return self._before[next(at for at in range(marked.loop.header - 1, 0, -1) if self._lines[at])]


class _Counting(_Cutting):
    """Also tallies each iteration, with its weight: the product of the factors of the marked loops that it is in."""

    def __init__(self, lines: list[str], loops: dict[int, MarkedLoop], users: set[str], target: Target) -> None:
        super().__init__(lines)
        self._loops = loops
        self._returns = [at for at, line in enumerate(lines) if line.startswith("  ret ")]
        self._start.append(f"%lanewise.row = call {GLOBAL} @{PREFIX}row()")
        if target.kernel_convention in lines[0]:
            self._start.append(f"store float 1.0, {GLOBAL} %lanewise.row")
        self._start.append(f"%lanewise.weight = load float, {GLOBAL} %lanewise.row")
        for at, line in enumerate(lines):
            if (callee := _CALLEE.search(line)) and callee[1] in users:
                self._before[at].append(f"store float {self._weight_at(at)}, {GLOBAL} %lanewise.row")

    def _weight_at(self, line: int) -> str:
        around = [number for number, marked in self._loops.items() if marked.loop.holds(line)]
        return f"{_own(around[-1])}.weight" if around else "%lanewise.weight"

    def rewrite(self, number: int, marked: MarkedLoop, loop: Counted | None, is_shaped: bool) -> None:
        super().rewrite(number, marked, loop, is_shaped)
        own = _own(number)
        self._entering(marked).extend(
            (
                f"{own}.factor = call float @{PREFIX}rounded(float {own}.rough)",
                f"{own}.weight = fmul float {own}.factor, {self._weight_at(marked.call)}",
            )
        )
        self._allocate(f"{own}.notes", NOTES)
        self._start += (
            f"store {NOTES} zeroinitializer, {PRIVATE} {own}.notes",
            f"{own}.kept = getelementptr double, {GLOBAL} %lanewise.row, i32 {1 + number * plan.TALLY_FIELDS}",
        )
        places = f"{GLOBAL} {own}.kept, {PRIVATE} {own}.notes"
        runs = "true" if marked.test == marked.loop.latch else f"{own}.stays"
        self._before[marked.test].append(
            f"call void @{PREFIX}tally({places}, i1 {runs}, i32 {own}.done, float {own}.factor, float {own}.weight)"
        )
        for at in self._returns:
            self._before[at].append(f"call void @{PREFIX}hand_in({places})")
