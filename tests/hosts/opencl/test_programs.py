"""Building, linking, binaries, and what kernels say about themselves."""

import ctypes
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyopencl import kernel_arg_access_qualifier as access
from pyopencl import kernel_arg_address_qualifier as space
from pyopencl import (
    kernel_arg_info,
    kernel_info,
    kernel_work_group_info,
    program_binary_type,
    program_build_info,
    program_info,
    status_code,
)
from pyopencl import kernel_arg_type_qualifier as qualifier

from lanewise.compiler import compile_source, units
from lanewise.model.errors import InputError
from tests.hosts.opencl.host import KERNELS, ClError, ObjectCallback


def binary_of(cl, program):
    content = ctypes.create_string_buffer(cl.number("Program", program, program_info.BINARY_SIZES))
    cl.GetProgramInfo(program, program_info.BINARIES, 8, [ctypes.addressof(content)], None)
    return content.raw


def from_binary(cl, binary):
    return cl.CreateProgramWithBinary(cl.context, 1, [cl.device], [len(binary)], [binary], None)


def compiled(cl, source, **headers):
    names, programs = [f"lib/{name}.h" for name in headers], [cl.source(text) for text in headers.values()]
    cl.CompileProgram(
        program := cl.source(source), 0, None, "", len(names), programs or None, names or None, None, None
    )
    return program


def linked(cl, *programs, options=""):
    return cl.LinkProgram(cl.context, 0, None, options, len(programs), programs, None, None)


def log(cl, program):
    return cl.text("ProgramBuild", program, cl.device, program_build_info.LOG)


def test_a_source_is_joined_from_its_parts(cl):
    program = cl.CreateProgramWithSource(cl.context, 3, ["one", "two ignored", b"three\0"], [0, 3, 6])
    assert cl.text("Program", program, program_info.SOURCE) == "onetwothree"


def test_a_failed_build_calls_back_and_has_a_log_with_the_line(cl):
    program, seen = cl.source("\nkernel void k() { missing = 1; }"), []
    with pytest.raises(ClError) as caught:
        cl.BuildProgram(program, 0, None, "", ObjectCallback(lambda built, _: seen.append(log(cl, built))), None)
    assert caught.value.status == status_code.BUILD_PROGRAM_FAILURE
    assert "input.cl:2:19: error: use of undeclared identifier 'missing'" in seen[0]


@pytest.mark.parametrize("build", [True, False])
def test_a_binary_runs_even_in_large_work_groups_and_without_being_built(cl, build):
    program = from_binary(cl, binary_of(cl, cl.program))
    if build:
        cl.BuildProgram(program, 0, None, None, None, None)
    cl.launch(cl.kernel("twice", buffer := cl.buffer(range(1024)), program=program), [1024], [1024])
    assert cl.read(buffer, 1024) == list(range(0, 2048, 2))


def test_a_code_object_is_a_binary(cl):
    kernel = cl.kernel("twice", buffer := cl.buffer([4]), program=from_binary(cl, compile_source(KERNELS).binary))
    cl.enqueue("Task", kernel)
    assert cl.read(buffer, 1) == [8]
    assert cl.number("KernelWorkGroup", kernel, None, kernel_work_group_info.WORK_GROUP_SIZE) == 256


def test_a_binary_of_a_later_version_is_refused():
    with pytest.raises(InputError, match="later version"):
        units.from_binary(b"lanewise program 2\n")


@given(st.data())
def test_a_damaged_binary_is_refused_or_unchanged(data):
    unit = units.Unit("object", "LLVM IR", b"module", "-O1", {"a.cl": "text"})
    binary = units.to_binary(unit)
    at = data.draw(st.integers(0, len(binary)))
    with suppress(InputError):
        assert (
            units.from_binary(
                binary[:at] + data.draw(st.binary(max_size=3)) + binary[at + data.draw(st.integers(0, 99)) :]
            )
            == unit
        )


