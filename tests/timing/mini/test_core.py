"""What things cost on the Mini core, worked out from the rules in docs/reference/mini.md."""

from math import ceil, gcd

import numpy as np
import pytest

from examples.mini.corpus import CORPUS
from lanewise import mini

START = 3  # the cycle of the first issue, after fetch and decode


def run(source, **fields):
    program = mini.assemble(source.replace("|", "\n") + "\nexit")
    return mini.run(program, np.zeros(1 << 14, np.int32), **fields)


def issues(source, **fields):
    seen = []
    run(source, on_issue=seen.append, **fields)
    return seen


def issue_cycles(source, **fields):
    """Counted from the first."""
    return [each.issue - START for each in issues(source, **fields)]


def test_an_instruction_passes_five_stages():
    seen = issues("li r1, 1 | add r1, r1, 1", alu_latency=1)
    stages = [(each.fetch, each.decode, each.issue, each.execute, each.writeback) for each in seen]
    assert stages == [(1, 2, 3, 4, 5), (2, 3, 4, 5, 6), (3, 4, 5, 6, None)]


def test_the_shortest_program_takes_a_cycle_in_each_stage():
    slots = run("").slots
    assert {cause: count for cause, count in slots.items() if count} == {"fetch": 2, "issued": 1, "no_wavefront": 1}


@pytest.mark.parametrize(
    ("writer", "field", "cause"),
    [
        ("add r1, tid, 1", "alu_latency", "simd_busy"),
        ("rem r1, tid, 3", "multiply_latency", "simd_busy"),
        ("lds r1, [r0]", "shared_latency", "local_memory"),
        ("ld r1, [r0]", "memory_latency", "vector_memory"),
    ],
)
@pytest.mark.parametrize("then", ["add r2, r1, r0", "add r2, r0, r1", "li r1, 0", "sts r1, [r0]", "lds r2, [r1]", ""])
def test_the_scoreboard_holds_a_reader_a_writer_or_the_exit(writer, field, cause, then):
    _, waiting, *_ = issues(f"{writer} | {then}", memory_bandwidth=16, **{field: 37})
    assert (waiting.issue - START, waiting.stalled, waiting.cause) == (37, 36, cause)


def test_independent_instructions_do_not_wait():
    assert issue_cycles("ld r1, [r0] | li r2, 1 | mul r3, tid, tid | li r0, 1")[:4] == [0, 1, 2, 3]


def test_a_wait_is_charged_to_the_line_that_it_is_for():
    lines = run("ld r1, [r0] | st r1, [r0]", memory_latency=50, memory_bandwidth=16).lines
    assert {line.line: line.slots.get("vector_memory") for line in lines} == {1: 49, 2: 49, 3: None}


@pytest.mark.parametrize("latency", [1, 5])
def test_only_a_branch_that_jumps_refills_the_front_end(latency):
    assert issue_cycles("bnz r0, end | exit | end:", branch_latency=latency) == [0, latency]
    assert issue_cycles("bz r0, end | exit | end:", branch_latency=latency) == [0, latency + 3]


@pytest.mark.parametrize(
    ("scheduler", "order"), [("round_robin", [0, 1, 2] * 3), ("oldest_first", [0, 0, 0, 1, 1, 1, 2, 2, 2])]
)
def test_the_scheduler_chooses_among_ready_warps(scheduler, order):
    assert [each.warp for each in issues("li r1, 1 | li r2, 1", block=96, alu_latency=1, scheduler=scheduler)] == order


def test_round_robin_is_the_same_as_a_scheduler_of_your_own_that_says_so(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from lanewise.timing.scheduling import Scheduler\n"
        "class LongestIdle(Scheduler):\n"
        "    def rank(self, wavefront): return wavefront.last_issue\n"
    )
    source, launch = "mul r1, tid, ctaid | ld r2, [r1] | bar | st r2, [tid]", {"grid": 20, "block": 96, "warps": 12}
    assert issues(source, **launch, scheduler=f"{tmp_path}/mine.py:LongestIdle") == issues(source, **launch)


