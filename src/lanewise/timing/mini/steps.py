"""What each instruction of a program needs and costs on this core, worked out once before the launch."""

from typing import Final, final

from mypy_extensions import i64

from lanewise.semantics.instruction import Timing
from lanewise.gpus.mini.encoding import RD
from lanewise.gpus.mini.table import Decoded
from lanewise.gpus.mini.core import MiniCore
from lanewise.timing import ledger
from lanewise.timing.ledger import Account

# What an instruction does, beyond taking time. The first three are also the places of their gates.
NOTHING: Final = 0
GLOBAL_ACCESS: Final = 1
SHARED_ACCESS: Final = 2
JOIN_BARRIER: Final = 3
EXIT: Final = 4

# A scoreboard has an entry for each register, and then these.
ALWAYS_READY: Final = 16
DISCARDED: Final = 17
EVERYTHING: Final = 18  # ready once all that the warp has issued is complete
ENTRIES: Final = 19


@final
class Step:
    def __init__(self, pc: int, account: Account) -> None:
        self.pc: i64 = pc
        self.account = account
        self.action: i64 = NOTHING
        self.gate: i64 = NOTHING
        self.latency: i64 = 1
        self.cause: i64 = ledger.BRANCH  # of a wait for it
        self.hold: i64 = 1  # cycles until its warp can issue again
        self.result: i64 = DISCARDED
        # The scoreboard's entries that it waits for. Its result's is one of them, so that writes stay in order.
        self.first: i64 = ALWAYS_READY
        self.second: i64 = ALWAYS_READY
        self.third: i64 = ALWAYS_READY


def step_of(core: MiniCore, pc: int, decoded: Decoded | None, account: Account) -> Step:
    step = Step(pc, account)
    if decoded is None:
        return step
    registers = [*decoded.registers, ALWAYS_READY, ALWAYS_READY, ALWAYS_READY]
    step.first = registers[0]
    step.second = registers[1]
    step.third = registers[2]
    step.result = decoded.operands.get(RD, DISCARDED)
    timing = decoded.opcode.timing
    if timing in (Timing.VECTOR, Timing.VECTOR_QUARTER):
        step.latency = core.alu_latency if timing is Timing.VECTOR else core.multiply_latency
        step.cause = ledger.SIMD_BUSY
    elif timing in (Timing.LOAD, Timing.STORE):
        step.action = step.gate = GLOBAL_ACCESS
        step.latency = core.memory_latency
        step.cause = ledger.VECTOR_MEMORY
    elif timing in (Timing.LOCAL_LOAD, Timing.LOCAL_STORE):
        step.action = step.gate = SHARED_ACCESS
        step.latency = core.shared_latency
        step.cause = ledger.LOCAL_MEMORY
    elif timing is Timing.BRANCH:
        step.latency = step.hold = core.branch_latency
    elif timing is Timing.BARRIER:
        step.action = JOIN_BARRIER
    else:
        step.action = EXIT
        step.first = EVERYTHING
    return step
