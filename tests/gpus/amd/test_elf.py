import re
import struct
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compiler import assemble, compile_source
from lanewise.gpus.amd.si.target import TARGET
from lanewise.model.codeobject import Function
from lanewise.model.errors import InputError
from tests import outside

SOURCE = """\
constant int primes[] = {2, 3, 5, 7}, squares[] = {1, 4, 9, 16};
constant int *constant tables[] = {primes, squares};
__attribute__((noinline)) int look_up(int i) { return tables[i & 1][i >> 1]; }
kernel void first(global int *out, char small, local float4 *shared)
{
    local int tile[10];
    tile[get_local_id(0)] = small;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) & 1)
        out[0] = look_up(tile[3]);
}
kernel __attribute__((reqd_work_group_size(8, 4, 2))) void second(void) {}
"""

BARE_KERNEL = """\
.text
.p2align 8
start:
    v_mov_b32 v0, 0
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel start
    .amdhsa_next_free_vgpr 7
    .amdhsa_next_free_sgpr 10
    .amdhsa_group_segment_fixed_size 128
    .amdhsa_kernarg_size 16
.end_amdhsa_kernel
"""


@pytest.fixture(scope="module")
def binary():
    return compile_source(SOURCE, "k.cl").binary


def test_kernels_come_with_their_parameters_and_resources(binary):
    first, second = TARGET.load(binary, "k.hsaco").kernels.values()
    assert [(p.name, p.kind, p.offset, p.size, p.address_space, p.pointee_align) for p in first.parameters] == [
        ("out", "global_buffer", 0, 8, "global", 0),
        ("small", "by_value", 8, 1, "", 0),
        ("shared", "dynamic_shared_pointer", 12, 4, "local", 16),
    ]
    assert (first.hidden_parameters[0].kind, first.hidden_parameters[0].offset) == ("hidden_block_count_x", 16)
    assert (first.local_bytes, first.max_group_size, first.required_group_size) == (40, 256, None)
    assert (second.max_group_size, second.required_group_size) == (64, (8, 4, 2))


def test_functions_include_those_that_are_not_kernels(binary):
    code = TARGET.load(binary, "k.hsaco")
    assert [function.name for function in code.functions] == ["look_up", "first", "second"]
    assert code.functions[2] == Function("second", code.kernels["second"].entry, 4)
    assert code.image[code.kernels["second"].entry :][:4] == struct.pack("<I", 0xBF810000)  # s_endpgm


def test_relocations_give_the_addresses_that_constants_hold(binary):
    code = TARGET.load(binary, "k.hsaco")
    assert [struct.unpack_from("<4i", code.image, to) for _, to in sorted(code.relocations)] == [
        (2, 3, 5, 7),
        (1, 4, 9, 16),
    ]


def test_lines_agree_with_llvm_and_line_zero_takes_the_line_before(binary, tmp_path):
    code = TARGET.load(binary, "k.hsaco")
    addresses = [a for f in code.functions for a in range(f.address, f.address + f.size, 4)]
    (tmp_path / "k.hsaco").write_bytes(binary)
    command = [outside.program("llvm-addr2line"), "-e", tmp_path / "k.hsaco", *map(hex, addresses)]
    theirs = [int(line) for line in re.findall(r":(\d+)", subprocess.check_output(command, text=True))]
    assert 0 in theirs
    line = None
    for address, their_line in zip(addresses, theirs, strict=True):
        line = their_line or line
        assert str(code.line_at(address)) == f"k.cl:{line}"


def test_a_descriptor_without_metadata_is_a_kernel_without_parameters():
    code = TARGET.load(assemble(BARE_KERNEL), "bare")
    kernel = code.kernels["start"]
    assert (kernel.parameters, kernel.argument_bytes, kernel.local_bytes, kernel.vector_registers) == ((), 16, 128, 8)
    assert code.functions == (Function("start", kernel.entry, 8),)


def test_code_without_symbols_is_one_function():
    code = TARGET.load(assemble("s_nop 0\ns_endpgm"), "bare")
    assert ([(f.name, f.size) for f in code.functions], code.kernels) == ([(".text", 8)], {})


@pytest.mark.parametrize(
    ("offset", "patch", "message"),
    [
        (0, b"MZ", "no ELF header"),
        (18, b"\x3e\0", "not for an AMD GCN GPU"),
        (48, b"\x2c", r"another GPU \(EF_AMDGPU_MACH 0x2c\)"),
        (7, b"\x42", "not an HSA code object"),
        (8, b"\0", "not an HSA code object of version 3 to 6"),
        (16, b"\1", "not linked"),
    ],
)
def test_other_files_are_refused(binary, offset, patch, message):
    with pytest.raises(InputError, match=f"^k.hsaco: .*{message}"):
        TARGET.load(binary[:offset] + patch + binary[offset + len(patch) :], "k.hsaco")


def test_a_file_cut_short_is_refused(binary):
    for size in range(0, len(binary), 211):
        with pytest.raises(InputError):
            TARGET.load(binary[:size], "k.hsaco")


@given(changes=st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_damaged_file_is_refused_or_keeps_its_code_inside_its_image(binary, changes):
    damaged = bytearray(binary)
    for place, value in changes:
        damaged[int(place * len(damaged))] = value
    with suppress(InputError):
        code = TARGET.load(bytes(damaged), "k.hsaco")
        assert all(0 <= kernel.entry < len(code.image) for kernel in code.kernels.values())
