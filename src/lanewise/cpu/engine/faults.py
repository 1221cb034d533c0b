"""Faults as Linux would class them, and in words."""

import re
from signal import SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP

from lanewise.cpu.engine.memory import EXECUTE, READ, WRITE, AddressSpace, usable
from lanewise.cpu.engine.routines import PROTECTION
from lanewise.cpu.engine.stops import Fault
from lanewise.cpu.engine.symbols import locate
from lanewise.cpu.kinds import Cpu
from lanewise.cpu.listing import UNKNOWN, texts
from lanewise.cpu.x86.decoder import LONGEST
from lanewise.cpu.x86.forms import look_up
from lanewise.cpu.x86.table import BEYOND_V2
from lanewise.cpu.x86.uops import Block, Instruction

SYSTEM_CALLS = {"x86": 0x80, "arm": 2, "mips": 17}
"""The number of the exception, as are those below."""

_ILLEGAL, _MISALIGNED = (SIGILL, "illegal instruction"), (SIGBUS, "misaligned access")
_DIVISION, _FLOATING = (SIGFPE, "division by zero, or an overflow in a division"), (SIGFPE, "floating-point exception")
_BREAKPOINT = SIGTRAP, "breakpoint"
_WILD = SIGSEGV, "access to one of the kernel's addresses"
_EXCEPTIONS = {
    "x86": {
        0: _DIVISION,
        1: _BREAKPOINT,
        3: _BREAKPOINT,
        4: (SIGSEGV, "overflow"),
        5: (SIGSEGV, "index out of bounds"),
        PROTECTION: (SIGSEGV, "general protection fault, as from a misaligned vector"),
    },
    "arm": {4: _MISALIGNED, 7: _BREAKPOINT},
    "mips": {
        12: _MISALIGNED,
        13: _MISALIGNED,
        18: _BREAKPOINT,
        21: (SIGFPE, "overflow"),
        22: _DIVISION,
        23: _FLOATING,
        26: _WILD,
        27: _WILD,
    },
}
_RAISERS = {12: "l[hwdl].*", 13: "s[hwdc].*", 18: "break", 21: "addi?|sub", 22: "t(eq|ne|ge|lt).*"}
_RAISERS |= {26: _RAISERS[12], 27: _RAISERS[13]}
_FLOATING_CAUSES = (  # in Linux's order, with its codes
    (0x01, "invalid operation", 7),
    (0x04, "division by zero", 3),
    (0x08, "overflow", 4),
    (0x12, "underflow or a denormal operand", 5),
    (~0, "inexact result", 6),
)
_BAD_OPERAND, _FROM_KERNEL = 2, 0x80  # ILL_ILLOPN and SI_KERNEL
_ACCESSES = {READ: "read from", WRITE: "write to", EXECUTE: "jump to"}
_FORBIDDEN = {READ: "protected", WRITE: "read-only", EXECUTE: "non-executable"}


def exception(cpu: Cpu, number: int | None, pc: int) -> Fault:
    signal, cause = _EXCEPTIONS[cpu.family].get(number, _ILLEGAL) if number is not None else _ILLEGAL
    if cpu.family != "x86" or number in (0, 1):
        return Fault(signal, cause, pc, pc)
    return Fault(signal, cause, pc, pc, _BAD_OPERAND) if signal == SIGILL else Fault(signal, cause, pc, 0, _FROM_KERNEL)


def floating(unmasked: int, pc: int) -> Fault:
    """From the x86's exception flags that are raised and not masked."""
    cause, code = next((cause, code) for bits, cause, code in _FLOATING_CAUSES if unmasked & bits)
    return Fault(SIGFPE, f"floating-point exception ({cause})", pc, pc, code)


def mips_culprit(cpu: Cpu, space: AddressSpace, block: Block, number: int) -> int:
    """Unicorn loses the pc at a MIPS exception, so this is the block's first instruction that can raise it."""
    code = space.fetch(block.address, block.size)
    suspects = (
        at for at, _, name, _ in texts(cpu, code, block.address) if re.fullmatch(_RAISERS.get(number, ""), name)
    )
    return next(suspects, block.address + block.size - 4)


def bad_access(space: AddressSpace, access: int, address: int, pc: int) -> Fault:
    region = space.region_at(address)
    if region and address >= region.usable_end and usable(region.protection) & access:
        return Fault(SIGBUS, f"{_ACCESSES[access]} address {address:#x}, past the end of {region.name}", pc, address, 2)
    why = "unmapped" if region is None else _FORBIDDEN[access if region.protection else READ]
    return Fault(
        SIGSEGV, f"{_ACCESSES[access]} {why} address {address:#x}", pc, address, 1 + (region is not None), access
    )


def refusal(instruction: Instruction) -> Fault:
    pc, words = instruction.address, instruction.text.split()
    if extension := look_up(BEYOND_V2, words[0]):
        cause = f"unsupported instruction ({extension}; the CPU is x86-64-v2, so build with -march=x86-64-v2)"
        return Fault(SIGILL, cause, pc, pc, _BAD_OPERAND)
    if words[0] in (UNKNOWN, "lock"):
        return Fault(*_ILLEGAL, pc, pc, _BAD_OPERAND)
    return Fault(SIGSEGV, "privileged instruction", pc, 0, _FROM_KERNEL)


def describe(cpu: Cpu, space: AddressSpace, fault: Fault) -> str:
    thumb = cpu.family == "arm" and fault.pc % 2 == 1
    pc = fault.pc - thumb
    text = f"{fault.cause} at {pc:#x}" if (fault.access, fault.address) != (EXECUTE, pc) else fault.cause
    if place := str(locate(space, pc)):
        text += f" ({place})"
    for _, _, mnemonic, operands in texts(cpu, space.fetch(pc, LONGEST), pc, thumb):
        return f"{text}: {mnemonic} {operands}".rstrip()
    return text
