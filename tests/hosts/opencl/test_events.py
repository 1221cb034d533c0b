"""The order of commands, events, callbacks and threads."""

import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest
from pyopencl import command_execution_status as state
from pyopencl import command_queue_properties, command_type, event_info, mem_flags, profiling_info, status_code

from tests.hosts.opencl.host import ClError, ErrorCallback, EventCallback


def status(cl, event):
    return cl.number("Event", event, event_info.COMMAND_EXECUTION_STATUS)


def failure(call, *arguments):
    with pytest.raises(ClError) as caught:
        call(*arguments)
    return caught.value.status


@pytest.fixture
def gate(cl):
    return cl.CreateUserEvent(cl.context)


def test_an_in_order_queue_waits_behind_a_user_event_and_launches_keep_their_arguments(cl, gate):
    kernel = cl.kernel("add", buffer := cl.buffer([1]), np.int32(10))
    cl.launch(kernel, [1], after=[gate])
    cl.SetKernelArg(kernel, 1, 4, np.int32([500]))
    last = cl.launch(cl.kernel("twice", buffer), [1])
    assert status(cl, last) == state.QUEUED
    cl.SetUserEventStatus(gate, state.COMPLETE)
    assert cl.read(buffer, 1) == [22]
    assert cl.number("Event", last, event_info.COMMAND_TYPE) == command_type.NDRANGE_KERNEL


def test_an_out_of_order_queue_is_held_back_only_by_wait_lists_and_barriers(cl, gate):
    queue = cl.CreateCommandQueue(cl.context, cl.device, command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    kernel = cl.kernel("twice", cl.buffer([1]))
    events = [
        cl.launch(kernel, [1], after=[gate], queue=queue),
        cl.enqueue("MarkerWithWaitList", queue=queue),
        cl.launch(kernel, [1], queue=queue),
        cl.enqueue("BarrierWithWaitList", queue=queue),
        cl.launch(kernel, [1], queue=queue),
    ]
    assert [status(cl, each) == state.COMPLETE for each in events] == [False, False, True, False, False]
    cl.SetUserEventStatus(gate, state.COMPLETE)
    assert {status(cl, each) for each in events} == {state.COMPLETE}


def test_a_marker_waits_for_the_commands_on_both_sides_of_an_earlier_one(cl):
    queue = cl.CreateCommandQueue(cl.context, cl.device, command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    for order in permutations(range(3)):
        gates = [cl.CreateUserEvent(cl.context) for _ in range(3)]
        for after in (gates[:1], [], gates[1:2], gates[2:], []):
            last = cl.enqueue("MarkerWithWaitList", after=after, queue=queue)
        for index in order:
            assert status(cl, last) == state.QUEUED
            cl.SetUserEventStatus(gates[index], state.COMPLETE)
        assert status(cl, last) == state.COMPLETE


def test_a_long_chain_of_commands_is_released_at_once(cl, gate):
    for after in [[gate], *[[]] * 3000]:
        last = cl.enqueue("MarkerWithWaitList", after=after)
    cl.SetUserEventStatus(gate, state.COMPLETE)
    assert status(cl, last) == state.COMPLETE


def test_a_failed_user_event_cancels_the_commands_that_wait_for_it(cl, gate):
    launch = cl.launch(cl.kernel("twice", buffer := cl.buffer([1])), [1], after=[gate])
    cl.SetUserEventStatus(gate, -1)
    assert failure(cl.WaitForEvents, 1, [launch]) == status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    assert cl.read(buffer, 1) == [1]


def test_a_blocking_read_has_its_data_when_another_thread_lets_it_go(cl):
    buffer = cl.buffer(range(10_000))
    for _ in range(20):
        gate, array = cl.CreateUserEvent(cl.context), np.zeros(10_000, np.int32)
        threading.Timer(0.002, cl.SetUserEventStatus, (gate, state.COMPLETE)).start()
        cl.enqueue("ReadBuffer", buffer, True, 0, array.nbytes, array, after=[gate])
        assert array[-1] == 9999


def test_threads_share_a_queue_and_lose_nothing(cl):
    buffer, _ = cl.buffer([0] * 64), cl.program

    def work(amount):
        kernel = cl.kernel("add", buffer, np.int32(amount))
        for _ in range(25):
            cl.launch(kernel, [64])
        cl.Finish(cl.queue)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [1, 2, 3, 4]))
    assert cl.read(buffer, 64) == [250] * 64


