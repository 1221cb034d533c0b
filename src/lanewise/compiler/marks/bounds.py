"""Runs any stretch of a counted loop, in a form for which LLVM mostly gives the code of the usual build."""

from typing import NamedTuple

from lanewise.compiler.ir import Function, Instruction, Value
from lanewise.compiler.marks.finding import MarkedLoop
from lanewise.compiler.marks.tallies import PRIVATE

_RELATIONS = ("slt", "sle", "sgt", "sge", "ult", "ugt")


class Counted(NamedTuple):
    """A loop such as `for (...; counter < bound; counter += step)`."""

    predicate: str
    kind: str
    bound: str
    counter: Value  # its address
    step: int
    stepped: Instruction  # gives the counter's next value

    def on_entry(self, own: str, skip: str) -> list[str]:
        """Moves the counter on by so many iterations, and gives `own.first`."""
        kind, counter = self.kind, self.counter
        return [
            f"{own}.start = load {kind}, {counter}",
            f"{own}.skipped = {self._widened(skip)}",
            f"{own}.jump = mul {kind} {own}.skipped, {self.step}",
            f"{own}.first = add {kind} {own}.start, {own}.jump",
            f"store {kind} {own}.first, {counter}",
        ]

    def forbid_wrapping(self) -> None:
        """States what LLVM would have learnt from the loop's own test."""
        if (self.predicate, self.step) == ("ult", 1) and not self.stepped.flags:
            self.stepped.reword({"add": "add nuw"})

    def _widened(self, word: str) -> str:
        return f"{'bitcast' if self.kind == 'i32' else 'zext'} i32 {word} to {self.kind}"

    def measure(self, own: str) -> list[str]:
        """Gives `own.trips`, as a float. Distances are unsigned."""
        low, high = (f"{own}.first", self.bound) if self.step > 0 else (self.bound, f"{own}.first")
        return [
            f"{own}.distance = sub {self.kind} {high}, {low}",
            f"{own}.length = uitofp {self.kind} {own}.distance to float",
            f"{own}.stride = uitofp {self.kind} {abs(self.step)} to float",
            f"{own}.trips = fdiv afn float {own}.length, {own}.stride",
        ]

    def test(self, own: str) -> list[str]:
        """Gives `own.stays`, up to `own.limit`. The count is frozen, or LLVM would fit the loop to its parts."""
        kind = self.kind
        return [
            f"{own}.span = sub {kind} {own}.distance, {int(self.predicate[2] != 'e')}",
            f"{own}.steps = udiv {kind} {own}.span, {abs(self.step)}",
            f"{own}.exact = call {kind} @llvm.uadd.sat.{kind}({kind} {own}.steps, {kind} 1)",
            f"{own}.most = {self._widened(f'{own}.limit')}",
            f"{own}.fewer = call {kind} @llvm.umin.{kind}({kind} {own}.exact, {kind} {own}.most)",
            f"{own}.enters = icmp {self.predicate} {kind} {own}.first, {self.bound}",
            f"{own}.known = select i1 {own}.enters, {kind} {own}.fewer, {kind} 0",
            f"{own}.bound = freeze {kind} {own}.known",
            f"{own}.reached = {self._widened(f'{own}.done')}",
            f"{own}.stays = icmp ult {kind} {own}.reached, {own}.bound",
        ]


def counted(function: Function, marked: MarkedLoop) -> Counted | None:
    """If the loop begins by comparing a variable with a bound, and in one place moves it a constant step that way."""
    body = [instruction for block in marked.loop.blocks for instruction in block.instructions]
    inside = {each.name: each for each in body if each.name}

    def made_by(value: Value, *opcodes: str) -> Instruction | None:
        found = inside.get(value.text)
        return found if found and found.opcode in opcodes else None

    def address_of(value: Value) -> Value | None:
        load = made_by(value, "load")
        return load.address if load and not load.flags and load.address.text not in inside else None

    compare = made_by(marked.test.operands[0], "icmp")
    if not compare or marked.tests_last or not marked.stays_if:
        return None
    predicate, (value, bound) = compare.flags[0], compare.operands
    is_plain = predicate in _RELATIONS and value.type.bits in (32, 64) and (bound.is_local or bound.number is not None)
    if not is_plain or not (counter := address_of(value)) or not _is_private(counter, function):
        return None
    stored = [each.operands[0] for each in body if each.opcode == "store" and each.address == counter]
    change = made_by(stored[0], "add", "sub") if len(stored) == 1 and stored[0].type is value.type else None
    if not change or address_of(change.operands[0]) != counter:
        return None
    step = (change.operands[1].number or 0) * (1 if change.opcode == "add" else -1)
    if not step or (step > 0) != (predicate[1] == "l"):
        return None
    return Counted(predicate, value.type.text, bound.text, counter, step, change)


def _is_private(pointer: Value, function: Function) -> bool:
    """C++ reaches a variable through a generic pointer to it."""
    casts = (each for each in function.instructions("addrspacecast") if each.opcode == "addrspacecast")
    origin = next((cast.operands[0] for cast in casts if cast.name == pointer.text), pointer)
    return origin.is_local and origin.type.text == PRIVATE
