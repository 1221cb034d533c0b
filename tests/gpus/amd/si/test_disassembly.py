"""LLVM's assembler is the oracle: what we print, it must turn back into the same bytes."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compiler import assemble, compile_source, load_program
from lanewise.compiler.fingerprint import ZIG
from lanewise.gpus.amd.si.encodings import ENCODINGS
from lanewise.gpus.amd.si.family import DECODER
from lanewise.gpus.amd.si.target import TARGET
from lanewise.model.codeobject import Function
from lanewise.semantics.disassembler import decode_function, disassemble
from lanewise.semantics.values import Bool

ROOT = Path(__file__).parents[4]
PROGRAMS = sorted([*ROOT.glob("examples/*.cl"), *ROOT.glob("benchmarks/workloads/*.cl")])


def assembled(text):
    return TARGET.load(assemble(text), "test.s")


def bytes_of(code, function):
    return code.image[function.address : function.address + function.size]


def machine_code(text):
    code = assembled(text)
    return b"".join(bytes_of(code, function) for function in code.functions)


def decoded(image):
    return decode_function(DECODER.decode, image, Function("f", 0, len(image)))


def assert_round_trip(code):
    for function in code.functions:
        text = "\n".join(disassemble(DECODER.decode, code, function, with_source=True))
        assert ".long" not in text
        assert machine_code(text) == bytes_of(code, function)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_example_reassembles(path):
    assert_round_trip(load_program(path).code)


def test_calls_tables_and_spills_reassemble():
    source = """
    constant double table[] = {1.5, 2.5, 4.25};
    double pick(int i) { return table[i] / i; }
    kernel void k(global double *out) { out[get_global_id(0)] = pick(get_global_id(0) % 3); }
    """
    assert_round_trip(compile_source(source, options="-cl-opt-disable").code)


def variations(opcode, encoding, number, chance):
    """Instructions with this opcode and random operands, made by flipping bits as long as the result still decodes."""
    words = encoding.encode(op=number)
    # Vector sources break no rule, so they are the start.
    if encoding.name == "VOP3":
        words |= sum(256 << 32 + 9 * n for n, kind in enumerate(opcode.parameters) if kind is not Bool)
    elif encoding.name.startswith("VOP") and opcode.parameters and not opcode.ignores_mask:
        words |= 256
    found = {}
    for flips in [0] + [1, 1, 2] * 12:
        trial = words
        for _ in range(flips):
            trial ^= 1 << chance.randrange(64)
        for length in (64, 50, 41, 32):  # leaves out sources that the instruction does not have
            image = (trial % 2**length).to_bytes(8, "little")
            operation = DECODER.decode(image, 0, 8)
            if operation.exact and operation.mnemonic == opcode.name:
                found[operation.text + ", 0" * (operation.target is not None)] = operation, image
                words = trial % 2**length
                break
    return found


USAGE_RULES = re.compile(
    "constant bus|lds_direct|"
    # These take only some registers.
    r"^(s_rfe|s_s\w+pc|s_cbranch_join|._movrels|v_cndmask|v_\w+lane|v_addc|v_subb).*invalid operand"
)


def test_every_opcode_reassembles_in_every_encoding():
    chance, encodings = random.Random(0), {encoding.name: encoding for encoding in ENCODINGS}
    samples = []
    for opcode in DECODER.opcodes():
        ways = [(encodings[opcode.encoding], opcode.number)]
        if opcode.encoding in ("VOP1", "VOP2", "VOPC"):
            ways.append((encodings["VOP3"], opcode.number + {"VOP1": 0x180, "VOP2": 0x100, "VOPC": 0}[opcode.encoding]))
        for encoding, number in ways:
            for operation, image in variations(opcode, encoding, number, chance).values():
                text = operation.text
                if operation.target is not None:
                    text += f"{',' * (' ' in text)} {(operation.target - 4) // 4}"
                samples.append((text, operation, image[: operation.size]))

    # The assembler also enforces rules that are no part of an encoding, such as one scalar source at most.
    command = [ZIG, "clang", "-target", "amdgcn-amd-amdhsa", "-mcpu=tahiti", "-c", "-x", "assembler", "-", "-o", "-"]
    log = subprocess.run(command, input="\n".join(text for text, _, _ in samples).encode(), capture_output=True).stderr
    refused = {int(line) - 1: reason for line, reason in re.findall(r":(\d+):\d+: error: (.*)", log.decode())}
    refusals = [f"{samples[number][0]}: {reason}" for number, reason in refused.items()]
    assert [refusal for refusal in refusals if not USAGE_RULES.search(refusal)] == []
    accepted = [sample for number, sample in enumerate(samples) if number not in refused]

    def kinds(samples):
        return {text.split()[0] for text, _, _ in samples}

    assert {operation.mnemonic for _, operation, _ in accepted} == {opcode.name for opcode in DECODER.opcodes()}
    assert kinds(accepted) == kinds(samples)
    image, address = machine_code("\n".join(text for text, _, _ in accepted)), 0
    for text, _, expected in accepted:
        assert image[address : address + len(expected)] == expected, text
        address += len(expected)


SPELLINGS = """\
s_mov_b64 s[0:1], 1.0
s_mov_b32 tba_lo, ttmp11
s_add_u32 s0, s1, lit(0x0)
s_load_dwordx4 ttmp[4:7], vcc, m0
s_waitcnt vmcnt(3) lgkmcnt(0)
s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0x3
s_endpgm 3
v_mov_b32_e32 v1, src_vccz
v_rcp_f64_e32 v[0:1], 0x40010000
v_madmk_f32 v1, v2, 0x41200000, v3
v_cndmask_b32_e64 v1, -v2, |v3|, s[0:1]
v_add_f32_e64 v0, neg(1.0), -|v255| clamp div:2
v_div_scale_f32 v1, s[2:3], -v2, v3, v4
v_cmpx_nlt_f64_e64 exec, v[0:1], s[2:3]
ds_write2st64_b64 v1, v[2:3], v[4:5] offset0:1 offset1:255
ds_add_u32 v1, v2 offset:4 gds
buffer_load_dword v1, v[2:3], s[4:7], s1 idxen offen offset:4 glc slc
buffer_load_dword off, s[4:7], s1 lds
buffer_atomic_cmpswap_x2 v[4:7], v[2:3], s[4:7], 0 addr64 glc
tbuffer_store_format_xy v[1:2], off, s[4:7], 0 format:22 offset:3
""".splitlines()


def test_operands_and_modifiers_are_spelled_as_the_assembler_reads_them():
    assert [operation.text for operation in decoded(machine_code("\n".join(SPELLINGS)))] == SPELLINGS


def test_what_has_no_spelling_is_kept_as_data():
    code = assembled("s_nop 0\n.long 0xffffffff\n.long 0xbf8a0001\nexp mrt0 v0, v0, v0, v0\ns_branch 100\ns_endpgm")
    (function,) = code.functions
    lines = list(disassemble(DECODER.decode, code, function))
    assert sum(".long" in line for line in lines) == 4
    assert machine_code("\n".join(lines)) == bytes_of(code, function)


@given(st.binary(max_size=64))
def test_any_bytes_decode_into_operations_that_cover_them(image):
    assert sum(operation.size for operation in decoded(image)) == len(image)