def test_queues_on_two_threads_take_turns_and_keep_each_others_results_in_host_memory(cl):
    array = np.zeros(2048, np.int32)
    buffer = cl.CreateBuffer(cl.context, mem_flags.USE_HOST_PTR, array.nbytes, array)
    program = cl.build("kernel void count(volatile global int *x) { for (int n = 999; n--;) x[get_global_id(0)]++; }")

    def work(offset):
        queue = cl.CreateCommandQueue(cl.context, cl.device, command_queue_properties.PROFILING_ENABLE)
        kernel = cl.kernel("count", buffer, program=program)
        return [cl.launch(kernel, [1024], None, [offset], queue=queue) for _ in range(5)]

    with ThreadPoolExecutor(2) as pool:
        events = [event for each in pool.map(work, [0, 1024]) for event in each]
    assert set(array) == {5 * 999}
    spans = sorted([cl.number("EventProfiling", each, profiling_info.START + n) for n in (0, 1)] for each in events)
    assert (np.diff(np.ravel(spans)) >= 0).all()


def test_a_cancelled_thread_finishes_its_call_first(cl, gate):
    libc, thread, returned = ctypes.CDLL(None), ctypes.c_ulong(), ctypes.c_long(1)
    cl.enqueue("MarkerWithWaitList", after=[gate])
    before = set(threading.enumerate())
    libc.pthread_create(ctypes.byref(thread), None, cl.library.clFinish, ctypes.c_void_p(cl.queue))
    for _ in range(6000):  # The runtime starts a thread for it once it is in the call.
        if set(threading.enumerate()) - before:
            break
        time.sleep(0.01)
    libc.pthread_cancel(thread)
    cl.SetUserEventStatus(gate, state.COMPLETE)
    libc.pthread_join(thread, ctypes.byref(returned))
    assert returned.value == status_code.SUCCESS


def test_callbacks_come_in_order_and_may_call_the_api(cl, gate):
    seen, buffer = [], cl.buffer([21])
    note = EventCallback(lambda event, reached, data: seen.append((reached, data, status(cl, event) <= reached)))
    read = EventCallback(lambda *_: seen.append(cl.read(buffer, 1)))
    launch = cl.launch(cl.kernel("twice", buffer), [1], after=[gate])
    for wanted in (state.COMPLETE, state.RUNNING, state.SUBMITTED):
        cl.SetEventCallback(launch, wanted, note, 7)
    cl.SetEventCallback(launch, state.COMPLETE, read, None)
    cl.ReleaseEvent(launch)
    cl.SetUserEventStatus(gate, state.COMPLETE)
    cl.Finish(cl.queue)
    assert seen == [(state.SUBMITTED, 7, True), (state.RUNNING, 7, True), (state.COMPLETE, 7, True), [42]]


def test_a_callback_may_take_a_lock_that_its_caller_holds(cl):
    lock, called = threading.Lock(), threading.Event()

    @EventCallback
    def callback(*_):
        with lock:
            called.set()

    with lock:
        cl.SetEventCallback(cl.enqueue("MarkerWithWaitList"), state.COMPLETE, callback, None)
    assert called.wait(10)
    cl.Finish(cl.queue)


def test_profiling_times_are_in_order(cl):
    event = cl.launch(cl.kernel("twice", cl.buffer([1])), [1])
    queued, submitted, start, end = (cl.number("EventProfiling", event, profiling_info.QUEUED + n) for n in range(4))
    assert 0 < queued <= submitted <= start < end


def test_a_fault_fails_its_event_and_the_next_blocking_call_and_then_the_queue_works_again(cl):
    event = cl.launch(cl.kernel("twice", buffer := cl.buffer([1])), [2048])
    assert status(cl, event) == failure(cl.Finish, cl.queue) == status_code.OUT_OF_RESOURCES
    cl.enqueue("WriteBuffer", buffer, True, 0, 4, np.int32([4]))
    cl.launch(cl.kernel("twice", buffer), [1])
    assert cl.read(buffer, 1) == [8]


def test_a_released_buffer_is_a_null_pointer_and_the_context_hears_of_the_fault(cl, monkeypatch):
    messages = []
    listen = ErrorCallback(lambda text, _, size, data: messages.append((text, data)))
    monkeypatch.setattr(cl, "context", cl.CreateContext(None, 1, [cl.device], listen, 5))
    monkeypatch.setattr(cl, "queue", cl.CreateCommandQueue(cl.context, cl.device, 0))
    monkeypatch.setattr(cl, "_program", None)
    kernel = cl.kernel("twice", buffer := cl.buffer([1]))
    cl.ReleaseMemObject(buffer)
    assert failure(cl.WaitForEvents, 1, [cl.launch(kernel, [1])]) < 0
    cl.Finish(cl.queue)
    [(text, data)] = messages
    assert b"null" in text
    assert data == 5
