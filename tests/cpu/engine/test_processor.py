from signal import SIGFPE, SIGILL, SIGSEGV, SIGTRAP

import numpy as np
import pytest

from lanewise.cpu.engine.memory import EXECUTE, PAGE, READ, WRITE
from lanewise.cpu.engine.processor import Processor
from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.engine.trace import NO_ACCESS
from lanewise.cpu.kinds import ARM, I386, MIPS, MIPSEL, X86_64
from tests.cpu.engine.machine import CODE, DATA, STACK, assemble, finish, records, start

SUM = "mov ecx, 1000; xor eax, eax; again: add eax, ecx; dec ecx; jnz again; syscall"
MIPS_SUM = "li $8, 1000; li $2, 0; 1: addu $2, $2, $8; addiu $8, $8, -1; bnez $8, 1b; nop; syscall"
ARM_SUM = "mov r1, #1000; mov r0, #0; 1: add r0, r0, r1; subs r1, r1, #1; bne 1b; svc #0"
THUMB_SUM = ".thumb; movw r1, #1000; movs r0, #0; 1: subs r1, #1; it pl; addpl.w r0, r0, r1; bpl 1b; svc #0"


@pytest.mark.parametrize("quantum", [1, 7, 10**6])
@pytest.mark.parametrize(
    ("cpu", "code", "register", "total", "count"),
    [
        (X86_64, SUM, "rax", 500500, 3003),
        (I386, SUM.replace("syscall", "int 0x80"), "eax", 500500, 3003),
        (ARM, ARM_SUM, "r0", 500500, 3003),
        (ARM, THUMB_SUM, "r0", 499500, 4007),
        (MIPS, MIPS_SUM, "v0", 500500, 4003),
        (MIPSEL, MIPS_SUM, "v0", 500500, 4003),
    ],
    ids=["x86-64", "i386", "arm", "thumb", "mips", "mipsel"],
)
def test_the_count_is_exact_whatever_the_quantum(cpu, code, register, total, count, quantum):
    context = start(code, cpu)
    context.pc |= code == THUMB_SUM
    assert finish(context, quantum) == (Stop.SYSTEM_CALL, count)
    assert context[register] == total
    assert context.pc & ~(cpu == ARM) == CODE + len(assemble(code, cpu))


@pytest.mark.parametrize("count", [1, 2, 4, 700, 3002])
def test_an_exact_run_stops_within_a_block(count):
    context = start(SUM)
    assert (context.run(count, exact=True), context.executed) == (Stop.QUANTUM, count)
    assert finish(context) == (Stop.SYSTEM_CALL, 3003 - count)
    assert context["rax"] == 500500


def test_threads_keep_their_own_registers():
    first = start(SUM)
    first.run(100)
    second = first.processor.context(like=first)
    second["rax"] += 5
    for _ in range(10):
        first.run(50), second.run(70)
    finish(first), finish(second)
    assert (first["rax"], second["rax"]) == (500500, 500505)


def test_a_forked_process_has_a_copy_of_memory_and_registers():
    parent = start(f"syscall; add qword ptr [{DATA}], rbx; syscall")
    parent["rbx"] = 3
    parent.processor.space.write(DATA, b"\x04")
    finish(parent)
    child = Processor(X86_64, parent.processor.space.fork()).context(like=parent)
    finish(child)
    assert [each.processor.space.read(DATA, 1) for each in (parent, child)] == [b"\x04", b"\x07"]


ORDERED = f"mov eax, 1; cmp eax, 2; lock inc dword ptr [{DATA}]; adc eax, 0; pause; nop; rdtsc; syscall"


def test_a_batch_ends_before_a_locked_instruction_a_pause_and_a_clock_read():
    context = start(ORDERED)
    batches = [(context.run(100, cycle=2**32 + 9), context.executed, context["rax"]) for _ in range(4)]
    assert batches == [(Stop.ORDERED, 2, 1), (Stop.PAUSE, 2, 2), (Stop.ORDERED, 2, 2), (Stop.SYSTEM_CALL, 2, 9)]
    assert context["rdx"] == 1


def test_without_order_only_a_pause_ends_a_batch():
    context = start(ORDERED, traced=True)
    assert (context.run(100, ordered=False), context.executed) == (Stop.PAUSE, 4)
    assert records(context)[0][2] == (f"lock inc dword ptr [{DATA:#x}]", DATA, DATA)
    assert (context.run(100, 50, ordered=False), context.executed, context["rax"]) == (Stop.SYSTEM_CALL, 4, 52)


def test_the_trace_has_an_address_for_each_load_and_store():
    code = f"""mov esi, {DATA}; movups xmm0, [rsi + 4090]; push qword ptr [rsi + 8]; add [rsi + 16], eax
        lea rdi, [rsi + 64]; mov ecx, 2; rep movsb; fxsave [rsi + 510]; syscall"""
    context = start(code, traced=True)
    context.run(100)
    found, following = records(context)
    assert [addresses for _, *addresses in found] == [
        *([], [DATA + 4090], [DATA + 8, STACK - 8], [DATA + 16, DATA + 16], [], []),
        *([DATA, DATA + 64], [DATA + 1, DATA + 65], [NO_ACCESS, NO_ACCESS], [DATA + 512], []),
    ]
    assert following == CODE + len(assemble(code))


