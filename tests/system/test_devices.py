"""Kernels compute the same on the CPU device and the fused device as NumPy does, and fail as clearly as on the GPU."""

import json
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.model.errors import InputError

ROOT = Path(__file__).parents[2]
SOURCE = """\
kernel void ids(global uint *out) {
    size_t at = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    for (int d = 0; d < 3; d++)
        vstore3((uint3)(get_local_id(d), get_group_id(d), get_local_size(d)), 3 * at + d, out);
}
kernel void scan(global int *data, local int *other) {
    local int own[128];
    local int *from = own, *to = other;
    int i = get_local_id(0), kept = from[i] = data[get_global_id(0)];
    for (int step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[i] = from[i] + (i >= step ? from[i - step] : 0);
        local int *swap = from; from = to; to = swap;
    }
    data[get_global_id(0)] = from[i] - kept;
}
kernel void tickets(global int *counter, global int *out) { out[get_global_id(0)] = atomic_inc(counter); }
kernel void handshake(volatile global int *flags) {
    int mine = get_group_id(0);
    atomic_xchg(&flags[mine], 1);
    while (!flags[1 - mine]) {}
    flags[2 + mine] = 7;
}
kernel void divide(global int *a, global const int *b) { a[get_global_id(0)] /= b[get_global_id(0)]; }
kernel void wild(global int *data, int group) {
    if (get_group_id(0) == group) data[(1 << 20) + get_local_id(0)] = 1;
}
kernel void endless(volatile global int *flag) { ulong tries = 0; while (!*flag && ++tries) {} }
constant int table[] = {2, 3, 5, 7};
kernel void greet(void) { printf("%s %d\\n", "prime", table[get_global_id(0)]); }
"""
HALVES = {"fused.split": "static"}


@pytest.fixture(scope="module")
def kernels():
    return lanewise.compile(SOURCE)


@pytest.fixture(params=[lanewise.run, lanewise.time])
def simulate(request):
    def simulate(*arguments, **options):
        return request.param(*arguments, **{"machine": "apu", "max_seconds": 60} | options)

    return simulate


@pytest.fixture(params=["cpu", "fused"])
def launch(request, simulate):
    """The fused device gives each side a half."""
    return lambda *arguments, **options: simulate(*arguments, device=request.param, settings=HALVES, **options)


