"""One core against closed forms. Unless a test sets them, the numbers are those of the presets' CPU."""

import pytest
from pytest import approx

from lanewise.cpu.x86 import uops
from lanewise.model.cpu_counters import CPU_CAUSES
from lanewise.timing.cpu import steps
from lanewise.timing.cpu.passages import NOT_REACHED, follow
from tests.timing.cpu.cores import cpu_after, loop, steady

INDEPENDENT = "mov eax, ecx; " * 22  # 24 micro-operations with the loop's own two
WIDE = {
    **{f"pipeline.{stage}_width": 8 for stage in ("decode", "dispatch", "issue", "commit")},
    **{"pipeline.fetch_bytes": 64, "queues.fetch_bytes": 256, "units.int_add.count": 8},
}


def test_the_constants_of_compiled_code_are_those_of_the_tables():
    expected = {each.name: each for each in (*uops.Flow, *uops.Kind) if each.name in vars(steps)}
    expected |= {"KINDS": len(uops.Kind), "FIRST_X87": uops.FIRST_X87, "CAUSES": len(CPU_CAUSES)}
    expected |= {"LOAD_HIT" if cause == "load" else cause.upper(): place for place, cause in enumerate(CPU_CAUSES)}
    assert {name: getattr(steps, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("instruction", "unit"),
    [
        ("add rax, rcx", "int_add"),
        ("imul rax, rax", "int_multiply"),
        ("lea rax, [rax + rcx * 2]", "address"),
        ("addsd xmm0, xmm1", "xmm_add"),
        ("mulps xmm0, xmm1", "xmm_multiply"),
        ("fmul st(0), st(1)", "x87_multiply"),
    ],
)
def test_a_dependent_chain_takes_its_unit_s_latency_at_each_link(instruction, unit):
    chain = steady(f"{instruction}; " * 8, {f"units.{unit}.latency": 7}, setup="fld1; fld1")
    assert chain.cycles == approx(8 * 7, abs=0.1)
    assert chain.share("execution") == approx(1 - 10 / (4 * 8 * 7), abs=0.01)


def test_renaming_lets_chains_through_one_register_overlap():
    assert steady("mov rax, rcx; imul rax, rax; imul rax, rax; " * 4).cycles == approx(8, abs=0.1)


def test_the_x87_stack_is_renamed_as_it_turns():
    sums = steady("fld1; faddp; " * 4, {"units.x87_add.latency": 9}, setup="fldz")
    assert sums.cycles == approx(4 * 9, abs=0.1)


@pytest.mark.parametrize(("count", "interval"), [(1, 1), (1, 5), (2, 6)])
def test_independent_operations_take_their_unit_s_interval(count, interval):
    unit = {"units.int_multiply.count": count, "units.int_multiply.interval": interval}
    assert steady("imul rax, rcx, 3; " * 8, unit).cycles == approx(8 * interval / count, abs=0.1)


@pytest.mark.parametrize("stage", ["decode", "dispatch", "issue", "commit"])
@pytest.mark.parametrize("width", [1, 3, 8])
def test_the_narrowest_stage_sets_the_pace(stage, width):
    assert steady(INDEPENDENT, WIDE | {f"pipeline.{stage}_width": width}).cycles == approx(24 / width, abs=0.05)


def test_fetch_takes_so_many_bytes_in_a_cycle():
    ten_bytes_each = steady("movabs rax, 1 << 40; " * 5, {"pipeline.fetch_bytes": 10})
    assert ten_bytes_each.cycles == approx(6, abs=0.05)
    assert ten_bytes_each.share("fetch") == approx(1 - 7 / (6 * 4), abs=0.01)


def test_a_taken_branch_ends_a_cycle_s_fetch_unless_a_trace_holds_it():
    jumps = "jmp 1f; nop; 1: " * 6
    assert steady(jumps).cycles == approx(7, abs=0.05)
    traced = steady(jumps, {"trace_cache.present": True, "trace_cache.branches": 7})
    assert traced.cycles == approx(8 / 4, abs=0.05)
    assert traced.count("trace_cache_uops") == approx(8, abs=0.05)


@pytest.mark.parametrize(
    ("queue", "size", "entries", "stall"),
    [
        ("reorder_buffer", 6, 2, "reorder_buffer"),
        ("xmm_registers", 16 + 5, 5, "registers"),
        ("xmm_registers", 16 + 10, 10, "registers"),
    ],
)
def test_what_holds_slow_operations_bounds_how_many_overlap(queue, size, entries, stall):
    """Little's law. An entry is held from dispatch to commit: the latency and two cycles."""
    slow = {"units.xmm_convert.latency": 98, f"queues.{queue}": size}
    converting = steady("cvtps2pd xmm0, xmm1", slow, passes=60)
    assert converting.cycles == approx(100 / entries, rel=0.01)
    stalls = converting.counters.hardware_threads[0].stalls
    assert max(stalls, key=stalls.get) == stall


def test_a_full_instruction_queue_keeps_independent_work_out():
    """The second of each pair waits in the queue for the first."""
    pair, slow = "imul rax, rcx, 3; add rax, rax", {"units.int_multiply.latency": 20}
    assert steady(pair, slow | {"queues.instruction_queue": 1}).cycles > 20
    assert steady(pair, slow).cycles == approx(1, abs=0.1)


def test_a_pipeline_tells_when_each_micro_operation_passed_each_stage():
    passages = []

    def record(cpu):
        cpu.placement.on_built.append(lambda seat: follow(seat.hardware, passages.append))

    counters = cpu_after([[loop("imul rax, rax", passes=20)]], prepare=record).counters()
    right = [each for each in passages if not each.is_squashed]
    assert sum(each.ends_instruction for each in right) == counters.instructions
    for each in right:
        assert each.fetch < each.decode < each.dispatch <= each.issue <= each.writeback < each.leave
    assert {each.writeback - each.issue for each in right if each.kind == "int_multiply"} == {3}
    wrong = [each for each in passages if each.is_squashed]
    assert len(wrong) == counters.hardware_threads[0].wrong_path_uops
    assert {each.issue == NOT_REACHED for each in wrong} == {True, False}
