"""What each instruction of a kernel costs on this machine, worked out once before the launch."""

from typing import Final, final

from mypy_extensions import i64

from lanewise.emulator.trace import RECORD_WORDS
from lanewise.semantics.instruction import KIND_OF, KINDS, Instruction, Timing
from lanewise.machines.schema import Gpu, Unit
from lanewise.timing import ledger
from lanewise.timing.bits import divide_up
from lanewise.timing.ledger import Account
from lanewise.timing.ports import ATOMIC, COHERENT_READ, READ, WRITE

# Where an instruction executes.
SIMD: Final = 0
SCALAR_UNIT: Final = 1
BRANCH_UNIT: Final = 2
LOCAL_MEMORY_UNIT: Final = 3
VECTOR_MEMORY_UNIT: Final = 4
NO_UNIT: Final = 5

# What it does there, beyond taking time.
NOTHING: Final = 0
ACCESS: Final = 1
ANSWER: Final = 2  # counts as an access, but needs no memory
INVALIDATE: Final = 3
INVALIDATE_INSTRUCTIONS: Final = 4
JOIN_BARRIER: Final = 5
END: Final = 6

# The largest values of the counts that s_waitcnt waits for. A wavefront stalls rather than go past them.
MOST_VECTOR: Final = 15
MOST_EXPORTS: Final = 7
MOST_OTHER: Final = 15

SLEEP_CYCLES: Final = 64  # for each unit of the operand of s_sleep


@final
class Step:
    def __init__(self, index: int, instruction: Instruction, line: int, account: Account) -> None:
        self.index: i64 = index
        self.line: i64 = line  # the address of the cache line that it is fetched from
        self.account = account
        self.next_index: i64 = index + 1  # unless a branch is taken
        self.record_words: i64 = RECORD_WORDS
        self.is_disguised = False  # It is then issued after its echo, or not at all if it has none.
        self.echo: Step | None = None
        self.kind: i64 = list(KINDS).index(KIND_OF[instruction.timing])
        self.writes_memory = instruction.data_words > 0
        self.unit: i64 = NO_UNIT
        self.action: i64 = NOTHING
        self.busy: i64 = 1  # cycles for which it occupies its unit
        self.hold: i64 = 1  # cycles until its wavefront can issue again
        self.hold_cause: i64 = ledger.SCALAR_BUSY
        self.accesses: i64 = instruction.accesses
        self.access_bytes: i64 = instruction.access_bytes
        self.request: i64 = READ
        self.lead: i64 = 0  # cycles from its unit's start to the request
        self.tail: i64 = 0  # cycles from memory's answer until s_waitcnt sees it
        self.answer_cause: i64 = ledger.SCALAR_MEMORY
        # It issues only when at most so many accesses are unanswered.
        self.vector_allowed: i64 = MOST_VECTOR
        self.exports_allowed: i64 = MOST_EXPORTS
        self.other_allowed: i64 = MOST_OTHER


