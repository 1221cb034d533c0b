"""Under `time`, the commands of different queues overlap. The expected times follow from the machine's rates."""

import json
import random
import threading
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest
from msgspec.json import encode
from pyopencl import command_execution_status as state
from pyopencl import command_queue_properties, event_info, map_flags, mem_flags, profiling_info

from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import TimedSession
from lanewise.system import driver, paces
from tests.documents import without_host_time
from tests.hosts.opencl.host import PROFILING, ClError, EventCallback, ObjectCallback
from tests.hosts.opencl.serving import host_of, serving

UNITS, GROUP = 2, 256  # A work-group has a wavefront for each SIMD of a compute unit.
ROUNDS, STEPS = 24, 32
# At a cycle a nanosecond: a multiplication at quarter rate and an xor, and then three scalar instructions and a jump.
GROUP_NS = ROUNDS * (STEPS * (16 + 4) + 3 * 4 + 20)
LATENCY_NS, BYTES_PER_NS = 1000, 10
MACHINE = (
    *(f"gpu.compute_units={UNITS}", "gpu.clock_mhz=1000"),
    *(f"host_link.latency_ns={LATENCY_NS}", f"host_link.gigabytes_per_second={BYTES_PER_NS}"),
)
SOURCE = f"""\
kernel void work(global uint *data, int rounds, local int *ballast) {{
    uint x = data[get_global_id(0)];
    while (rounds--)
        _Pragma("unroll") for (int step = 0; step < {STEPS}; step++) x = x * x ^ 5;
    data[get_global_id(0)] = x;
}}
kernel void await_flag(volatile global int *flag) {{ while (!atomic_or(flag, 0)); }}
kernel void set_flag(volatile global int *flag) {{ atomic_inc(flag); }}
kernel void ends(global int *data, int steps) {{ int x = 1; while (steps--) x *= 3; data[0] = data[767] = x; }}
kernel void stray(global int *data) {{ data[1 << 24] = 1; }}
"""


def about(nanoseconds):
    """The first load and the last store add a little, and wavefronts that share a SIMD hide each other's jumps."""
    return pytest.approx(nanoseconds, rel=0.08)


def worked(values, rounds=ROUNDS):
    values = np.array(values, np.uint32)
    for _ in range(rounds * STEPS):
        values = values * values ^ 5
    return values.tolist()


class Bench:
    def __init__(self, cl, session, queues):
        self.cl, self.session, self.program = cl, session, cl.build(SOURCE)
        self.queues = [cl.queue, *(cl.CreateCommandQueue(cl.context, cl.device, PROFILING) for _ in range(queues - 1))]

    def buffers(self, count, groups=UNITS):
        return [self.cl.buffer(range(groups * GROUP)) for _ in range(count)]

    def warmed(self):
        """The instruction caches."""
        self.spans(self.work(0, *self.buffers(1), UNITS, 1))
        return self

    def work(self, queue, data, groups, rounds=ROUNDS, local_bytes=4, after=(), first=0):
        kernel = self.cl.kernel("work", data, np.int32(rounds), (local_bytes,), program=self.program)
        return self.cl.launch(kernel, [groups * GROUP], [GROUP], [first], queue=self.queues[queue], after=after)

    def single(self, queue, name, data):
        return self.cl.launch(self.cl.kernel(name, data, program=self.program), [1], queue=self.queues[queue])

    def copy(self, queue, verb, data, array):
        return self.cl.enqueue(f"{verb}Buffer", data, False, 0, array.nbytes, array, queue=self.queues[queue])

    def spans(self, *events):
        self.cl.WaitForEvents(len(events), events)
        return [[self.cl.number("EventProfiling", it, profiling_info.START + n) for n in (0, 1)] for it in events]

    def elapsed(self, *events):
        return int(np.ptp(self.spans(*events)))


@contextmanager
def timed(queues=2, settings=(), **options):
    with serving(
        session := TimedSession(Shared(command=("app",), settings=(*MACHINE, *settings), **options))
    ) as server:
        yield Bench(host_of(server), session, queues)


