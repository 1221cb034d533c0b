"""Why a batch ends."""

from enum import IntEnum
from signal import Signals
from typing import NamedTuple


class Stop(IntEnum):
    QUANTUM = 1  # it has run its share, or its trace is full
    ORDERED = 2  # before a locked instruction or one that reads the clock, which the next batch starts with
    PAUSE = 3  # likewise before `pause`: the thread is spinning
    SYSTEM_CALL = 4  # the instruction is counted and traced, and the pc is past it. The call is still to be served.
    FAULT = 5  # the pc is at the instruction, which has not run


class Fault(NamedTuple):
    signal: Signals  # what Linux would send, by the host's numbers
    cause: str  # such as "write to unmapped address 0x0"
    pc: int
    address: int  # for si_addr
    code: int = 1  # for si_code
    access: int = 0  # READ, WRITE or EXECUTE, if the fault is of memory
