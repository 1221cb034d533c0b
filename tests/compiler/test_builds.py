"""One kernel must give the same results however it is built."""

import itertools
import subprocess

import numpy as np
import pytest

import lanewise
from lanewise.compiler import compile_source, load_program
from lanewise.machines import load_machine
from lanewise.model.errors import BuildError
from lanewise.model.launch import LocalMemory, NDRange
from lanewise.model.limits import Limits
from lanewise.system.device import Device
from tests import outside

SOURCE = """
typedef int word;
typedef struct { char small; int4 wide; word last[2]; } Bundle;
constant int primes[] = {2, 3, 5, 7};
constant int *constant table = primes;

static int pick(const int *choices, Bundle bundle, int i) { return choices[i % 3] + bundle.last[i % 2]; }

kernel void k(global word *out, constant float *in, local int *shared, Bundle bundle)
{
    int i = get_local_id(0), choices[] = {100, 200, 300};
    float copied[4], whole;
    if (shared)
        shared[i] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    bundle.last[i % 2] += bundle.small + bundle.wide.z;
    vstore4(vload4(1, in), 0, copied);
    float part = fract(copied[i % 4], &whole);
    out[get_global_id(0)] = shared[get_local_size(0) - 1 - i] + pick(choices, bundle, i) + table[i % 4];
    atomic_add(&out[get_global_id(0)], (int)(4 * part + whole));
}
"""


def check(program, group_size=128):
    out, floats = np.zeros(2 * group_size, np.int32), np.arange(8, dtype=np.float32) * 1.25
    bundle = np.array([9, 0, 0, 0, 10, 20, 30, 40, 1000, 2000, 0, 0], np.int32).tobytes()
    lanewise.run(program["k"], out.shape, (group_size,), out, floats, LocalMemory(4 * group_size), bundle)
    i = np.arange(out.size) % group_size
    mirrored = np.arange(out.size).reshape(2, -1)[:, ::-1].ravel()
    by_quarter = np.array([2 + 5, 3 + 7, 5 + 9, 7 + 11])
    np.testing.assert_array_equal(out, mirrored + 100 * (i % 3 + 1) + 1000 * (i % 2 + 1) + 39 + by_quarter[i % 4])


@pytest.mark.parametrize(
    ("options", "group_size"), [("", 128), ("", 1024), ("-cl-opt-disable", 1024), ("-Oz -cl-std=CL2.0", 128)]
)
def test_source(options, group_size):
    check(compile_source(SOURCE, options=options), group_size)


def test_libclc():
    program = compile_source(SOURCE, builtins=outside.file("/usr/lib/clc/amdgcn--amdhsa.bc"))
    assert program.log == ""
    check(program)


def bitcode(folder, source, target, *flags):
    (folder / "k.cl").write_text(source)
    command = [outside.program("clang-14"), "-cl-std=CL1.2", "-target", target, "-emit-llvm", "-c", "k.cl", *flags]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "k.bc"


@pytest.mark.parametrize("target", ["spir", "spir64"])
@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g"]])
def test_spir(tmp_path, target, flags):
    program = load_program(bitcode(tmp_path, SOURCE, target, *flags))
    assert program["k"].info.parameters[0].base_type_name == "int*"
    assert not program["k"].info.dynamic_stack
    check(program, 1024 if "-g" in flags else 128)


def test_spir_whose_layout_would_change_is_refused(tmp_path):
    source = "typedef struct { local int *p; int n; } S; kernel void k(local int *p) { S a = {p, 1}, b = a; *b.p = 1; }"
    with pytest.raises(BuildError, match="keeps pointers in a struct"):
        load_program(bitcode(tmp_path, source, "spir64", "-O0"))
    source = "kernel void k(global int *p) { *(global int *)((size_t)p + 4) = 1; }"
    with pytest.raises(BuildError, match="makes a global pointer from 32 bits"):
        load_program(bitcode(tmp_path, source, "spir", "-O0"))


@pytest.mark.parametrize(
    ("target", "message"), [(["x86_64"], "not IR for amdgcn"), (["amdgcn", "-mcpu=gfx900"], "is IR for gfx900")]
)
def test_bitcode_for_another_device_is_refused(tmp_path, target, message):
    with pytest.raises(BuildError, match=message):
        load_program(bitcode(tmp_path, "kernel void k(void) {}", *target))


@pytest.mark.parametrize(
    ("options", "whole"), [("", (12, 6, 4)), ("-cl-std=CL2.0", (12, 6, 4)), ("-cl-std=CL2.0", (10, 7, 3))]
)
def test_work_item_functions(options, whole):
    source = """
        kernel void k(global ulong *out)
        {
            size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);
            out += 29 * (row * get_global_size(0) + get_global_id(0));
            *out++ = get_work_dim();
            for (volatile uint d = 0; d < 4; d++) {
                *out++ = get_global_id(d), *out++ = get_local_id(d), *out++ = get_group_id(d);
                *out++ = get_global_size(d), *out++ = get_local_size(d), *out++ = get_num_groups(d);
                *out++ = get_global_offset(d);
            }
        }"""
    part = (4, 3, 2)
    out = np.zeros((*whole[::-1], 29), np.uint64)
    lanewise.run(compile_source(source, options=options)["k"], whole, part, out)
    for position in itertools.product(*map(range, whole)):
        expected = [3]
        for at, size, group in zip((*position, 0), (*whole, 1), (*part, 1), strict=True):
            expected += [at, at % group, at // group, size, min(group, size - at + at % group), -(-size // group), 0]
        assert out[position[::-1]].tolist() == expected


def test_a_global_offset_moves_ids_but_not_linear_ids():
    source = """
        kernel void k(global ulong4 *out)
        {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
            out[get_global_linear_id()] =
                (ulong4)(get_global_id(0), get_global_id(1), get_local_linear_id(), get_enqueued_local_size(0));
        }"""
    out, far = np.zeros((2, 3, 4), np.uint64), 1 << 40
    kernel = compile_source(source, options="-cl-std=CL2.0")["k"]
    Device(load_machine("hd7970"), Limits()).run(kernel, NDRange((3, 2, 1), (2, 2, 1), (far, 5, 0), 2), [out])
    local_ids = [[0, 1, 0], [2, 3, 1]]
    assert out.tolist() == [[[far + x, 5 + y, local_ids[y][x], 2] for x in range(3)] for y in range(2)]