@pytest.fixture(scope="module")
def bench():
    with timed() as bench:
        yield bench.warmed()


def test_two_launches_that_each_take_half_the_gpu_take_the_time_of_one(bench):
    one, other = bench.buffers(2, groups=1)
    assert bench.elapsed(bench.work(0, one, 1), bench.work(1, other, 1)) == about(GROUP_NS)
    assert bench.cl.read(one, GROUP, np.uint32) == bench.cl.read(other, GROUP, np.uint32) == worked(range(GROUP))


def test_two_launches_that_each_keep_every_simd_busy_start_together_and_take_the_sum(bench):
    one, other = bench.buffers(2)
    events = bench.work(0, one, UNITS), bench.work(1, other, UNITS)
    assert bench.elapsed(*events) == about(2 * GROUP_NS)
    (first, _), (second, _) = bench.spans(*events)
    assert second - first == pytest.approx(2 * 4 * UNITS, abs=8)  # Dispatch takes two cycles for each wavefront.


def test_a_launch_waits_for_the_local_memory_that_another_holds(bench):
    one, other = bench.buffers(2, groups=2 * UNITS)
    events = bench.work(0, one, 2 * UNITS, local_bytes=32 << 10), bench.work(1, other, UNITS, local_bytes=32 << 10)
    (start, _), (later, _) = bench.spans(*events)
    assert GROUP_NS < later - start < 2.2 * GROUP_NS
    assert bench.elapsed(*events) == about(3 * GROUP_NS)


def test_an_event_makes_launches_take_turns_and_hands_on_the_values(bench):
    [data] = bench.buffers(1, groups=1)
    events = (first := bench.work(0, data, 1)), bench.work(1, data, 1, after=[first])
    (_, end), (start, _) = bench.spans(*events)
    assert start == end
    assert bench.elapsed(*events) == about(2 * GROUP_NS)
    assert bench.cl.read(data, GROUP, np.uint32) == worked(range(GROUP), 2 * ROUNDS)


def test_a_launch_keeps_what_the_host_writes_meanwhile_to_another_part_of_its_memory(bench):
    cl, array = bench.cl, np.zeros(768, np.int32)
    data = cl.CreateBuffer(cl.context, mem_flags.USE_HOST_PTR, array.nbytes, array)
    launch = cl.launch(cl.kernel("ends", data, np.int32(2001), program=bench.program), [1])
    mapped = cl.EnqueueMapBuffer(bench.queues[1], data, True, map_flags.WRITE, 1024, 1024, 0, None, None)
    array[256:512] = 7
    bench.spans(launch)
    bench.spans(cl.enqueue("UnmapMemObject", data, mapped, queue=bench.queues[1]))
    end = pow(3, 2001, 2**32)
    assert array.view(np.uint32).tolist() == [end, *[0] * 255, *[7] * 256, *[0] * 255, end]


def test_one_queue_out_of_order_overlaps_its_launches_up_to_a_barrier():
    with timed(queues=1) as bench:
        cl, buffers = bench.warmed().cl, bench.buffers(3, groups=1)
        unordered = PROFILING | command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
        bench.queues = [cl.CreateCommandQueue(cl.context, cl.device, unordered)]
        cl.ReleaseCommandQueue(cl.queue)
        events = [bench.work(0, data, 1) for data in buffers[:2]]
        cl.EnqueueBarrier(bench.queues[0])
        assert bench.elapsed(*events, bench.work(0, buffers[2], 1)) == about(2 * GROUP_NS)


