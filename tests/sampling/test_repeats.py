"""A launch takes an earlier one's timing only if it does the same, and leaves the values of a full simulation."""

from functools import cache

import numpy as np
import pytest

import lanewise
from lanewise.machines import load_machine
from lanewise.model.launch import Image, NDRange, Pointer
from lanewise.model.limits import Limits
from lanewise.model.sampling import Sampling, figures_of
from lanewise.report.launches import LaunchLog, launches_report
from lanewise.system.device import Device

N, TABLE = 2048, 1 << 16
SOURCE = """
#define ID get_global_id(0)
kernel void gather(global const int *indices, global const float *table, global float *out) {
    out[ID] += table[indices[ID]];
}
kernel void strided(global const float *table, global float *out, int stride, float gain) {
    out[ID] += gain * table[ID * stride];
}
kernel void scale(global int *indices, int factor) { indices[ID] = ID * factor; }
kernel void scale_through(global ulong *pointer, int factor) { ((global int *)pointer[0])[ID] = ID * factor; }
kernel void banks(global const int *indices, global float *out) {
    local float shared[2048];
    shared[indices[ID] % 2048] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] += shared[indices[ID] % 2048];
}
int zero_after(int times) {
    int sum = 0;
    for (int k = 0; k < times; k++) sum ^= k * k;
    return sum == -5;
}
kernel void bump(global ulong *pointer, global int *times) {
    ((global int *)pointer[0])[ID] += 1 + zero_after(times[0]);
}
kernel void bump_late(global int *first, global int *second, global int *times) {
    first[ID] += 1 + zero_after(times[0]);
    if (times[0] < 10) atomic_inc(&second[ID]);
}
kernel void fill_image(write_only image1d_t image, global int *counts, global int *times) {
    write_imagei(image, ID + 256 * (times[0] < 10), ++counts[ID] + zero_after(times[0]));
}
"""
MODES = ["sample", "skip"]


@cache
def kernels(prints):
    say = 'kernel void say(global int *times) { if (ID == 0) printf("%d\\n", zero_after(times[0])); }'
    return lanewise.compile(SOURCE + say * prints)


class Program:
    """Its buffers stay where they are from launch to launch, as those of an OpenCL program do."""

    def __init__(self, mode=None):
        self.printed, self.arrays, self.log = [], [], LaunchLog()
        machine = load_machine("hd7770", {"gpu.compute_units": 2, "memory.l2.size_bytes": 16384})
        self.device = Device(machine, Limits(), None, self.printed.append, Sampling(**{mode: True} if mode else {}))
        self.indices, self.at_indices = self.buffer(np.arange(N, dtype=np.int32))
        self.table, self.at_table = self.buffer(np.arange(TABLE, dtype=np.float32))
        self.out, self.at_out = self.buffer(np.zeros(N, np.float32))
        self.times, self.at_times = self.buffer(np.array([50], np.int32))

    def buffer(self, array):
        self.arrays.append(array)
        return array, Pointer(self.device.memory.map(array, "a buffer", writable=True))

    def pointer_to(self, buffer):
        return self.buffer(np.array([buffer.address], np.uint64))[1]

    def launch(self, name, *arguments, items=N):
        arguments = [it.tobytes() if isinstance(it, np.generic) else it for it in arguments]
        result = self.device.time(kernels(name == "say")[name], NDRange((items, 1, 1), (64, 1, 1)), arguments)
        assert result.outcome == "finished"
        self.log.add(name, result)
        return result

    def gather(self):
        return self.launch("gather", self.at_indices, self.at_table, self.at_out)

    def strided(self, stride=1, gain=1.0, table=None):
        return self.launch("strided", table or self.at_table, self.at_out, np.int32(stride), np.float32(gain))


def is_reused(result):
    return result.estimate is not None and result.estimate.timed_instructions == 0


def until_reused(launch):
    assert any(is_reused(launch()) for _ in range(14))


