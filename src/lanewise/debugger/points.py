"""Breakpoints and watchpoints."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from lanewise.compiler.checking.plan import ACTIONS, PRIVATE
from lanewise.debugger.execution import Execution
from lanewise.debugger.expressions import Expression
from lanewise.debugger.symbols import Scope
from lanewise.debugger.values import Value, text_of
from lanewise.debugger.workitem import WorkItem
from lanewise.emulator.records import lanes_in, records
from lanewise.model.codeobject import SourceLine


class AtLine(NamedTuple):
    line: SourceLine
    source: str | None  # of the file, because a process's programs all have the same name

    def __str__(self) -> str:
        return f"Line {self.line.line}"

    def instructions(self, execution: Execution) -> list[int]:
        """A line of a function that has no code stands for the next that has."""
        file, number = self.line.file, self.line.line
        if execution.dispatch.executable.code.sources.get(file) != self.source:
            return []
        later = [each for each in execution.statements.values() if each.line.file == file and each.line.line >= number]
        first = min(later, key=lambda statement: statement.line, default=None)
        if first is None or (first.line != self.line and not 0 < first.calls[-1].first_line <= number):
            return []
        return [index for index, statement in execution.statements.items() if statement.line == first.line]


class AtFunction(NamedTuple):
    name: str

    def __str__(self) -> str:
        return f"Function {self.name}"

    def instructions(self, execution: Execution) -> list[int]:
        """The first statement of each call."""
        firsts: dict[Scope, tuple[SourceLine, int]] = {}
        for index, statement in execution.statements.items():
            if (call := statement.calls[-1]).function.partition("<")[0] == self.name.rpartition("::")[2]:
                firsts[call] = min(firsts.get(call, (statement.line, index)), (statement.line, index))
        return [index for _, index in firsts.values()]


class AtAddress(NamedTuple):
    address: int
    image: bytes
    spelt: str

    def __str__(self) -> str:
        return f"Address {self.spelt}"

    def instructions(self, execution: Execution) -> list[int]:
        executable = execution.dispatch.executable
        operations = executable.operations if executable.code.image == self.image else []
        return [index for index, each in enumerate(operations) if each.address == self.address and each.size]


Place = AtLine | AtFunction | AtAddress


@dataclass(eq=False)
class Breakpoint:
    number: int
    place: Place
    condition: Expression | None

    def __str__(self) -> str:
        return f"Breakpoint {self.number}: {self.place}" + (f" if {self.condition.text}" if self.condition else "")


@dataclass(eq=False)
class Watchpoint:
    """Of the bytes that its expression named when it was set."""

    number: int
    text: str
    condition: Expression | None
    value: Value
    owner: WorkItem
    scope: Scope | None  # of a private variable
    seen: bytes

    def __str__(self) -> str:
        return f"Watchpoint {self.number}: {self.text}" + (f" if {self.condition.text}" if self.condition else "")

    def change(self) -> str:
        """Since the last call; empty if there is none."""
        assert self.value.address is not None
        old, self.seen = self.seen, self.owner.read(self.value.space, self.value.address, self.value.type.size)
        if old == self.seen:
            return ""
        return f"Old value = {text_of(self.value.type, old)}\nNew value = {text_of(self.value.type, self.seen)}"

    def writer(self, execution: Execution, wavefront: int, batches: Sequence[Sequence[int]]) -> int:
        """The work-item that last wrote to it in these batches."""
        launch, start = execution.launch, self.owner.window_address(self.value.space, self.value.address or 0)
        if self.value.space == PRIVATE:
            return self.owner.item
        found = 0
        for index, _, accesses in (record for batch in batches for record in records(execution.dispatch, batch)):
            for number, access in enumerate(accesses if launch.first_sites[index] >= 0 else ()):
                site = launch.plan.sites[launch.first_sites[index] + number]
                if ACTIONS.get(site.mark, "read") != "read":
                    for lane, address in zip(lanes_in(access.mask), access.addresses(), strict=True):
                        found = lane if -site.size < address - start < self.value.type.size else found
        return wavefront * execution.lanes + found


@dataclass
class Points:
    """Breakpoints last from launch to launch."""

    breakpoints: list[Breakpoint] = field(default_factory=list)
    watchpoints: list[Watchpoint] = field(default_factory=list)
    numbers: "count[int]" = field(default_factory=lambda: count(1))

    def all(self) -> list[Breakpoint | Watchpoint]:
        return sorted([*self.breakpoints, *self.watchpoints], key=lambda point: point.number)

    def delete(self, points: Sequence[Breakpoint | Watchpoint]) -> None:
        self.breakpoints = [each for each in self.breakpoints if each not in points]
        self.watchpoints = [each for each in self.watchpoints if each not in points]
