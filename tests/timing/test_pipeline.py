"""Exact cycles of small programs. The costs are those of CLRX's table, or sums of the machine's fields."""

import pytest

from tests.timing.harness import cost, cycles, time_assembly

ADD = "v_add_f32 v2, v2, v2"
RCP = "v_rcp_f32 v2, v2"
LOAD = "buffer_load_dword v2, off, s[4:7], 0"
WAIT = "s_waitcnt 0"


def test_the_shortest_kernel():
    # Dispatched in cycle 1; its line takes two turns of four cycles to fetch; it leaves in the cycle after it issues.
    assert time_assembly("", prologue="").cycles == 1 + 2 * 4 + 1


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        (ADD, 4),
        ("v_fma_f32 v2, v2, v2, v2", 4),
        ("v_lshl_b64 v[2:3], v[2:3], 1", 8),
        ("v_add_f64 v[2:3], v[2:3], v[2:3]", 8),
        (RCP, 16),
        ("v_mul_lo_u32 v2, v2, v2", 16),
        ("v_mul_f64 v[2:3], v[2:3], v[2:3]", 16),
        ("s_add_u32 s8, s8, 1", 4),
        ("s_or_saveexec_b64 s[8:9], 0", 8),
        ("s_cbranch_execz end", 4),
        ("s_branch end; s_nop 0", 20),
        ("s_nop 2", 12),
        ("s_sleep 2", 128),
    ],
)
def test_cycles_from_one_instruction_to_the_next(instruction, expected):
    assert cost(instruction) == expected


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("ds_read_b32 v2, v1", 4),
        ("ds_read2_b32 v[2:3], v1 offset1:1", 8),
        ("ds_write_b32 v1, v2", 8),
        ("ds_write2_b32 v1, v2, v3 offset1:1", 12),
        ("ds_add_u32 v1, v2", 8),
        (LOAD, 8),
        ("buffer_load_dwordx4 v[2:5], off, s[4:7], 0", 16),
        ("buffer_store_dword v2, off, s[4:7], 0", 16),
        ("buffer_atomic_cmpswap v[2:3], off, s[4:7], 0", 32),
    ],
)
def test_cycles_to_issue_an_access_without_waiting_for_it(instruction, expected):
    assert cost(f"{instruction}; s_sleep 7") == expected + 7 * 64


@pytest.mark.parametrize(("words_per_cycle", "expected"), [(1, 16), (2, 8), (16, 4)])
def test_a_scalar_load_holds_its_wavefront_while_it_asks_for_its_words(words_per_cycle, expected):
    settings = {"gpu.scalar_unit.words_per_cycle": words_per_cycle}
    assert cost("s_load_dwordx16 s[8:23], s[4:5], 0; s_sleep 7", settings=settings) == expected + 7 * 64


def test_small_chips_are_slower_at_fma_and_doubles():
    assert cost("v_fma_f32 v2, v2, v2, v2", machine="hd7770") == 16
    assert cost("v_mul_f64 v[2:3], v[2:3], v[2:3]", machine="hd7770") == 16 * 4


@pytest.mark.parametrize("stage", ["decode", "read", "execute", "write", "complete"])
@pytest.mark.parametrize(
    ("unit", "program"),
    [
        ("simd", ADD),
        ("scalar_unit", "s_add_u32 s8, s8, 1"),
        ("branch_unit", "s_cbranch_execz end"),
        ("local_memory", f"ds_read_b32 v2, v1; {WAIT}"),
        ("vector_memory", f"{LOAD}; {WAIT}"),
    ],
)
def test_every_stage_of_every_unit_adds_its_latency(unit, program, stage):
    short, long = (cost(program, settings={f"gpu.{unit}.{stage}": latency}) for latency in (1, 41))
    assert long - short == 40


