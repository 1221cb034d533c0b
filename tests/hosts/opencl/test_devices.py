"""A program may find the CPU and the fused device beside the GPU, and its buffers follow it from one to the other."""

from contextlib import contextmanager

import numpy as np
import pytest
from pyopencl import device_info, device_type, map_flags

from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import TimedSession
from tests.hosts.opencl.host import ClError
from tests.hosts.opencl.serving import devices, host_of, queues, serving

LINK_NS = 10_000 + 12_000 / 12  # for 3,000 words


@contextmanager
def timed(**options):
    with serving(session := TimedSession(Shared(**options))) as server:
        yield host_of(server), session


def test_the_gpu_is_offered_alone(cl):
    assert devices(cl) == [cl.device]


def test_a_program_that_looks_for_a_cpu_in_vain_is_told_of_the_option_unless_it_makes_do(capsys):
    with timed() as (cl, session):
        with pytest.raises(ClError):
            devices(cl, device_type.CPU)
        session.say_last_words()
        assert "looked for a CPU device, and found none. Use --device all" in capsys.readouterr().err
        cl.launch(cl.kernel("twice", cl.buffer([1])), [1])
        session.say_last_words()
        assert "--device" not in capsys.readouterr().err


def test_a_sim_file_cannot_run_on_all_devices(command):
    done = command("run", "--device", "all", "a.sim")
    assert done.status == 2 and "--device all is for programs" in done.err


def test_three_devices_are_listed_by_their_types(three):
    cl = three
    kinds = device_type.GPU, device_type.CPU, device_type.ACCELERATOR
    assert [cl.number("Device", each, device_info.TYPE) for each in devices(cl)] == list(kinds)
    assert [devices(cl, kind) for kind in kinds] == [[each] for each in devices(cl)]
    assert [cl.number("Device", each, device_info.MAX_COMPUTE_UNITS) for each in devices(cl)] == [32, 4, 36]


def test_a_chosen_device_stands_in_for_the_gpu():
    with timed(device="cpu") as (cl, session):
        assert devices(cl) == devices(cl, device_type.CPU) == [cl.device]
        cl.launch(cl.kernel("twice", data := cl.buffer([1, 2, 3])), [3])
        assert cl.read(data, 3) == [2, 4, 6] and session.log.last.cpu.work_groups == 1


@pytest.mark.parametrize(("machine", "moves"), [("discrete", 2), ("apu", 0)])
def test_a_buffer_crosses_the_link_when_it_changes_sides(machine, moves):
    with timed(machine=machine, no_compare=True, device="all") as (cl, session):
        gpu, cpu, fused = queues(cl)
        kernel = cl.kernel("twice", data := cl.buffer(range(3000)))
        before = sum(each.count for each in session.log.transfers.values())
        for queue in (gpu, cpu, cpu, gpu, fused):
            cl.launch(kernel, [3000], [100], queue=queue)
        assert sum(each.count for each in session.log.transfers.values()) - before == moves
        assert cl.read(data, 3000) == [32 * n for n in range(3000)]
        assert "5 launches of 1 kernel" in (report := session.summary()) and "twice (cpu)" in report


@pytest.mark.parametrize(("machine", "cost"), [("discrete", LINK_NS), ("apu", 0)])
def test_a_mapping_is_free_only_where_memory_is_shared(machine, cost):
    with timed(machine=machine) as (cl, _):
        event = np.zeros(1, np.uint64)
        cl.EnqueueMapBuffer(cl.queue, cl.buffer(range(3000)), True, map_flags.READ, 0, 12_000, 0, None, event)
        assert cl.nanoseconds(int(event[0])) == cost


def test_every_device_goes_on_after_a_launch_that_was_stopped():
    with timed(machine="apu", max_cycles=20_000, device="all") as (cl, _):
        all_queues, data = queues(cl), cl.buffer([1])
        for stopped in all_queues:
            cl.launch(cl.kernel("endless", cl.buffer([0])), [1], queue=stopped)
            with pytest.raises(ClError):
                cl.Finish(stopped)
            for queue in all_queues:
                cl.launch(cl.kernel("twice", data), [1], queue=queue)
        assert cl.read(data, 1) == [2**9]
