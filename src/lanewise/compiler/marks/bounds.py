"""Runs any stretch of a counted loop, in a form for which LLVM mostly gives the code of the usual build."""

import re
from typing import NamedTuple

from lanewise.compiler.ir import NAME
from lanewise.compiler.marks.finding import MarkedLoop

_VALUE = rf"%{NAME}|-?\d+"
_COMPARE = re.compile(rf"icmp (s[lg][te]|u[lg]t) (i32|i64) (%{NAME}), ({_VALUE})")
_LOAD = re.compile(rf"load i\d+, ptr addrspace\(5\) (%{NAME})")
_STEP = re.compile(rf"(add|sub)(?: n[su]w)* i\d+ (%{NAME}), (-?\d+)")
_DEFINITION = re.compile(rf" +(%{NAME}) = (.*)")


class Counted(NamedTuple):
    """A loop such as `for (...; counter < bound; counter += step)`."""

    predicate: str
    kind: str
    bound: str
    counter: str  # its address
    step: int
    stepped: str  # the counter's next value

    def on_entry(self, own: str, skip: str) -> list[str]:
        """Moves the counter on by so many iterations, and gives `own.first`."""
        kind, counter = self.kind, f"ptr addrspace(5) {self.counter}"
        return [
            f"{own}.start = load {kind}, {counter}",
            f"{own}.skipped = {self._widened(skip)}",
            f"{own}.jump = mul {kind} {own}.skipped, {self.step}",
            f"{own}.first = add {kind} {own}.start, {own}.jump",
            f"store {kind} {own}.first, {counter}",
        ]

    def without_wrapping(self, line: str) -> str:
        """States what LLVM would have learnt from the loop's own test."""
        step = f"{self.stepped} = add i"
        return line.replace(step, f"{self.stepped} = add nuw i") if (self.predicate, self.step) == ("ult", 1) else line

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


def counted(lines: list[str], marked: MarkedLoop) -> Counted | None:
    """If the loop begins by comparing a variable with a bound, and in one place moves it a constant step that way."""
    loop, body = marked.loop, lines[marked.loop.header : marked.loop.latch]
    definitions = {found[1]: found[2] for found in map(_DEFINITION.match, body) if found}
    compare = _COMPARE.match(definitions.get(marked.condition, ""))
    if not compare or marked.test == loop.latch or not marked.stays_if:
        return None

    def address_of(value: str) -> str | None:
        load = _LOAD.match(definitions.get(value, ""))
        return load[1] if load and load[1] not in definitions else None

    predicate, kind, value, bound = compare.groups()
    if not (counter := address_of(value)):
        return None
    stored = re.findall(rf"store {kind} ({_VALUE}), ptr addrspace\(5\) {re.escape(counter)},", "\n".join(body))
    change = _STEP.match(definitions.get(stored[0], "")) if len(stored) == 1 else None
    if not change or address_of(change[2]) != counter:
        return None
    step = int(change[3]) if change[1] == "add" else -int(change[3])
    if not step or (step > 0) != (predicate[1] == "l"):
        return None
    return Counted(predicate, kind, bound, counter, step, stored[0])