def host_rewrites_indices(program):
    yield program.gather
    program.indices[:] = np.random.default_rng(0).integers(0, TABLE, N)


def one_index_changes(program):
    yield program.gather
    program.indices[N - 7] = TABLE - 1


def kernel_rewrites_indices(program, name="scale", target=lambda program: program.at_indices):
    factor, target = np.ones(1, np.int32), target(program)
    yield lambda: (program.launch(name, target, factor[0]), program.gather())[1]
    factor[0] = 31


def stored_pointer_rewrites_indices(program):
    return kernel_rewrites_indices(program, "scale_through", lambda it: it.pointer_to(it.at_indices))


def scalar_changes(program):
    stride, gains = [1], iter(range(99))
    yield lambda: program.strided(stride[0], next(gains))
    stride[0] = 16


def other_buffer(program):
    table = [program.at_table]
    yield lambda: program.strided(table=table[0])
    table[0] = program.buffer(program.table.copy())[1]


def other_alignment(program):
    table = [program.at_table]
    yield lambda: program.strided(table=table[0])
    table[0] = Pointer(program.at_table.address + 4)


def banks_conflict(program):
    yield lambda: program.launch("banks", program.at_indices, program.at_out)
    program.indices *= 32


def caches_are_flushed(program):
    stride = [1]
    far = program.buffer(program.table.copy())[1]
    yield lambda: (program.strided(stride[0], table=far), program.gather())[1]
    stride[0] = 17
    program.launch("strided", program.at_table, program.at_out, np.int32(0), np.float32(1), items=64)


@pytest.mark.parametrize("mode", ["sample", pytest.param("skip", marks=pytest.mark.thorough)])
@pytest.mark.parametrize(
    "story",
    [
        *(host_rewrites_indices, one_index_changes, kernel_rewrites_indices, stored_pointer_rewrites_indices),
        *(scalar_changes, other_buffer, other_alignment, banks_conflict, caches_are_flushed),
    ],
)
def test_a_launch_is_timed_again_after_a_change_that_matters(story, mode):
    """Each story gives a launch, and then makes its change."""
    full, sampled = Program(), Program(mode)
    stories = story(full), story(sampled)
    in_full, launch = map(next, stories)
    until_reused(lambda: (in_full(), launch())[1])
    for each in stories:
        next(each, None)
    expected, result = in_full(), launch()
    assert result.estimate.timed_instructions == result.wavefront_instructions
    assert result.estimate.cycles_low <= expected.cycles <= result.estimate.cycles_high
    assert result.dram_read_bytes == pytest.approx(expected.dram_read_bytes, rel=0.1, abs=256)
    assert result.cycles == pytest.approx(expected.cycles, rel=0.05, abs=250)  # A refresh of DRAM may fall in either.
    assert all(map(np.array_equal, sampled.arrays, full.arrays))


@pytest.mark.parametrize("mode", MODES)
def test_new_values_and_swapped_buffers_keep_the_reuse(mode):
    def iterate(program):
        buffers, results = [program.at_table, program.at_out], []
        for step in range(24):
            program.table[:N] += step
            results.append(program.launch("strided", *buffers, np.int32(1), np.float32(1 / (1 + step))))
            buffers.reverse()
        return results

    full, sampled = Program(), Program(mode)
    expected, results = iterate(full), iterate(sampled)
    assert all(map(is_reused, results[-12:]))
    assert all(map(np.array_equal, sampled.arrays, full.arrays))
    ((_, total),), ((_, truth),) = sampled.log.kernels(), full.log.kernels()
    assert total.estimate.cycles_low <= truth.cycles <= total.estimate.cycles_high
    assert all(low <= figures_of(truth)[path] <= high for path, (low, high) in total.estimate.counters.items())
    assert results[-1].opcodes == expected[-1].opcodes


