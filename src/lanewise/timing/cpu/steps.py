"""A process's code as the pipeline reads it. translation.py makes it, once for each block."""

from collections.abc import Callable
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

# The values of isa/x86/uops.py that the pipeline tests, as constants that compiled code can fold.
LOAD: Final = 21
STORE: Final = 22
NOP: Final = 24
PREFETCH: Final = 25
KINDS: Final = 26

NEXT: Final = 0
CONDITIONAL: Final = 1
JUMP: Final = 2
INDIRECT_JUMP: Final = 3
CALL: Final = 4
INDIRECT_CALL: Final = 5
RETURN: Final = 6

FIRST_X87: Final = 20
NEVER_WRITTEN: Final = 47  # the register in a source that is not used
NEVER_READ: Final = 48  # and in such a result

# What a dispatch slot is charged to, in the order of cpu_counters.CPU_CAUSES.
BASE: Final = 0
EXECUTION: Final = 1
LOAD_HIT: Final = 2
LOAD_MISS: Final = 3
STORE_MISS: Final = 4
BRANCH: Final = 5
FETCH: Final = 6
INSTRUCTION_MISS: Final = 7
SYNCHRONIZATION: Final = 8
SYSTEM_CALL: Final = 9
OTHER_THREAD: Final = 10
IDLE: Final = 11
CAUSES: Final = 12

GPU_ADDRESSES_END: Final = 1 << 48  # Beyond it in the memory system, each process has as many of its own.

_RECENT_BLOCKS: Final = 8192


@final
class Function:
    """What one function is charged with, on any core."""

    def __init__(self) -> None:
        self.slots: Final = vec[i64]([0] * CAUSES)
        self.instructions: i64 = 0
        self.mispredictions: i64 = 0
        self.load_misses: i64 = 0


@final
class Step:
    """One micro-operation of a block."""

    def __init__(self, function: Function, address: i64, following: i64, kind: i64) -> None:
        self.function: Final = function
        self.address = address  # of its instruction
        self.following = following  # and of the next in memory
        self.kind = kind
        self.next: Step | None = None  # in its block
        self.bytes: i64 = 0  # of the instruction, in its first micro-operation
        self.instructions: i64 = 0  # 1 in its last
        self.size: i64 = 0  # of a load, a store or a prefetch
        self.flow: i64 = NEXT
        self.target: i64 = 0

        self.source_a: i64 = NEVER_WRITTEN
        self.source_b: i64 = NEVER_WRITTEN
        self.source_c: i64 = NEVER_WRITTEN
        self.source_d: i64 = NEVER_WRITTEN
        self.result_a: i64 = NEVER_READ
        self.result_b: i64 = NEVER_READ
        self.result_c: i64 = NEVER_READ
        self.integers: i64 = 0  # the physical registers that its results take
        self.x87s: i64 = 0
        self.xmms: i64 = 0
        self.x87_pops: i64 = 0

        self.is_fence = False  # it waits until all before it are over
        self.is_locked = False  # and so does all that follows its instruction
        self.is_watched = False  # for the sake of a marked loop


@final
class Program:
    """The code of one address space, and where its addresses are in the memory system."""

    def __init__(self, base: i64, translate: Callable[[int], Step], find: Callable[[int], Step | None]) -> None:
        self.blocks: list[Step | None] = []  # by the numbers in a trace
        self.has_used_shared = False  # until somebody clears it
        self._recent = vec[Step | None]([None] * _RECENT_BLOCKS)  # by the low bits of their addresses
        self._translate = translate
        self._find = find
        self._base = base
        self._shared = vec[i64]()

    def block(self, number: i64) -> Step:
        step = self.blocks[number] if number < len(self.blocks) else None
        return self._translate(number) if step is None else step

    def at(self, address: i64) -> Step | None:
        """For a wrong path, which may lead where there is no code."""
        bucket = address & (_RECENT_BLOCKS - 1)
        step = self._recent[bucket]
        if step is None or step.address != address:
            self._recent[bucket] = step = self._find(address)
        return step

    def forget_addresses(self) -> None:
        self._recent = vec[Step | None]([None] * _RECENT_BLOCKS)

    def share(self, ranges: list[int]) -> None:
        """For each range, in rising order: its start, its end, and how far away it is in the memory system."""
        self._shared = vec[i64](ranges)

    def place_of(self, address: i64) -> i64:
        low: i64 = 0
        high: i64 = len(self._shared)
        while low < high:
            middle = (low + high) // 6 * 3
            if address < self._shared[middle]:
                high = middle
            elif address >= self._shared[middle + 1]:
                low = middle + 3
            else:
                self.has_used_shared = True
                return address + self._shared[middle + 2]
        return address + self._base
