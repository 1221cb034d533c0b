"""A CPU's machine code as text, by Capstone."""

from collections.abc import Iterator
from functools import cache

import capstone

from lanewise.cpu.kinds import Cpu

UNKNOWN = ".byte"
"""The mnemonic of bytes that are no instruction."""


@cache
def _disassembler(cpu: Cpu, thumb: bool) -> capstone.Cs:
    if cpu.family == "x86":
        return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64 if cpu.word == 8 else capstone.CS_MODE_32)
    if cpu.family == "arm":
        return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB if thumb else capstone.CS_MODE_ARM)
    order = capstone.CS_MODE_BIG_ENDIAN if cpu.byte_order == "big" else capstone.CS_MODE_LITTLE_ENDIAN
    return capstone.Cs(capstone.CS_ARCH_MIPS, capstone.CS_MODE_MIPS32 | order)


def texts(cpu: Cpu, code: bytes, address: int, thumb: bool = False) -> Iterator[tuple[int, int, str, str]]:
    """The address, size, mnemonic and operands of each instruction."""
    disassembler = _disassembler(cpu, thumb)
    unit = 1 if cpu.family == "x86" else 2 if thumb else 4
    done = 0
    while done < len(code):
        start = done
        for instruction in disassembler.disasm_lite(code[done : done + 4096], address + done):
            yield instruction
            done += instruction[1]
        if done == start:
            skipped = code[done : done + unit]
            yield address + done, len(skipped), UNKNOWN, ", ".join(f"{byte:#04x}" for byte in skipped)
            done += unit
