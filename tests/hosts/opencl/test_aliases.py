"""Memory that a kernel reaches in more than one way: by sub-buffers, by host pointers and by stored pointers."""

from contextlib import contextmanager

import numpy as np
import pytest
from pyopencl import mem_flags as flags

from lanewise.checks.options import Checks
from lanewise.hosts.sessions.checking import CheckSession
from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import Session, TimedSession
from lanewise.report.review import Review
from tests.hosts.opencl.host import REGION, ClError
from tests.hosts.opencl.serving import host_of, serving
from tests.memory.resident import staying_small

KERNELS = """
kernel void both(global int *a, global int *b, int i) { a[i] += 1; b[0] += 10; }
kernel void put(global int *part, global int *other, int i) { part[i] = 7; other[0] = 8; }
kernel void sum(global int *in, global int *out, int by) { out[get_global_id(0)] = in[get_global_id(0) * by % 1024]; }
"""
POINTERS = """
kernel void keep(global ulong *kept, global int *target) { *kept = (ulong)target; }
kernel void bump(global ulong *kept) { ((global int *)*kept)[get_global_id(0)] += 1; }
kernel void copy(global ulong *kept, global int *out, int i) { *out = ((global int *)*kept)[i]; }
kernel void ends(global int *data, ulong last) { data[0] += 1; data[last] += 2; }
"""
thorough = pytest.mark.thorough
WAYS = {
    "run": lambda **more: Session(Shared(**more)),
    "time": lambda **more: TimedSession(Shared(**more)),
    "sample": lambda **more: TimedSession(Shared(sample=True, **more)),
    "check": lambda **more: CheckSession(Shared(**more), Review(), Checks()),
    "cpu": lambda **more: Session(Shared(device="cpu", **more)),
    "fused": lambda **more: TimedSession(Shared(device="fused", machine="apu", **more)),
    "timed cpu": lambda **more: TimedSession(Shared(device="cpu", **more)),
}
every_way = pytest.mark.parametrize(
    "way", ["run", "time", "sample", "check", "cpu", pytest.param("fused", marks=thorough)]
)


@contextmanager
def host(way, source=KERNELS, **options):
    with serving(session := WAYS[way](**options)) as server:
        cl = host_of(server)
        cl._program = cl.build(source)
        yield cl, session


def part(cl, parent, first, count):
    return cl.CreateSubBuffer(parent, 0, REGION, [4 * first, 4 * count])


@pytest.mark.parametrize("way", ["run", "time"])
@pytest.mark.parametrize("index", [-1, 32, -2000, 2000])
def test_an_overrun_of_a_sub_buffer_is_reported_and_left_out(way, index):
    with host(way) as (cl, session):
        parent = cl.buffer([0] * 4096)
        cl.launch(cl.kernel("put", part(cl, parent, 2048, 32), parent, np.int32(index)), [1])
        assert cl.read(parent, 4096) == [8] + [0] * 4095
        [finding] = session.log.last.findings
        assert f"writes 4 bytes at offset {4 * index} of buffer 'part', which has 128 bytes" in finding.message


@pytest.mark.parametrize("step", [0, 1, 37])
def test_a_sub_buffer_is_in_its_parents_cache_lines(step):
    with host("time") as (cl, session):
        parent, out = cl.buffer(range(2048)), cl.buffer([0] * 1024)
        cl.launch(cl.kernel("sum", parent, out, np.int32(1)), [1024])
        cl.launch(cl.kernel("sum", part(cl, parent, 0, 1024), out, np.int32(step)), [1024])
        assert session.log.last.dram_read_bytes == 0
        assert cl.read(out, 1024) == [n * step % 1024 for n in range(1024)]


@thorough
def test_that_holds_on_the_cpu_too():
    with host("timed cpu") as (cl, session):
        parent, out, cycles = cl.buffer(range(2048)), cl.buffer([0] * 1024), []
        for source in (parent, parent, parent, part(cl, parent, 0, 1024)):
            cl.launch(cl.kernel("sum", source, out, np.int32(1)), [1024], [256])
            cycles.append(session.log.last.cycles)
        assert cycles[-1] == pytest.approx(cycles[-2], rel=0.1)


@every_way
def test_overlapping_sub_buffers_and_host_pointers_see_each_others_writes(way):
    with host(way) as (cl, session):
        parent = cl.buffer([0] * 80)
        cl.launch(cl.kernel("both", part(cl, parent, 32, 40), part(cl, parent, 64, 3), np.int32(32)), [1])
        assert cl.read(parent, 80) == [0] * 64 + [11] + [0] * 15
        own = np.zeros(8, np.int32)
        a, b = (cl.CreateBuffer(cl.context, flags.USE_HOST_PTR, each.nbytes, each) for each in (own, own[3:5]))
        cl.launch(cl.kernel("both", b, parent, np.int32(1)), [1])  # It has an address before it meets the other.
        cl.launch(cl.kernel("both", a, b, np.int32(3)), [1])
        cl.Finish(cl.queue)
        assert own.tolist() == [0, 0, 0, 11, 1, 0, 0, 0] and session.exit_status() == 0


