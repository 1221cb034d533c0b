"""Machine code that runs one of the guest's x86 instructions on the host.

A stub is called with the pc, Unicorn's registers and the kind of its flags. It loads the operands into r8 and r9 or
xmm8 and xmm9, points rdi at an operand in memory, runs the instruction with those, and stores what that wrote.
"""

import re
import struct
from functools import cache
from typing import NamedTuple

from lanewise.cpu.engine import internals as at
from lanewise.cpu.engine import routines
from lanewise.cpu.engine.assembly import (
    ADD,
    LOAD,
    MULTIPLY,
    PUSH,
    R8,
    R9,
    RAX,
    RCX,
    RDI,
    RDX,
    RETURN,
    STORE,
    call,
    constant,
    if_set,
    if_x87_error,
    locate,
    move,
    note_x87_words,
    with_field,
)
from lanewise.cpu.engine.memory import READ, WRITE
from lanewise.cpu.kinds import X86_64, Cpu
from lanewise.cpu.listing import UNKNOWN, texts
from lanewise.cpu.x86.decoder import address_terms, decode
from lanewise.cpu.x86.forms import SIZES, is_among, look_up, register_of
from lanewise.cpu.x86.uops import FIRST_XMM, Kind, Order

_ENCODING = re.compile(
    rb"(?P<prefixes>[\x26\x2e\x36\x3e\x40-\x4f\x64-\x67\xf0\xf2\xf3]*)(?P<opcode>\x0f[\x38\x3a]?.|.)(?P<modrm>.?)",
    re.DOTALL,
)
_WITH_IMMEDIATE = re.compile(rb"[\xc0\xc1]|\x0f(\x3a.|[\x70-\x73\xc2\xc4-\xc6])", re.DOTALL)
_RM_FIRST = re.compile(rb".?\x0f([\x11\x29\x7f\xb1]|\x3a[\x14-\x17])|\x66?\x0f[\x7e\xd6]", re.DOTALL)
"""Of a prefix and an opcode: whether the first of two registers is in the field that could address memory."""

_INTEGER = "bs[fr] tzcnt cmpxchg neg [ls]ahf rc[lr]"
_FLAGS_SET = {
    "bs[fr]": 0x40,
    "tzcnt": 0x41,
    "cmpxchg neg sahf rc[lr] u?comis. ptest pcmp.str. fu?com(i|ip|pi)": routines.ARITHMETIC_FLAGS,
}
"""Those that the architecture leaves undefined are cleared, so that they are the same on every host."""

_IMPLIED = {  # the registers read, and those written
    "pcmp.stri": ((RAX, RDX), (RCX,)),
    "pcmp.strm": ((RAX, RDX), (FIRST_XMM,)),
    "rc[lr]": ((RCX,), ()),
    "p?blendv.*": ((FIRST_XMM,), ()),
    "cmpxchg fnstsw:r [ls]ahf": ((RAX,), (RAX,)),
}
_KEEPS_FIRST = "u?comis. ptest pcmp.str. maskmov.*"
_SIZES = {
    "fx(save|rstor).*": at.FXSAVE_BYTES,
    "fnstenv fldenv": 28,
    "fnsave frstor": 108,
    "fnstsw": 2,
    "maskmovdqu": 16,
    "maskmovq u?comisd": 8,
    "u?comiss": 4,
}
_ANY_ALIGNMENT = "movup. (mask)?movdqu lddqu pcmp.str. fn(save|stenv) frstor fldenv"
_RAISES_FLAGS = "(h?add|h?sub|addsub|mul|div|sqrt|min|max|cmp[a-z]*|round|dp)[ps][sd] u?comis. cvt.*"
_NEVER_WAITS = "fn(init|clex|stcw|stsw|stenv|save) fx(save|rstor).*"
_X87_CONTROL = f"{_NEVER_WAITS} fldcw fldenv frstor wait"
_ROUTINES = {
    "ldmxcsr": routines.ldmxcsr,
    "stmxcsr": routines.stmxcsr,
    "fxsave(64)?": routines.fxsave,
    "fxrstor(64)?": routines.fxrstor,
}

_TRUNCATE_RDX = {8: b"", 4: b"\x89\xd2", 2: b"\x0f\xb7\xd2"}  # mov edx, edx; movzx edx, dx


class Stub(NamedTuple):
    code: bytes
    sets_flags: bool = False


@cache
def _exists(selector: bytes, opcode: bytes, modrm: bytes) -> bool:
    """With REX.W, and in the group of `fxsave`, Capstone passes over a prefix for which a processor has no use."""
    is_unknown = next(texts(X86_64, selector + opcode + modrm + bytes(6), 0))[2] == UNKNOWN
    return not (is_unknown or (selector and opcode == b"\x0f\xae"))


