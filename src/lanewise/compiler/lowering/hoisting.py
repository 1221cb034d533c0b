"""LLVM's pass structurizecfg hoists an instruction that costs nothing out of an `else`, if only a phi waits for it.

Unless the branch is a plain if-else, it then gives the hoisted value to other paths too. Such instructions appear
late, as the back end prepares its IR, so they are looked for and pinned just before that pass.
"""

from itertools import count
from textwrap import dedent

from lanewise.compiler.ir import Block, Flow, Function, Instruction, Module, Value
from lanewise.compiler.ir.instructions import COMPARES

_NEVER_FREE = COMPARES | {"phi", "load", "atomicrmw", "cmpxchg", "select", "add", "sub", "mul", "fadd", "fsub", "fmul"}
_NEVER_FREE |= {"and", "or", "xor", "shl", "ashr", "lshr"}


def module_of(stopped: str) -> Module:
    """From what clang writes when it is stopped: YAML, whose first document is the IR."""
    return Module(dedent(stopped.partition("\n")[2].partition("\n...\n")[0]))


def pin_values(module: Module) -> int:
    """The phi gets a copy instead. A copy stays, because its operand is made in its own block. Gives how many."""
    return sum(_pin(function) for function in module.definitions if " = phi " in function.body)


def _pin(function: Function) -> int:
    flow, numbers = Flow(function), count()
    for block, targets in flow.successors.items():
        if len(targets) != 1 or not _is_exposed(flow, block, join := targets[0]):
            continue
        made = {each.name: each for each in block.instructions if each.name}
        free = {
            name
            for name, each in made.items()
            if each.opcode not in _NEVER_FREE and made.keys().isdisjoint(each.references)
        }
        for phi in (each for each in join.instructions if free and each.opcode == "phi"):
            copies = {}
            for position, (value, source) in enumerate(zip(phi.operands, phi.labels, strict=True)):
                if source == block.label and value.text in free:
                    copies[position] = copy = Value(value.type, f"%lanewise.pinned{next(numbers)}")
                    block.instructions.insert(-1, Instruction(f"{copy.text} = freeze {value}", function.types))
            phi.replace_operands(copies)
    return next(numbers)


def _is_exposed(flow: Flow, block: Block, join: Block) -> bool:
    sources = flow.predecessors[block]
    others = [other for source in sources for other in flow.successors[source] if other not in (block, join)]
    is_plain = len(sources) == len(others) == 1 and flow.predecessors[join] in ([block, *others], [*others, block])
    return bool(others) and not (is_plain and flow.successors[others[0]] == [join])
