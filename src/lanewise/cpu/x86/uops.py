"""What timing knows of x86 code: blocks of instructions, each a few micro-operations (µops)."""

from enum import IntEnum
from typing import Final, NamedTuple

# Registers 0 to 15 are rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi and r8 to r15.
CARRY: Final = 16
FLAGS: Final = 17  # all the others
TEMPORARY: Final = 18  # two, which carry integers between the µops of one instruction
FIRST_X87: Final = 20  # st(0) to st(7), counted from the top of the stack as the instruction finds it
X87_TEMPORARY: Final = 28
X87_STATUS: Final = 29
FIRST_XMM: Final = 30  # xmm0 to xmm15. MMX registers count as the last eight.
XMM_TEMPORARY: Final = 46
REGISTERS: Final = 47

MOST_READS: Final = 4
MOST_WRITES: Final = 3


class Kind(IntEnum):
    """What executes a µop. Those up to XMM_FLOAT_COMPLEX are Multi2Sim's functional units."""

    INT_ADD = 0  # moves too
    INT_MULTIPLY = 1
    INT_DIVIDE = 2
    ADDRESS = 3  # lea. A load or a store works out its own address.
    LOGIC = 4  # shifts too
    FLOAT_SIMPLE = 5  # the FLOAT kinds are x87
    FLOAT_ADD = 6
    FLOAT_COMPARE = 7
    FLOAT_MULTIPLY = 8
    FLOAT_DIVIDE = 9
    FLOAT_COMPLEX = 10
    XMM_INT_ADD = 11
    XMM_INT_MULTIPLY = 12
    XMM_INT_DIVIDE = 13  # no instruction has one
    XMM_LOGIC = 14  # moves, shuffles and shifts too
    XMM_FLOAT_ADD = 15
    XMM_FLOAT_COMPARE = 16
    XMM_FLOAT_MULTIPLY = 17
    XMM_FLOAT_DIVIDE = 18
    XMM_FLOAT_CONVERT = 19
    XMM_FLOAT_COMPLEX = 20
    LOAD = 21
    STORE = 22
    BRANCH = 23  # the last µop of each instruction whose `flow` is not NEXT
    NOP = 24  # needs no unit
    PREFETCH = 25


class Flow(IntEnum):
    NEXT = 0
    CONDITIONAL = 1  # a string instruction with `rep` too: it branches to itself, and counts once for each pass
    JUMP = 2
    INDIRECT_JUMP = 3
    CALL = 4
    INDIRECT_CALL = 5
    RETURN = 6


class Order(IntEnum):
    """How an instruction stands to other threads and to the operating system."""

    NONE = 0
    FENCE = 1  # waits for all before it
    LOCKED = 2  # this and the next two only ever start a batch
    PAUSE = 3
    SERVED = 4  # the simulator gives its result: cpuid, rdtsc, rdrand
    SYSTEM_CALL = 5  # only ever ends a batch
    REFUSED = 6  # faults, so only a wrong path has it


class Uop(NamedTuple):
    kind: Kind
    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    size: int = 0  # the bytes of a load, a store or a prefetch. No other µop has any.
    addressing: int = 0  # how many of the first `reads` make up its address


class Instruction(NamedTuple):
    address: int
    size: int
    text: str
    uops: tuple[Uop, ...]  # at least one. Instructions of one form share the tuple.
    flow: Flow = Flow.NEXT
    target: int = 0  # of a branch that is not indirect
    order: Order = Order.NONE
    x87_pops: int = 0  # how far the top of the x87 stack then moves. A push is -1, and writes st(7).


class Block(NamedTuple):
    """Instructions that run one after another. Only the last can branch, and it need not. Blocks may overlap."""

    number: int
    address: int
    size: int
    instructions: tuple[Instruction, ...]  # at least one
    accesses: int  # its µops that have a size
