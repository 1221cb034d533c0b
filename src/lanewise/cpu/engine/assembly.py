"""The pieces of the host's machine code that stubs are made of. Throughout, rsi points to Unicorn's registers."""

import struct

from lanewise.cpu.engine import internals as at
from lanewise.cpu.engine import routines
from lanewise.cpu.engine.hooks import Generator
from lanewise.cpu.engine.memory import PAGE, WRITE
from lanewise.cpu.x86.uops import FIRST_XMM

RAX, RCX, RDX, RSI, RDI, R8, R9 = 0, 1, 2, 6, 7, 8, 9
LOAD, STORE, ADD, MULTIPLY, PUSH, RETURN = b"\x8b", b"\x89", b"\x03", b"\x69", b"\xff", b"\xc3"
_AND, _OR, _COMPARE = b"\x23", b"\x0b", b"\x83"


def constant(register: int, value: int) -> bytes:
    return struct.pack("<BBQ", 0x48, 0xB8 + register, value % 2**64)


def with_field(opcode: bytes, register: int, offset: int) -> bytes:
    """A 64-bit operation on a register and [rsi + offset]."""
    return bytes([0x48 | register >> 3 << 2]) + opcode + struct.pack("<Bi", 0x80 | register % 8 << 3 | RSI, offset)


def move(opcode: bytes, host: int, guest: int) -> bytes:
    """To or from one of the guest's registers, numbered as in `uops`. The host's is of the same kind."""
    if guest < FIRST_XMM:
        return with_field(opcode, host, 8 * guest)
    movups = b"\x0f\x10" if opcode == LOAD else b"\x0f\x11"
    return with_field(movups, host, at.XMM + at.XMM_STRIDE * (guest - FIRST_XMM))


def call(routine: Generator, detail: int = 0) -> bytes:
    """It takes rdi and rdx, and its result comes in rdi."""
    before = b"\x4c\x8b\x04\x24\x56"  # mov r8, [rsp]; push rsi
    after = b"\xff\xd0\x5e\x48\x89\xc7"  # call rax; pop rsi; mov rdi, rax
    return before + constant(RCX, detail) + constant(RAX, routines.addresses()[routine]) + after


def unless_zero(code: bytes) -> bytes:
    return b"\x0f\x84" + struct.pack("<i", len(code)) + code


def if_set(field: str, code: bytes) -> bytes:
    return with_field(_COMPARE, 7, at.spare(field)) + b"\0" + unless_zero(code)


def locate(access: int) -> bytes:
    """Points rdi to where the host has the address in rdx. Mostly a look in Unicorn's TLB is enough."""
    size, is_aligned = access >> routines.SIZE_SHIFT, access & routines.ALIGNED
    look_up = [
        b"\x48\x89\xd0\x48\xc1\xe8\x06",  # mov rax, rdx; shr rax, 6
        with_field(_AND, RAX, at.TLB_MASK) + with_field(ADD, RAX, at.TLB_TABLE),
        b"\x48\x8d\x8a" + struct.pack("<i", size - (16 if is_aligned else 1)),  # lea rcx, [rdx + its last part]
        b"\x48\x81\xe1" + struct.pack("<i", -PAGE | (15 if is_aligned else 0)),  # and rcx, ...
        b"\x48\x33\x48" + bytes([at.WRITE_PAGE if access & WRITE else at.READ_PAGE]),  # xor rcx, [rax + ...]
        with_field(_OR, RCX, at.spare("traced")),
    ]
    hit = b"\x48\x8b\x78" + bytes([at.ADDEND]) + b"\x48\x01\xd7"  # mov rdi, [rax + ...]; add rdi, rdx
    miss = call(routines.locate, access) + b"\xeb" + bytes([len(hit)])  # jmp past it
    return b"".join(look_up) + unless_zero(miss) + hit


def note_x87_words() -> bytes:
    field = at.spare("x87_words")
    return with_field(b"\xd9", 7, field) + with_field(b"\xdd", 7, field + 2)  # fnstcw; fnstsw


def if_x87_error(code: bytes) -> bytes:
    """The status is slow to read, and has no error while every exception is masked."""
    is_masked = b"\x25\x3f\x00\x80\x00\x83\xf8\x3f"  # and eax, the masks and the error's bit; cmp eax, the masks
    has_error = b"\xdf\xe0\xa8\x80"  # fnstsw ax; test al, 0x80
    return with_field(LOAD, RAX, at.spare("x87_words")) + is_masked + unless_zero(has_error + unless_zero(code))
