"""Instructions that the host runs fit in with the rest. test_instructions.py has their values."""

import struct
from signal import SIGFPE, SIGSEGV

import pytest
import unicorn
from unicorn import x86_const

from lanewise.cpu.engine.memory import EXECUTE, READ, WRITE
from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.kinds import I386, X86_64
from tests.cpu.engine.machine import CODE, DATA, STACK, assemble, finish, records, start


@pytest.mark.parametrize(
    ("cpu", "operand"),
    [
        (X86_64, f"[{DATA + 24}]"),
        (X86_64, "[rbx + 4*r13 + 32]"),
        (X86_64, f"[r13 + 8*r13 + {DATA + 42}]"),
        (X86_64, f"[rsp - {STACK - DATA - 24}]"),
        (X86_64, f"[rip + {DATA + 24 - CODE - 8}]"),
        (X86_64, "[ecx + 24]"),
        (X86_64, "fs:[r13 + 26]"),
        (I386, "[ebx + 4*edi + 32]"),
        (I386, "gs:[di + 26]"),
    ],
)
def test_an_operand_is_found_and_traced_however_it_is_addressed(cpu, operand):
    context = start(f"cvttsd2si eax, qword ptr {operand}; int3", cpu, traced=True)
    context.processor.space.write(DATA + 24, struct.pack("d", 7.5))
    if cpu == I386:
        context.set_segment(12, DATA)
        context["gs"], context["ebx"], context["edi"] = 0x63, DATA, 2**32 - 2
    else:
        context.set_thread_pointer(DATA)
        context["rbx"], context["r13"], context["rcx"] = DATA, 2**64 - 2, DATA | 1 << 40
    finish(context)
    assert (context["eax"], records(context)[0][0][1]) == (7, DATA + 24)


def test_a_bad_access_is_blamed_on_its_first_bad_byte():
    context = start(f"nop; movups [{STACK - 3}], xmm0; syscall")
    assert finish(context) == (Stop.FAULT, 1)
    assert (context.fault.signal, context.fault.address, context.pc) == (SIGSEGV, STACK, CODE + 1)
    context = start(f"nop; addsd xmm0, [{STACK + 5}]; syscall")
    finish(context)
    assert context.fault.address == STACK + 5


def test_an_unmasked_exception_is_named():
    context = start("push 0x1D80; ldmxcsr [rsp]; inc eax; cvtsi2ss xmm0, eax; divss xmm0, xmm1; syscall")
    assert finish(context) == (Stop.FAULT, 4)
    assert (context.fault.signal, context.fault.cause) == (SIGFPE, "floating-point exception (division by zero)")


def test_rounding_belongs_to_one_thread_and_never_to_the_simulator():
    up = start("""push 0x5F80; ldmxcsr [rsp]; fld1; syscall
        cvtss2si eax, xmm0; fnstsw [rsp]; movzx ebx, word ptr [rsp]; syscall""")
    up["xmm0"] = struct.unpack("I", struct.pack("f", 2.25))[0]
    nearest = up.processor.context(like=up)
    finish(up)
    one = 1.0
    assert one + 2.0**-60 == one
    nearest.pc, nearest.sp = up.pc, up.sp
    finish(nearest), finish(up)
    assert [each.read(("rax", "rbx")) for each in (up, nearest)] == [[3, 7 << 11], [2, 0]]


def test_an_x87_environment_has_the_guests_own_address():
    context = start(f"nop; fldz; fnstenv [{DATA}]; fxsave64 [{DATA + 32}]; syscall")
    finish(context)
    assert struct.unpack("12xI24xQ", context.processor.space.read(DATA, 48)) == (CODE + 1, CODE + 1)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 6])
def test_an_exact_run_stops_among_them(count):
    context = start("mov ecx, 9; pcmpeqd xmm1, xmm1; 1: psubd xmm0, xmm1; movd eax, xmm0; dec ecx; jnz 1b; syscall")
    assert (context.run(count, exact=True), context.executed) == (Stop.QUANTUM, count)
    assert (*finish(context), context["rax"]) == (Stop.SYSTEM_CALL, 39 - count, 9)


def test_a_batch_ends_before_a_locked_one_each_time():
    context = start(f"1: inc ecx; mov eax, [{DATA}]; lock cmpxchg [{DATA}], ecx; cmp ecx, 3; jne 1b; syscall")
    batches = [(context.run(100), context.executed) for _ in range(4)]
    assert batches == [(Stop.ORDERED, 2), (Stop.ORDERED, 5), (Stop.ORDERED, 5), (Stop.SYSTEM_CALL, 4)]
    assert context.processor.space.read(DATA, 1) == b"\3"


def test_one_may_overwrite_code():
    context = start(
        "nop; mov eax, 1; syscall; .p2align 5; movups [rdi], xmm0; syscall", protection=READ | WRITE | EXECUTE
    )
    finish(context)
    context["rdi"], context.pc = CODE, CODE + 32
    context["xmm0"] = int.from_bytes(assemble("nop; mov eax, 2; syscall"), "little")
    finish(context)
    context.pc = CODE
    assert (finish(context)[1], context["rax"]) == (3, 2)


def test_other_users_of_unicorn_in_the_process_are_left_alone():
    code = assemble("movd xmm0, ecx; paddd xmm0, xmm0; movd eax, xmm0; fld1")
    finish(start(code + assemble("syscall")))
    engine = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
    engine.mem_map(CODE, 4096)
    engine.mem_write(CODE, code)
    engine.reg_write(x86_const.UC_X86_REG_ECX, 21)
    engine.emu_start(CODE, CODE + len(code))
    assert (engine.reg_read(x86_const.UC_X86_REG_EAX), engine.reg_read(x86_const.UC_X86_REG_FPSW)) == (42, 7 << 11)
