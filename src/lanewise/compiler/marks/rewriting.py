"""Takes the marks and hints out of a module, or turns them into code."""

from collections import defaultdict

from msgspec.structs import replace

from lanewise.compiler.checking.source import Source
from lanewise.compiler.edits import is_kernel
from lanewise.compiler.ir import Block, Function, Instruction, Module
from lanewise.compiler.marks import plan, tallies
from lanewise.compiler.marks.bounds import Counted, counted
from lanewise.compiler.marks.finding import MARK, MarkedLoop, marked_loops
from lanewise.compiler.marks.plan import PREFIX, Mark, Marks, Purpose
from lanewise.compiler.marks.tallies import GLOBAL, NOTES, PRIVATE
from lanewise.gpus.target import Target
from lanewise.model.errors import BuildError

MAX_MARKS = 256
_HINTS = {f"{PREFIX}level": plan.LEVEL, f"{PREFIX}num": plan.NUM}


def remove_marks(module: Module) -> None:
    """As on any other platform, except that a misuse is refused."""
    source = Source(module)
    for function in module.definitions:
        list(marked_loops(function, module, source))
    _replace_calls(module, has_hints=False)


def _replace_calls(module: Module, has_hints: bool) -> None:
    def replaced(call: Instruction) -> list[str] | None:
        if (place := _HINTS.get(call.function)) is None:
            return [] if call.calls(MARK) else None
        value = tallies.load_setting(place) if has_hints else f"add i32 0, {int(place == plan.NUM)}"
        return [f"{call.name} = {value}{call.attached()}"]

    module.rewrite(["call"], replaced, containing=PREFIX)


def apply_marks(module: Module, purpose: Purpose, target: Target) -> Marks:
    source, users = Source(module), _users(module)
    marks: list[Mark] = []
    for function in (each for each in module.definitions if each.symbol in users):
        loops = dict(enumerate(marked_loops(function, module, source), len(marks)))
        counters = {number: counted(function, each) for number, each in loops.items()}
        marks.extend(replace(each.mark, is_counted=bool(counters[number])) for number, each in loops.items())
        cutting = _Counting(function, loops, users, target) if purpose.counts else _Cutting(function)
        for number, marked in loops.items():
            is_shaped = purpose.counts or number in purpose.shaped
            if is_shaped or number in purpose.cut:
                cutting.rewrite(number, marked, counters[number], is_shaped)
        function.rewrite(None, cutting.with_additions)
    if len(marks) > MAX_MARKS:
        raise BuildError(f"{marks[MAX_MARKS]} is one more than the {MAX_MARKS} that a program can have. Use fewer.")
    _replace_calls(module, purpose.has_hints)
    module.add(tallies.settings(len(marks)) + tallies.shaping(target))
    if purpose.counts:
        module.add(tallies.functions(module, len(marks), target))
    return Marks(marks, sorted(users))


def _users(module: Module) -> set[str]:
    """The functions from which a mark or a hint can be reached."""
    callers = defaultdict(list)
    for function in module.definitions:
        for call in function.instructions("call "):
            callers[call.function].append(function.symbol)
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

    def __init__(self, function: Function) -> None:
        self._before: dict[Instruction, list[str]] = defaultdict(list)
        self._start = self._before[next(each for each in function.instructions() if each.opcode != "alloca")]

    def with_additions(self, instruction: Instruction) -> list[str | Instruction]:
        return [*self._before[instruction], instruction]

    def rewrite(self, number: int, marked: MarkedLoop, loop: Counted | None, is_shaped: bool) -> None:
        own, entering = _own(number), self._before[marked.entry]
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
            loop.forbid_wrapping()
            self._before[marked.test] += (*loop.measure(own), limit, *loop.test(own))
        else:
            so_far = f"{own}.next" if marked.tests_last else f"{own}.done"
            self._before[marked.test] += (
                f"{own}.trips = uitofp i32 {own}.least to float",
                limit,
                f"{own}.below = icmp ult i32 {so_far}, {own}.limit",
                f"{own}.wanted = xor {marked.test.operands[0]}, {int(not marked.stays_if)}",
                f"{own}.stays = and i1 {own}.wanted, {own}.below",
            )
        inside, outside = marked.test.labels[:: 1 if marked.stays_if else -1]
        marked.test.edit(f"br i1 {own}.stays, label {inside}, label {outside}{marked.test.attached()}")

    def _shaped(self, number: int, marked: MarkedLoop) -> str:
        """A limit of each work-item's own. That may change the code of a loop whose lanes leave together."""
        own = _own(number)
        unmarked = f"store float 1.0, {PRIVATE} {own}.given"  # The mark may be under an `if`.
        self._allocate(f"{own}.given", "float")
        self._start.append(unmarked)
        self._before[marked.call].append(f"store {marked.call.operands[1]}, {PRIVATE} {own}.given")
        self._before[marked.entry].extend(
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


class _Counting(_Cutting):
    """Also tallies each iteration, with its weight: the product of the factors of the marked loops that it is in."""

    def __init__(self, function: Function, loops: dict[int, MarkedLoop], users: set[str], target: Target) -> None:
        super().__init__(function)
        self._loops = loops
        self._returns = [each for each in function.instructions() if each.opcode == "ret"]
        self._start.append(f"%lanewise.row = call {GLOBAL} @{PREFIX}row()")
        if is_kernel(function, target):
            self._start.append(f"store float 1.0, {GLOBAL} %lanewise.row")
        self._start.append(f"%lanewise.weight = load float, {GLOBAL} %lanewise.row")
        for block in function.blocks:
            for call in (each for each in block.instructions if each.function in users):
                self._before[call].append(f"store float {self._weight_in(block)}, {GLOBAL} %lanewise.row")

    def _weight_in(self, block: Block) -> str:
        around = [number for number, marked in self._loops.items() if block in marked.loop.blocks]
        return f"{_own(around[-1])}.weight" if around else "%lanewise.weight"

    def rewrite(self, number: int, marked: MarkedLoop, loop: Counted | None, is_shaped: bool) -> None:
        super().rewrite(number, marked, loop, is_shaped)
        own = _own(number)
        self._before[marked.entry].extend(
            (
                f"{own}.factor = call float @{PREFIX}rounded(float {own}.rough)",
                f"{own}.weight = fmul float {own}.factor, {self._weight_in(marked.called_in)}",
            )
        )
        self._allocate(f"{own}.notes", NOTES)
        self._start += (
            f"store {NOTES} zeroinitializer, {PRIVATE} {own}.notes",
            f"{own}.kept = getelementptr double, {GLOBAL} %lanewise.row, i32 {1 + number * plan.TALLY_FIELDS}",
        )
        places = f"{GLOBAL} {own}.kept, {PRIVATE} {own}.notes"
        runs = "true" if marked.tests_last else f"{own}.stays"
        self._before[marked.test].append(
            f"call void @{PREFIX}tally({places}, i1 {runs}, i32 {own}.done, float {own}.factor, float {own}.weight)"
        )
        for end in self._returns:
            self._before[end].append(f"call void @{PREFIX}hand_in({places})")
