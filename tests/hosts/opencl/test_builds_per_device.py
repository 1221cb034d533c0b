"""A program has a build of its own for each device."""

import numpy as np
import pytest
from pyopencl import program_build_info as build_info
from pyopencl import program_info, status_code

from tests.hosts.opencl.host import ClError
from tests.hosts.opencl.serving import devices, queues

SOURCE = "kernel void k(global int *out) { *out = V; }"
SUCCESS, NONE, ERROR = 0, -1, -2


@pytest.fixture(scope="module")
def cl(three):
    three.queues = queues(three)
    return three


def build(cl, program, number, options):
    cl.BuildProgram(program, 1, [devices(cl)[number]], options, None, None)
    return program


def statuses(cl, program):
    return [cl.number("ProgramBuild", program, each, build_info.STATUS) for each in devices(cl)]


def value(cl, program, number):
    kernel = cl.kernel("k", out := cl.buffer([0]), program=program)
    try:
        cl.launch(kernel, [1], queue=cl.queues[number])
    finally:
        cl.ReleaseKernel(kernel)
    return cl.read(out, 1, queue=cl.queues[number])[0]


def status_of(call, *arguments):
    with pytest.raises(ClError) as raised:
        call(*arguments)
    return raised.value.status


def test_status_options_log_and_code_are_each_devices_own(cl):
    program = build(cl, cl.source(SOURCE), 0, "-DV=1")
    assert statuses(cl, program) == [SUCCESS, NONE, NONE]
    assert status_of(value, cl, program, 1) == status_code.INVALID_PROGRAM_EXECUTABLE
    build(cl, program, 1, "-DV=2")
    assert status_of(build, cl, program, 2, "") == status_code.BUILD_PROGRAM_FAILURE
    assert statuses(cl, program) == [SUCCESS, SUCCESS, ERROR]
    assert [cl.text("ProgramBuild", program, each, build_info.OPTIONS) for each in devices(cl)] == [
        "-DV=1",
        "-DV=2",
        "",
    ]
    assert ["'V'" in cl.text("ProgramBuild", program, each, build_info.LOG) for each in devices(cl)] == [0, 0, 1]
    assert [value(cl, program, number) for number in (0, 1)] == [1, 2]


def test_each_device_has_its_own_binary(cl):
    program = build(cl, build(cl, cl.source(SOURCE), 0, "-DV=1"), 1, "-DV=2")
    sizes = np.frombuffer(cl.answer("Program", program, program_info.BINARY_SIZES), np.uint64).tolist()
    assert sizes[2] == 0
    binaries = [np.zeros(size, np.uint8) for size in sizes]
    addresses = [each.ctypes.data for each in binaries]
    cl.GetProgramInfo(program, program_info.BINARIES, 24, addresses, None)
    swapped = cl.CreateProgramWithBinary(cl.context, 2, devices(cl)[1::-1], sizes[:2], addresses[:2], None)
    cl.BuildProgram(swapped, 0, None, "", None, None)
    assert [value(cl, swapped, number) for number in (0, 1)] == [2, 1]


def test_linking_takes_each_devices_objects_and_leaves_out_a_device_without_any(cl):
    def compile_for(program, number, options):
        cl.CompileProgram(program, 1, [devices(cl)[number]], options, 0, None, None, None, None)

    def link():
        return cl.LinkProgram(cl.context, 0, None, "", 2, [caller, callee], None, None)

    caller, callee = cl.source("int f(void); kernel void k(global int *o) { *o = f(); }"), cl.source("int f() { V; }")
    for program, number, options in (caller, 0, ""), (caller, 1, ""), (callee, 0, "-DV=return(5)"):
        compile_for(program, number, options)
    assert status_of(link) == status_code.INVALID_OPERATION
    compile_for(callee, 1, "-DV=return(6)")
    assert statuses(cl, linked := link()) == [SUCCESS, SUCCESS, NONE]
    assert [value(cl, linked, number) for number in (0, 1)] == [5, 6]


def test_a_kernel_must_have_the_same_parameters_on_every_device(cl):
    program = cl.source("kernel void k(T x) {} kernel void same() {}")
    build(cl, build(cl, program, 0, "-DT=int"), 1, "-DT=long")
    assert status_of(cl.CreateKernel, program, "k") == status_code.INVALID_KERNEL_DEFINITION
    assert cl.result("CreateKernelsInProgram", program, 0, None, ...) == 1
