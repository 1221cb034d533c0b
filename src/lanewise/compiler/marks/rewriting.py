"""Takes the marks and hints out of a module, or turns them into code."""

import re
from collections import defaultdict

from msgspec.structs import replace

from lanewise.compiler.checking.source import Source
from lanewise.compiler.ir import DEFINITION, NAME, unquote
from lanewise.compiler.marks import plan, tallies
from lanewise.compiler.marks.bounds import counted
from lanewise.compiler.marks.finding import MARK, TEST, Function, MarkedLoop, literals_of
from lanewise.compiler.marks.plan import PREFIX, Mark, Marks, Purpose
from lanewise.compiler.marks.tallies import GLOBAL, NOTES, PRIVATE
from lanewise.errors import BuildError

MAX_MARKS = 256
_HINT = re.compile(rf"(?<== )(?:tail )?call [^@\n]*@{PREFIX}(level|num)\(\)(?: #\d+)?")
_CALLEE = re.compile(rf"\bcall [^@\n]*@({NAME})\(")


def without_marks(module: str) -> str:
    """As on any other platform, except that a misuse is refused."""
    literals, source = literals_of(module), Source(module)
    for function in DEFINITION.finditer(module):
        if MARK.search(function[0]):
            list(Function(function[0]).marked_loops(literals, source))
    return _HINT.sub(lambda hint: f"add i32 0, {int(hint[1] == 'num')}", MARK.sub("", module))


def with_marks(module: str, purpose: Purpose) -> tuple[str, Marks]:
    literals, source, users = literals_of(module), Source(module), _users(module)
    marks: list[Mark] = []

    def rewritten(found: re.Match[str]) -> str:
        if found["name"] not in users:
            return found[0]
        function = Function(found[0])
        loops = dict(enumerate(function.marked_loops(literals, source), len(marks)))
        marks.extend(replace(each.mark, is_counted=bool(counted(function.lines, each))) for each in loops.values())
        if purpose == "counting":
            return _Counting(function.lines, loops, users).text()
        return (_Cutting if purpose == "timing" else _Shaping)(function.lines, loops).text()

    module = DEFINITION.sub(rewritten, module)
    if len(marks) > MAX_MARKS:
        raise BuildError(f"{marks[MAX_MARKS]} is one more than the {MAX_MARKS} that a program can have. Use fewer.")
    module = _HINT.sub(lambda hint: tallies.load_setting(plan.LEVEL if hint[1] == "level" else plan.NUM), module)
    module += tallies.settings(len(marks)) + (tallies.shaping() if purpose != "timing" else "")
    module += tallies.functions(module, len(marks)) if purpose == "counting" else ""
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


