"""Detailed cores and compute units together must finish, and agree with NumPy, whatever the machine's shape."""

import random
from pathlib import Path

import numpy as np
import pytest

import lanewise

EXAMPLES = Path(__file__).parents[2] / "examples"
GROUPS, ITEMS = 24, 16
SOURCE = """
kernel void contend(global const int *in, global int *out, global int *total, volatile global int *turn) {
    local int own[16];
    int i = get_local_id(0), group = get_group_id(0);
    own[i] = in[(get_global_id(0) * 37) % get_global_size(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i * get_num_groups(0) + group] = own[15 - i];  // Every line has several writers.
    atomic_add(&total[i % 2], own[i]);
    for (bool is_done = i != 0; !is_done;)
        if (atomic_cmpxchg(turn, 0, 1) == 0) {
            turn[1] += group;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            is_done = atomic_xchg(turn, 0);
        }
}
"""


@pytest.fixture(scope="module")
def kernel():
    return lanewise.compile(SOURCE)["contend"]


def shape(seed):
    pick = random.Random(seed).choice
    machine = ("apu", "discrete", "apu", EXAMPLES / "machines/apu.toml")[seed % 4]
    settings = {
        "cpu.cores": pick([1, 2] if isinstance(machine, Path) else [1, 2, 3, 5, 8]),
        "cpu.threads": pick([1, 1, 2, 4]),
        "cpu.multithreading": pick(["simultaneous", "fine_grain", "coarse_grain"]),
        "cpu.clock_mhz": pick([400, 1000, 2337, 5000]),
        "cpu.queues.load_store_queue": pick([4, 64]),
        "gpu.compute_units": pick([1, 2, 3, 7]),
        "gpu.wavefronts_per_pool": pick([1, 10]),
        "fused.split": pick(["static", "static", "dynamic"]),
        "fused.cpu_share": pick([0.1, 0.5, 0.9]),
    }
    if machine == "discrete":
        settings["memory.protocol"] = pick(["write_through", "nmoesi", "moesi"])
        settings["host_link.latency_ns"] = pick([0, 100])
        settings |= {f"cpu.memory.{level}.mshrs": pick([1, 16]) for level in ("l1d", "l2", "l3")}
    else:
        for cache in ("cpu_l1d", "cpu_l1i", "cpu_l2", "vector_l1", "l2" if machine == "apu" else "gpu_l2", "l3"):
            size, ways = pick([(256, 1), (1024, 2), (32768, 8)])
            settings |= {f"caches.{cache}.{key}": value for key, value in (("size_bytes", size), ("ways", ways))}
            settings[f"caches.{cache}.mshrs"] = pick([1, 2, 64])
        settings["caches.vector_l1.protocol"] = pick(["nmoesi", "moesi", "write_through"])
        settings["caches.l3.line_bytes"] = line = pick([64, 128])
        settings["caches.l3.banks"] = pick([1, 2, 4])
        settings[f"memories.{'dram' if machine == 'apu' else 'main'}.line_bytes"] = line
        settings["networks.crossbar.topology"] = pick(["crossbar", "mesh", "ring"])
    return {"machine": machine, "settings": settings}


def contend(kernel, **machine):
    given = np.random.default_rng(0).integers(0, 1000, GROUPS * ITEMS, np.int32)
    out, total, turn = np.zeros((ITEMS, GROUPS), np.int32), np.zeros(2, np.int32), np.zeros(2, np.int32)
    options = {"device": "fused", "compare": False, "max_cycles": 20_000_000}
    result = lanewise.time(kernel, GROUPS * ITEMS, ITEMS, given, out, total, turn, **options, **machine)
    own = given[np.arange(GROUPS * ITEMS) * 37 % (GROUPS * ITEMS)].reshape(GROUPS, ITEMS)
    assert (out == own[:, ::-1].T).all()
    assert total.tolist() == [own[:, ::2].sum(), own[:, 1::2].sum()]
    assert turn.tolist() == [0, sum(range(GROUPS))]
    assert result.cpu.work_groups + result.gpu_work_groups == GROUPS
    assert sum(result.slots.values()) == result.issue_slots
    return result


@pytest.mark.parametrize("seed", [*range(12), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(12, 48))])
def test_both_sides_contend_and_finish(kernel, seed):
    result = contend(kernel, **(machine := shape(seed)))
    assert machine["settings"]["fused.split"] == "dynamic" or (result.cpu.work_groups and result.gpu_work_groups)


def test_multi2sims_fused_machine_runs_both_sides(kernel, command, tmp_path):
    (machine := tmp_path / "m.toml").write_text(command("machines", "--from-m2s", EXAMPLES / "multi2sim/fused").out)
    assert contend(kernel, machine=machine, settings={"fused.split": "static"}).cpu.work_groups == GROUPS // 2


def test_a_run_repeats_exactly(kernel):
    first, second = (contend(kernel, machine="apu", settings={"fused.split": "static"}) for _ in range(2))
    assert (first.cycles, first.cpu, first.modules) == (second.cycles, second.cpu, second.modules)