def test_a_timed_launch_finds_in_the_caches_what_a_reused_one_left():
    def finish(program):
        tables = [program.buffer(program.table.copy())[1] for _ in range(2)]
        for _ in range(8):
            results = [*(program.strided(17, table=table) for table in tables), program.gather()]
        results += [program.strided(17, table=table) for table in tables]
        return results, program.launch("banks", program.at_indices, program.at_out)

    (_, expected), (results, last) = finish(Program()), finish(Program("sample"))
    assert all(map(is_reused, results))
    assert min(last.dram_read_bytes, expected.dram_read_bytes) >= 4 * N  # The tables have pushed the indices out.


def through_a_stored_pointer(program, counts):
    pointer = program.pointer_to(program.buffer(counts)[1])
    return lambda: program.launch("bump", pointer, program.at_times, items=256)


def through_overlapping_arguments(program, counts):
    first, second = program.buffer(counts)[1], program.buffer(counts[:])[1]
    return lambda: program.launch("bump_late", first, second, program.at_times, items=256)


def into_a_buffer_that_was_never_written(program, counts):
    first, second = program.buffer(counts)[1], program.buffer(counts.copy())[1]
    return lambda: program.launch("bump_late", first, second, program.at_times, items=256)


def into_an_image(program, counts):
    image = Image(program.buffer(np.zeros(512, np.int32))[1], "R", "SIGNED_INT32", (512,))
    at_counts = program.buffer(counts)[1]
    return lambda: program.launch("fill_image", image, at_counts, program.at_times, items=256)


@pytest.mark.parametrize(
    ("writing", "extra"),
    [
        (through_a_stored_pointer, 0),
        (through_overlapping_arguments, 1),
        (into_a_buffer_that_was_never_written, 0),
        (into_an_image, 0),
    ],
)
def test_a_launch_that_is_undone_and_timed_writes_once(writing, extra):
    program, counts = Program("sample"), np.zeros(256, np.int32)
    until_reused(launch := writing(program, counts))
    program.times[0] = 5
    assert not is_reused(launch())
    assert set(counts) == {len(program.log.rows) + extra}
    assert writing is not into_a_buffer_that_was_never_written or set(program.arrays[-1]) == {1}


def test_a_launch_prints_once():
    program = Program("sample")
    for times in [50] * 6 + [5]:
        program.times[0] = times
        program.launch("say", program.at_times, items=64)
    assert b"".join(program.printed) == b"0\n" * 7


def test_a_long_launch_is_dropped_until_its_data_changes():
    program, items = Program("skip"), 64 * 8000
    indices, at_indices = program.buffer(np.arange(items, dtype=np.int32) % TABLE)
    out, at_out = program.buffer(np.zeros(items, np.float32))

    def launch():
        out[:] = 0
        return program.launch("gather", at_indices, program.at_table, at_out, items=items)

    until_reused(launch)
    before = launch()
    assert is_reused(before) and not before.values_valid
    assert "The values are not valid" in launches_report(program.log, program.device.machine).partition("\n\n")[0]
    indices[:] = indices * 2 % TABLE
    assert launch().cycles > 1.1 * before.cycles


def test_an_interrupted_rehearsal_leaves_the_buffers_as_they_were(monkeypatch):
    def interrupt(finished, _):
        if finished:
            raise KeyboardInterrupt

    program, items = Program("sample"), 64 * 300
    counts, at_counts = program.buffer(np.zeros(items, np.int32))
    program.times[0], pointer = 1, program.pointer_to(at_counts)
    program.launch("bump", pointer, program.at_times, items=items)
    monkeypatch.setattr("lanewise.sampling.launches.PROGRESS_SECONDS", 0)
    program.device.progress = interrupt
    result = program.device.time(
        kernels(False)["bump"], NDRange((items, 1, 1), (64, 1, 1)), [pointer, program.at_times]
    )
    assert result.outcome == "interrupted" and set(counts) == {1}