@pytest.mark.parametrize("options", [{}, {"sample": True}])
def test_a_copy_hides_behind_a_kernel_on_another_queue(options):
    with timed(**options) as bench:
        [data], array = bench.warmed().buffers(1), np.arange(25_000, dtype=np.int32)
        target = bench.cl.buffer(0 * array)
        events = bench.work(0, data, UNITS), bench.copy(1, "Write", target, array)
        (start, end), copy = bench.spans(*events)
        assert copy == [start, start + LATENCY_NS + array.nbytes // BYTES_PER_NS]
        assert bench.elapsed(*events) == end - start == about(GROUP_NS)
        assert bench.cl.read(target, len(array)) == array.tolist()
        assert bench.session.overlap["transfers+kernels"] == pytest.approx((copy[1] - start) / 1e9)


def test_the_link_carries_one_copy_each_way_at_a_time(bench):
    array, each = np.zeros(2500, np.int32), LATENCY_NS + 10_000 // BYTES_PER_NS
    one, other = bench.cl.buffer(array), bench.cl.buffer(array)
    assert bench.elapsed(bench.copy(0, "Write", one, array), bench.copy(1, "Write", other, array)) == 2 * each
    assert bench.elapsed(bench.copy(0, "Write", one, array), bench.copy(1, "Read", other, into := array.copy())) == each
    assert not into.any()


def test_a_second_queue_that_stays_idle_changes_no_cycle_and_no_counter():
    def results(queues):
        with timed(queues) as bench:
            [data] = bench.buffers(1, groups=6)
            spans = bench.spans(*(bench.work(0, data, groups, 1, 32 << 10) for groups in (6, 1, 3)))
            return spans, without_host_time(json.loads(encode(bench.session.log.kernels())))

    assert results(2) == results(1)


def test_each_launch_keeps_its_own_counts_and_the_outputs_show_the_overlap(tmp_path):
    files = {name: tmp_path / f"out.{name}" for name in ("json", "html", "perfetto")}
    with timed(**files) as bench:
        one, other = bench.buffers(2)
        spans = bench.spans(bench.work(0, one, UNITS, 2), bench.work(1, other, 1, 2))
    bench.session.write_files()
    first, second = sorted(json.loads(files["json"].read_text())["launches"], key=lambda row: -row["global_size"][0])
    assert first["wavefront_instructions"] == UNITS * second["wavefront_instructions"]
    for row, (start, end) in zip((first, second), spans, strict=True):
        assert row["cycles"] == end - start and sum(row["slots"].values()) == row["issue_slots"]
        assert row["shared_cycles"] == min(end for _, end in spans) - spans[1][0]
    assert "2 of the launches shared the GPU" in bench.session.summary()
    drawn = [each for each in json.loads(files["perfetto"].read_text())["traceEvents"] if each["name"] == "work"]
    assert len({each["tid"] for each in drawn}) == 2
    assert sorted(1000 * each["dur"] for each in drawn) == pytest.approx(sorted(np.diff(spans).ravel()))
    assert files["html"].stat().st_size > 0


def test_a_kernel_may_wait_for_one_on_another_queue(bench):
    flag = bench.cl.buffer([0])
    (_, awaited), (start, _) = bench.spans(bench.single(0, "await_flag", flag), bench.single(1, "set_flag", flag))
    assert start < awaited


def test_kernels_that_all_wait_are_a_deadlock_and_a_fault_stops_its_company_but_not_the_queues():
    with timed() as bench:
        cl, flag = bench.cl, bench.cl.buffer([0])
        for second, outcomes in (("await_flag", ["deadlock"] * 2), ("stray", ["interrupted", "fault"])):
            bench.session.stops.clear()
            bench.single(0, "await_flag", flag), bench.single(1, second, flag)
            for queue in bench.queues:
                with pytest.raises(ClError):
                    cl.Finish(queue)
            assert bench.session.stops == outcomes
        bench.spans(bench.single(0, "set_flag", flag), bench.single(1, "set_flag", flag))
        assert cl.read(flag, 1) == [2]


def test_a_program_that_only_polls_or_waits_for_a_callback_gets_its_answer(bench):
    cl, [data], called = bench.cl, bench.buffers(1), threading.Semaphore(0)
    assert cl.number("Event", bench.work(1, data, 1, 1), event_info.COMMAND_EXECUTION_STATUS) == state.COMPLETE
    on_end, on_release = EventCallback(lambda *_: called.release()), ObjectCallback(lambda *_: called.release())
    cl.SetEventCallback(bench.work(1, data, 1, 1), state.COMPLETE, on_end, None)
    assert called.acquire(timeout=30)
    cl.SetMemObjectDestructorCallback(data, on_release, None)
    bench.work(1, data, 1, 1)
    cl.ReleaseMemObject(data)
    assert called.acquire(timeout=30)


def test_a_kernel_stays_loaded_while_it_runs_however_many_others_come_and_go(monkeypatch):
    monkeypatch.setattr(driver, "_LOADED_KERNELS", 2)
    with timed() as bench:
        cl, flag, data = bench.cl, bench.cl.buffer([0]), bench.cl.buffer([1])
        waiting = bench.single(0, "await_flag", flag)
        cl.launch(cl.kernel("twice", data), [1], queue=bench.queues[1])
        cl.launch(cl.kernel("add", data, np.int32(3)), [1], queue=bench.queues[1])
        loaded = []
        monkeypatch.setattr(bench.session, "launched", lambda *_: loaded.append([*bench.session.device.driver._loaded]))
        bench.spans(waiting, bench.single(1, "set_flag", flag))
        assert cl.read(data, 1) == [5]
        assert all(kernels[0].name == "await_flag" for kernels in loaded) and len(loaded) == 4


def test_commands_that_are_put_off_pile_up_neither_in_number_nor_in_memory(monkeypatch):
    monkeypatch.setattr(paces, "MOST_PUT_OFF", 4)
    with timed(settings=("memory.size_bytes=4194304", "memory.max_buffer_bytes=4194304")) as bench:
        cl, flag = bench.cl, bench.cl.buffer([0])
        for _ in range(10):
            bench.single(0, "set_flag", flag)
        assert len(bench.session.log.rows) == 10 - 4
        for _ in range(2):
            bench.single(1, "set_flag", large := cl.CreateBuffer(cl.context, 0, 3 << 20, None))
            cl.ReleaseMemObject(large)


def test_launches_keep_each_others_results_in_the_programs_memory(bench):
    array = np.arange(2 * GROUP, dtype=np.uint32)
    data = bench.cl.CreateBuffer(bench.cl.context, mem_flags.USE_HOST_PTR, array.nbytes, array)
    bench.spans(bench.work(0, data, 1, 1), bench.work(1, data, 1, 1, first=GROUP))
    assert array.tolist() == worked(range(2 * GROUP), 1)


@pytest.mark.parametrize(
    "options",
    [{}, {"machine": "apu"}, {"sample": True}, {"html": "page.html"}],
    ids=lambda options: next(iter(options), "plain"),
)
def test_any_graph_of_commands_keeps_its_order_and_its_values(options, tmp_path):
    choose = random.Random(len(str(options)))
    with timed(4, **{key: tmp_path / it if key == "html" else it for key, it in options.items()}) as bench:
        buffers, values = bench.buffers(4, groups=5), [list(range(5 * GROUP)) for _ in range(4)]
        chains, reads = [[] for _ in range(8)], []  # by buffer, and then by queue
        for _ in range(30):
            which, queue, groups = choose.randrange(4), choose.randrange(4), choose.randint(1, 5)
            data, after = buffers[which], chains[which][-1:]
            if choose.random() < 0.7:
                event = bench.work(queue, data, groups, 1, choose.choice([4, 20 << 10, 32 << 10]), after)
                values[which][: groups * GROUP] = worked(values[which][: groups * GROUP], 1)
            else:
                reads.append((array := np.zeros(5 * GROUP, np.uint32), values[which].copy()))
                arguments = data, False, 0, array.nbytes, array
                event = bench.cl.enqueue("ReadBuffer", *arguments, queue=bench.queues[queue], after=after)
            chains[which].append(event), chains[4 + queue].append(event)
        for chain in filter(None, chains):
            assert all(start < end <= later for (start, end), (later, _) in pairwise(bench.spans(*chain)))
        assert reads and all(array.tolist() == expected for array, expected in reads)
        assert [bench.cl.read(data, 5 * GROUP, np.uint32) for data in buffers] == values
    bench.session.write_files()
    for _, result in bench.session.log.kernels():
        assert min(result.slots.values()) >= 0 and sum(result.slots.values()) == result.issue_slots