def test_a_prefetch_has_its_address_in_the_trace_though_it_is_unmapped():
    code = "mov eax, 100; prefetcht0 [rax + rax*4 - 8]; inc eax; prefetchw [rip + 2]; prefetchnta [rax]; syscall"
    context = start(code, traced=True)
    assert finish(context) == (Stop.SYSTEM_CALL, 6)
    end = CODE + len(assemble(code))
    assert [addresses for _, *addresses in records(context)[0]] == [[], [492], [], [end - 3], [101], []]


def test_a_full_trace_ends_the_batch_and_tracing_can_be_turned_on_and_off():
    context = start(f"mov ecx, 10000; again: add [{DATA}], ecx; dec ecx; jnz again; syscall")
    context.run(1000)
    total, context.processor.traced = context.executed, True
    assert context.run(10**6) == Stop.QUANTUM
    found, _ = records(context)
    assert len(found) == context.executed
    assert {tuple(addresses) for text, *addresses in found if text.startswith("add")} == {(DATA, DATA)}
    total, context.processor.traced = total + context.executed, False
    assert total + finish(context)[1] == 30002


def test_an_array_is_mapped_in_place_wherever_it_starts():
    array = np.arange(2048, dtype=np.int64)[3:1027]
    context = start("add qword ptr [rbx + 4096], 5; syscall", traced=True)
    context["rbx"] = 0xFFFF_0000_0000
    context.processor.space.map(0xFFFF_0000_0000, 2 * PAGE, READ | WRITE, memoryview(array))
    finish(context)
    assert array[512] == 520
    assert records(context)[0][0][1] == 0xFFFF_0000_1000


def test_cpuid_gives_the_features_of_x86_64_v2_and_no_more():
    context = start("mov rbx, -1; mov eax, 1; cpuid; syscall; mov eax, 7; xor ecx, ecx; cpuid; syscall")
    finish(context)
    assert [bit for bit in range(64) if context["rcx"] >> bit & 1] == [0, 9, 13, 19, 20, 23]
    assert context["rbx"] < 2**32
    finish(context)
    assert context["rbx"] == 0


def test_random_numbers_repeat_from_run_to_run():
    def numbers():
        context = start("rdrand rax; rdseed r8d; setc cl; syscall")
        finish(context)
        return context.read(("rax", "r8", "rcx"))

    first, second, carry = numbers()
    assert numbers() == [first, second, 1]
    assert (first > 2**32 > second > 0, carry) == (True, 1)


@pytest.mark.parametrize(
    ("instruction", "signal", "words"),
    [
        ("vaddps xmm0, xmm1, xmm2", SIGILL, "AVX"),
        ("vpaddd zmm0, zmm1, zmm2", SIGILL, "AVX"),
        ("shlx eax, ebx, ecx", SIGILL, "BMI"),
        ("lzcnt eax, ebx", SIGILL, "LZCNT"),
        ("ud2", SIGILL, "illegal instruction"),
        ("hlt", SIGSEGV, "privileged"),
        ("div ecx", SIGFPE, "division by zero"),
        ("mov eax, dword ptr [rcx + 0x18]", SIGSEGV, "read from unmapped address 0x18"),
        ("mov dword ptr [rcx + 0x10123], eax", SIGSEGV, "write to read-only address 0x10123"),
        ("mov qword ptr [rcx + 0x203ffe], rax", SIGSEGV, "write to unmapped address 0x204000"),
    ],
)
def test_a_fault_leaves_the_thread_at_its_instruction(instruction, signal, words):
    context = start(f"push rax; {instruction}; inc ebx; syscall", traced=True)
    assert finish(context) == (Stop.FAULT, 1)
    assert (context.fault.signal, context.pc, context["rbx"]) == (signal, CODE + 1, 0)
    assert records(context) == ([("push rax", STACK - 8)], CODE + 1)
    text = context.processor.describe(context.fault)
    assert words in text
    assert text.endswith(f"at 0x10001: {instruction}")


def test_a_thread_goes_on_after_any_number_of_faults():
    context = start(
        "movq xmm9, rbx; fld1; div ecx; movq rax, xmm9; fistp dword ptr [rsp - 4]; mov ebx, [rsp - 4]; int3"
    )
    context["rbx"] = 7
    for _ in range(4):
        finish(context)
        assert context.fault.signal == SIGFPE
    context["rcx"] = 1
    finish(context)
    assert (context.fault.signal, *context.read(("rax", "rbx"))) == (SIGTRAP, 7, 1)


@pytest.mark.parametrize(("target", "words"), [(0, "jump to unmapped address 0x0"), (DATA, "jump to non-executable")])
def test_a_jump_to_what_is_not_code_faults_there(target, words):
    context = start("jmp rax")
    context["rax"] = target
    assert finish(context) == (Stop.FAULT, 1)
    assert context.pc == target
    assert context.processor.describe(context.fault).startswith(words)
    assert context.processor.code.at(target) is None


