"""Many wavefronts at once, against closed forms."""

import numpy as np
import pytest
from msgspec.structs import replace

from lanewise.gpus.amd.occupancy import groups_that_fit
from lanewise.gpus.core import Group
from lanewise.machines import load_machine
from lanewise.model.errors import InputError
from tests.timing.harness import assembled, compiled, cost, time, time_assembly

ONE_UNIT = {"gpu.compute_units": 1}
MADS = ".rept 400; v_mad_f32 v2, v2, v2, v2; .endr"
MIXED = ".rept 200; v_add_f32 v2, v2, v2; s_add_u32 s8, s8, 1; .endr"
SOURCE = """
kernel void copy(global const float4 *in, global float4 *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void fill(global int *out) { out[get_global_id(0)] = 1; }
kernel void strided(global int *out) { out[get_global_id(0) * 16] = 1; }
kernel void chase(global volatile int *next) {
    int at = get_local_id(0) % 16;
    for (int hop = 0; hop < 40; hop++) at = next[at];
    next[16] = at;
}
"""


@pytest.mark.parametrize("scheduler", ["oldest_first", "greedy", "round_robin"])
def test_multiply_adds_reach_the_peak(scheduler):
    counters = time_assembly(MADS, groups=4, group_size=256, settings=ONE_UNIT | {"gpu.scheduler": scheduler})
    assert counters.peak_flops_per_second == 2 * 64 * 925e6
    assert 0.97 < counters.flops / counters.seconds / counters.peak_flops_per_second < 1
    assert counters.busy["simd"].mean > 0.97


@pytest.mark.parametrize(
    ("program", "settings", "turns"),
    [
        (MIXED, {}, 4 * 200),
        (MIXED, {"gpu.issue_width": 1}, 4 * 400),
        (MADS, {"gpu.simd.count": 2}, 4 * 400 / 2),
        (MADS, {"gpu.simd.lanes": 8}, 4 * 400 * 2),
        (".rept 400; s_add_u32 s8, s8, 1; .endr", {"gpu.scalar_unit.count": 4}, 400),
    ],
)
def test_four_wavefronts_share_a_pool(program, settings, turns):
    settings = ONE_UNIT | {"gpu.scheduler": "round_robin"} | settings
    assert cost(program, group_size=1024, settings=settings) == pytest.approx(4 * turns, rel=0.02)


def test_oldest_first_finishes_wavefronts_one_by_one_and_round_robin_together():
    def resident(scheduler):
        return time_assembly(MADS, group_size=1024, settings=ONE_UNIT | {"gpu.scheduler": scheduler}).occupancy.achieved

    assert resident("oldest_first") == pytest.approx((16 + 12 + 8 + 4) / 4, rel=0.03)
    assert resident("round_robin") == pytest.approx(16, rel=0.03)


def test_only_greedy_stays_with_a_younger_wavefront():
    # The older wavefront dozes, then has 100 instructions to go; the younger has 400 from the start.
    older = f"s_sleep 1; {MADS.replace('400', '100')}; s_endpgm"
    program = f"v_cmp_gt_u32 vcc, 256, v0; s_cbranch_vccz younger; {older}; younger: {MADS}"

    def resident(scheduler):
        return time_assembly(
            program, group_size=512, settings=ONE_UNIT | {"gpu.scheduler": scheduler}
        ).occupancy.achieved

    assert resident("oldest_first") == pytest.approx(4 * (115 + 500) / 500, rel=0.05)
    assert resident("greedy") == pytest.approx(4 * (400 + 500) / 500, rel=0.05)


@pytest.mark.parametrize(("shift", "passes"), [(2, 2), (4, 8)])
def test_local_memory_serves_one_pass_a_cycle(shift, passes):
    program = f"v_lshlrev_b32 v1, {shift}, v0; .rept 400; ds_read_b32 v2, v1; .endr"
    assert cost(program, groups=2, group_size=256, settings=ONE_UNIT) == pytest.approx(8 * 400 * passes, rel=0.03)


@pytest.mark.parametrize(
    ("unit", "program"),
    [
        ("local_memory", "v_lshlrev_b32 v1, 4, v0; .rept 400; ds_read_b32 v2, v1; .endr"),
        ("vector_memory", ".rept 200; buffer_load_dwordx4 v[2:5], off, s[4:7], 0; .endr"),
    ],
)
def test_a_second_unit_doubles_the_rate(unit, program):
    one, two = (cost(program, group_size=512, settings={f"gpu.{unit}.count": count}) for count in (1, 2))
    assert one == pytest.approx(8 * 3200, rel=0.03)
    assert two == pytest.approx(4 * 3200, rel=0.03)


def test_l1_delivers_one_line_a_cycle():
    program = "v_lshlrev_b32 v1, 6, v0; .rept 100; buffer_load_dword v2, v1, s[4:7], 0 offen; .endr"
    assert time_assembly(program, group_size=128).cycles == pytest.approx(2 * 100 * 64, rel=0.03)


