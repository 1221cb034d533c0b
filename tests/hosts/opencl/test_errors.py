"""The error codes of the OpenCL 1.2 specification, chapters 4 and 5."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyopencl import channel_order, channel_type, device_info, device_type, mem_object_type, status_code
from pyopencl import mem_flags as flags

from lanewise.hosts.opencl.status import Status
from tests.hosts.opencl.host import REGION, ClError

DATA = np.zeros(1024, np.uint8)
RGBA8 = np.array([channel_order.RGBA, channel_type.UNSIGNED_INT8], np.uint32)
ZERO, ONE = [0, 0, 0], [1, 1, 1]


def buffer(cl, memory_flags=0):
    return cl.CreateBuffer(cl.context, memory_flags, 256, None)


def image(cl, size=(4, 4, 0), pitch=0, format=RGBA8):
    return cl.CreateImage(cl.context, 0, format, [mem_object_type.IMAGE2D, *size, 0, pitch, 0, 0, 0], None)


def released(cl):
    cl.ReleaseMemObject(stale := buffer(cl))
    return stale


def foreign(cl):
    return cl.CreateContextFromType(None, device_type.ALL, None, None)


def twice(cl):
    return cl.kernel("twice", buffer(cl))


def completed(cl):
    cl.SetUserEventStatus(event := cl.CreateUserEvent(cl.context), 0)
    return event


def rebuild_with_a_kernel(cl):
    twice(cl)
    cl.BuildProgram(cl.program, 0, None, "", None, None)


MISTAKES = {
    "DEVICE_NOT_FOUND": [lambda cl: cl.result("GetDeviceIDs", cl.platform, device_type.CUSTOM, 1, ..., None)],
    "INVALID_DEVICE_TYPE": [lambda cl: cl.CreateContextFromType(None, 1 << 20, None, None)],
    "INVALID_PLATFORM": [lambda cl: cl.CreateContext([0x1084, cl.device, 0], 1, [cl.device], None, None)],
    "INVALID_PROPERTY": [lambda cl: cl.CreateContext([0x1084, cl.platform] * 2 + [0], 1, [cl.device], None, None)],
    "INVALID_DEVICE": [lambda cl: cl.CreateCommandQueue(cl.context, cl.platform, 0)],
    "INVALID_COMMAND_QUEUE": [lambda cl: cl.Finish(None), lambda cl: cl.Finish(cl.context)],
    "INVALID_CONTEXT": [
        lambda cl: cl.read(cl.CreateBuffer(foreign(cl), 0, 4, None), 1),
        lambda cl: cl.enqueue("MarkerWithWaitList", after=[cl.CreateUserEvent(foreign(cl))]),
    ],
    "INVALID_VALUE": [
        lambda cl: cl.answer("Device", cl.device, 0x9999),
        lambda cl: cl.GetDeviceInfo(cl.device, device_info.NAME, 2, DATA, None),
        lambda cl: cl.CreateContext(None, 1, [cl.device], None, DATA),
        lambda cl: cl.CreateCommandQueue(cl.context, cl.device, 64),
        lambda cl: buffer(cl, flags.READ_ONLY | flags.WRITE_ONLY),
        lambda cl: cl.CreateSubBuffer(buffer(cl, flags.READ_ONLY), flags.READ_WRITE, REGION, [0, 4]),
        lambda cl: cl.CreateSubBuffer(buffer(cl), 0, REGION, [128, 129]),
        lambda cl: cl.read(buffer(cl), 65),
        lambda cl: cl.enqueue("ReadBuffer", buffer(cl), True, 2**64 - 1, 2, DATA),
        lambda cl: cl.enqueue("ReadBufferRect", buffer(cl), True, ZERO, ZERO, [8, 2, 1], 4, 0, 0, 0, DATA),
        lambda cl: cl.enqueue("FillBuffer", buffer(cl), DATA, 3, 0, 6),
        lambda cl: cl.enqueue("UnmapMemObject", buffer(cl), DATA),
        lambda cl: cl.enqueue("ReadImage", image(cl), True, [0, 0, 1], ONE, 0, 0, DATA),
        lambda cl: cl.CreateSampler(cl.context, True, 0, 0x1140),
        lambda cl: cl.SetUserEventStatus(cl.CreateUserEvent(cl.context), 1),
    ],
    "INVALID_MEM_OBJECT": [
        lambda cl: cl.RetainMemObject(released(cl)),
        lambda cl: cl.read(image(cl), 1),
        lambda cl: cl.kernel("twice", cl.queue),
    ],
    "INVALID_BUFFER_SIZE": [
        lambda cl: cl.CreateBuffer(cl.context, 0, 0, None),
        lambda cl: cl.CreateBuffer(cl.context, 0, 1 << 40, None),
    ],
    "INVALID_HOST_PTR": [lambda cl: buffer(cl, flags.USE_HOST_PTR), lambda cl: cl.CreateBuffer(cl.context, 0, 4, DATA)],
    "MISALIGNED_SUB_BUFFER_OFFSET": [lambda cl: cl.CreateSubBuffer(buffer(cl), 0, REGION, [4, 4])],
    "MEM_COPY_OVERLAP": [
        lambda cl: cl.enqueue("CopyBuffer", one := buffer(cl), one, 0, 7, 8),
        lambda cl: cl.enqueue("CopyBuffer", one := buffer(cl), cl.CreateSubBuffer(one, 0, REGION, [128, 8]), 128, 0, 8),
    ],
    "INVALID_IMAGE_SIZE": [
        lambda cl: image(cl, (1 << 20, 1, 0)),
        lambda cl: cl.CreateImage2D(cl.context, 0, RGBA8, 0, 1, 0, None),
    ],
    "INVALID_IMAGE_DESCRIPTOR": [
        lambda cl: image(cl, pitch=64),
        lambda cl: cl.CreateImage(cl.context, 0, RGBA8, None, None),
    ],
    "INVALID_IMAGE_FORMAT_DESCRIPTOR": [
        lambda cl: image(cl, format=np.uint32([channel_order.RGB, channel_type.FLOAT]))
    ],
    "IMAGE_FORMAT_MISMATCH": [
        lambda cl: cl.enqueue(
            "CopyImage", image(cl), image(cl, format=np.uint32([channel_order.R, channel_type.FLOAT])), ZERO, ZERO, ONE
        )
    ],
    "INVALID_OPERATION": [
        lambda cl: cl.read(buffer(cl, flags.HOST_WRITE_ONLY), 1),
        lambda cl: cl.SetUserEventStatus(completed(cl), 0),
        lambda cl: cl.CreatePipe(cl.context, 0, 4, 4, None),
        lambda cl: cl.LinkProgram(cl.context, 0, None, "", 1, [cl.source("int f();")], None, None),
        rebuild_with_a_kernel,
    ],
    "INVALID_BUILD_OPTIONS": [lambda cl: cl.build("kernel void k() {}", "-cl-no-such-thing")],
    "INVALID_LINKER_OPTIONS": [lambda cl: cl.LinkProgram(cl.context, 0, None, "-O3", 1, [cl.program], None, None)],
    "INVALID_BINARY": [lambda cl: cl.CreateProgramWithBinary(cl.context, 1, [cl.device], [5], [b"hello"], None)],
    "INVALID_PROGRAM_EXECUTABLE": [lambda cl: cl.CreateKernel(cl.source("kernel void k() {}"), "k")],
    "INVALID_KERNEL_NAME": [lambda cl: cl.kernel("thrice")],
    "KERNEL_ARG_INFO_NOT_AVAILABLE": [lambda cl: cl.answer("KernelArg", twice(cl), 0, 0x119A)],
    "INVALID_ARG_INDEX": [lambda cl: cl.kernel("twice", 0, 0)],
    "INVALID_ARG_SIZE": [lambda cl: cl.kernel("add", 0, np.int64(1)), lambda cl: cl.kernel("where", 0, (0,))],
    "INVALID_ARG_VALUE": [lambda cl: cl.kernel("where", 0, 0), lambda cl: cl.kernel("add", 0, (4,))],
    "INVALID_KERNEL_ARGS": [lambda cl: cl.launch(cl.kernel("add", 0), [1])],
    "INVALID_WORK_DIMENSION": [lambda cl: cl.launch(twice(cl), [1] * 4)],
    "INVALID_GLOBAL_WORK_SIZE": [lambda cl: cl.launch(twice(cl), [0]), lambda cl: cl.launch(twice(cl), [1 << 32])],
    "INVALID_GLOBAL_OFFSET": [lambda cl: cl.launch(twice(cl), [2], offset=[2**64 - 1])],
    "INVALID_WORK_GROUP_SIZE": [
        lambda cl: cl.launch(twice(cl), [6], [4]),
        lambda cl: cl.launch(twice(cl), [64, 64], [64, 64]),
    ],
    "INVALID_WORK_ITEM_SIZE": [lambda cl: cl.launch(twice(cl), [2048], [2048])],
    "OUT_OF_RESOURCES": [lambda cl: cl.launch(cl.kernel("where", buffer(cl), (1 << 20,)), [1])],
    "INVALID_EVENT": [lambda cl: cl.SetUserEventStatus(cl.enqueue("MarkerWithWaitList"), 0)],
    "INVALID_EVENT_WAIT_LIST": [
        lambda cl: cl.EnqueueMarkerWithWaitList(cl.queue, 1, None, None),
        lambda cl: cl.enqueue("MarkerWithWaitList", after=[cl.queue]),
    ],
    "PROFILING_INFO_NOT_AVAILABLE": [lambda cl: cl.answer("EventProfiling", completed(cl), 0x1280)],
}


@pytest.mark.parametrize(
    ("status", "mistake"),
    [pytest.param(name, each, id=f"{name}-{n}") for name in MISTAKES for n, each in enumerate(MISTAKES[name])],
)
def test_a_mistake_gets_its_status(cl, status, mistake):
    with pytest.raises(ClError) as caught:
        mistake(cl)
    assert Status(caught.value.status).name == status


def test_the_device_runs_out_of_memory_and_gets_it_back(cl):
    size = cl.number("Device", cl.device, device_info.MAX_MEM_ALLOC_SIZE)
    first = cl.CreateBuffer(cl.context, 0, size, None)
    with pytest.raises(ClError) as caught:
        cl.CreateBuffer(cl.context, 0, size, None)
    assert caught.value.status == status_code.MEM_OBJECT_ALLOCATION_FAILURE
    cl.ReleaseMemObject(first)
    cl.ReleaseMemObject(cl.CreateBuffer(cl.context, 0, size, None))


SIZES = st.integers(0, 9) | st.sampled_from([2**31, 2**63, 2**64 - 1])
TRIPLES = st.lists(SIZES, min_size=3, max_size=3)


@given(TRIPLES, TRIPLES, TRIPLES, st.lists(SIZES, min_size=4, max_size=4))
def test_any_rectangle_is_copied_or_refused(cl, source, target, region, pitches):
    try:
        cl.enqueue("CopyBufferRect", buffer(cl), buffer(cl), source, target, region, *pitches)
    except ClError as error:
        assert error.status == status_code.INVALID_VALUE
    cl.Finish(cl.queue)
