"""Mini as the emulator sees it."""

import numpy as np
from numpy.typing import NDArray

from lanewise.semantics.operation import InitialRegisters, LaunchAddresses, Operation, trapping
from lanewise.model.codeobject import CodeObject, Function, KernelCode, SourceLine
from lanewise.semantics.instruction import Timing
from lanewise.gpus.mini import stack
from lanewise.gpus.mini.encoding import NEVER, PRELOADED, REGISTERS, TARGET, TESTED, Field
from lanewise.gpus.mini.program import Program, instruction_at, spell
from lanewise.gpus.mini.table import EXIT, OPCODES

PAST_THE_END = "the program ends here without an exit"
(_EXIT_WORD,) = (opcode.encode() for opcode in OPCODES if opcode.number == EXIT)


def code_object(program: Program, name: str) -> CodeObject:
    """Two operations follow the program's own. One traps a warp that runs off the end, and one pops its stack."""
    image = np.array([*program.words, 0, 0], "<u4").tobytes()
    kernel = KernelCode(
        name,
        entry=0,
        descriptor=b"",
        parameters=(),
        hidden_parameters=(),
        argument_bytes=0,
        local_bytes=0,
        private_bytes=0,
        dynamic_stack=False,
        vector_registers=REGISTERS,
        scalar_registers=0,
        max_group_size=0,
        required_group_size=None,
        uniform_groups=True,
    )
    return CodeObject(
        image,
        relocations=(),
        functions=(Function(name, 0, len(image)),),
        kernels={name: kernel},
        line_addresses=tuple(range(0, 4 * len(program.words), 4)),
        lines=tuple(SourceLine(program.name, line) for line in program.lines),
        sources={program.name: program.source},
    )


class Mini:
    NAME = "mini"
    LANES = stack.LANES
    SCALAR_REGISTERS = stack.SCALAR_REGISTERS
    MASK_REGISTER = stack.MASK
    ZERO_REGISTER: int | None = None

    def __init__(self, warp_size: int) -> None:
        self.WAVEFRONT_SIZE = warp_size

    def decode(self, image: bytes, address: int, end: int) -> Operation:
        words, pc, pop = memoryview(image).cast("I")[:-2], address // 4, end - 4
        if address == pop:
            broken = "the masks on its reconvergence stack do not nest, which is a fault in Lanewise"
            return Operation(address, 4, "pop", "pop", Timing.HINT, "pop", stack.pop, target=pop, trap=broken)
        if pc == len(words):
            return trapping(address, 4, PAST_THE_END)
        decoded = instruction_at(words, pc)
        if decoded is None:
            return trapping(address, 4, f"{words[pc]:#010x} is not a valid instruction")
        opcode = decoded.opcode
        operands = [_operand(field, value) for field, value in decoded.operands.items()]
        if TESTED in decoded.operands:
            sides = decoded.operands[TARGET], pc + 1
            operands += [(0, side < len(words) and words[side] == _EXIT_WORD) for side in sides]
        return Operation(
            address,
            4,
            opcode.mnemonic,
            spell(words, pc),
            opcode.timing,
            f"{opcode.number} {opcode.function}",
            opcode.effects,
            operands,
            target=pop,
            # So memory changes in the very cycle of issue, and even a race comes out as the core would have it.
            coherent=opcode.timing in (Timing.LOAD, Timing.STORE, Timing.LOCAL_LOAD, Timing.LOCAL_STORE),
        )

    def initial_registers(
        self, kernel: KernelCode, addresses: LaunchAddresses, local_ids: NDArray[np.uint32]
    ) -> InitialRegisters:
        """Global memory is the kernel's only argument."""
        threads, size = local_ids.shape[1], self.WAVEFRONT_SIZE
        firsts = range(0, threads, size)
        scalars = np.zeros((len(firsts), self.SCALAR_REGISTERS), np.uint32)
        pairs = scalars.view(np.uint64)
        for register in (stack.MASK, stack.LIVE, stack.AWAITED):
            pairs[:, register // 2] = [(1 << min(size, threads - first)) - 1 for first in firsts]
        pairs[:, stack.MEMORY // 2] = addresses.arguments
        scalars[:, stack.JOIN] = stack.NOWHERE
        vectors = np.zeros((len(firsts), REGISTERS, self.LANES), np.uint32)
        vectors[:, PRELOADED["ntid"]] = threads
        vectors[:, PRELOADED["tid"]] = np.add.outer(firsts, range(self.LANES))
        return InitialRegisters(scalars, vectors, (None, None, None), group_id_vector=PRELOADED["ctaid"])


def _operand(field: Field, value: int) -> tuple[int, int]:
    if field.kind == "register":
        return value, 0
    if field.kind == "label":
        return 0, stack.NOWHERE if value == NEVER else 4 * value
    return 0, value % 2**32
