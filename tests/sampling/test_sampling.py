"""--sample and --sample-skip, against NumPy for values and against full simulation for cycles."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise
from lanewise.model.counters import apportioned
from lanewise.model.errors import InputError
from lanewise.model.sampling import Sampling

SMALL = {"gpu.compute_units": 2}
SOURCE = """
uint stirred(uint value, uint times) {
    #pragma nounroll
    for (uint k = 0; k < times; k++) value = value * 5 + k;
    return value;
}
kernel void stir(global uint *data, global const uint *times) {
    data[get_global_id(0)] = stirred(data[get_global_id(0)], times[get_group_id(0)]);
}
kernel void rotate_often(global uint *data, global uint *total, uint times) {
    local uint ring[192];
    uint i = get_local_id(0), value = data[get_global_id(0)];
    for (uint k = 0; k < times; k++) {
        ring[i] = stirred(value, i / 64);
        barrier(CLK_LOCAL_MEM_FENCE);
        value = ring[(i + 70) % get_local_size(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[get_global_id(0)] = value;
    atomic_add(total, value);
}
kernel void in_turn(global volatile uint *turn, global uint *order) {
    if (get_local_id(0) == 0) {
        while (turn[0] != get_group_id(0)) {}
        order[get_group_id(0)] = atomic_inc(turn);
    }
}
kernel void stray(global uint *data, uint culprit) {
    data[get_group_id(0) == culprit ? 1 << 28 : get_global_id(0)] += 1;
}
kernel void very_long(global uint *data) {
    for (uint k = 0; k != ~data[0]; k++) data[1 + k % 2] = k;
}
"""


@cache
def program():
    return lanewise.compile(SOURCE, "-cl-std=CL2.0")


def stirred(values, times):
    values = values.copy()
    for k in range(int(times.max())):
        going = times > k
        values[going] = values[going] * 5 + k
    return values


def stir(times, **options):
    """Each work-group is one wavefront, which loops as often as it is told."""
    data = np.arange(64 * len(times), dtype=np.uint32)
    result = lanewise.time(program()["stir"], data.size, 64, data, times.astype(np.uint32), settings=SMALL, **options)
    return result, data


def with_some(times, places, value):
    times[places] = value
    return times


SHAPES = {
    "many short work-groups": np.full(8000, 2),
    "one round of long ones": np.full(30, 6000),
    "a few rounds of long ones": np.full(150, 1500),
    "a rising triangle": np.arange(1500) // 4,
    "a falling triangle": np.arange(200)[::-1] * 12,
    "a late straggler": with_some(np.full(8000, 2), [6000], 30000),
    "a change halfway": with_some(np.full(6000, 2), slice(3000, None), 40),
    "a heavy tail": np.minimum(5 * np.random.default_rng(1).pareto(1.2, 5000), 5000).astype(int),
}
QUICK = ("many short work-groups", "one round of long ones", "a late straggler")
EACH_SHAPE = [name if name in QUICK else pytest.param(name, marks=pytest.mark.thorough) for name in SHAPES]


@cache
def in_full(shape):
    return stir(SHAPES[shape])


def check_sums(result):
    assert sum(result.slots.values()) == result.issue_slots == 2 * result.cycles
    idle = result.slots["dispatch"] + result.slots["no_wavefront"]
    assert sum(sum(line.slots.values()) for line in result.lines) == result.issue_slots - idle
    assert sum(sum(unit.mix.values()) for unit in result.compute_units.values()) == result.wavefront_instructions


@pytest.mark.parametrize("shape", EACH_SHAPE)
def test_sampling_keeps_values_and_counts_and_comes_close_in_cycles(shape):
    (full, expected), (result, data) = in_full(shape), stir(SHAPES[shape], sample=True)
    assert np.array_equal(data, expected) and result.values_valid
    assert (result.opcodes, result.lane_instructions) == (full.opcodes, full.lane_instructions)
    most = 0.9 if shape == "a heavy tail" else 0.7  # Its windows disagree, so more of them are timed.
    assert result.estimate.timed_instructions < most * result.wavefront_instructions
    assert abs(result.cycles - full.cycles) <= result.estimate.cycles_high - result.estimate.cycles_low
    assert result.cycles == pytest.approx(full.cycles, rel=0.05)
    check_sums(result)


@pytest.mark.parametrize("shape", EACH_SHAPE)
def test_skipping_comes_as_close_and_says_that_values_are_not_valid(shape):
    (full, _), (result, _) = in_full(shape), stir(SHAPES[shape], sample_skip=True)
    assert not result.values_valid
    assert result.cycles == pytest.approx(full.cycles, rel=0.05)
    check_sums(result)


@pytest.mark.thorough
def test_the_interval_seldom_misses():
    estimates = {shape: stir(times, sample=True)[0].estimate for shape, times in SHAPES.items()}
    misses = [
        shape for shape, it in estimates.items() if not it.cycles_low <= in_full(shape)[0].cycles <= it.cycles_high
    ]
    assert len(misses) <= 1


def test_other_counters_are_scaled_too():
    shape = "many short work-groups"
    (full, _), (result, _) = in_full(shape), stir(SHAPES[shape], sample=True)
    for figure in (
        lambda it: it.dram_read_bytes,
        lambda it: it.caches["vector_l1"].writes,
        lambda it: it.busy["simd"].mean,
        lambda it: it.occupancy.achieved,
        lambda it: sum(line.cache_lines for line in it.lines),
    ):
        assert figure(result) == pytest.approx(figure(full), rel=0.05)
    assert result.slots == pytest.approx(full.slots, abs=0.02 * full.issue_slots)


@pytest.mark.thorough
def test_a_large_cache_is_filled_so_that_its_write_backs_are_timed():
    source = "kernel void k(global float *a, global float *b) { b[get_global_id(0)] = erf(a[get_global_id(0)]); }"
    kernel = lanewise.compile(source)["k"]
    arguments = 1 << 21, 256, np.ones(1 << 21, np.float32), np.zeros(1 << 21, np.float32)
    full, sampled = (lanewise.time(kernel, *arguments, machine="apu", sample=sample) for sample in (False, True))
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high
    assert sampled.dram_written_bytes > full.dram_written_bytes / 2


def test_skipping_drops_work_and_still_counts_it():
    times = np.full(20000, 400)
    (one, _), (result, data) = stir(times[:1]), stir(times, sample_skip=True)
    assert np.mean(data == np.arange(data.size)) > 0.8
    assert result.wavefront_instructions == 20000 * one.wavefront_instructions


@pytest.mark.parametrize(("groups", "times"), [(20, 400), (1000, 3)])
def test_barriers_and_atomics_hold_across_gaps(groups, times):
    """The last work-group is smaller than the others."""
    data, total = np.arange(192 * groups + 128, dtype=np.uint32), np.zeros(1, np.uint32)
    expected = []
    for values in (data[:-128].reshape(groups, 192), data[-128:].reshape(1, 128)):
        for _ in range(times):
            values = np.roll(stirred(values, np.indices(values.shape)[1] // 64), -70, axis=1)
        expected += [values.ravel()]
    result = lanewise.time(program()["rotate_often"], data.size, 192, data, total, times, settings=SMALL, sample=True)
    assert result.estimate
    assert np.array_equal(data, np.concatenate(expected)) and total[0] == data.sum(dtype=np.uint32)


def test_printed_text_is_the_same(capfd):
    source = 'kernel void say() { if (get_global_id(0) % 64000 == 1) printf("%d\\n", (int)get_group_id(0)); }'
    assert lanewise.time(lanewise.compile(source)["say"], 64 * 5000, 64, settings=SMALL, sample=True).estimate
    assert capfd.readouterr().out == "0\n1000\n2000\n3000\n4000\n"


def test_a_small_launch_is_timed_in_full():
    (full, _), (result, _) = stir(np.full(40, 30)), stir(np.full(40, 30), sample_skip=True)
    assert (result.cycles, result.slots, result.estimate, result.values_valid) == (full.cycles, full.slots, None, True)


def test_a_kernel_that_waits_for_other_work_groups_is_timed_in_full():
    turn, order = np.zeros(1, np.uint32), np.zeros(60, np.uint32)
    result = lanewise.time(program()["in_turn"], 64 * 60, 64, turn, order, settings=SMALL, sample=True)
    assert list(order) == list(range(60))
    assert result.estimate is None and "volatile" in result.unsampled


def test_a_fault_in_a_gap_is_reported_with_its_work_item():
    with pytest.raises(lanewise.SimulationError, match=r"work-item \(160000, 0, 0\)") as error:
        data = np.zeros(64 * 8000, np.uint32)
        lanewise.time(program()["stray"], data.size, 64, data, 2500, settings=SMALL, sample=True)
    assert error.value.result.outcome == "fault" and error.value.result.estimate
    check_sums(error.value.result)


@pytest.mark.parametrize(("limit", "value"), [("instructions", 2_000_000), ("cycles", 30_000_000), ("seconds", 0.2)])
def test_limits_stop_a_sampled_launch(limit, value):
    with pytest.raises(lanewise.SimulationError) as error:
        options = {f"max_{limit}": value, "sample": True, "settings": SMALL}
        lanewise.time(program()["very_long"], 640, 64, np.zeros(3, np.uint32), **options)
    assert error.value.result.outcome == f"max-{limit}"


def test_the_command_gives_the_interval_and_warns_of_the_values(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *data) { data[get_global_id(0)] += 1; }")
    (tmp_path / "k.sim").write_text("k.cl\nk\n1048576 1 1\n64 1 1\n<size=4194304 fill=0>\n")
    command = ["time", "k.sim", "--sample-skip", "--set", "gpu.compute_units=2", "--json", "k.json"]
    done = subprocess.run([sys.executable, "-m", "lanewise", *command], cwd=tmp_path, capture_output=True, text=True)
    (launch,) = json.loads((tmp_path / "k.json").read_text())["launches"]
    assert done.returncode == 0 and not launch["values_valid"] and "The values are not valid" in done.stderr
    assert "{cycles_low:,} to {cycles_high:,} cycles".format(**launch["estimate"]) in done.stderr


@pytest.mark.thorough
def test_a_program_that_skips_work_finds_only_the_gpu():
    program = "import pyopencl; print([it.type for it in pyopencl.get_platforms()[0].get_devices()])"
    command = [sys.executable, "-m", "lanewise", "time", "--sample-skip", "--", sys.executable, "-c", program]
    (kind,) = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert kind & 4  # CL_DEVICE_TYPE_GPU


@pytest.mark.parametrize("options", [{"sample": "yes"}, {"level": "some"}, {"num": 0}, {"num": 1.5}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        Sampling(**options)


@given(st.integers(0, 10**14), st.lists(st.integers(0, 10**12), min_size=1, max_size=20))
def test_apportioned_numbers_sum_to_the_total(total, weights):
    shares = apportioned(total, dict(enumerate(weights))).values()
    assert sum(shares) == total and min(shares) >= 0
