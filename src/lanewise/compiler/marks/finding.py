"""Finds the loop that each mark stands before, in unoptimised IR, where blocks are in the order of the source."""

import struct
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from lanewise.compiler.checking.source import Source
from lanewise.compiler.ir import Block, Flow, Function, Instruction, Loop, Module
from lanewise.compiler.ir.tokens import references
from lanewise.compiler.marks.plan import PREFIX, Mark
from lanewise.model.errors import BuildError

MARK = f"{PREFIX}mark"


class MarkedLoop(NamedTuple):
    mark: Mark
    call: Instruction  # of setSamplingFactor
    called_in: Block
    loop: Loop
    entry: Instruction  # the branch into it, which clang puts just above it
    test: Instruction  # the branch on its condition
    stays_if: bool

    @property
    def tests_last(self) -> bool:
        return self.test is self.loop.latch.instructions[-1]


def marked_loops(function: Function, module: Module, source: Source) -> Iterator[MarkedLoop]:
    if not any(each.calls(MARK) for each in function.instructions(MARK)):
        return
    flow, taken = Flow(function), dict[Block, Mark]()
    calls = {each: block for block in flow.blocks for each in block.instructions if each.calls(MARK)}
    for call, block in calls.items():
        mark = _mark(call, module, source)
        loop = _loop_after(flow, block, mark)
        if loop.header in taken:
            raise BuildError(f"{mark} marks the same loop as line {taken[loop.header].line}. Keep one of the two.")
        taken[loop.header] = mark
        entry = flow.blocks[flow.numbers[loop.header] - 1].instructions[-1]
        yield MarkedLoop(mark, call, block, loop, entry, *_test_of(flow, loop, mark))


def _mark(call: Instruction, module: Module, source: Source) -> Mark:
    (label, factor), stack = call.operands, source.stack(call.location)
    file, number = (stack[0].file, stack[0].line) if stack else ("the program", 0)
    literal = "".join(references(label.text))  # C++ casts it to a generic pointer.
    text = module.globals[literal].value.string if literal.startswith("@.str") and literal in module.globals else None
    if text is None or "getelementptr" in label.text:
        raise BuildError(f'{file}:{number}: the label of setSamplingFactor must be a literal, such as "rows".')
    mark = Mark(text, file, number)
    if not factor.is_local and not 1 <= _constant(factor.text) < inf:
        raise BuildError(mark.bad_factor(_constant(factor.text)))
    return mark


def _loop_after(flow: Flow, block: Block, mark: Mark) -> Loop:
    loop = next((loop for loop in flow.loops if flow.numbers[loop.header] > flow.numbers[block]), None)
    if (
        loop is None
        or not flow.leads_to(block, loop.header)
        or any(block in outer.blocks and loop.header not in outer.blocks for outer in flow.loops)
    ):
        raise BuildError(f"{mark} has no loop after it. Put it just before a for, while or do.")
    return loop


def _test_of(flow: Flow, loop: Loop, mark: Mark) -> tuple[Instruction, bool]:
    """The first branch that chooses between the loop and its way out, or for `do` the last."""
    for block in (loop.latch, *loop.blocks):
        branch = block.instructions[-1]
        if branch.opcode == "br" and branch.operands and branch.operands[0].is_local:
            stays = [each is loop.header or flow.leads_to(each, loop.latch) for each in flow.successors[block]]
            if stays[0] != stays[1]:
                return branch, stays[0]
    raise BuildError(f"{mark} is before a loop with no condition. Give it one, such as i < sample.")


def _constant(text: str) -> float:
    if text.startswith("0x"):
        return float(struct.unpack(">d", bytes.fromhex(text[2:].zfill(16)))[0])
    return float("nan" if text in ("poison", "undef") else text)