def test_each_work_item_knows_its_place(launch, kernels):
    whole, part = (6, 4, 4), (3, 2, 1)
    out = np.zeros((*whole[::-1], 3, 3), np.uint32)
    result = launch(kernels["ids"], whole, part, out)
    for d, ids in enumerate(np.indices(whole[::-1])[::-1]):
        assert (out[..., d, :] == np.stack([ids % part[d], ids // part[d], 0 * ids + part[d]], -1)).all()
    assert (result.cpu.work_groups, result.gpu_work_groups) == ((16, 0) if result.device == "cpu" else (8, 8))


def test_barriers_order_both_kinds_of_local_memory(launch, kernels):
    given = np.random.default_rng(1).integers(-99, 99, (6, 100), np.int32)
    launch(kernels["scan"], 600, 100, data := given.copy(), lanewise.LocalMemory(400))
    assert (data == given.cumsum(axis=1) - given).all()


def test_atomics_hand_out_each_ticket_once_across_both_sides(launch, kernels):
    counter, out = np.zeros(1, np.int32), np.zeros(1024, np.int32)
    launch(kernels["tickets"], 1024, 16, counter, out)
    assert counter[0] == 1024 and sorted(out) == list(range(1024))


def test_each_side_sees_a_flag_that_the_other_sets_while_it_spins(launch, kernels):
    launch(kernels["handshake"], 2, 1, flags := np.zeros(4, np.int32))
    assert flags.tolist() == [1, 1, 7, 7]


def test_a_division_that_would_trap_on_x86_gives_some_value(simulate, kernels):
    a, b = np.array([7, -(2**31), -9, 100], np.int32), np.array([0, -1, 2, 7], np.int32)
    simulate(kernels["divide"], 4, 4, a, b, device="cpu")
    assert a[2:].tolist() == [-4, 14]


def test_printf_and_constants_work_on_both_sides(launch, kernels, capfd):
    launch(kernels["greet"], 4, 1)
    assert sorted(capfd.readouterr().out.splitlines()) == ["prime 2", "prime 3", "prime 5", "prime 7"]


@pytest.mark.parametrize(("group", "side"), [(0, "work-item"), (3, "of the CPU")])
def test_a_wild_access_is_reported_with_its_side_buffer_and_line(simulate, kernels, group, side):
    with pytest.raises(lanewise.SimulationError, match=f"{side}.* offset 4194304 of buffer 'data'") as error:
        simulate(kernels["wild"], 4, 1, np.zeros(4, np.int32), np.int32(group), device="fused", settings=HALVES)
    (finding,) = error.value.result.findings
    assert (finding.kind, finding.source) == (
        "out-of-bounds",
        "if (get_group_id(0) == group) data[(1 << 20) + get_local_id(0)] = 1;",
    )


@pytest.mark.parametrize("limit", [{"max_instructions": 3000}, {"max_seconds": 0.05}], ids=str)
def test_a_limit_stops_an_endless_kernel_at_its_line(launch, kernels, limit):
    with pytest.raises(lanewise.SimulationError, match="reached the limit") as error:
        launch(kernels["endless"], 2, 1, np.zeros(1, np.int32), **limit)
    assert "while (!*flag" in error.value.result.stop.source
    assert error.value.result.cpu.instructions < 10 * limit.get("max_instructions", 1e12)


@pytest.mark.parametrize(("share", "on_cpu"), [(0, 0), (0.25, 10), (1, 40)])
def test_a_static_split_gives_the_cpu_its_share(simulate, kernels, share, on_cpu):
    arguments = np.zeros(1, np.int32), np.zeros(40, np.int32)
    result = simulate(
        kernels["tickets"], 40, 1, *arguments, device="fused", settings=HALVES | {"fused.cpu_share": share}
    )
    assert (result.cpu.work_groups, result.gpu_work_groups) == (on_cpu, 40 - on_cpu)


def test_a_split_can_be_the_users_own(simulate, kernels, tmp_path):
    def run(body):
        (policy := tmp_path / "mine.py").write_text(
            f"from lanewise.system.cpu.splits import Split\nclass Mine(Split):\n    def kept_for_cpu(self): {body}\n"
        )
        arguments = np.zeros(1, np.int32), np.zeros(40, np.int32)
        return simulate(
            kernels["tickets"], 40, 1, *arguments, device="fused", settings={"fused.split": f"{policy}:Mine"}
        )

    assert run("return 3").cpu.work_groups == 3
    with pytest.raises(InputError, match=r"mine.py:3: .*ZeroDivisionError"):
        run("return 1 // 0")


def test_what_only_the_gpu_can_run_is_refused_by_name():
    kernel = lanewise.compile("kernel void k(global int *a) { *a = __builtin_amdgcn_readfirstlane(*a); }")["k"]
    with pytest.raises(InputError, match=r"readfirstlane.*only the GPU"):
        lanewise.run(kernel, 1, 1, np.zeros(1, np.int32), device="cpu")
    with pytest.raises(InputError, match="gpu, cpu, fused, not 'tpu'"):
        lanewise.run(kernel, 1, 1, np.zeros(1, np.int32), device="tpu")


def test_a_sim_file_runs_on_the_chosen_device(command, tmp_path):
    sim = ROOT / "examples/vecadd.sim"
    done = command("run", "--device", "CPU", "--json", tmp_path / "out.json", sim)
    (launch,) = json.loads((tmp_path / "out.json").read_text())["launches"]
    assert (done.status, done.out) == (0, command("run", sim).out)
    assert (launch["device"], launch["wavefront_instructions"], launch["cpu"]["work_groups"]) == ("cpu", 0, 1)
    assert command("run", "--device", "cpu", "--trace-isa", sim).status == 2


@pytest.mark.thorough
@pytest.mark.parametrize("device", ["cpu", "fused"])
@pytest.mark.parametrize("sim", sorted(ROOT.glob("benchmarks/workloads/*.sim")), ids=lambda sim: sim.stem)
def test_a_workload_prints_what_oclgrind_printed(command, sim, device):
    done = command("run", "--device", device, sim)
    assert (done.status, done.out) == (0, sim.with_suffix(".expected").read_text())
