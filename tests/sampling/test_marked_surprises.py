"""Marked loops whose first iterations are not like the rest. The truth is a full simulation of the same kernel."""

import numpy as np
import pytest

import lanewise
from lanewise.machines import load_machine
from lanewise.model.launch import NDRange, Pointer
from lanewise.model.limits import Limits
from lanewise.model.sampling import Sampling, figures_of
from lanewise.system.device import Device

SMALL = {"gpu.compute_units": 2, "memory.dram.standard": "fixed"}
THOROUGH = pytest.mark.thorough
SOURCE = """\
#include <lanewise.h>
#define LOOP(n) \\
    int sample = sampledIterations(SAMPLING_LOW, n); \\
    setSamplingFactor("j", (float)n / sample); \\
    for (int j = 0; j < sample; j++)
#define KERNEL(name, loop) kernel void name(global float *data, int n) { \\
    int i = get_global_id(0); float x = 0; loop; data[i] = x; }
KERNEL(streams, LOOP(n) x += data[get_global_size(0) * j + i])
KERNEL(scatters, LOOP(n) x += data[i * (2 * j < n ? 1 : 16) + j])
KERNEL(sweeps, for (int sweep = 0; sweep < 6; sweep++) { LOOP(n) x += data[64 * j + i]; })
KERNEL(rows, LOOP(n) x += data[i * n + j])
KERNEL(leaves, LOOP(n) if ((x += 1) > 300 + i) break)
KERNEL(swells, LOOP(n) if (j > n / 3 && j < n / 2) x = sin(x + i); else x += 1)
kernel void bumps(global ulong *pointer, int n) { LOOP(n) ((volatile global int *)pointer[0])[j] += 1; }
"""


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE)


def timed(kernel, items, n, settings=SMALL, **more):
    return lanewise.time(kernel, items, 64, np.zeros(1 << 20, np.float32), n, settings=settings, **more)


def assert_holds(sampled, full):
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.04)


@pytest.mark.parametrize(
    ("name", "items", "n", "settings"),
    [
        pytest.param("scatters", 1024, 512, {}, id="locality worsens"),
        pytest.param("sweeps", 64, 1024, {"memory.l2.size_bytes": 8192}, id="a cache overflows"),
        pytest.param("rows", 256, 2048, {}, id="conflicts ease", marks=THOROUGH),
        pytest.param("leaves", 64, 4096, {}, id="it ends early"),
        pytest.param("swells", 64, 2048, {}, id="the middle is slower", marks=THOROUGH),
    ],
)
def test_what_happens_only_later_is_timed(program, name, items, n, settings):
    full, sampled = (
        timed(program[name], items, n, SMALL | settings, sample_level=level, sample_num=8) for level in ("no", "low")
    )
    assert_holds(sampled, full)


def test_a_steady_loop_costs_little_and_its_counters_have_intervals(program):
    full, sampled = (timed(program["streams"], 256, 4096, sample_level=level, sample_num=8) for level in ("no", "low"))
    assert_holds(sampled, full)
    assert sampled.estimate.timed_instructions < full.wavefront_instructions / 10
    truth = figures_of(full)
    for path in ("wavefront_instructions", "flops", "dram_read_bytes", "caches.l2.misses", "slots.vector_memory"):
        low, high = sampled.estimate.counters[path]
        assert low <= truth[path] <= high < 1.3 * low, path


def test_a_limit_on_instructions_bounds_the_lengthening(program):
    result = timed(program["scatters"], 1024, 512, sample_level="low", sample_num=8, max_instructions=40_000)
    assert (result.outcome, result.unsampled) == ("finished", "")
    assert result.estimate.cycles_low <= timed(program["scatters"], 1024, 512).cycles <= result.estimate.cycles_high


def device_at(level):
    return Device(load_machine("hd7770", SMALL), Limits(), sampling=Sampling(level=level, num=8))


def test_a_later_launch_finds_what_the_whole_of_an_earlier_one_would_have_left_in_the_cache(program):
    def twice(level):
        device, data = device_at(level), np.zeros(1 << 16, np.float32)
        arguments = [Pointer(device.memory.map(data, "data", writable=True)), np.int32(1024).tobytes()]
        return [device.time(program["streams"], NDRange((64, 1, 1), (64, 1, 1)), arguments) for _ in range(2)]

    (cold, warm), (_, sampled) = twice("no"), twice("low")
    assert warm.cycles < 0.9 * cold.cycles
    assert_holds(sampled, warm)


def test_further_runs_leave_no_trace_behind_a_stored_pointer(program):
    device, target = device_at("low"), np.zeros(512, np.int32)
    pointer = np.array([device.memory.map(target, "target", writable=True)], np.uint64)
    result = device.time(program["bumps"], NDRange((1, 1, 1), (1, 1, 1)), [pointer, np.int32(512).tobytes()])
    assert result.marks["j"].scaled_iterations == 512
    assert target.tolist() == [1] * 8 + [0] * 504
