"""What the emulator and the disassembler need from an ISA."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lanewise.model.codeobject import KernelCode
from lanewise.semantics.effects import ALWAYS, Effect, Halt, Stop
from lanewise.semantics.instruction import Timing

ANYWHERE = -1


class Operation(Struct):
    """One decoded instruction."""

    address: int
    size: int
    mnemonic: str
    text: str  # as assembly; a branch's target is left for the disassembler to name
    timing: Timing
    form: str  # operations of the same form have the same effects, and share native code
    effects: Callable[[], list[Effect]]
    operands: Sequence[tuple[int, int]] = ()  # a register and a constant each
    vector_registers: int = 0  # one more than the highest that it names
    target: int | None = None
    points_to: int | None = None  # if it starts to make an address in the program: that address, or ANYWHERE
    immediate: int = 0
    flops: int = 0
    coherent: bool = False
    skippable: bool = False
    trap: str = ""  # what went wrong if it traps
    exact: bool = True  # `text` says every bit


def trapping(address: int, size: int, reason: str) -> Operation:
    """Stands in for what cannot be executed."""
    trap: list[Effect] = [Stop(Halt.TRAP, ALWAYS)]
    return Operation(address, size, "unknown", reason, Timing.HINT, "trap", trap.copy, trap=reason, exact=False)


class LaunchAddresses(Struct, frozen=True):
    """Where a kernel finds what the driver has prepared."""

    arguments: int
    packet: int
    private: int
    private_bytes: int  # for each work-item


class InitialRegisters(Struct, frozen=True):
    """The state in which the wavefronts of a work-group start. All other registers are zero."""

    scalars: NDArray[np.uint32]  # [wavefront, register]
    vectors: NDArray[np.uint32]  # [wavefront, register, lane]
    group_id_registers: Sequence[int | None]  # for x, y and z
    group_id_vector: int | None = None  # a vector register that gets x, in every lane


class Architecture(Protocol):
    NAME: str  # also that of its folder
    LANES: int  # that native code is compiled for: a power of two
    WAVEFRONT_SIZE: int  # how many of those are used. The mask keeps the rest idle, so any size runs the same code.
    SCALAR_REGISTERS: int  # 32-bit words, with whatever special state the ISA keeps among them
    MASK_REGISTER: int  # the first of the two that hold the execution mask
    ZERO_REGISTER: int | None  # one that never holds anything else

    def decode(self, image: bytes, address: int, end: int) -> Operation:
        """Never fails: what is no instruction becomes an operation that traps."""

    def initial_registers(
        self, kernel: KernelCode, addresses: LaunchAddresses, local_ids: NDArray[np.uint32]
    ) -> InitialRegisters:
        """`local_ids` is [dimension, work-item]."""
