"""What launches on the CPU and the fused device cost, from first principles."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.hosts import simfile
from lanewise.machines import load_machine
from lanewise.model.launch import NDRange, Pointer
from lanewise.model.limits import Limits
from lanewise.system.device import Device

ROOT = Path(__file__).parents[2]
SOURCE = """
kernel void chain(global uint *out, uint steps) {
    uint x = get_global_id(0);
    for (uint i = 0; i < steps; i++) x *= x + 1;
    out[get_global_id(0)] = x;
}
kernel void copy(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void count(global int *counter) { atomic_inc(counter); }
kernel void meet(volatile global int *here) {
    atomic_inc(here);
    while (*here < get_num_groups(0)) {}
}
"""
STATIC = {"fused.split": "static"}


@pytest.fixture(scope="module")
def kernels():
    return lanewise.compile(SOURCE)


@pytest.fixture
def chain(kernels):
    def chain(groups, items, steps, settings=None, **options):
        out, options = np.zeros(groups * items, np.uint32), {"machine": "apu", "compare": False} | options
        return lanewise.time(kernels["chain"], len(out), items, out, np.uint32(steps), settings=settings, **options)

    return chain


def test_a_dependent_chain_takes_its_latencies_and_cores_share_the_work_groups(chain):
    add, multiply, steps = 1, 3, 2000
    for cores in (1, 4):
        short, long = (chain(4, 1, n, {"cpu.cores": cores}, device="cpu") for n in (steps, 2 * steps))
        assert long.cpu.cycles - short.cpu.cycles == pytest.approx(4 / cores * steps * (add + multiply), rel=0.05)
    assert long.simulated_seconds == pytest.approx(long.cpu.cycles / 3e9, rel=0.1)
    costliest = next(iter(long.cpu.lines.values()))
    assert "x *= x + 1" in costliest.source and sum(costliest.slots.values()) > 0.8 * sum(long.cpu.slots.values())
    assert sum(line.instructions for line in long.cpu.lines.values()) == long.cpu.instructions


def test_the_better_suited_side_takes_more(chain):
    """A wavefront costs the GPU the same with one lane as with all."""
    small = {"gpu.compute_units": 1, "gpu.wavefronts_per_pool": 1}
    narrow, wide = (chain(64, items, 100, small, device="fused") for items in (1, 64))
    assert narrow.cpu.work_groups > 3 * narrow.gpu_work_groups
    assert wide.gpu_work_groups > wide.cpu.work_groups > 0


def test_fusing_adds_the_speeds_of_the_sides_as_they_are_measured_alone(chain):
    launch = 96, 16, 200, {"gpu.compute_units": 1, "gpu.wavefronts_per_pool": 1, "cpu.cores": 1}
    fused = chain(*launch, device="fused", compare=True)
    alone = {side: chain(*launch, device=side).simulated_seconds for side in ("gpu", "cpu")}
    assert {side: each.simulated_seconds for side, each in fused.alone.items()} == pytest.approx(alone, rel=0.01)
    assert 1 / fused.simulated_seconds == pytest.approx(sum(1 / seconds for seconds in alone.values()), rel=0.1)


@pytest.fixture
def last_of(kernels):
    """The last of some launches that copy one buffer to another, each on the device that is named for it."""

    def last_of(machine, *names):
        steady = ("memories.dram",) if machine == "apu" else ("memory", "cpu.memory")  # without a clock of their own
        settings = STATIC | {f"{memory}.dram.standard": "fixed" for memory in steady}
        kernel, ndrange = kernels["copy"], NDRange((8192, 1, 1), (256, 1, 1))
        with closing(Device(load_machine(machine, settings), Limits())) as device:
            buffers = [Pointer(device.memory.map(np.zeros(8192, np.int32), name, writable=True)) for name in "ab"]
            return [device.time(kernel, ndrange, buffers, name, compares=True) for name in names][-1]

    return last_of


@pytest.mark.parametrize("machine", ["apu", "discrete"])
@pytest.mark.parametrize("earlier", ["gpu", "cpu", "fused"])
def test_a_side_alone_takes_as_long_as_on_its_own_device_after_the_same_launches(last_of, machine, earlier):
    alone = last_of(machine, earlier, "fused").alone
    for side in ("gpu", "cpu"):
        own = last_of(machine, side if earlier == "fused" else earlier, side)
        # Its branch predictors have missed the earlier launch, which costs a few wrong guesses.
        assert alone[side].simulated_seconds == pytest.approx(own.simulated_seconds, abs=100e-9)


def test_the_comparison_leaves_the_buffers_alone_and_gives_up_on_a_side_that_never_ends(kernels):
    here, settings = np.zeros(1, np.int32), STATIC | {"cpu.cores": 1, "fused.cpu_share": 0.25}
    result = lanewise.time(kernels["meet"], 4, 1, here, device="fused", machine="apu", settings=settings)
    assert here[0] == 4
    assert (result.alone["gpu"].unfinished, result.alone["cpu"].unfinished) == (0, 4)


def test_separate_memories_cost_a_copy_of_all_buffers_and_of_the_written_ones_back(kernels):
    def copy(machine, **settings):
        buffers = np.arange(1024, dtype=np.int32), np.zeros(1024, np.int32)
        settings = STATIC | {f"host_link.{key}": value for key, value in settings.items()}
        return lanewise.time(
            kernels["copy"], 1024, 64, *buffers, device="fused", machine=machine, settings=settings, compare=False
        )

    fast, slow = (copy("discrete", latency_ns=latency, gigabytes_per_second=1) for latency in (10_000, 20_000))
    assert (fast.copies.bytes, fast.copies.simulated_seconds) == (3 * 4096, pytest.approx(3 * (10e-6 + 4096e-9)))
    assert slow.simulated_seconds - fast.simulated_seconds == pytest.approx(3 * 10e-6, rel=0.02)
    assert copy("apu").copies.bytes == 0


def test_with_separate_memories_each_atomic_of_a_core_waits_for_the_link(kernels):
    def count(nanoseconds, machine="discrete", device="fused"):
        settings = STATIC | {"cpu.cores": 2, "host_link.atomic_ns": nanoseconds}
        counter, options = np.zeros(1, np.int32), {"device": device, "machine": machine, "compare": False}
        return lanewise.time(kernels["count"], 128, 8, counter, settings=settings, **options)

    near, far = count(1000), count(3000)
    assert near.link_atomics == 64
    assert far.simulated_seconds - near.simulated_seconds == pytest.approx(64 / 2 * 2e-6, rel=0.02)
    assert far.cpu.slots["synchronization"] > 0.9 * sum(far.cpu.slots.values())
    assert count(1000, "apu").link_atomics == count(1000, device="cpu").link_atomics == 0


def test_a_counter_moves_between_the_caches_of_both_sides_only_when_both_use_it(kernels):
    def taken_from_the_core(device):
        options = {"device": device, "machine": "apu", "settings": STATIC | {"cpu.cores": 1}, "compare": False}
        return (
            lanewise.time(kernels["count"], 2048, 1, np.zeros(1, np.int32), **options).caches["cpu_l1d"].invalidations
        )

    assert taken_from_the_core("cpu") == 0
    assert taken_from_the_core("fused") > 3


def test_the_report_and_the_json_give_the_split_and_each_side_alone(command, tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)
    (sim := tmp_path / "k.sim").write_text("k.cl chain 8 1 1 1 1 1 <size=32 fill=0> <size=4> 50")
    flags = "time", sim, "--device=fused", "--machine=apu", "--set=fused.split=static", "--json", tmp_path / "out.json"
    report = command(*flags).err
    (launch,) = json.loads((tmp_path / "out.json").read_text())["launches"]
    best = min(each["simulated_seconds"] for each in launch["alone"].values()) / launch["simulated_seconds"]
    assert f"chain: fusing loses, at {best:.2f}x the speed of the CPU alone; the CPU ran 50% of" in report
    assert "GPU alone" in report and "alone" not in command(*flags, "--no-compare").err


@pytest.mark.thorough
def test_a_sweep_varies_the_split(kernels):
    arguments = kernels["count"], 8, 1, np.zeros(1, np.int32)
    swept = lanewise.sweep(*arguments, vary={"fused.cpu_share": [0.25, 1]}, settings=STATIC, device="fused", workers=1)
    assert [(row["cpu_work_groups"], row["gpu_work_groups"]) for row in swept.rows] == [(2, 6), (8, 0)]


@pytest.mark.thorough
@pytest.mark.parametrize("sim", sorted(ROOT.glob("benchmarks/workloads/*.sim")), ids=lambda sim: sim.stem)
def test_the_first_work_groups_of_a_workload_give_the_same_when_timed_on_any_device(sim):
    def buffers(simulate, **options):
        loaded = simfile.load(sim, load_machine("apu"))
        width, height, _ = part = loaded.ndrange.local_size
        simulate(
            loaded.kernel, (2 * width, height, 1), part, *loaded.arguments, machine="apu", settings=STATIC, **options
        )
        return [each for each in loaded.arguments if isinstance(each, np.ndarray)]

    expected = buffers(lanewise.run)
    for device in ("cpu", "fused"):
        for ours, theirs in zip(buffers(lanewise.time, device=device, compare=False), expected, strict=True):
            if sim.stem == "nbody":  # The two round `exp` and `rsqrt` differently.
                np.testing.assert_allclose(ours.view(np.float32), theirs.view(np.float32), rtol=1e-4, atol=1e-30)
            else:
                assert np.array_equal(ours, theirs)
