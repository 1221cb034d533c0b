"""What the runtime tells the checks about each buffer, and which failing calls it holds against the program."""

from contextlib import suppress

import numpy as np
import pytest
from pyopencl import device_info, device_type, map_flags, mem_migration_flags
from pyopencl import mem_flags as flags

from lanewise.checks.options import Checks
from lanewise.hosts.sessions.checking import CheckSession
from lanewise.hosts.sessions.options import Shared
from lanewise.model.launch import Pointer
from lanewise.report.findings import finding_text
from lanewise.report.review import Review
from tests.hosts.opencl.host import R_INT, REGION, ClError
from tests.hosts.opencl.serving import host_of, serving

KERNELS = """
kernel void look(global int *data) {}
kernel void view(read_only image2d_t image) {}
kernel void set(global int *data) { data[get_global_id(0)] = 0; }
"""


class Watched(CheckSession):
    def check(self, kernel, ndrange, arguments):
        given = getattr(arguments[0], "pixels", arguments[0])
        self.buffer = self.device.memory.find(given.address).describe() if isinstance(given, Pointer) else given
        return super().check(kernel, ndrange, arguments)


@pytest.fixture(scope="module")
def session():
    return Watched(Shared(), Review(), Checks())


@pytest.fixture(scope="module")
def cl(session):
    with serving(session) as server:
        host = host_of(server)
        host._program = host.build(KERNELS)
        yield host


@pytest.fixture
def seen(cl, session):
    def seen(memory, kernel="look"):
        cl.launch(cl.kernel(kernel, memory), [1])
        return session.buffer

    return seen


@pytest.fixture
def written(seen):
    """The positions of the ints that count as written."""

    def written(*memory):
        buffer = seen(*memory)
        undefined = np.zeros_like(buffer.data) if buffer.undefined is None else buffer.undefined
        return np.flatnonzero(undefined.view(np.int32) == 0).tolist()

    return written


def empty(cl, count, how=0):
    return cl.CreateBuffer(cl.context, how, 4 * count, None)


def test_only_a_host_pointer_gives_a_new_buffer_its_content(cl, written):
    host = np.zeros(2, np.int32)
    assert written(empty(cl, 2)) == written(empty(cl, 2, flags.ALLOC_HOST_PTR)) == []
    for how in (flags.COPY_HOST_PTR, flags.USE_HOST_PTR, flags.COPY_HOST_PTR | flags.ALLOC_HOST_PTR):
        assert written(cl.CreateBuffer(cl.context, how, 8, host)) == [0, 1]


def test_writes_fills_rectangles_and_kernels_write_their_own_bytes(cl, written):
    buffer, zeros = empty(cl, 16), np.zeros(4, np.int32)
    cl.enqueue("WriteBuffer", buffer, True, 12, 4, zeros)
    cl.enqueue("FillBuffer", buffer, zeros, 4, 20, 8)
    cl.enqueue("WriteBufferRect", buffer, True, [4, 2, 0], [0, 0, 0], [8, 2, 1], 16, 0, 0, 0, zeros)
    cl.launch(cl.kernel("set", buffer), [2])
    assert written(buffer) == [0, 1, 3, 5, 6, 9, 10, 13, 14]


def test_a_copy_carries_what_was_never_written_even_into_the_programs_memory(cl, written):
    source, host = empty(cl, 4), np.zeros(6, np.int32)
    target = cl.CreateBuffer(cl.context, flags.USE_HOST_PTR, 24, host)
    cl.enqueue("CopyBuffer", cl.buffer([7]), source, 0, 4, 4)
    cl.enqueue("CopyBuffer", source, target, 0, 8, 12)
    assert (written(source), written(target)) == ([1], [0, 1, 3, 5])
    cl.enqueue("UnmapMemObject", target, cl.mapped(target, map_flags.WRITE, 2, 1))
    assert written(target) == [0, 1, 2, 3, 5] and host.tolist() == [0, 0, 0, 7, 0, 0]


def test_a_sub_buffer_shares_its_parents_state_and_has_its_own_flags(cl, seen, written):
    parent = empty(cl, 40)
    part = cl.CreateSubBuffer(parent, flags.WRITE_ONLY, REGION, [128, 16])
    cl.launch(cl.kernel("set", part), [1])
    cl.enqueue("FillBuffer", parent, np.zeros(1, np.int32), 4, 140, 8)
    assert (written(parent), written(part)) == ([32, 35, 36], [0, 3])
    assert (len(seen(part).data), seen(part).readable, seen(part).writable) == (16, False, True)
    assert seen(parent).readable and not seen(cl.buffer([1], flags.READ_ONLY)).writable