@pytest.mark.parametrize(
    ("machine", "standard", "least", "most"), [("hd7970", "gddr5", 0.75, 0.88), ("hd7770", "fixed", 0.88, 1)]
)
def test_a_stream_reaches_the_bandwidth_of_dram(machine, standard, least, most):
    data = np.zeros(2 << 20, np.uint8)
    settings = {"memory.l2.size_bytes": 8192, "memory.dram.standard": standard}
    counters = time(
        compiled(SOURCE, "copy"), data, data.copy(), groups=512, group_size=256, machine=machine, settings=settings
    )
    moved = counters.dram_read_bytes + counters.dram_written_bytes
    assert moved == pytest.approx(2 * data.nbytes, rel=0.03)
    assert least < moved / counters.seconds / counters.peak_bytes_per_second <= most
    assert counters.lines == counters.ideal_lines == 2 * data.nbytes / 64
    assert max(counters.slots, key=counters.slots.get) == "vector_memory"


def test_stores_cannot_outrun_dram():
    settings = {"memory.l2.size_bytes": 1024, "memory.dram.gigabytes_per_second": 10, "memory.dram.standard": "fixed"}
    counters = time(
        compiled(SOURCE, "fill"), np.zeros(1 << 16, np.int32), groups=256, group_size=256, settings=settings
    )
    assert counters.seconds == pytest.approx(((1 << 18) - 12 * 1024) / 10e9, rel=0.1)


def test_a_narrow_crossbar_is_the_bottleneck():
    settings = ONE_UNIT | {"memory.crossbar.bytes_per_cycle": 2}
    counters = time(compiled(SOURCE, "strided"), np.zeros(1 << 15, np.int32), groups=32, settings=settings)
    assert counters.cycles == pytest.approx(2048 * 32, rel=0.03)
    assert counters.busy["crossbar"].busiest > 0.97
    assert (counters.lines, counters.ideal_lines) == (2048, 128)


def test_atomics_on_one_address_take_a_cycle_for_each_lane():
    program = ".rept 10; buffer_atomic_add v0, off, s[4:7], 0; .endr"
    assert time_assembly(program, groups=32).cycles == pytest.approx(32 * 10 * 64, rel=0.03)


@pytest.mark.parametrize("per_pool", [1, 2, 4])
def test_occupancy_hides_latency(per_pool):
    def cycles(wavefronts_per_pool):
        settings = ONE_UNIT | {"gpu.wavefronts_per_pool": wavefronts_per_pool}
        return time(compiled(SOURCE, "chase"), np.zeros(17, np.int32), groups=16, settings=settings, launches=2).cycles

    alone = time(compiled(SOURCE, "chase"), np.zeros(17, np.int32), launches=2).cycles
    assert cycles(per_pool) == pytest.approx(alone * 4 / per_pool, rel=0.06)


def fit(wavefronts=1, local_bytes=0, settings=(), **registers):
    kernel = replace(assembled("").info, **registers)
    return groups_that_fit(
        load_machine("hd7970", settings).gpu, Group(kernel, 64 * wavefronts, wavefronts, local_bytes)
    )


@pytest.mark.parametrize(
    ("register", "most"),
    [
        ("vector_registers", [256, 128, 84, 64, 48, 40, 36, 32, 28, 24]),
        ("scalar_registers", [None, None, None, 128, 96, 80, 72, 64, 56, 48]),
    ],
)
def test_registers_limit_wavefronts_as_in_the_clrx_table(register, most):
    for per_pool, count in enumerate(most, 1):
        if count:
            assert fit(**{register: count})[0] == 4 * per_pool
        if count and per_pool > 1:
            assert fit(**{register: count + 1}) == (4 * (per_pool - 1), register)


def test_the_other_limiters():
    assert fit(wavefronts=4) == (10, "wavefronts")
    assert fit(wavefronts=2) == (16, "work_groups")
    assert fit(local_bytes=16385) == (3, "local_memory")


@pytest.mark.parametrize(
    ("kernel", "key"),
    [
        ({"wavefronts": 16, "vector_registers": 65}, "gpu.vector_registers"),
        ({"wavefronts": 16, "settings": ["gpu.wavefronts_per_pool=3"]}, "gpu.wavefronts_per_pool"),
        ({"local_bytes": 100, "settings": ["gpu.local_memory.size_bytes=0"]}, "gpu.local_memory.size_bytes"),
    ],
)
def test_a_work_group_that_cannot_fit_is_refused(kernel, key):
    with pytest.raises(InputError, match=key):
        fit(**kernel)


def test_no_more_are_resident_than_fit():
    counters = time_assembly("s_sleep 7", groups=80, settings=ONE_UNIT)
    assert (counters.occupancy.limit, counters.occupancy.limiter) == (65536 // 8192, "local_memory")
    assert 7.8 < counters.occupancy.achieved <= 8


def test_the_dispatcher_takes_its_time_for_each_wavefront():
    counters = time_assembly("", groups=100, settings={"gpu.dispatch_cycles": 100})
    assert counters.cycles == pytest.approx(99 * 100, abs=250)
    assert max(counters.slots, key=counters.slots.get) == "dispatch"