def turns(latency):
    """A load and its s_waitcnt, which issues in the first turn after the answer."""
    return -(-latency // 4) * 4 + 4


class TestUnloadedLatency:
    STAGES = 4
    L1 = STAGES + 100
    L2 = L1 + 24 + 40 + 24
    DRAM = L2 + round(250 * 0.925) + 3  # a line takes 2.7 cycles on a twelfth of 264 GB/s

    def test_a_scalar_hit_takes_a_little_under_50_ns(self):
        assert 45 < cost(f"s_load_dword s8, s[0:1], 0; {WAIT}") / 0.925 < 50

    def test_local_memory(self):
        assert cost(f"ds_read_b32 v2, v1; {WAIT}") == turns(self.STAGES + 2 + 52)

    def test_l1_then_l2_then_dram(self):
        once = f"{LOAD}; {WAIT}"
        assert cost(f"{once}; {once}") - cost(once) == turns(self.L1)
        assert cost(once) == turns(self.L2)
        assert cost(once, launches=1) == turns(self.DRAM)

    @pytest.mark.parametrize("between", [f"{LOAD} glc", f"buffer_wbinvl1; {WAIT}; {LOAD}"])
    def test_glc_and_invalidating_go_past_l1(self, between):
        assert time_assembly(f"{LOAD}; {WAIT}; {between}; {WAIT}").caches["vector_l1"].hits == 0


def test_s_waitcnt_waits_only_for_the_older_accesses():
    hit_then_miss = f"{LOAD}; {WAIT}; {LOAD}; {LOAD} offset:1024; s_waitcnt vmcnt(COUNT); s_sleep 7"
    one, none = (cycles(hit_then_miss.replace("COUNT", count)) for count in "10")
    assert none - one == 8 + TestUnloadedLatency.L2 - TestUnloadedLatency.L1


def test_a_wavefront_stalls_rather_than_overflow_its_count():
    def issuing(loads):
        return cycles(f".rept {loads}; {LOAD}; .endr; s_sleep 7")

    assert issuing(15) - issuing(14) == 8
    assert issuing(16) - issuing(1) == TestUnloadedLatency.L2


def test_a_pool_has_only_so_many_accesses_in_flight():
    counters = time_assembly(f".rept 3; {LOAD} glc; .endr", settings={"gpu.vector_memory.in_flight": 1})
    assert counters.cycles - cycles("") == 3 * TestUnloadedLatency.L2
    assert counters.slots["vector_memory_busy"] > counters.slots["vector_memory"]


@pytest.mark.parametrize(("shift", "replays"), [(2, 0), (3, 2), (7, 62)])
def test_bank_conflicts_replay(shift, replays):
    program = f"v_lshlrev_b32 v1, {shift}, v0; ds_read_b32 v2, v1; {WAIT}"
    assert time_assembly(program).replays == replays
    assert cost(program) == 4 + turns(4 + 2 + replays + 52)


def test_a_barrier_holds_everyone_for_the_slowest():
    program = (
        "v_cmp_gt_u32 vcc, 64, v0; s_cbranch_vccz late; s_barrier; s_sleep 5; s_endpgm; late: s_sleep 7; s_barrier"
    )
    counters = time_assembly(program, group_size=128)
    assert 12 * 64 < counters.cycles - cycles("") < 13 * 64
    assert counters.slots["barrier"] == pytest.approx(7 * 64 / 4, abs=6)


def test_a_wavefront_that_has_ended_is_not_waited_for():
    program = "v_cmp_gt_u32 vcc, 64, v0; s_cbranch_vccz late; s_barrier; s_endpgm; late: s_sleep 7"
    assert time_assembly(program, group_size=128).work_groups == 1


def test_a_wait_is_charged_to_its_load_and_a_busy_unit_to_its_user():
    counters = time_assembly(f"{LOAD}; {WAIT}; {RCP}")
    load, wait, rcp, _ = (row.slots for row in list(counters.instructions.values())[-4:])
    assert load == {"issued": 1, "vector_memory": TestUnloadedLatency.L2 // 4 - 1}
    assert wait == {"issued": 1}
    assert rcp == {"issued": 1, "simd_busy": 3}


def test_a_cold_instruction_cache_costs_a_trip_to_dram_for_each_line():
    counters = time_assembly(f".rept 63; {ADD}; .endr", prologue="", launches=1)
    assert counters.caches["instruction_l1"].misses == counters.dram_read_bytes / 64 == 4
    assert counters.slots["fetch"] * 4 == pytest.approx(4 * (8 + 24 + 40 + 24 + 234) - 3 * 11, rel=0.03)  # row hits


def test_narrow_fetch_limits_straight_code():
    program = ".rept 1600; v_mad_f32 v2, v2, v2, v2; .endr"  # 8 bytes each
    assert cost(program) == 1600 * 4
    assert cost(program, settings={"gpu.fetch_bytes": 4}) == pytest.approx(1600 * 8, rel=0.02)