@every_way
def test_a_stored_pointer_leads_to_a_buffer_that_is_no_argument(way):
    with host(way, POINTERS) as (cl, session):
        own, parent = np.zeros(64, np.int32), cl.buffer([0] * 128)
        in_place = cl.CreateBuffer(cl.context, flags.USE_HOST_PTR, own.nbytes, own)
        for target in (cl.buffer([0] * 64), part(cl, parent, 32, 64), in_place):
            cl.launch(cl.kernel("keep", kept := cl.buffer([0, 0]), target), [1])
            cl.enqueue("WriteBuffer", target, True, 0, 256, np.full(64, 3, np.int32))
            for _ in range(4):
                cl.launch(cl.kernel("bump", kept), [64], [16])
            assert cl.read(target, 64) == [7] * 64
        assert own.tolist() == [7] * 64 and session.exit_status() == 0


def kept_address_of(cl, target):
    cl.launch(cl.kernel("keep", kept := cl.buffer([0, 0]), target), [1])
    return kept


@pytest.mark.parametrize("way", ["run", "time", "check"])
def test_an_overrun_through_a_stored_pointer_is_blamed_on_its_buffer(way):
    with host(way, POINTERS) as (cl, session):
        cl.launch(cl.kernel("bump", kept_address_of(cl, target := cl.buffer([5] * 3))), [4])
        assert cl.read(target, 3) == [6] * 3 and session.log.last.findings
        for finding in session.log.last.findings:
            name = "buffer 1, whose address was stored" if way == "check" else "a buffer"
            assert f"4 bytes at offset 12 of {name}" in finding.message and "which has 12 bytes" in finding.message


def test_a_later_launch_finds_what_was_never_written_and_what_was_released():
    with host("check", POINTERS) as (cl, session):
        target, out = cl.CreateBuffer(cl.context, 0, 8, None), cl.buffer([0])
        kept = kept_address_of(cl, target)
        cl.enqueue("WriteBuffer", target, True, 0, 4, np.int32([3]))

        def causes(index):
            cl.launch(cl.kernel("copy", kept, out, np.int32(index)), [1])
            return [finding.cause for finding in session.log.last.findings]

        assert (causes(0), cl.read(out, 1), causes(1)) == ([], [3], ["uninitialized-store"])
        cl.ReleaseMemObject(target)
        assert causes(0) == ["released"]


@pytest.mark.parametrize("way", ["run", "check", pytest.param("time", marks=thorough)])
def test_a_buffer_of_five_gibibytes_costs_only_its_ends(way):
    size, word = 5 << 30, np.int32([40])
    larger = f"memory.size_bytes={8 << 30}", f"memory.max_buffer_bytes={size}"
    with host(way, POINTERS, settings=larger) as (cl, session):
        cl.launch(cl.kernel("ends", cl.buffer([0, 0]), np.uint64([1])), [1])
        with staying_small():
            data = cl.CreateBuffer(cl.context, 0, size, None)
            for offset in (0, size - 4):
                cl.enqueue("WriteBuffer", data, True, offset, 4, word)
            cl.launch(cl.kernel("ends", data, np.uint64([size // 4 - 1])), [1])
            cl.enqueue("ReadBuffer", data, True, size - 4, 4, word)
        assert (cl.read(data, 2), word.tolist(), session.exit_status()) == ([41, 0], [42], 0)
        with pytest.raises(ClError):
            cl.CreateBuffer(cl.context, 0, size, None)


@pytest.mark.parametrize("way", ["run", "check", "cpu"])
def test_buffers_that_share_a_window_are_told_apart(way, monkeypatch):
    monkeypatch.setattr("lanewise.memory.space.UNCROWDED", 0)
    with host(way, POINTERS) as (cl, session):
        targets = [cl.buffer([10 * size] * size) for size in (2, 3, 4)]
        kept = [kept_address_of(cl, target) for target in targets]
        for each, size in zip(kept, (2, 3, 4), strict=True):
            cl.launch(cl.kernel("bump", each), [size])
        assert [cl.read(target, 2) for target in targets] == [[21, 21], [31, 31], [41, 41]]
        assert session.exit_status() == 0
        cl.launch(cl.kernel("bump", kept[1]), [4])
        assert way == "cpu" or "which has 12 bytes" in session.log.last.findings[0].message
