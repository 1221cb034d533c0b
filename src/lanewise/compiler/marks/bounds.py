"""Cuts a counted loop short by moving its bound. It keeps its form, so LLVM gives it the code of the usual build."""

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
    value: str  # of the counter, as it is compared
    bound: str
    counter: str  # its address
    step: int

    def on_entry(self, own: str) -> str:
        return f"{own}.first = load {self.kind}, ptr addrspace(5) {self.counter}"

    def measure(self, own: str) -> list[str]:
        """Gives `own.trips`, as a float. Distances are unsigned."""
        low, high = (f"{own}.first", self.bound) if self.step > 0 else (self.bound, f"{own}.first")
        return [
            f"{own}.distance = sub {self.kind} {high}, {low}",
            f"{own}.length = uitofp {self.kind} {own}.distance to float",
            f"{own}.stride = uitofp {self.kind} {abs(self.step)} to float",
            f"{own}.trips = fdiv afn float {own}.length, {own}.stride",
        ]

    def test(self, own: str, condition: str) -> list[str]:
        """Gives `own.stays`, up to `own.limit`. The first test stays the loop's own, as LLVM learns from it."""
        kind, first, size = self.kind, f"{own}.first", abs(self.step)
        most = min((2 ** int(kind[1:]) - 1) // size, 2**32 - 1)
        return [
            f"{own}.steps = call i32 @llvm.umin.i32(i32 {own}.limit, i32 {most})",
            f"{own}.wide = {'bitcast' if kind == 'i32' else 'zext'} i32 {own}.steps to {kind}",
            f"{own}.whole = mul {kind} {own}.wide, {size}",
            f"{own}.enters = icmp {self.predicate} {kind} {first}, {self.bound}",
            f"{own}.far = icmp uge {kind} {own}.distance, {own}.whole",
            f"{own}.cuts = and i1 {own}.enters, {own}.far",
            f"{own}.span = sub {kind} {own}.whole, {int(self.predicate[2] == 'e')}",
            f"{own}.early = {'add' if self.step > 0 else 'sub'} {kind} {first}, {own}.span",
            f"{own}.bound = select i1 {own}.cuts, {kind} {own}.early, {kind} {self.bound}",
            f"{own}.within = icmp {self.predicate} {kind} {self.value}, {own}.bound",
            f"{own}.begins = icmp eq i32 {own}.done, 0",
            f"{own}.may = icmp ne i32 {own}.least, 0",
            f"{own}.does = and i1 {condition}, {own}.may",
            f"{own}.stays = select i1 {own}.begins, i1 {own}.does, i1 {own}.within",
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
    return Counted(predicate, kind, value, bound, counter, step)