class _Cutting:
    """Makes each marked loop end at its limit too."""

    def __init__(self, lines: list[str], loops: dict[int, MarkedLoop]) -> None:
        self._lines = list(lines)
        self._loops = loops
        self._before: dict[int, list[str]] = defaultdict(list)
        self._start = self._before[
            next(at for at, line in enumerate(lines) if line[:1] == " " and "alloca" not in line)
        ]

    def text(self) -> str:
        for number, marked in self._loops.items():
            self._rewrite(number, marked, f"%lanewise.mark{number}")
        return "\n".join(
            text for at, line in enumerate(self._lines) for text in (*(f"  {new}" for new in self._before[at]), line)
        )

    def _allocate(self, name: str, kind: str) -> None:
        """Before any call, because inlining that would move it out of the first block."""
        self._start.insert(0, f"{name} = alloca {kind}, addrspace(5)")

    def _entering(self, marked: MarkedLoop) -> list[str]:
        """Clang enters a loop from the block above it."""
        return self._before[next(at for at in range(marked.loop.header - 1, 0, -1) if self._lines[at])]

    def _read_cut(self, number: int, marked: MarkedLoop, own: str) -> list[str]:
        return [f"{own}.least = {tallies.load_cut(number, 'limit')}"]

    def _limit(self, own: str) -> str:
        return f"{own}.limit = add i32 {own}.least, 0"

    def _rewrite(self, number: int, marked: MarkedLoop, own: str) -> None:
        branch = TEST.match(self._lines[marked.test])
        assert branch
        condition, *targets, rest = branch.groups()
        inside, outside = targets if marked.stays_if else reversed(targets)
        self._lines[marked.call] = ""
        self._allocate(f"{own}.count", "i32")
        self._entering(marked).extend((f"store i32 0, {PRIVATE} {own}.count", *self._read_cut(number, marked, own)))
        self._before[marked.test] += (
            f"{own}.done = load i32, {PRIVATE} {own}.count",
            f"{own}.next = add nuw i32 {own}.done, 1",
            f"store i32 {own}.next, {PRIVATE} {own}.count",
        )
        if loop := counted(self._lines, marked):
            self._entering(marked).append(loop.on_entry(own))
            self._before[marked.test] += (*loop.measure(own), self._limit(own), *loop.test(own, condition))
        else:
            so_far = f"{own}.next" if marked.test == marked.loop.latch else f"{own}.done"
            self._before[marked.test] += (
                f"{own}.trips = uitofp i32 {own}.least to float",
                self._limit(own),
                f"{own}.below = icmp ult i32 {so_far}, {own}.limit",
                f"{own}.wanted = xor i1 {condition}, {int(not marked.stays_if)}",
                f"{own}.stays = and i1 {own}.wanted, {own}.below",
            )
        self._lines[marked.test] = f"  br i1 {own}.stays, label %{inside}, label %{outside}{rest}"


class _Shaping(_Cutting):
    """Each work-item has a limit of its own. That may change the code of a loop whose lanes leave together."""

    def _read_cut(self, number: int, marked: MarkedLoop, own: str) -> list[str]:
        unmarked = f"store float 1.0, {PRIVATE} {own}.given"  # The mark may be under an `if`.
        self._allocate(f"{own}.given", "float")
        self._start.append(unmarked)
        self._lines[marked.call] = f"  store float {marked.factor}, {PRIVATE} {own}.given"
        return [
            *super()._read_cut(number, marked, own),
            f"{own}.rough = load float, {PRIVATE} {own}.given",
            unmarked,
            f"{own}.scale = {tallies.load_cut(number, 'scale')}",
            f"{own}.omitted = {tallies.load_cut(number, 'omits_sample')}",
            f"{own}.modelled = fsub float {own}.rough, {own}.omitted",
        ]

    def _limit(self, own: str) -> str:
        numbers = f"i32 {own}.least, float {own}.scale, float {own}.modelled, float {own}.trips"
        return f"{own}.limit = call i32 @{PREFIX}shaped({numbers})"


class _Counting(_Shaping):
    """Also tallies each iteration, with its weight: the product of the factors of the marked loops that it is in."""

    def __init__(self, lines: list[str], loops: dict[int, MarkedLoop], users: set[str]) -> None:
        super().__init__(lines, loops)
        self._returns = [at for at, line in enumerate(lines) if line.startswith("  ret ")]
        self._start.append(f"%lanewise.row = call {GLOBAL} @{PREFIX}row()")
        if "amdgpu_kernel" in lines[0]:
            self._start.append(f"store float 1.0, {GLOBAL} %lanewise.row")
        self._start.append(f"%lanewise.weight = load float, {GLOBAL} %lanewise.row")
        for at, line in enumerate(lines):
            if (callee := _CALLEE.search(line)) and callee[1] in users:
                self._before[at].append(f"store float {self._weight_at(at)}, {GLOBAL} %lanewise.row")

    def _weight_at(self, line: int) -> str:
        around = [number for number, marked in self._loops.items() if marked.loop.holds(line)]
        return f"%lanewise.mark{around[-1]}.weight" if around else "%lanewise.weight"

    def _rewrite(self, number: int, marked: MarkedLoop, own: str) -> None:
        super()._rewrite(number, marked, own)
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