class _Writer:
    def __init__(self, cpu: Cpu, code: bytes) -> None:
        self.cpu, self.instruction = cpu, next(decode(cpu, code, 0))
        self.name, _, operands = self.instruction.text.removeprefix("lock ").partition(" ")
        self.operands = operands.split(", ")
        self.memory = next((operand for operand in self.operands if "[" in operand), "")
        parts = _ENCODING.match(code)
        assert parts is not None
        self.prefixes, self.opcode, self.modrm = parts.group("prefixes", "opcode", "modrm")
        self.immediate = code[-1:] if _WITH_IMMEDIATE.fullmatch(self.opcode) else b""
        repeats = bytes(byte for byte in self.prefixes if byte in b"\xf2\xf3")
        self.selector = repeats[-1:] or b"\x66" * (0x66 in self.prefixes)  # of an SSE instruction among its opcode's
        self.is_x87 = self.opcode[0] in (0x9B, *range(0xD8, 0xE0))
        self.is_sse = not (self.is_x87 or is_among(_INTEGER, self.name))  # or MMX
        self.is_wide = bool(self.prefixes) and self.prefixes[-1] & 0xF8 == 0x48
        self.is_narrow = 0x66 in self.prefixes and not self.is_wide

    def stub(self) -> Stub:
        name, fields = self.name, self.fields()
        if self.instruction.order == Order.REFUSED or (
            self.is_sse and not _exists(self.selector, self.opcode, self.modrm)
        ):
            return Stub(call(routines.fault, routines.INVALID_OPCODE))
        read, written = look_up(_IMPLIED, f"{name}:{'m' if self.memory else 'r'}") or ((), ())
        explicit = [(host, guest) for host, operand in fields.items() if (guest := _held_by_unicorn(operand)) >= 0]
        changed = explicit[:1] if _held_by_unicorn(self.operands[0]) >= 0 and not is_among(_KEEPS_FIRST, name) else []
        work = b"".join(move(LOAD, *pair) for pair in (*_in_place(read), *explicit)) + self.operation(fields)
        stores = b"".join(move(STORE, *pair) for pair in (*_in_place(written), *changed))

        code = self.x87_preamble()
        if is_among("fcmov.* [ls]ahf rc[lr]", name):
            code += call(routines.flags)
            work = with_field(PUSH, 6, at.spare("flags")) + b"\x9d" + work  # popfq
        if access := self.access():
            code += self.address() + locate(access)
        if is_among(_RAISES_FLAGS, name):
            trial = call(routines.begin_trial) + work + call(routines.end_trial)
            code += if_set("traps", trial)
        if routine := look_up(_ROUTINES, name):
            code += call(routine, 2 * self.cpu.word)
        else:
            code += work + stores + self.x87_pointers() + note_x87_words() * (name in ("fldcw", "fldenv", "frstor"))
        if flags := look_up(_FLAGS_SET, name):
            code += b"\x9c\x58\x25" + struct.pack("<I", flags)  # pushfq; pop rax; and eax, flags
            code += with_field(STORE, RAX, at.FLAGS)
        if access & WRITE:
            code += if_set("split", call(routines.write_split))
        return Stub(code + RETURN, bool(flags))

    def fields(self) -> dict[int, str]:
        """The operands that the ModRM byte gives, in their order, by the host's register for their field."""
        named = [operand for operand in self.operands if operand[:1].isalpha() or "[" in operand][:2]
        if self.is_x87 or not self.modrm or is_among("rc[lr]", self.name):
            return {}
        rm_first = (
            len(named) == 1 or "[" in named[0] or (not self.memory and _RM_FIRST.fullmatch(self.selector + self.opcode))
        )
        return dict(zip((R9, R8) if rm_first else (R8, R9), named, strict=False))

    def operation(self, fields: dict[int, str]) -> bytes:
        """The instruction with the host's operands."""
        rex = 0x48 * self.is_wide
        modrm = self.modrm[0] if self.modrm else 0
        if _held_by_unicorn(fields.get(R8, "")) >= 0:
            rex, modrm = rex | 0x44, modrm & ~0x38
        if self.memory:
            modrm = modrm & 0x38 | RDI
        elif _held_by_unicorn(fields.get(R9, "")) >= 0:
            rex, modrm = rex | 0x41, modrm & ~7 | R9 % 8
        rest = bytes([rex] if rex else []) + self.opcode + bytes([modrm] if self.modrm else [])
        if not self.is_sse:
            return b"\x66" * self.is_narrow + b"\xf3" * (self.name == "tzcnt") + rest + self.immediate
        return self.selector + rest + self.immediate

    def access(self) -> int:
        kinds = {uop.kind for uop in self.instruction.uops}
        need = READ * (Kind.LOAD in kinds) | WRITE * (Kind.STORE in kinds)
        if not need:
            return 0
        size = look_up(_SIZES, self.name) or SIZES[self.memory.split()[0]]
        if size > 1 and is_among(_INTEGER, self.name):  # Capstone misreads it where there are several prefixes.
            size = 8 if self.is_wide else 2 if self.is_narrow else 4
        if self.is_narrow and size in (28, 108):
            size -= 14
        is_aligned = size >= 16 and not is_among(_ANY_ALIGNMENT, self.name)
        return need | routines.ALIGNED * is_aligned | size << routines.SIZE_SHIFT

    def address(self) -> bytes:
        """Into rdx."""
        factors, displacement = address_terms(self.instruction) if self.memory else ({"rdi": 1}, 0)
        code = constant(RDX, displacement) + b"\x48\x01\xfa" * ("ip" in self.memory)  # add rdx, rdi
        for name, factor in factors.items():
            if factor == 1:
                code += with_field(ADD, RDX, 8 * register_of(name))
            else:
                code += with_field(MULTIPLY, RAX, 8 * register_of(name)) + struct.pack("<i", factor)
                code += b"\x48\x01\xc2"  # add rdx, rax
        code += _TRUNCATE_RDX[self.cpu.word // (2 if 0x67 in self.prefixes else 1)]
        if segments := [byte for byte in self.prefixes if byte in b"\x64\x65"]:
            code += with_field(ADD, RDX, at.SEGMENT_BASES["fs" if segments[-1] == 0x64 else "gs"])
            code += _TRUNCATE_RDX[self.cpu.word]
        return code

    def x87_preamble(self) -> bytes:
        """An unmasked x87 exception strikes at the next x87 or MMX instruction, and must not do so on the host."""
        is_mmx = re.search(r"\bmm\d|^emms|^cvtpi", self.instruction.text)
        if not (self.is_x87 or is_mmx) or is_among(_NEVER_WAITS, self.name):
            return b""
        code = if_x87_error(call(routines.fault, routines.X87_ERROR))
        if self.is_x87 and not is_among(_X87_CONTROL, self.name):
            code += with_field(STORE, RDI, at.spare("x87_pc"))
        return code

    def x87_pointers(self) -> bytes:
        """An x87 environment has the address of the latest instruction, and the host knows only a stub's."""
        field, offset = at.spare("x87_pc"), 6 if self.is_narrow else 12
        code = b""
        if self.name in ("fnstenv", "fnsave"):
            code = with_field(LOAD, RAX, field)
            if self.is_narrow:
                code += b"\x0f\xb7\xc0\x48\x89\x47\x06"  # movzx eax, ax; mov [rdi + 6], rax
            else:  # mov eax, eax; mov [rdi + 12], rax; xor eax, eax; mov [rdi + 18], rax
                code += b"\x89\xc0\x48\x89\x47\x0c\x31\xc0\x48\x89\x47\x12"
        if self.name in ("fldenv", "frstor"):
            load = b"\x0f\xb7" if self.is_narrow else LOAD
            code = load + bytes([0x40 | RDI, offset])  # to eax from [rdi + offset]
            code += with_field(STORE, RAX, field)
        if self.name in ("fninit", "fnsave"):
            code += constant(RAX, 0) + with_field(STORE, RAX, field)
        return code


def _held_by_unicorn(operand: str) -> int:
    """The number of a general or XMM register, or -1. The host's own x87 and MMX registers are the guest's."""
    return register_of(operand) if re.fullmatch(r"(?!mm)[a-z]\w+", operand) else -1


def _in_place(registers: tuple[int, ...]) -> list[tuple[int, int]]:
    return [(register % FIRST_XMM, register) for register in registers]


def stub(cpu: Cpu, code: bytes) -> Stub:
    """It serves the same bytes at any address."""
    writer = _Writer(cpu, code)
    if "rdtsc" in writer.name:
        return Stub(call(routines.rdtsc, writer.name == "rdtscp") + RETURN)
    others = bytes({0x66, 0xF2, 0xF3}.intersection(writer.prefixes).difference(writer.selector))
    if others and writer.is_sse:
        # Capstone may go by a prefix that a processor passes over. ds is as long, and means nothing.
        prefixes = writer.prefixes.translate(bytes.maketrans(others, b"\x3e" * len(others)))
        writer = _Writer(cpu, prefixes + code[len(prefixes) :])
    return writer.stub()
