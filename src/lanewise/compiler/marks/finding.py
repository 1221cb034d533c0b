"""Finds the loop that each mark stands before, in unoptimised IR, where blocks are in the order of the source."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from lanewise.compiler.checking.source import Source
from lanewise.compiler.ir import NAME, split, unquote
from lanewise.compiler.marks.plan import PREFIX, Mark
from lanewise.model.errors import BuildError

MARK = re.compile(rf"^ +(?:tail )?call [^@\n]*@{PREFIX}mark\((.*)\).*", re.MULTILINE)
_TEST = re.compile(rf" +br i1 (%{NAME}), label %({NAME}), label %({NAME})(.*)")
_LITERAL = re.compile(r'^(@\.str[.\d]*) = .* c(".*)\\00"', re.MULTILINE)


class Loop(NamedTuple):
    """Numbers of lines in its function."""

    header: int  # the label
    latch: int  # the last branch back to it

    def holds(self, line: int) -> bool:
        return self.header <= line <= self.latch


class MarkedLoop(NamedTuple):
    mark: Mark
    call: int  # the line of setSamplingFactor
    factor: str
    loop: Loop
    test: int  # the branch on its condition
    condition: str
    stays_if: bool
    targets: str  # the rest of that branch, with the way into the loop first


class Function:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self._labels = {found[1]: at for at, line in enumerate(self.lines) if (found := re.match(rf"({NAME}):", line))}
        self._starts = [0, *self._labels.values()]
        self._successors: dict[int, list[int]] = {start: [] for start in self._starts}
        latches = {}
        for at, line in enumerate(self.lines):
            for target in map(self._labels.__getitem__, re.findall(rf"\blabel %({NAME})", line)):
                self._successors[self._block(at)].append(target)
                if target < at:
                    latches[target] = at
        self._loops = sorted(map(Loop._make, latches.items()))

    def marked_loops(self, literals: dict[str, str], source: Source) -> Iterator[MarkedLoop]:
        taken: dict[Loop, Mark] = {}
        for at, line in enumerate(self.lines):
            if not (call := MARK.match(line)):
                continue
            label, factor = (split(argument, " ")[-1] for argument in split(call[1]))
            stack = source.stack(line.rpartition("!dbg ")[2].partition(",")[0])
            file, number = (stack[0].file, stack[0].line) if stack else ("the program", 0)
            if label not in literals:
                raise BuildError(f'{file}:{number}: the label of setSamplingFactor must be a literal, such as "rows".')
            mark = Mark(literals[label], file, number)
            if not factor.startswith("%") and not 1 <= _constant(factor) < inf:
                raise BuildError(mark.bad_factor(_constant(factor)))
            loop = self._loop_after(at, mark)
            if loop in taken:
                raise BuildError(f"{mark} marks the same loop as line {taken[loop].line}. Keep one of the two.")
            taken[loop] = mark
            yield MarkedLoop(mark, at, factor, loop, *self._test_of(loop, mark))

    def _block(self, line: int) -> int:
        return self._starts[bisect_right(self._starts, line) - 1]

    def _leads_to(self, block: int, goal: int) -> bool:
        """Without going round a loop."""
        reached = {block}
        for start in self._starts:
            if start in reached:
                reached.update(target for target in self._successors[start] if target > start)
        return goal in reached

    def _loop_after(self, call: int, mark: Mark) -> Loop:
        loop = next((loop for loop in self._loops if loop.header > call), None)
        if (
            loop is None
            or not self._leads_to(self._block(call), loop.header)
            or any(outer.holds(call) and not outer.holds(loop.header) for outer in self._loops)
        ):
            raise BuildError(f"{mark} has no loop after it. Put it just before a for, while or do.")
        return loop

    def _test_of(self, loop: Loop, mark: Mark) -> tuple[int, str, bool, str]:
        """The first branch that chooses between the loop and its way out, or for `do` the last."""
        for at in (loop.latch, *range(loop.header, loop.latch)):
            if branch := _TEST.match(self.lines[at]):
                targets = (self._labels[label] for label in branch.group(2, 3))
                stays = [each == loop.header or self._leads_to(each, self._block(loop.latch)) for each in targets]
                if stays[0] != stays[1]:
                    inside, outside = branch.group(2, 3) if stays[0] else branch.group(3, 2)
                    return at, branch[1], stays[0], f"label %{inside}, label %{outside}{branch[4]}"
        raise BuildError(f"{mark} is before a loop with no condition. Give it one, such as i < sample.")


def literals_of(module: str) -> dict[str, str]:
    empty = re.findall(r"^(@\.str[.\d]*) = .* zeroinitializer", module, re.MULTILINE)
    return dict.fromkeys(empty, "") | {name: unquote(text) for name, text in _LITERAL.findall(module)}


def _constant(text: str) -> float:
    if text.startswith("0x"):
        return float(struct.unpack(">d", bytes.fromhex(text[2:].zfill(16)))[0])
    return float("nan" if text in ("poison", "undef") else text)