@pytest.mark.parametrize(("warp_size", "below"), [(8, 3), (8, 8), (8, 12), (3, 4), (1, 5), (24, 0), (24, 23)])
def test_a_warp_pays_for_each_side_that_any_of_its_lanes_takes(warp_size, below):
    source = f"slt r1, tid, {below} | bz r1, else | {'li r2, 1 |' * 9} jmp end | else: {'li r2, 2 |' * 6} end: li r3, 0"
    result = run(source, block=24, warp_size=warp_size)
    warps = 24 // warp_size
    issued = 4 * warps + 10 * ceil(below / warp_size) + 6 * (warps - below // warp_size)
    assert result.wavefront_instructions == issued
    assert result.lane_utilization == (4 * 24 + 10 * below + 6 * (24 - below)) / (issued * warp_size)


def test_lanes_reconverge_from_the_inside_out():
    source = "and r1, tid, 2 | bz r1, b | and r1, tid, 1 | bz r1, a | li r2, 1 | a: jmp end | b: li r2, 2 | end:"
    masks = [(each.pc, each.mask) for each in issues(source, block=4)]
    assert masks == [(0, 15), (1, 15), (2, 0b1100), (3, 0b1100), (4, 0b1000), (5, 0b1100), (6, 0b0011), (7, 15)]


def test_a_loop_runs_for_as_long_as_its_slowest_lane():
    result = run("add r1, tid, 1 | top: sub r1, r1, 1 | bnz r1, top", block=16, warp_size=8)
    assert result.wavefront_instructions == (2 + 2 * 8) + (2 + 2 * 16)


@pytest.mark.parametrize(("warp_size", "line_words"), [(32, 16), (8, 4), (3, 2), (64, 32), (5, 1)])
@pytest.mark.parametrize(("stride", "offset"), [(0, 0), (1, 0), (1, 1), (2, 0), (-1, 99), (7, 3), (64, 0)])
def test_the_coalescer_counts_aligned_lines(warp_size, line_words, stride, offset):
    source = f"mul r1, tid, {stride} | ld r2, [r1+{offset}]"
    result = run(source, block=warp_size, warp_size=warp_size, line_words=line_words)
    addresses = {stride * lane + offset for lane in range(warp_size)}
    assert result.transactions == len({address // line_words for address in addresses})
    assert result.ideal_transactions == ceil(len(addresses) / line_words)


def test_idle_lanes_touch_no_line_and_no_bank():
    result = run("and r1, tid, 7 | shl r2, tid, 5 | bnz r1, end | ld r3, [r2] | lds r3, [r2] | end:")
    assert (result.transactions, result.replays) == (4, 3)


@pytest.mark.parametrize(("bandwidth", "cycles"), [(1, 32), (8, 4), (5, 7), (1000, 1)])
def test_the_memory_pipe_holds_the_next_access_at_issue(bandwidth, cycles):
    source = "ld r1, [tid] | ld r2, [tid] | li r3, 0"
    assert issue_cycles(source, memory_bandwidth=bandwidth) == [0, cycles, cycles + 1, 2 * cycles - 1 + 100]
    assert run(source, memory_bandwidth=bandwidth).slots["vector_memory_busy"] == cycles - 1


@pytest.mark.parametrize("banks", [32, 8, 7, 1])
@pytest.mark.parametrize("stride", [1, 2, 7, 8, 32, 33])
def test_each_further_word_in_a_bank_is_a_replay(banks, stride):
    passes = ceil(32 / (banks // gcd(stride, banks)))
    result = run(f"mul r1, tid, {stride} | lds r2, [r1] | sts r0, [r1]", banks=banks)
    assert (result.replays, result.slots["local_memory_busy"]) == (2 * (passes - 1), passes - 1)


@pytest.mark.parametrize(("address", "replays"), [("li r1, 5", 0), ("sra r1, tid, 1", 0), ("and r1, tid, 32", 1)])
def test_lanes_that_want_the_same_word_share_it(address, replays):
    assert run(f"{address} | lds r2, [r1]", block=64, warp_size=64).replays == replays


def test_a_barrier_holds_a_cta_until_its_last_warp_arrives():
    seen = issues("bz tid, meet | ld r1, [r0] | li r1, 0 | meet: bar | li r2, 0", block=2, warp_size=1)
    arrivals, departures = ([each.issue for each in seen if each.pc == pc] for pc in (3, 4))
    assert arrivals[0] < 10 < 100 < arrivals[1]
    assert departures == [arrivals[1] + 1, arrivals[1] + 2]


def test_memory_is_read_and_written_in_the_order_of_issue():
    """Each warp adds 1 with no lock, so those that are resident together all load before any stores."""
    program = mini.assemble("ld r1, [r0] \n add r1, r1, 1 \n st r1, [r0] \n exit")
    for warps, total in ((1, 4), (2, 2), (4, 1)):
        mini.run(program, memory := np.zeros(1, np.int32), grid=4, block=1, warps=warps)
        assert memory[0] == total


@pytest.mark.parametrize("scheduler", ["round_robin", "oldest_first", "greedy"])
def test_a_warp_that_spins_does_not_starve_the_one_that_it_waits_for(scheduler):
    source = "seq r1, ctaid, 7 | bnz r1, set | spin: ld r1, [r0] | bz r1, spin | exit | set: st r1, [r0]"
    result = run(source, grid=8, scheduler=scheduler, memory_latency=1, memory_bandwidth=16, max_cycles=100_000)
    assert result.outcome == "finished"


@pytest.mark.parametrize("warps", [1, 2, 4, 8, 32])
@pytest.mark.parametrize(("bandwidth", "pipe"), [(32, 1), (4, 8)])
def test_throughput_follows_the_occupancy_roofline(warps, bandwidth, pipe):
    """A round is a load and two instructions that do not need it. Latency, the pipe or issue sets its length."""
    rounds, latency = 50, 41

    def cycles(count):
        fields = {"memory_latency": latency, "memory_bandwidth": bandwidth, "alu_latency": 1}
        return run("ld r1, [tid] | li r2, 0 | li r3, 0 |" * count, grid=warps, warps=warps, **fields).cycles

    bound = max(latency + pipe - 1, warps * pipe, warps * 3)
    assert (cycles(10 + rounds) - cycles(10)) / rounds == pytest.approx(bound, rel=0.01)


@pytest.mark.parametrize(
    ("fields", "limit", "limiter"),
    [({"warps": 7}, 6, "wavefronts"), ({"shared_words": 100, "shared_capacity": 250}, 4, "local_memory")],
)
def test_whole_ctas_fit_until_warps_or_shared_memory_run_out(fields, limit, limiter):
    seen = []
    occupancy = run("lds r1, [r0]", grid=9, block=64, on_issue=seen.append, **fields).occupancy
    assert (occupancy.limit, occupancy.limiter) == (limit, limiter)
    assert sum(each.fetch == 1 for each in seen) == limit


# Cycles on the default core, and on a narrow one. They change only when the model is meant to.
PINNED = {
    "vecadd": [255, 371],
    "stream": [1315, 4874],
    "divergence_lanes": [1767, 6759],
    "divergence_warps": [967, 3559],
    "nested": [312, 427],
    "collatz": [835, 1674],
    "factor": [851, 1234],
    "gather": [383, 575],
    "reduce": [492, 1030],
    "scan": [537, 1402],
    "transpose_naive": [2635, 2951],
    "transpose_conflicting": [1848, 3272],
    "transpose_padded": [1138, 3219],
    "matmul": [1376, 3753],
}


@pytest.mark.parametrize("name", CORPUS)
def test_cycle_counts_stay_as_they_are(name):
    example = CORPUS[name]()
    launch = {"grid": example.grid, "block": example.block}
    narrow = {"warp_size": 8, "banks": 8, "line_words": 4, "memory_bandwidth": 2}
    cycles = [mini.run(example.program, example.memory(), **launch, **core).cycles for core in ({}, narrow)]
    assert cycles == PINNED[name]
