"""The reader of LLVM's textual IR. It parses a statement when it is first asked about it, and prints back the rest.

It takes the layout that LLVM prints: a statement or an instruction on each line.

llvmlite parses clang's IR too, but its view is read-only and has neither metadata nor flags such as `nsw`. It cannot
insert, replace or remove an instruction, which is all that the clients here do. It would also put LLVM, which damaged
input can crash, into Lanewise's own process.
"""

from lanewise.compiler.ir.flow import Flow, Loop
from lanewise.compiler.ir.functions import Block, Function
from lanewise.compiler.ir.instructions import Instruction
from lanewise.compiler.ir.module import Global, Module, Node
from lanewise.compiler.ir.tokens import Statement, Tokens, UnreadableError, unquote
from lanewise.compiler.ir.types import Type, Types, Value

__all__ = [
    "Block",
    "Flow",
    "Function",
    "Global",
    "Instruction",
    "Loop",
    "Module",
    "Node",
    "Statement",
    "Tokens",
    "Type",
    "Types",
    "UnreadableError",
    "Value",
    "unquote",
]