def test_objects_with_embedded_headers_link_through_a_library_and_a_binary(cl):
    main = compiled(cl, '#include "lib/a.h"\nkernel void k(global int *x) { *x = scale(*x); }', a="int scale(int);")
    helper = compiled(cl, "#include <lib/b.h>\nint scale(int x) { return BY * max(x, 0); }", b="#define BY 3")
    library = from_binary(cl, binary_of(cl, linked(cl, helper, options="-create-library")))
    kind = cl.number("ProgramBuild", library, cl.device, program_build_info.BINARY_TYPE)
    assert kind == program_binary_type.LIBRARY
    cl.launch(cl.kernel("k", buffer := cl.buffer([5]), program=linked(cl, main, library)), [1])
    assert cl.read(buffer, 1) == [15]

    for parts, complaint in ([main], "scale is used but never defined"), ([main, helper, helper], "multiply defined"):
        with pytest.raises(ClError) as caught:
            linked(cl, *parts)
        status, program = caught.value.args
        assert status == status_code.LINK_PROGRAM_FAILURE
        assert complaint in log(cl, program)


def test_an_embedded_headers_name_may_climb_but_not_far(cl):
    assert compiled(cl, '#include "../up.h"\nint f() { return UP; }', **{"../../up": "#define UP 1"})
    with pytest.raises(ClError) as caught:
        compiled(cl, "", **{"../" * 30 + "escaped": ""})
    assert caught.value.status == status_code.COMPILE_PROGRAM_FAILURE


def test_a_kernel_describes_its_arguments_and_attributes(cl):
    source = """__attribute__((reqd_work_group_size(8, 2, 1)))
        kernel void k(const global float4 *restrict in, volatile local uint *tile,
                      write_only image2d_t out, long n) {}"""
    kernel = cl.kernel("k", program=cl.build(source, "-cl-kernel-arg-info"))
    texts = kernel_arg_info.NAME, kernel_arg_info.TYPE_NAME
    numbers = kernel_arg_info.ADDRESS_QUALIFIER, kernel_arg_info.ACCESS_QUALIFIER, kernel_arg_info.TYPE_QUALIFIER
    assert [
        [
            *(cl.text("KernelArg", kernel, n, each) for each in texts),
            *(cl.number("KernelArg", kernel, n, each) for each in numbers),
        ]
        for n in range(4)
    ] == [
        ["in", "float4*", space.GLOBAL, access.NONE, qualifier.CONST | qualifier.RESTRICT],
        ["tile", "uint*", space.LOCAL, access.NONE, qualifier.VOLATILE],
        ["out", "image2d_t", space.GLOBAL, access.WRITE_ONLY, qualifier.NONE],
        ["n", "long", space.PRIVATE, access.NONE, qualifier.NONE],
    ]
    assert cl.text("Kernel", kernel, kernel_info.ATTRIBUTES) == "reqd_work_group_size(8,2,1)"


def test_all_kernels_are_created_at_once(cl):
    kernels = np.zeros(8, np.uint64)
    count = cl.result("CreateKernelsInProgram", cl.program, len(kernels), kernels, ...)
    names = {cl.text("Kernel", kernel, kernel_info.FUNCTION_NAME) for kernel in kernels[:count].tolist()}
    assert names == {"twice", "add", "endless", "greet", "where"}


@pytest.mark.parametrize(
    ("size", "local"),
    [([4096], [256, 1, 1]), ([320], [64, 1, 1]), ([1000], [250, 1, 1]), ([257], [1, 1, 1]), ([16, 4, 8], [16, 4, 4])],
)
def test_a_local_size_is_chosen_and_the_offset_arrives(cl, size, local):
    cl.launch(cl.kernel("where", buffer := cl.buffer([0] * 6), (4,)), size, offset=[7] * len(size))
    assert cl.read(buffer, 6) == local + [7] * len(size) + [0] * (3 - len(size))


def test_bytes_that_are_no_utf_8_keep_their_values(cl):
    text = b'kernel void k(global int *a) { a[0] = (uchar)"\xe91"[0]; a[1] = "\xe91"[1]; } // caf\xe9'
    cl.launch(cl.kernel("k", out := cl.buffer([0, 0]), program=(program := cl.build(text))), [1])
    assert cl.read(out, 2) == [0xE9, ord("1")]
    assert cl.answer("Program", program, 0x1164) == text + b"\0"
