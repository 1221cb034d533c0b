"""Commands that race with one another or with the program, and the same made right in each way that the API has."""

import ctypes
import os
import threading

import numpy as np
import pytest
from pyopencl import command_queue_properties, event_info, map_flags, mem_flags

from lanewise.checks.options import Checks
from lanewise.hosts.sessions.checking import CheckSession
from lanewise.hosts.sessions.options import Shared
from lanewise.report.findings import finding_text
from lanewise.report.review import Review
from tests.hosts.opencl.host import R_INT, REGION, EventCallback, ObjectCallback
from tests.hosts.opencl.serving import host_of, serving
from tests.hosts.opencl.test_processes import finish, python, wrapped

KERNELS = """
kernel void set(global int *data, int first, int step) { data[first + step * get_global_id(0)] = 1; }
kernel void get(global int *data, global int *out) { out[get_global_id(0)] = data[get_global_id(0)]; }
"""
LAUNCH, READ, WRITE = "clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "clEnqueueWriteBuffer"
PAGES = 8192  # in ints


@pytest.fixture(scope="module")
def served():
    with serving(session := CheckSession(Shared(), Review(), Checks())) as server:
        cl = host_of(server)
        cl._program = cl.build(KERNELS)
        cl.other = cl.CreateCommandQueue(cl.context, cl.device, 0)
        cl.loose = cl.CreateCommandQueue(cl.context, cl.device, command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
        yield cl, session


@pytest.fixture
def cl(served):
    served[1].review.findings.clear()
    return served[0]


@pytest.fixture
def races(served):
    """Waits for everything, and takes the findings."""
    cl, session = served

    def races():
        for queue in (cl.queue, cl.other, cl.loose):
            cl.Finish(queue)
        found = [(each.cause, *(call.function for call in each.calls)) for each in session.review.findings.values()]
        session.review.findings.clear()
        return found

    return races


def set_ints(cl, buffer, count=4, first=0, step=1, **rest):
    return cl.launch(cl.kernel("set", buffer, np.int32(first), np.int32(step)), [count], **rest)


def test_a_read_on_another_queue_races_with_a_kernel_and_both_are_named(cl, served):
    set_ints(cl, data := cl.buffer([0] * 8), first=2)
    cl.read(data, 5, queue=cl.other)
    [finding] = served[1].review.findings.values()
    assert (finding.kind, finding.location.name, finding.location.offset, finding.location.access_bytes) == (
        *("host-race", "data", 8, 12),
    )
    text = finding_text(finding)
    assert f"Read by {READ} as command 1 of queue 2." in text
    assert f"Earlier write by {LAUNCH} of kernel set as command 1 of queue 1." in text


def wait_in_a_callback(cl, event):
    called = threading.Event()
    cl.SetEventCallback(event, 0, callback := EventCallback(lambda *_: called.set()), None)
    assert called.wait(20) and callback


def wait_on_another_thread(cl, event):
    (thread := threading.Thread(target=cl.WaitForEvents, args=(1, [event]))).start()
    thread.join()


WAYS_TO_WAIT = {
    "finish": lambda cl, event: cl.Finish(cl.queue),
    "wait": lambda cl, event: cl.WaitForEvents(1, [event]),
    "poll": lambda cl, event: cl.number("Event", event, event_info.COMMAND_EXECUTION_STATUS),
    "profile": lambda cl, event: cl.nanoseconds(event),
    "blocking call": lambda cl, event: cl.read(cl.buffer([0]), 1),
    "later marker": lambda cl, event: cl.WaitForEvents(1, [cl.enqueue("MarkerWithWaitList")]),
    "callback": wait_in_a_callback,
    "thread": wait_on_another_thread,
}
NO_WAYS = {
    "flush": lambda cl, event: cl.Flush(cl.queue),
    "another queue": lambda cl, event: cl.Finish(cl.loose),
    "another question": lambda cl, event: cl.number("Event", event, event_info.COMMAND_TYPE),
}


@pytest.mark.parametrize("way", WAYS_TO_WAIT | NO_WAYS)
def test_what_the_program_has_seen_finish_comes_before_all_that_it_does_next(cl, races, way):
    data, source, target = cl.buffer([0] * PAGES), np.ones(4, np.int32), np.zeros(PAGES, np.int32)
    cl.enqueue("WriteBuffer", data, False, 0, 16, source)
    (WAYS_TO_WAIT | NO_WAYS)[way](cl, cl.enqueue("ReadBuffer", data, False, 0, target.nbytes, target))
    source[3] = 2
    assert target.sum() == 4
    cl.enqueue("FillBuffer", data, np.zeros(1, np.int32), 4, 16, 4, queue=cl.other)
    expected = [
        ("unordered-commands", "clEnqueueFillBuffer", READ),
        ("host-write", "the program", WRITE),
        ("host-read", "the program", READ),
    ]
    assert races() == expected * (way in NO_WAYS)
    assert target.tolist() == [1] * 4 + [0] * (PAGES - 4)


@pytest.mark.parametrize(
    ("between", "is_ordered"),
    [
        (lambda cl, first: [], False),
        (lambda cl, first: [first], True),
        (lambda cl, first: cl.EnqueueBarrier(cl.loose) or [], True),
        (lambda cl, first: cl.EnqueueWaitForEvents(cl.loose, 1, [first]) or [], True),
        (lambda cl, first: cl.enqueue("MarkerWithWaitList", queue=cl.loose) and [], False),
        (lambda cl, first: [cl.enqueue("MarkerWithWaitList", queue=cl.loose)], True),
        (lambda cl, first: [cl.enqueue("MarkerWithWaitList", queue=cl.other, after=[first])], True),
        (
            lambda cl, first: (
                cl.enqueue("BarrierWithWaitList", queue=cl.loose, after=[cl.enqueue("MarkerWithWaitList")]) and []
            ),
            False,
        ),
    ],
)
def test_in_an_out_of_order_queue_only_events_and_barriers_give_an_order(cl, races, between, is_ordered):
    first = set_ints(cl, data := cl.buffer([0] * 4), queue=cl.loose)
    set_ints(cl, data, queue=cl.loose, after=between(cl, first))
    assert races() == [("unordered-commands", LAUNCH, LAUNCH)] * (not is_ordered)


@pytest.mark.parametrize("waits", [False, True])
def test_a_user_event_passes_on_what_the_program_knew_when_it_set_it(cl, races, waits):
    data, gate, source = cl.buffer([0] * 4), cl.CreateUserEvent(cl.context), np.zeros(4, np.int32)
    cl.enqueue("WriteBuffer", data, False, 0, 16, source, queue=cl.other, after=[gate])
    source[:] = 3
    cl.WaitForEvents(1, [set_ints(cl, data) if waits else (cl.enqueue("MarkerWithWaitList"), set_ints(cl, data))[0]])
    cl.SetUserEventStatus(gate, 0)
    assert races() == [("unordered-commands", WRITE, LAUNCH)] * (not waits)


def test_only_common_bytes_with_a_write_are_a_race(cl, races):
    data = cl.buffer([0] * 64)
    set_ints(cl, data, 16, 0, 2)
    set_ints(cl, data, 16, 1, 2, queue=cl.other)
    set_ints(cl, part := cl.CreateSubBuffer(data, 0, REGION, [128, 64]), queue=cl.loose)
    assert races() == []
    for queue in (cl.queue, cl.other):
        cl.launch(cl.kernel("get", data, cl.buffer([0] * 33)), [33], queue=queue)
    assert races() == []
    cl.enqueue("CopyBuffer", data, cl.buffer([0]), 128, 0, 4)
    set_ints(cl, part, queue=cl.other)
    assert races() == [("unordered-commands", LAUNCH, "clEnqueueCopyBuffer")]


@pytest.mark.parametrize(("column", "count"), [(1, 1), (2, 0)])
def test_rectangles_and_images_race_by_the_pixel(cl, races, column, count):
    data, image = cl.buffer([0] * 16), cl.CreateImage2D(cl.context, 0, R_INT, 4, 4, 0, None)
    own = np.zeros((4, 4), np.int32)
    for queue, x, width in (cl.queue, 0, 2), (cl.other, column, 1):
        cl.enqueue(
            "WriteBufferRect", data, False, [4 * x, 0, 0], [0] * 3, [4 * width, 4, 1], 16, 0, 16, 0, own, queue=queue
        )
        cl.enqueue("FillImage", image, np.zeros(4, np.int32), [x, 0, 0], [width, 4, 1], queue=queue)
    own[:, 2:] = 1
    assert [race[1] for race in races()] == ["clEnqueueWriteBufferRect", "clEnqueueFillImage"] * count


def test_the_programs_memory_is_raced_for_by_commands_and_by_calls(cl, races):
    own, data = np.zeros(4, np.int32), cl.buffer(range(4))
    cl.enqueue("ReadBuffer", data, False, 0, 16, own)
    cl.enqueue("WriteBuffer", cl.buffer([0]), False, 0, 4, own)
    assert races() == []
    cl.enqueue("ReadBuffer", data, False, 0, 16, own)
    cl.enqueue("WriteBuffer", cl.buffer([0]), True, 0, 4, own, queue=cl.other)
    assert races() == [("unordered-commands", WRITE, READ)]
    cl.enqueue("ReadBuffer", data, False, 0, 16, own)
    cl.SetKernelArg(cl.CreateKernel(cl.program, "set"), 1, 4, own)
    assert races() == [("unordered-commands", "clSetKernelArg", READ)]


def test_a_hidden_page_behaves_as_it_would_have(cl, races, tmp_path):
    own, data = np.zeros(PAGES, np.int32), cl.buffer(range(PAGES))
    cl.enqueue("ReadBuffer", data, False, 0, own.nbytes, own)
    with (tmp_path / "early").open("wb") as file:
        assert os.write(file.fileno(), own) == own.nbytes
    assert races() == [("host-read", "the program", READ)]
    cl.enqueue("ReadBuffer", data, False, 0, own.nbytes, own)
    own[4000] = -1
    assert races() == [("host-write", "the program", READ)]
    cl.enqueue("ReadBuffer", data, False, 0, 4 * 3000, own)
    assert own[3000:].sum() == sum(range(3000, PAGES)) - 4001 and races() == []


def may_use_debug_registers():
    word = ctypes.c_uint64()
    breakpoint = np.array([5 | 72 << 32, 0, 0, 0, 0, 0x60, 3 << 32, ctypes.addressof(word), 8], np.uint64)
    event = ctypes.CDLL(None).syscall(*map(ctypes.c_long, (298, breakpoint.ctypes.data, 0, -1, -1, 0)))
    return event >= 0 and not os.close(event)


@pytest.mark.skipif(os.uname().machine != "x86_64" or not may_use_debug_registers(), reason="Linux refuses breakpoints")
@pytest.mark.parametrize(("first", "count", "early"), [(0, 1, 0), (1, 1, 1), (0, 4, 3), (3, 100, 3), (3, 100, 102)])
def test_a_small_result_that_is_read_too_early_is_found(cl, races, first, count, early):
    own, data = np.zeros(128, np.int32), cl.buffer([7] * 128)
    for index, expected in ((first + count, []), (early, [("host-read", "the program", READ)])):
        cl.enqueue("ReadBuffer", data, False, 0, 4 * count, own[first:])
        assert own[index] in (0, 7)
        assert races() == expected
    assert own[early] == 7 and races() == []


def test_memory_that_is_freed_meanwhile_is_a_finding_and_no_crash(cl, races):
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    for name, function in ("WriteBuffer", WRITE), ("ReadBuffer", READ):
        address = libc.mmap(None, 4 * PAGES, 3, 0x22, -1, 0)
        cl.enqueue(name, cl.buffer(range(PAGES)), False, 0, 4 * PAGES, address)
        libc.munmap(ctypes.c_void_p(address), 4 * PAGES)
        assert races() == [("host-write", "the program", function)]


def test_a_kernel_uses_the_programs_memory_in_place(cl, races):
    own, out = np.zeros(PAGES, np.int32), cl.buffer([0] * 4)
    data = cl.CreateBuffer(cl.context, mem_flags.USE_HOST_PTR, own.nbytes, own)
    cl.launch(cl.kernel("get", data, out), [4])
    own[4] = own[3] + 1
    assert races() == []
    cl.launch(cl.kernel("get", data, out), [4])
    own[3] = 1
    assert races() == [("host-write", "the program", LAUNCH)]
    set_ints(cl, data, PAGES)
    assert own.all() and races() == [("host-read", "the program", LAUNCH)]
    set_ints(cl, data)
    freed = threading.Event()
    cl.SetMemObjectDestructorCallback(data, destructor := ObjectCallback(lambda *_: freed.set()), None)
    cl.ReleaseMemObject(data)
    assert freed.wait(20) and destructor
    own[0] = 5
    assert races() == []


def test_a_mapping_is_the_programs_from_the_end_of_the_map_to_the_call_that_unmaps(cl, races):
    data = cl.buffer(range(PAGES))
    address = cl.EnqueueMapBuffer(cl.queue, data, False, map_flags.READ, 0, 4 * PAGES, 0, None, None)
    assert ctypes.c_int32.from_address(address + 400).value == 100
    cl.enqueue("UnmapMemObject", data, address)
    assert races() == [("host-read", "the program", "clEnqueueMapBuffer")]
    first, second = (cl.mapped(data, map_flags.WRITE, 0, 4) for _ in range(2))
    cl.enqueue("UnmapMemObject", data, first)
    second[0] = 7
    assert races() == []
    cl.enqueue("UnmapMemObject", data, second)
    second[0] = 8
    cl.read(data, 1, queue=cl.other)
    unmap = "clEnqueueUnmapMemObject"
    assert races() == [("unordered-commands", READ, unmap), ("host-write", "the program", unmap)]


def test_a_read_that_is_never_waited_for_is_found_at_exit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = finish(wrapped(python('cl.enqueue("ReadBuffer", data, False, 0, 4, np.zeros(1))'), mode="check"))
    assert done.returncode == 1 and f"{READ} writes 4 bytes at 0x" in done.stderr and "exits without" in done.stderr