@final
class Costs:
    def __init__(self, gpu: Gpu, lanes: int) -> None:
        self._gpu = gpu
        self._lanes = lanes
        self._simd_passes = divide_up(lanes, gpu.simd.lanes)
        self._simd_costs = {
            Timing.VECTOR: 1,
            Timing.VECTOR_HALF: gpu.simd.wide_integer_cost,
            Timing.VECTOR_QUARTER: gpu.simd.complex_cost,
            Timing.VECTOR_FMA: gpu.simd.fma_cost,
            Timing.DOUBLE_ADD: gpu.simd.double_add_cost,
            Timing.DOUBLE_MULTIPLY: gpu.simd.double_multiply_cost,
        }

    def step(self, index: int, instruction: Instruction, line: int, account: Account) -> Step:
        step = Step(index, instruction, line, account)
        timing = instruction.timing
        if timing in self._simd_costs:
            _place(step, SIMD, self._gpu.simd, ledger.SIMD_BUSY)
            step.busy = self._simd_passes * self._simd_costs[timing]
            step.hold = step.busy + max(step.hold - self._simd_passes, 0)
        elif timing in (Timing.SCALAR, Timing.SCALAR_SLOW):
            _place(step, SCALAR_UNIT, self._gpu.scalar_unit, ledger.SCALAR_BUSY)
            if timing is Timing.SCALAR_SLOW:
                step.hold += self._gpu.scalar_unit.slow_cycles
        elif timing is Timing.BRANCH:
            _place(step, BRANCH_UNIT, self._gpu.branch_unit, ledger.BRANCH)
        elif timing in (Timing.SCALAR_LOAD, Timing.CLOCK, Timing.SCALAR_INVALIDATE):
            self._scalar_memory(step, instruction)
        elif timing in (Timing.LOCAL_LOAD, Timing.LOCAL_STORE, Timing.LOCAL_ATOMIC, Timing.LOCAL_SHUFFLE):
            self._local_memory(step, instruction)
        elif timing in (Timing.LOAD, Timing.STORE, Timing.ATOMIC, Timing.VECTOR_INVALIDATE):
            self._vector_memory(step, instruction)
        else:
            self._control(step, instruction)
        return step

    def _scalar_memory(self, step: Step, instruction: Instruction) -> None:
        unit = self._gpu.scalar_unit
        _place(step, SCALAR_UNIT, unit, ledger.SCALAR_BUSY)
        step.action = {Timing.CLOCK: ANSWER, Timing.SCALAR_INVALIDATE: INVALIDATE}.get(instruction.timing, ACCESS)
        step.hold = max(step.hold, divide_up(_words(instruction), unit.words_per_cycle))
        step.other_allowed -= 1

    def _local_memory(self, step: Step, instruction: Instruction) -> None:
        unit = self._gpu.local_memory
        _place(step, LOCAL_MEMORY_UNIT, unit, ledger.LOCAL_MEMORY_BUSY)
        step.action = ACCESS if instruction.accesses else ANSWER
        step.request = ATOMIC if instruction.timing is Timing.LOCAL_ATOMIC else READ
        step.busy = divide_up(self._lanes, unit.lanes)
        # The address and each word of data cross between the registers and the unit at the SIMD's width.
        words = max(1 + instruction.data_words, _words(instruction) if instruction.returns else 0)
        step.hold = max(step.hold, self._simd_passes * words)
        step.tail += unit.latency
        step.answer_cause = ledger.LOCAL_MEMORY
        step.other_allowed -= 1

    def _vector_memory(self, step: Step, instruction: Instruction) -> None:
        unit = self._gpu.vector_memory
        _place(step, VECTOR_MEMORY_UNIT, unit, ledger.VECTOR_MEMORY_BUSY)
        step.action = INVALIDATE if instruction.timing is Timing.VECTOR_INVALIDATE else ACCESS
        step.busy = divide_up(self._lanes, unit.lanes) * max(_words(instruction), instruction.data_words, 1)
        if instruction.timing is Timing.STORE:
            step.request, least = WRITE, unit.store_cycles
        elif instruction.timing is Timing.ATOMIC:
            step.request, least = ATOMIC, unit.store_cycles * instruction.data_words
        else:
            step.request, least = COHERENT_READ if instruction.coherent else READ, unit.load_cycles
        step.hold = max(max(step.hold, step.busy), least)
        step.answer_cause = ledger.VECTOR_MEMORY
        step.vector_allowed -= 1
        if instruction.data_words:
            step.exports_allowed -= 1

    def _control(self, step: Step, instruction: Instruction) -> None:
        timing, operand = instruction.timing, instruction.immediate
        if timing is Timing.WAIT:
            step.vector_allowed = operand & MOST_VECTOR
            step.exports_allowed = (operand >> 4) & MOST_EXPORTS
            step.other_allowed = (operand >> 8) & MOST_OTHER
        elif timing is Timing.END:
            step.action = END
            step.vector_allowed = step.exports_allowed = step.other_allowed = 0
        elif timing is Timing.BARRIER:
            step.action = JOIN_BARRIER
        elif timing is Timing.INSTRUCTION_INVALIDATE:
            step.action = INVALIDATE_INSTRUCTIONS
        elif timing is Timing.NOP:
            step.hold = ((operand & 7) + 1) * self._gpu.wavefront_pools
            step.hold_cause = ledger.SLEEP
        elif timing is Timing.SLEEP:
            step.hold = max((operand & 7) * SLEEP_CYCLES, 1)
            step.hold_cause = ledger.SLEEP


def _place(step: Step, unit: i64, stages: Unit, cause: i64) -> None:
    step.unit = unit
    step.lead = stages.decode + stages.read + stages.execute
    step.tail = stages.write + stages.complete
    step.hold = step.lead + step.tail
    step.hold_cause = cause


def _words(instruction: Instruction) -> int:
    return instruction.accesses * ((instruction.access_bytes + 3) // 4)
