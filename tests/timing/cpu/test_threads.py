"""Threads that share a core, or a machine."""

import gc
import os
import random
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from pytest import approx

from lanewise.cpu.engine.trace import BATCH_WORDS
from lanewise.machines.cpu import PREDICTORS
from lanewise.timing.clock import Clock
from tests.cpu.linux.toolchains import built
from tests.timing.cpu.cores import compiled, cpu_after, loop, steady
from tests.timing.cpu.test_caches import CHASE, SMALL, ring

CHAIN = "imul rax, rax; " * 4  # 12 cycles, which leave the core nearly empty
FULL = "mov eax, ecx; " * 14  # 4 cycles at its full width
PAIR = {"cores": 1, "threads": 2}


def test_cores_run_side_by_side():
    assert steady(FULL, {"cores": 3}, copies=3).cycles == approx(4, abs=0.05)


def test_threads_take_a_core_each_before_they_share_one():
    assert steady(FULL, {"cores": 2, "threads": 2}, copies=2).cycles == approx(4, abs=0.05)


def test_simultaneous_threads_fill_each_other_s_gaps_and_no_more():
    assert steady(CHAIN, PAIR, copies=2).cycles == approx(12, rel=0.02)
    full = steady(FULL, PAIR, copies=2)
    assert full.cycles == approx(2 * 4, rel=0.02)
    assert full.share("other_thread") == approx(1 / 2, abs=0.02)


def test_fine_grain_threads_never_issue_in_the_same_cycle():
    """Each has one micro-operation ready in every cycle."""
    adds = "add rax, rcx; " * 16
    assert steady(adds, PAIR, copies=2).cycles == approx(16, rel=0.02)
    assert steady(adds, PAIR | {"multithreading": "fine_grain"}, copies=2).cycles == approx(32, rel=0.02)
    assert steady(adds, PAIR | {"pipeline.issue_kind": "time_slice"}, copies=2).cycles == approx(32, rel=0.02)


def test_coarse_grain_threads_hide_misses_but_not_short_stalls():
    coarse = PAIR | {"multithreading": "coarse_grain"}
    assert steady(CHAIN, coarse | {"thread_quantum": 10**6}, copies=2).cycles == approx(2 * 12, rel=0.02)
    alone, both = (steady(CHASE, SMALL | coarse, copies=n, setup=ring(512), passes=512).cycles for n in (1, 2))
    assert both < 1.25 * alone


def test_a_coarse_grain_switch_takes_its_penalty():
    coarse = PAIR | {"multithreading": "coarse_grain", "thread_quantum": 100, "thread_switch_penalty": 100}
    assert steady(FULL, coarse, copies=2, passes=1000).cycles == approx(2 * 2 * 4, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "size", "body", "entries"),
    [
        ("reorder_buffer", {"queues.reorder_buffer": 6}, "cvtps2pd xmm0, xmm1", 2),
        ("registers", {"queues.xmm_registers": 16 + 5}, "cvtps2pd xmm0, xmm1", 5),
        ("load_store_queue", {"queues.load_store_queue": 3}, "mov rax, [rbx]", 3),
    ],
)
def test_a_thread_alone_has_all_of_a_shared_queue_and_half_of_private_ones(kind, size, body, entries):
    slow = {"units.xmm_convert.latency": 58, "memory.l1d.latency": 58, "memory.l2.latency": 70, "memory.l3.latency": 80}
    for sharing, threads in (("private", 1), ("shared", 2)):
        settings = PAIR | slow | size | {f"queues.{kind}_kind": sharing}
        assert steady(body, settings, passes=60).cycles == approx(60 / entries / threads, rel=0.02)


def test_threads_that_outnumber_the_cores_take_turns():
    counters = cpu_after([[loop(CHAIN, passes=10_000)]] * 2, {"cores": 1, "context_quantum": 20_000}).counters()
    assert counters.cycles == approx(2 * 12 * 10_000, rel=0.02)
    assert counters.context_switches == approx(counters.cycles / 20_000, abs=3)


def test_a_core_whose_thread_sleeps_is_never_woken():
    sleeper = compiled("#include <unistd.h>\nint main(void) { return sleep(3600); }")
    cycles = []

    def look_at_every_cycle(cpu):
        cpu.clock.look_at, cpu.clock.onlooker = 0, lambda now: cycles.append(now) or now + 1

    counters = cpu_after([[sleeper]], prepare=look_at_every_cycle).counters()
    assert counters.cycles == approx(3600 * 3e9)
    assert counters.slots["idle"] == approx(counters.dispatch_slots)
    assert not [cycle for cycle in cycles if 100_000 < cycle < 3600 * 3e9]