@pytest.mark.parametrize(
    "how, expected",
    [
        (map_flags.READ, [7]),
        (map_flags.READ | map_flags.WRITE, [2, 3, 4, 5, 6, 7]),
        (map_flags.WRITE, [2, 3, 6, 7]),  # Stores are seen to the nearest 8 bytes.
        (map_flags.WRITE_INVALIDATE_REGION, [2, 3]),
    ],
)
def test_what_a_mapping_writes(cl, written, how, expected):
    buffer = empty(cl, 8)
    cl.enqueue("WriteBuffer", buffer, True, 28, 4, np.zeros(1, np.int32))
    window = cl.mapped(buffer, how, 2, 6)
    window[:2] = 0
    cl.enqueue("UnmapMemObject", buffer, window)
    assert written(buffer) == expected and cl.read(buffer, 8) == [0] * 8


def test_a_mapping_lasts_from_command_to_command_and_shows_in_sub_buffers(cl, seen):
    parent = cl.buffer(range(64))
    part = cl.CreateSubBuffer(parent, 0, REGION, [128, 16])
    reading, writing = cl.mapped(parent, map_flags.READ, 30, 3), cl.mapped(part, map_flags.WRITE, 3, 1)
    assert seen(parent).mapped == ((120, 132, False), (140, 144, True))
    cl.enqueue("UnmapMemObject", part, writing)
    gate, other = cl.CreateUserEvent(cl.context), cl.CreateCommandQueue(cl.context, cl.device, 0)
    cl.enqueue("UnmapMemObject", parent, reading, after=[gate], queue=other)
    assert seen(part).mapped == ((0, 4, False),)
    cl.SetUserEventStatus(gate, 0)
    assert seen(parent).mapped == ()


def test_images_are_followed_by_the_pixel(cl, seen, written):
    image, pitch = cl.CreateImage2D(cl.context, 0, R_INT, 4, 3, 0, None), np.zeros(1, np.uint64)
    cl.enqueue("FillImage", image, np.zeros(4, np.int32), [1, 0, 0], [1, 2, 1])
    cl.enqueue("CopyBufferToImage", cl.buffer([1, 2]), image, 0, [2, 2, 0], [2, 1, 1])
    assert written(image, "view") == [1, 5, 10, 11]
    address = cl.EnqueueMapImage(cl.queue, image, True, map_flags.WRITE, [0] * 3, [1, 2, 1], pitch, None, 0, None, None)
    assert seen(image, "view").mapped == ((0, 4, True), (16, 20, True))
    cl.enqueue("UnmapMemObject", image, address)
    assert written(image, "view") == [0, 1, 4, 5, 10, 11]


def test_a_migration_may_discard_the_content(cl, written):
    cl.enqueue("MigrateMemObjects", 1, [buffer := cl.buffer([1, 2])], mem_migration_flags.CONTENT_UNDEFINED)
    assert written(buffer) == []


def test_a_released_buffer_is_a_finding_and_launches_fold(cl, session):
    session.review.findings.clear()
    kernel = cl.kernel("set", buffer := cl.buffer([1, 2]))
    cl.ReleaseMemObject(buffer)
    for _ in range(3):
        cl.launch(kernel, [2])
    (finding,) = session.review.findings.values()
    assert (finding.cause, finding.location.name, finding.count) == ("released", "data", 6)
    assert "'data' had 8 bytes of global memory." in finding_text(finding)


def test_failing_calls_fold_by_their_reason_and_probes_are_not_among_them(cl, session):
    session.review.findings.clear()
    buffer, broken = cl.buffer([1]), cl.source("kernel void k() { x; }")
    for call in (
        lambda: cl.read(buffer, 2),
        lambda: cl.read(buffer, 3),
        lambda: cl.BuildProgram(broken, 0, None, "", None, None),
        lambda: cl.number("Platform", cl.platform, device_info.NAME),
        lambda: cl.number("Device", cl.device, device_info.SVM_CAPABILITIES),
        lambda: cl.number("Device", cl.device, device_info.WARP_SIZE_NV),
        lambda: cl.result("GetDeviceIDs", cl.platform, device_type.CPU, 1, ..., None),
    ):
        with suppress(ClError):
            call()
    read, build, question = session.review.findings.values()
    assert (read.kind, read.count, question.instruction) == ("api", 2, "clGetPlatformInfo")
    assert read.message.startswith("clEnqueueReadBuffer failed with CL_INVALID_VALUE: the bytes from 0 to 8 are not")
    assert "undeclared identifier 'x'" in build.message
    assert "clGetDeviceIDs (CL_DEVICE_NOT_FOUND)" in session.summary() and session.exit_status() == 1
