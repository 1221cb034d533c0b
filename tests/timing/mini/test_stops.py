"""A launch that cannot finish says where and why."""

import numpy as np
import pytest

from lanewise import InputError, SimulationError, mini
from lanewise.gpus.mini import stack
from lanewise.timing.gpu import launch


def run(source, **fields):
    return mini.run(mini.assemble(source.replace("|", "\n")), np.zeros(100, np.int32), **fields)


def stopped(source, **fields):
    with pytest.raises(SimulationError) as caught:
        run(source, **fields)
    result = caught.value.result
    assert sum(result.slots.values()) == result.cycles
    return result, str(caught.value)


@pytest.mark.parametrize("address", [100, 101, -1, 2**30, 2**30 + 5, 3 * 2**28, -(2**31), 2**31 - 1])
@pytest.mark.parametrize(
    ("access", "verb", "memory"),
    [("ld", "loads from", "global"), ("st", "stores to", "global"), ("lds", "loads from", "shared")],
)
def test_a_bad_address_names_warp_lane_and_instruction(address, access, verb, memory):
    source = f"li r2, {address} | sge r1, tid, 5 | mul r1, r1, ctaid | mul r1, r1, r2 | {access} r3, [r1] | exit"
    result, text = stopped(source, grid=2, block=6, warp_size=3, shared_words=100)
    assert text.startswith(
        f"kernel.s:5: CTA 1, warp 1, lane 2 (tid 5) {verb} address {address} of {memory} memory, which has 100 words."
    )
    assert text.endswith(f": {access} r3, [r1]")
    assert (result.outcome, [finding.kind for finding in result.findings]) == ("fault", ["out-of-bounds"])


def test_the_first_lane_past_the_end_is_named():
    assert "CTA 0, warp 0, lane 10 (tid 10) stores to address 100 " in stopped("st r0, [tid+90] | exit")[1]


@pytest.mark.parametrize("word", [0, 0xD0000000, 0x2D000000, 0xC0000001, 0xA0063000, 0x80000063])
def test_a_bad_word_traps_once_it_issues(word):
    result, text = stopped(f"slt r1, tid, 5 | bnz r1, end | .word {word} | end: exit", block=8, warp_size=4)
    assert text.startswith(f"kernel.s:3: CTA 0, warp 1, lanes 1-3 cannot go on: {word:#010x} is not a valid")
    assert (result.outcome, result.wavefront_instructions) == ("fault", 4)


def test_a_bad_word_that_is_never_reached_is_harmless():
    assert run("exit | .word 0").outcome == "finished"


@pytest.mark.parametrize("source", ["li r1, 1", "top: bnz r0, top", "bar"])
def test_running_off_the_end(source):
    assert "lanes 0-31 cannot go on: the program ends here without an exit" in stopped(source)[1]


def test_a_barrier_that_only_some_lanes_reach():
    result, text = stopped("and r1, tid, 2 | bz r1, end | bar | end: li r1, 0 | exit", block=8)
    assert text.startswith("kernel.s:3: this barrier cannot complete. In CTA 0, warp 0, ")
    assert "by lanes 2-3, 6-7 without lanes 0-1, 4-5" in text
    assert (result.outcome, result.findings[0].kind) == ("deadlock", "divergence")


@pytest.mark.parametrize("warp_size", [1, 4, 32])
@pytest.mark.parametrize("guard", ["bz r1, end", "bnz r1, on | exit | on:"])
def test_a_barrier_does_not_wait_for_threads_that_exit(guard, warp_size):
    result = run(f"slt r1, tid, 5 | {guard} | bar | bar | end: exit", block=12, warp_size=warp_size)
    assert result.lane_instructions == 12 * 3 + 5 * 2


def test_lanes_reconverge_straight_after_a_barrier():
    assert run("slt r1, tid, 5 | bz r1, end | bar | end: exit").opcodes["exit"] == 1


@pytest.mark.parametrize(("limit", "field"), [("instructions", "wavefront_instructions"), ("cycles", "cycles")])
def test_limits_are_exact(limit, field):
    result, text = stopped("top: jmp top", **{f"max_{limit}": 50})
    assert (result.outcome, getattr(result, field)) == (f"max-{limit}", 50)
    assert f"reached the limit of 50 {limit}, with CTA 0, warp 0 here" in text


@pytest.mark.parametrize("entry", [1, 0], ids=["the sides overlap", "a lane is lost"])
def test_masks_that_do_not_nest_are_caught(monkeypatch, entry):
    steppers, make = [], launch.Stepper
    monkeypatch.setattr(launch, "Stepper", lambda *arguments: steppers.append(make(*arguments)) or steppers[0])

    def damage(issue):
        if issue.pc == 1:
            steppers[0].scalar_registers(0)[stack.ENTRIES + 4 * entry + 2] = 0b0111

    source = "and r1, tid, 1 | bnz r1, odd | ld r1, [r0] | jmp end | odd: ld r1, [r0] | end: exit"
    assert "do not nest" in stopped(source, block=4, on_issue=damage)[1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"warp_size": 65}, "warp_size cannot be 65. Give a whole number from 1 to 64"),
        ({"line_words": 3}, "Give a power of two"),
        ({"warpsize": 8}, "Did you mean warp_size"),
        ({"block": 64, "warps": 1}, "is 2 warps of 32, but the SM holds only 1"),
        ({"shared_capacity": 10}, "2048 words of shared memory, but the SM has only 10"),
    ],
)
def test_a_launch_that_cannot_start(fields, message):
    with pytest.raises(InputError, match=message):
        run("lds r1, [r0] | exit", **fields)


def test_memory_is_any_array_of_words():
    program, matrix = mini.assemble("st tid, [tid]\nexit"), np.zeros((2, 3), np.uint32)
    mini.run(program, matrix.T, block=6)
    assert matrix.tolist() == [[0, 2, 4], [1, 3, 5]]
    with pytest.raises(InputError, match="int32 or uint32"):
        mini.run(program, np.zeros(32))