def test_a_thread_that_has_ended_leaves_no_trace_in_memory():
    cpu_after([[built("mishaps"), "many", 20]], prepare=lambda _: tracemalloc.start(), output=Path(os.devnull))
    gc.collect()
    kept = [each for each in tracemalloc.take_snapshot().traces if each.size // 1024 == 8 * BATCH_WORDS // 1024]
    tracemalloc.stop()
    assert len(kept) < 5


MIXED = """
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long double total;
static int values[3][40], arrived;

static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

static void *work(void *row) {
    int *own = row;
    for (unsigned i = 0; i < 40; i++) own[i] = (i + (own - values[0])) * 2654435761u >> 20;
    qsort(own, 40, sizeof *own, compare);
    usleep(1);
    for (int i = 0; i < 40; i += 8) pthread_mutex_lock(&lock), total += own[i] / 4.0L, pthread_mutex_unlock(&lock);
    __sync_fetch_and_add(&arrived, 1);
    while (__atomic_load_n(&arrived, __ATOMIC_ACQUIRE) < 3) __builtin_ia32_pause();
    return memmove(own + 1, own, 100);
}

int main(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, values[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    printf("%.2Lf %d\\n", total, values[2][9]);
}
"""
CHOICES = {
    **{"cores": (1, 2, 3), "threads": (1, 2, 4), "multithreading": ("simultaneous", "fine_grain", "coarse_grain")},
    **{"thread_quantum": (1, 1000), "thread_switch_penalty": (0, 7), "context_quantum": (300, 100_000)},
    **{f"pipeline.{stage}_width": (1, 4, 64) for stage in ("decode", "dispatch", "issue", "commit")},
    **{f"pipeline.{stage}_kind": ("usual", "shared", "time_slice") for stage in ("dispatch", "issue", "commit")},
    **{"pipeline.fetch_kind": ("usual", "shared", "switch_on_event"), "pipeline.fetch_bytes": (1, 32, 4096)},
    **{"pipeline.recover_at": ("writeback", "commit"), "pipeline.recover_penalty": (0, 10)},
    **{"pipeline.pause_cycles": (400,), "pipeline.system_call_cycles": (0, 200)},
    **{f"queues.{name}": (1, 5, 64) for name in ("uops", "reorder_buffer", "instruction_queue", "load_store_queue")},
    **{"queues.fetch_bytes": (16, 64), "queues.integer_registers": (20, 128), "queues.x87_registers": (12, 64)},
    **{
        f"queues.{name}_kind": ("private", "shared")
        for name in ("reorder_buffer", "instruction_queue", "load_store_queue", "registers")
    },
    **{"trace_cache.present": (False, True), "trace_cache.queue_uops": (1, 32), "trace_cache.sets": (1, 64)},
    **{"branches.predictor": PREDICTORS, "branches.btb_sets": (1, 1024), "branches.return_stack": (1, 32)},
    **{f"memory.{name}.size_bytes": (2048, 32768) for name in ("l1i", "l1d", "l2", "l3")},
    **{f"memory.{name}.mshrs": (1, 16) for name in ("l1i", "l1d", "l2", "l3")},
    **{"memory.line_bytes": (16, 64, 128), "memory.l1d.prefetcher": ("none", "stride")},
}


def assert_accounted(cpu):
    counters = cpu.counters()
    slots = counters.cycles * cpu.machine.cpu.pipeline.dispatch_width
    assert counters.instructions == cpu.linux.instructions
    assert counters.instructions == sum(function.instructions for function in counters.functions.values())
    assert counters.slots["base"] == counters.uops
    assert {sum(thread.slots.values()) for thread in counters.hardware_threads.values()} == {slots}
    assert sum(counters.slots.values()) == counters.dispatch_slots == slots * cpu.linux.cpus
    charged = sum(sum(function.slots.values()) for function in counters.functions.values())
    assert charged == counters.dispatch_slots - counters.slots["idle"]
    pools = [pool for core in cpu.placement.cores.values() for own in core.pools for pool in own.values()]
    assert [pool.free for pool in pools] == [pool.size for pool in pools]


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(6, 40))])
def test_any_machine_gives_the_native_output_and_accounts_for_every_cycle(tmp_path, seed):
    choose, program = random.Random(seed).choice, compiled(MIXED)
    settings = {key: choose(values) for key, values in CHOICES.items()}
    assert_accounted(cpu_after([[program]], settings, output=tmp_path / "out"))
    assert (tmp_path / "out").read_bytes() == subprocess.check_output(program)


@pytest.mark.parametrize("mhz", [3000, 925, 400])
def test_runs_repeat_even_beside_a_clock_of_another_rate(tmp_path, mhz):
    alone, geared = (
        cpu_after([[compiled(MIXED)]], {"clock_mhz": mhz}, clock=clock, output=tmp_path / "out").counters()
        for clock in (None, Clock())
    )
    assert alone == geared


@pytest.mark.thorough
@pytest.mark.parametrize("toolchain", ["glibc", "i386-static"])
def test_other_kinds_of_program_are_timed_too(tmp_path, toolchain):
    assert_accounted(cpu_after([[built("mishaps", toolchain), "crowd", 6]], output=tmp_path / "out"))
    assert 0 < int((tmp_path / "out").read_text()) <= 6
