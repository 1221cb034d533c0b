"""Where a build for the debugger says that a source line's code starts.

The line table cannot: spill code runs with every lane on, and the blocks that join a branch repeat its line. A no-op in
the IR is executed with just the lanes that run the code after it.
"""

from lanewise.compiler.checking.source import Source
from lanewise.compiler.ir import Block, Instruction


def statement_starts(blocks: list[Block], source: Source) -> dict[Instruction, list[str]]:
    """The locations of the markers that go before an instruction: in each block, wherever the line changes."""
    starts: dict[Instruction, list[str]] = {}
    for block in blocks:
        previous = None
        for instruction in block.instructions:
            node = source.node(instruction.location)
            place = node.get("line", "0"), node.get("inlinedAt")
            is_code = instruction.opcode != "phi" and not instruction.calls("llvm.lifetime.")
            if is_code and place[0] != "0" and place != previous:
                starts[instruction], previous = [instruction.location], place
    # Clang makes a kernel a stub, which passes the arguments on. They can be read only once it has done so.
    first, second, *_ = *starts, None, None
    if first and second and _is_stub_call(first.location, second.location, source):
        starts[second] = starts.pop(first) + starts[second]
    return starts


def _is_stub_call(caller: str, callee: str, source: Source) -> bool:
    while (outer := source.node(callee).get("inlinedAt")) and "inlinedAt" in source.node(outer):
        callee = outer
    return "inlinedAt" not in source.node(caller) and bool(outer) and len(source.stack(callee)) == 1
