"""A function's control-flow graph."""

from functools import cached_property
from typing import NamedTuple

from lanewise.compiler.ir.functions import Block, Function
from lanewise.model.dominators import immediate_dominators, reverse_postorder


class Loop(NamedTuple):
    """From a block to the last that branches back to it. Clang writes a loop so, with its ways out among the rest."""

    blocks: list[Block]

    @property
    def header(self) -> Block:
        return self.blocks[0]

    @property
    def latch(self) -> Block:
        return self.blocks[-1]


class Flow:
    def __init__(self, function: Function) -> None:
        self.blocks = blocks = function.blocks
        self.labelled = {block.label: block for block in blocks}
        self.numbers = {block: number for number, block in enumerate(blocks)}
        self.successors = {each: [self.labelled[label] for label in each.instructions[-1].labels] for each in blocks}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
        for block, targets in self.successors.items():
            for target in targets:
                self.predecessors[target].append(block)

    @cached_property
    def reachable(self) -> list[Block]:
        """Each after those that dominate it."""
        return reverse_postorder(self.blocks[0], self.successors)

    @cached_property
    def loops(self) -> list[Loop]:
        """An outer one before those in it."""
        ends = (max(map(self.numbers.__getitem__, self.predecessors[block]), default=-1) for block in self.blocks)
        return [Loop(self.blocks[start : end + 1]) for start, end in enumerate(ends) if end >= start]

    def leads_to(self, start: Block, goal: Block) -> bool:
        """Without going round a loop."""
        reached = {start}
        for number, block in enumerate(self.blocks):
            if block in reached:
                reached.update(target for target in self.successors[block] if self.numbers[target] > number)
        return goal in reached

    def dominates(self, one: Block, other: Block) -> bool:
        """Whether every way to the other passes the one. Both must be reachable."""
        return self._subtrees[other].start in self._subtrees[one]

    @cached_property
    def _subtrees(self) -> dict[Block, range]:
        """A block and those that it dominates get consecutive numbers."""
        entry = self.blocks[0]
        _, *tree = immediate_dominators(entry, self.successors).items()
        sizes, starts, free = dict.fromkeys(self.blocks, 1), {entry: 0}, dict.fromkeys(self.blocks, 1)
        for block, parent in reversed(tree):
            sizes[parent] += sizes[block]
        for block, parent in tree:
            starts[block] = starts[parent] + free[parent]
            free[parent] += sizes[block]
        return {block: range(start, start + sizes[block]) for block, start in starts.items()}
