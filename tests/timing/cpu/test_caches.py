"""Loads and stores against closed forms, on caches that are small enough to outgrow quickly."""

import pytest
from pytest import approx

from lanewise.timing.memory.readings import Readings
from tests.timing.cpu.cores import PASSES, cpu_after, loop, steady

SMALL = {
    **{"memory.l1d.size_bytes": 1024, "memory.l2.size_bytes": 4096, "memory.l3.size_bytes": 16384},
    "memory.l2.prefetcher": "none",
}
CHASE = "mov rbx, [rbx]"


def ring(lines):
    return f"""
        mov rax, rbx; mov ecx, {lines - 1}; jrcxz 2f
    1:  lea rdx, [rax + 64]; mov [rax], rdx; mov rax, rdx; loop 1b
    2:  mov [rax], rbx; mfence"""


@pytest.mark.parametrize("latencies", [(4, 12, 40), (2, 19, 23)])
@pytest.mark.parametrize(("level", "lines"), [(0, 8), (1, 32), (2, 128)])
def test_a_pointer_chase_takes_the_latency_of_the_level_that_holds_it(level, lines, latencies):
    levels = {f"memory.{name}.latency": each for name, each in zip(("l1d", "l2", "l3"), latencies, strict=True)}
    chase = steady(CHASE, SMALL | levels, setup=ring(lines))
    assert chase.cycles == approx(latencies[level], abs=0.01)
    assert chase.share("load_miss" if level else "load") > 0.55


def test_beyond_the_caches_it_takes_the_latency_of_dram_too():
    fixed = SMALL | {"memory.dram.standard": "fixed"}
    near, far = (
        steady(CHASE, fixed | {"memory.dram.latency_ns": ns}, setup=ring(512), passes=512).cycles for ns in (50, 150)
    )
    assert near == approx(40 + (50 + 64 / 12.8) * 3, rel=0.03)  # with the line's transfer on one channel
    assert far - near == approx(100 * 3, rel=0.05)


def test_independent_misses_overlap_as_far_as_there_are_mshrs():
    stream = "mov rax, [rbx]; add rbx, 64"
    one, four = (steady(stream, SMALL | {"memory.l1d.mshrs": mshrs}).cycles for mshrs in (1, 4))
    assert one / four == approx(4, rel=0.1)


def test_the_load_store_queue_bounds_the_loads_in_flight():
    loads = steady("mov rax, [rbx]", {"memory.l1d.latency": 8, "queues.load_store_queue": 2})
    assert loads.cycles == approx((8 + 2) / 2, abs=0.01)


@pytest.mark.parametrize(("access", "field"), [("mov rax, [rbx]; ", "load_ports"), ("mov [rbx], rax; ", "store_ports")])
@pytest.mark.parametrize("ports", [1, 2])
def test_ports_bound_the_accesses_in_a_cycle(access, field, ports):
    assert steady(access * 8, {f"pipeline.{field}": ports}).cycles == approx(8 / ports, abs=0.05)


def test_a_load_takes_its_data_from_an_earlier_store():
    """The chain is the load, the add and the store."""
    counting = steady("add qword ptr [rbx], 1", {"pipeline.forward_latency": 9})
    assert (counting.cycles, counting.count("forwarded_loads")) == (9 + 1 + 1, 1)


def test_a_load_does_not_wait_for_a_store_to_other_bytes():
    assert steady("mov eax, [rbx]; imul eax, eax; mov [rbx + 4], eax").cycles == approx(5 / 4, abs=0.05)


def test_a_load_that_a_store_covers_only_in_part_waits_until_that_is_written():
    """The store issues, is done, and commits and is written. Then the load takes its 4 cycles."""
    wider = steady("mov [rbx], eax; mov rax, [rbx]")
    assert (wider.cycles, wider.count("forwarded_loads")) == (2 + 4, 0)


def test_stores_that_miss_fill_the_queue():
    assert steady("mov [rbx], rax; add rbx, 64", SMALL).share("store_miss") > 0.9


def test_stores_that_miss_overlap_and_each_line_is_missed_once():
    fill = "".join(f"mov [rbx + {8 * word}], rax; " for word in range(8)) + "add rbx, 64"
    few, many = (steady(fill, SMALL | {"queues.load_store_queue": size}).cycles for size in (8, 64))
    assert few > 4 * many
    memory = cpu_after([[loop(fill)]]).memory
    assert Readings(memory, 1).caches()["l1d"].write_misses == PASSES


def test_a_prefetch_instruction_hides_a_miss_if_hints_are_taken():
    walk = "prefetcht0 [rbx + 8 * 64]; add rbx, [rbx]; add rbx, 64; " + "imul rbx, rbx, 1; " * 15
    taken, ignored = (steady(walk, SMALL | {"pipeline.prefetch_hints": hints}).cycles for hints in (True, False))
    assert taken == approx(4 + 1 + 1 + 15 * 3, rel=0.05)
    assert ignored > taken + 150


def test_code_that_outgrows_the_instruction_cache_waits_for_it():
    code = "movabs rax, 1 << 40; " * 200
    assert steady(code, passes=8).share("instruction_miss") == 0
    assert steady(code, {"memory.l1i.size_bytes": 1024}, passes=8).share("instruction_miss") > 0.75


def test_a_locked_instruction_waits_for_all_before_it_and_holds_up_all_after():
    work, slow = "imul rax, rcx, 3; ", {"units.int_multiply.latency": 50}
    assert steady(work + "add qword ptr [rbx], 1", slow).cycles < 10
    assert 50 < steady(work + "lock add qword ptr [rbx], 1", slow, passes=20).cycles < 70


def test_a_system_call_takes_its_cycles():
    costs = [steady("mov eax, 39; syscall", {"pipeline.system_call_cycles": n}, passes=20) for n in (100, 600)]
    assert costs[1].cycles - costs[0].cycles == 500
    assert costs[1].share("system_call") > 0.98
