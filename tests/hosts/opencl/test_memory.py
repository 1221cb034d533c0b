"""Buffers and images. NumPy's slicing says where each byte belongs."""

import ctypes
import mmap

import numpy as np
import pytest
from pyopencl import addressing_mode, filter_mode, image_info, map_flags, mem_info
from pyopencl import mem_flags as flags
from pyopencl import mem_object_type as kinds

from tests.hosts.opencl.host import R_INT, REGION, ObjectCallback


def test_a_large_buffer_comes_back_as_it_went(cl):
    sent = np.random.default_rng(1).integers(0, 256, 3_000_001, np.uint8)
    buffer, received = cl.CreateBuffer(cl.context, 0, sent.nbytes + 7, None), np.zeros_like(sent)
    cl.enqueue("WriteBuffer", buffer, False, 7, sent.nbytes, sent)
    cl.enqueue("ReadBuffer", buffer, True, 7, sent.nbytes, received)
    assert (sent == received).all()


def test_a_kernel_sees_a_sub_buffer_which_keeps_its_parent_alive(cl):
    parent = cl.buffer(range(64))
    part = cl.CreateSubBuffer(parent, 0, REGION, [128, 16])
    cl.launch(cl.kernel("twice", part), [2])
    assert cl.read(parent, 64)[31:35] == [31, 64, 66, 34]
    cl.ReleaseMemObject(parent)
    assert cl.read(part, 4) == [64, 66, 34, 35]
    assert cl.number("MemObject", part, mem_info.ASSOCIATED_MEMOBJECT) == parent


def test_rectangles_are_written_copied_and_read(cl):
    host = np.arange(3 * 4 * 5, dtype=np.uint8).reshape(3, 4, 5)
    first, second = (cl.buffer([0] * 256, dtype=np.uint8) for _ in range(2))
    region, expected = [3, 2, 2], np.zeros((4, 8, 8), np.uint8)
    cl.enqueue("WriteBufferRect", first, True, [4, 1, 2], [1, 2, 1], region, 8, 64, 5, 20, host)
    expected[2:4, 1:3, 4:7] = host[1:3, 2:4, 1:4]
    assert cl.read(first, 256, np.uint8) == expected.ravel().tolist()
    cl.enqueue("CopyBufferRect", first, second, [4, 1, 2], [1, 0, 0], region, 8, 64, 4, 0)
    back = np.full((2, 3, 6), 255, np.uint8)
    cl.enqueue("ReadBufferRect", second, True, [1, 0, 0], [2, 1, 0], region, 4, 0, 6, 18, back)
    assert (back[:, 1:, 2:5] == host[1:3, 2:4, 1:4]).all()
    assert np.count_nonzero(back != 255) == 12


def test_interleaved_rectangles_of_one_buffer_do_not_overlap(cl):
    buffer = cl.buffer(range(8), dtype=np.uint8)
    cl.enqueue("CopyBufferRect", buffer, buffer, [0, 0, 0], [2, 0, 0], [2, 2, 1], 4, 0, 4, 0)
    assert cl.read(buffer, 8, np.uint8) == [0, 1, 0, 1, 4, 5, 4, 5]


def test_a_fill_takes_its_pattern_when_it_is_enqueued(cl):
    buffer, pattern, gate = cl.buffer([9] * 7), np.int32([1, 2]), cl.CreateUserEvent(cl.context)
    cl.enqueue("FillBuffer", buffer, pattern, 8, 8, 16, after=[gate])
    pattern[:] = 0
    cl.SetUserEventStatus(gate, 0)
    assert cl.read(buffer, 7) == [9, 9, 1, 2, 1, 2, 9]


@pytest.mark.parametrize(("how", "after"), [(map_flags.READ, [0, 1, 2, 3]), (map_flags.WRITE, [0, 1, 7, 3])])
def test_a_mapping_is_written_back_only_if_it_is_for_writing(cl, how, after):
    view = cl.mapped(buffer := cl.buffer(range(4)), how, 1, 2)
    assert view.tolist() == [1, 2]
    assert cl.number("MemObject", buffer, mem_info.MAP_COUNT) == 1
    view[1] = 7
    cl.enqueue("UnmapMemObject", buffer, view)
    assert cl.read(buffer, 4) == after
    assert cl.number("MemObject", buffer, mem_info.MAP_COUNT) == 0


def test_use_host_ptr_keeps_the_programs_memory_in_step(cl):
    array = np.arange(64, dtype=np.int32)
    buffer = cl.CreateBuffer(cl.context, flags.USE_HOST_PTR, array.nbytes, array)
    array[32] = 100
    cl.launch(cl.kernel("twice", cl.CreateSubBuffer(buffer, 0, REGION, [128, 16])), [2])
    cl.enqueue("CopyBuffer", buffer, buffer, 128, 0, 4)
    cl.Finish(cl.queue)
    assert array[[0, 1, 32, 33, 34]].tolist() == [200, 1, 200, 66, 34]
    assert cl.mapped(buffer, map_flags.READ, 3, 1).ctypes.data == array[3:].ctypes.data


