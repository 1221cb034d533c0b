import capstone
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.cpu.elf import Executable
from lanewise.cpu.kinds import I386, X86_64
from lanewise.cpu.listing import texts
from lanewise.cpu.x86.decoder import decode
from lanewise.cpu.x86.forms import form
from lanewise.cpu.x86.uops import MOST_READS, MOST_WRITES, REGISTERS, Flow, Kind, Order
from tests import outside
from tests.cpu.engine.machine import assemble

NAMES = [
    *("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{n}" for n in range(8, 16)), "cf", "zf", "t", "u"),
    *(*(f"st{n}" for n in range(8)), "f", "fpsw", *(f"xmm{n}" for n in range(16)), "x"),
]

UOPS = {
    "add rax, rbx": "int_add rax cf zf < rax rbx",
    "add dword ptr [rdi + rcx*4], eax": "load4 t < rdi rcx; int_add t cf zf < t rax; store4 < rdi rcx t",
    "mov eax, dword ptr [rip + 8]": "load4 rax <",
    "mov al, byte ptr [rsi]": "load1 t < rsi; int_add rax < t rax",
    "movzx eax, byte ptr [rsi]": "load1 rax < rsi",
    "lea rax, [rbx + rdx + 1]": "address rax < rbx rdx",
    "xor eax, eax": "logic rax cf zf <",
    "pxor xmm1, xmm1": "xmm_logic xmm1 <",
    "inc r9d": "int_add r9 zf < r9",
    "adc rax, 0": "int_add rax cf zf < rax cf",
    "cmovbe rax, rdx": "int_add rax < rax rdx cf zf",
    "sete cl": "logic rcx < zf rcx",
    "imul rax, rbx, 3": "int_multiply rax cf zf < rbx",
    "div rcx": "int_divide rax rdx < rax rdx rcx",
    "push rbx": "store8 < rsp rbx; int_add rsp < rsp",
    "call qword ptr [rax]": "load8 u < rax; store8 < rsp; int_add rsp < rsp; branch < u",
    "ret": "load8 u < rsp; int_add rsp < rsp; branch < u",
    "back: jb back": "branch < cf",
    "rep stosb": "store1 < rdi rax; int_add rdi < rdi; int_add rcx < rcx; branch < rcx",
    "cmpsb": "load1 t < rsi; load1 u < rdi; int_add cf zf < t u; int_add rsi < rsi; int_add rdi < rdi",
    "movsd xmm0, qword ptr [rax]": "load8 xmm0 < rax",
    "movsd xmm0, xmm1": "xmm_logic xmm0 < xmm0 xmm1",
    "mulps xmm2, xmmword ptr [rax]": "load16 x < rax; xmm_float_multiply xmm2 < xmm2 x",
    "cvttsd2si eax, xmm3": "xmm_float_convert rax < xmm3",
    "fld qword ptr [rax]": "load8 st7 < rax",
    "fmulp st(2), st(0)": "float_multiply st2 < st2 st0",
    "prefetcht0 [rax + 64]": "prefetch1 < rax",
    "nop dword ptr [rax]": "nop <",
    "lsl eax, ebx": "int_add rax < rax rbx",
}


def words(uop):
    names = [[NAMES[register] for register in registers] for registers in (uop.writes, uop.reads)]
    return " ".join([f"{uop.kind.name.lower()}{uop.size or ''}", *names[0], "<", *names[1]])


@pytest.mark.parametrize(("index", "text"), list(enumerate(UOPS)))
def test_an_instruction_reads_and_writes_what_the_manual_says(index, text):
    instruction = list(decode(X86_64, assemble("\n".join(UOPS)), 0))[index]
    assert "; ".join(map(words, instruction.uops)) == UOPS[text]


def test_branches_have_their_kind_and_target():
    code = assemble("a: jne a; jmp a; jmp rax; call a; call rax; ret; rep movsb; movsb")
    assert [(each.flow, each.target) for each in decode(X86_64, code, 0x100)] == [
        *((Flow.CONDITIONAL, 0x100), (Flow.JUMP, 0x100), (Flow.INDIRECT_JUMP, 0), (Flow.CALL, 0x100)),
        *((Flow.INDIRECT_CALL, 0), (Flow.RETURN, 0), (Flow.CONDITIONAL, 0x10E), (Flow.NEXT, 0)),
    ]


def test_only_an_exchange_with_memory_is_locked_and_each_mode_has_its_own_system_call():
    code = assemble("xchg eax, ebx; xchg [rax], ebx; mfence; syscall; int 0x80")
    start = [Order.NONE, Order.LOCKED, Order.FENCE]
    assert [each.order for each in decode(X86_64, code, 0)] == [*start, Order.SYSTEM_CALL, Order.REFUSED]
    assert [each.order for each in decode(I386, code, 0)] == [*start, Order.REFUSED, Order.SYSTEM_CALL]


@given(st.sampled_from([X86_64, I386]), st.binary(min_size=30, max_size=60), st.sampled_from([b"\x0f", b"\x66\x0f"]))
def test_any_bytes_give_uops_that_timing_can_rely_on(cpu, code, escape):
    code = code + escape.join(code[at : at + 5] for at in range(0, 30, 5))
    instructions = list(decode(cpu, code, 0))
    assert sum(each.size for each in instructions) == len(code)
    for instruction in instructions:
        uops = instruction.uops
        assert [uop.kind == Kind.BRANCH for uop in uops] == [False] * (len(uops) - 1) + [bool(instruction.flow)]
        accesses = [uop.kind for uop in uops if uop.size]
        assert accesses == sorted(accesses)
        for uop in uops:
            assert len(uop.reads) <= MOST_READS
            assert len(uop.writes) <= MOST_WRITES
            assert max(uop.reads + uop.writes, default=0) < REGISTERS


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["sort", "gzip", "sha256sum", "sqlite3"])
def test_the_table_has_all_of_a_real_program_and_agrees_with_capstone_on_what_is_written(name):
    executable = Executable(outside.file(outside.program(name)))
    if executable.cpu != X86_64:
        outside.missing(f"an x86-64 {name}")
    details = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    details.detail = True
    examples = {
        (mnemonic, operands[:3], "[" in operands): section.code[at : at + size]
        for section in executable.sections
        for at, size, mnemonic, operands in texts(X86_64, section.code, 0)
    }
    for code in examples.values():
        theirs = next(details.disasm(code, 0))
        ours = form(theirs.mnemonic, theirs.op_str, 8)
        assert ours.listed, theirs
        written = {NAMES[register] for uop in ours.uops for register in uop.writes}
        whole = {theirs.reg_name(register) for register in theirs.regs_access()[1]} & {*NAMES[:16], *NAMES[30:46]}
        # Capstone has test and cqo write a register that they only read.
        assert whole <= written or ours.order == Order.REFUSED or theirs.mnemonic in ("test", "cqo"), theirs