@pytest.mark.parametrize(
    ("cpu", "code", "text"),
    [
        (ARM, "mov r0, #8; str r0, [r0, #4]", "write to unmapped address 0xc at 0x10004: str r0, [r0, #4]"),
        (ARM, "nop; udf #0", "illegal instruction at 0x10004: udf #0"),
        (MIPS, "nop; lw $2, 8($0); b .; nop", "read from unmapped address 0x8 at 0x10004: lw $v0, 8($zero)"),
        (MIPS, "nop; lw $2, -8($0); b .; nop", "kernel's addresses at 0x10004: lw $v0, -8($zero)"),
        (MIPS, "nop; sw $2, -8($0); b .; nop", "kernel's addresses at 0x10004: sw $v0, -8($zero)"),
        (MIPS, "nop; teq $0, $0, 7; b .; nop", "in a division at 0x10004: teq $zero, $zero, 7"),
    ],
)
def test_arm_and_mips_faults_name_the_instruction(cpu, code, text):
    context = start(code, cpu)
    assert finish(context) == (Stop.FAULT, 1)
    assert context.processor.describe(context.fault).endswith(text)


@pytest.mark.parametrize("cpu", [X86_64, I386, ARM, MIPS])
@pytest.mark.parametrize("address", [8, 0xFFFF_FFF0])
def test_a_thread_that_starts_at_a_wild_address_has_a_fault(cpu, address):
    context = start("nop", cpu)
    context.pc = address
    assert finish(context) == (Stop.FAULT, 0)
    assert f"{address:#x}" in context.processor.describe(context.fault)


@pytest.mark.parametrize(
    ("cpu", "code", "register"),
    [
        (X86_64, "mov rax, fs:[0]; syscall", "rax"),
        (I386, "mov ecx, 0x63; mov gs, ecx; push dword ptr gs:[0]; pop eax; int 0x80", "eax"),
        (ARM, "mrc p15, 0, r0, c13, c0, 3; vldr s0, [r0]; vmov r0, s0; svc #0", "r0"),
        (MIPSEL, ".set mips32r2; rdhwr $3, $29; lwc1 $f0, ($3); mfc1 $2, $f0; syscall", "v0"),
    ],
)
def test_each_thread_has_its_own_thread_pointer(cpu, code, register):
    first = start(code, cpu)
    threads = [first, first.processor.context(like=first)]
    first.processor.space.write(DATA, bytes([5, *[0] * 7, 6]))
    for context, base in zip(threads, (DATA, DATA + 8), strict=True):
        context.set_segment(12, base) if cpu == I386 else context.set_thread_pointer(base)
    assert [(finish(context)[0], context[register]) for context in threads] == [(Stop.SYSTEM_CALL, n) for n in (5, 6)]


@pytest.mark.parametrize(
    ("cpu", "code", "register"),
    [
        (
            ARM,
            ".thumb; cmp r0, r0; ite eq; ldreq r1, [sp, #-4]; movne r1, #0; b 1f; 1: movs r0, #5; adds r0, #2; svc #0",
            "r0",
        ),
        (MIPS, "b 1f; lw $3, -4($sp); 1: li $2, 5; addiu $2, $2, 2; syscall", "v0"),
    ],
)
def test_the_first_access_to_a_page_may_be_in_an_it_block_or_a_delay_slot(cpu, code, register):
    context = start(code, cpu)
    context.pc |= cpu == ARM
    assert (finish(context)[0], context[register]) == (Stop.SYSTEM_CALL, 7)


def test_loading_a_segment_between_batches_leaves_the_trace_alone():
    context = start("mov ecx, 0x63; mov gs, ecx; push eax; int 0x80", I386, traced=True)
    context.set_segment(12, DATA)
    finish(context)
    before = records(context)
    context.processor.code.forget(0, 2**32)
    context.set_segment(12, DATA + 8)
    assert (records(context), context.processor._state.trace) == (before, 0)


@pytest.mark.parametrize("how", ["guest", "host", "protect", "map"])
def test_code_that_changes_is_run_and_counted_as_it_now_is(how):
    old, new = (
        assemble("mov eax, 1; syscall; nop; mov [rdi], rsi; syscall"),
        assemble("nop; xor eax, eax; mov al, 2; syscall; nop"),
    )
    context = start(old, protection=READ | EXECUTE | (WRITE if how in ("guest", "host") else 0))
    space = context.processor.space
    assert (finish(context)[1], context["rax"]) == (2, 1)
    if how == "guest":
        context["rdi"], context["rsi"] = CODE, int.from_bytes(new, "little")
        finish(context)
    else:
        if how != "host":
            getattr(space, how)(CODE, PAGE, READ | WRITE)
        space.write(CODE, new)
        if how != "host":
            space.protect(CODE, PAGE, READ | EXECUTE)
    context.pc = CODE
    assert (finish(context)[1], context["rax"]) == (4, 2)
    assert context.processor.code.at(CODE).instructions[0].text == "nop"