def test_use_host_ptr_may_point_to_read_only_memory_that_no_kernel_changes(cl):
    pages = np.frombuffer(mmap.mmap(-1, 4096, prot=mmap.PROT_READ), np.int32)
    buffer = cl.CreateBuffer(cl.context, flags.USE_HOST_PTR, pages.nbytes, pages)
    cl.launch(cl.kernel("twice", buffer), [4])
    assert cl.read(buffer, 1) == [0]


def test_destructors_run_last_first_once_no_command_needs_the_buffer(cl):
    calls, buffer, gate = [], cl.buffer([1]), cl.CreateUserEvent(cl.context)
    note = ObjectCallback(lambda handle, data: calls.append((handle, data)))
    for data in (1, 2):
        cl.SetMemObjectDestructorCallback(buffer, note, data)
    cl.launch(cl.kernel("twice", buffer), [1], after=[gate])
    cl.ReleaseMemObject(buffer)
    assert calls == []
    cl.SetUserEventStatus(gate, 0)
    cl.Finish(cl.queue)
    assert calls == [(buffer, 2), (buffer, 1)]


@pytest.mark.parametrize(
    ("kind", "described", "size"),
    [
        (kinds.IMAGE1D, [5, 0, 0, 0], (5, 1, 1)),
        (kinds.IMAGE1D_ARRAY, [5, 0, 0, 3], (5, 3, 1)),
        (kinds.IMAGE2D, [5, 3, 0, 0], (5, 3, 1)),
        (kinds.IMAGE2D_ARRAY, [5, 3, 0, 2], (5, 3, 2)),
        (kinds.IMAGE3D, [5, 3, 2, 0], (5, 3, 2)),
    ],
)
def test_an_image_with_a_pitch_is_filled_copied_and_read(cl, kind, described, size):
    padded = np.arange(8 * size[1] * size[2], dtype=np.int32).reshape(size[2], size[1], 8)
    image = cl.CreateImage(cl.context, flags.COPY_HOST_PTR, R_INT, [kind, *described, 32, 0, 0, 0], padded)
    questions = (image_info.WIDTH, image_info.HEIGHT, image_info.DEPTH, image_info.ARRAY_SIZE)
    assert [cl.number("Image", image, each) for each in questions] == described
    cl.enqueue("FillImage", image, np.int32([-1, 0, 0, 0]), [3, size[1] - 1, size[2] - 1], [2, 1, 1])
    expected, pixels = padded[..., :5].copy(), np.zeros(size[::-1], np.int32)
    expected[-1, -1, 3:] = -1
    cl.enqueue("ReadImage", image, True, [0, 0, 0], size, 0, 0, pixels)
    assert (pixels == expected).all()
    cl.enqueue("CopyImageToBuffer", image, buffer := cl.buffer([0] * 30), [0, 0, 0], size, 0)
    assert cl.read(buffer, pixels.size) == expected.ravel().tolist()


def test_a_1d_image_buffer_shares_its_buffers_bytes(cl):
    buffer = cl.buffer(range(4))
    image = cl.CreateImage(cl.context, 0, R_INT, [kinds.IMAGE1D_BUFFER, 4, 0, 0, 0, 0, 0, 0, buffer], None)
    cl.enqueue("WriteImage", image, True, [1, 0, 0], [2, 1, 1], 0, 0, np.int32([8, 9]))
    assert cl.read(buffer, 4) == [0, 8, 9, 3]


def test_a_kernel_samples_one_image_and_writes_another_which_is_then_mapped(cl):
    program = cl.build("""kernel void shift(read_only image2d_t in, sampler_t how, write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagei(out, at, read_imagei(in, how, at + (int2)(1, 0)));
    }""")
    source = cl.CreateImage2D(cl.context, flags.COPY_HOST_PTR, R_INT, 3, 2, 16, np.arange(8, dtype=np.int32))
    target = cl.CreateImage2D(cl.context, flags.WRITE_ONLY, R_INT, 3, 2, 0, None)
    sampler = cl.CreateSampler(cl.context, False, addressing_mode.CLAMP_TO_EDGE, filter_mode.NEAREST)
    cl.launch(cl.kernel("shift", source, sampler, target, program=program), [3, 2])
    pitch = np.zeros(1, np.uint64)
    address = cl.EnqueueMapImage(
        cl.queue, target, True, map_flags.READ, [0, 0, 0], [3, 2, 1], pitch, None, 0, None, None
    )
    rows = [list((ctypes.c_int32 * 3).from_address(address + row * int(pitch[0]))) for row in range(2)]
    assert rows == [[1, 2, 2], [5, 6, 6]]


def test_a_launch_writes_back_changes_all_over_a_large_host_buffer(cl):
    array = np.arange(300_001, dtype=np.int32)
    expected, places = array.copy(), [1, 65_535, 65_536, 200_000, 300_000]
    expected[places] = -1
    program = cl.build("kernel void mark(global int *x, global int *at) { x[at[get_global_id(0)]] = -1; }")
    buffer = cl.CreateBuffer(cl.context, flags.USE_HOST_PTR, array.nbytes, array)
    cl.launch(cl.kernel("mark", buffer, cl.buffer(places), program=program), [len(places)])
    assert (array == expected).all()
