"""Mini has the checks and the debugger that any family has, in its own words."""

import subprocess
import sys

import numpy as np
import pytest

from examples.mini.corpus import CORPUS
from lanewise import SimulationError, mini

REVERSE = """\
sts tid, [tid]
{barrier}
sub r1, ntid, tid
lds r2, [r1-1]
st r2, [tid]
exit
"""


def check(text, words=64, **fields):
    memory = np.zeros(words, np.int32)
    return mini.check(mini.assemble(text), memory, **fields), memory


@pytest.mark.parametrize("name", CORPUS)
def test_the_examples_are_clean_and_give_what_they_give_when_timed(name):
    example = CORPUS[name]()
    checked, timed, shape = example.memory(), example.memory(), {"grid": example.grid, "block": example.block}
    result = mini.check(example.program, checked, **shape)
    assert (result.findings, result.unchecked) == ([], "")
    assert result.opcodes == mini.run(example.program, timed, **shape).opcodes
    assert np.array_equal(checked, timed)


@pytest.mark.parametrize("warp_size", [32, 24, 1])
def test_a_missing_barrier_is_a_race_between_warps(warp_size):
    fields = {"block": 48, "warp_size": warp_size, "warps": 64}
    result, _ = check(REVERSE.format(barrier="# none"), **fields)
    assert {(each.kind, *sorted(actor.stack[0].line for actor in each.actors)) for each in result.findings} == {
        ("data-race", 1, 4)
    }
    assert "of shared memory, which has 2048 words" in result.report and "No barrier comes between" in result.report
    assert "work-" not in result.report
    result, memory = check(REVERSE.format(barrier="bar"), **fields)
    assert (result.findings, memory[:48].tolist()) == ([], [*range(47, -1, -1)])


def test_the_lanes_of_one_warp_are_in_step():
    assert check(REVERSE.format(barrier="# none"), block=24, warp_size=24)[0].findings == []


def test_two_ctas_race_in_global_memory():
    (finding,) = check("st ctaid, [tid]\nexit", grid=2)[0].findings
    assert "thread 32 writes 1 word at address 0 of global memory" in finding.message
    assert "Nothing can order two CTAs" in finding.message


@pytest.mark.parametrize(
    ("access", "where"),
    [
        ("st tid, [tid-1]", "thread 0 writes 1 word at address -1 of global memory, which has 64 words"),
        ("ld r1, [tid+33]", "thread 31 reads 1 word at address 64 of global memory, which has 64 words"),
        ("sts tid, [tid+2017]", "thread 31 writes 1 word at address 2048 of shared memory, which has 2048 words"),
    ],
)
def test_a_bad_address_is_reported_and_the_launch_goes_on(access, where):
    result, memory = check(f"{access}\nst ntid, [tid]\nexit")
    (finding,) = result.findings
    assert (finding.kind, finding.line, finding.count) == ("out-of-bounds", 1, 1)
    assert where in finding.message
    assert memory[:32].tolist() == [32] * 32


def test_a_thread_may_exit_before_a_barrier_but_not_stay_away():
    assert check("slt r1, tid, 40\nbz r1, end\nbar\nend: exit", block=64)[0].findings == []
    with pytest.raises(SimulationError, match="this barrier cannot complete"):
        check("slt r1, tid, 4\nbz r1, past\nbar\npast: li r2, 1\nexit")


def test_the_command_fails_on_a_finding(command, tmp_path):
    (program := tmp_path / "reverse.s").write_text(REVERSE.format(barrier="# none"))
    done = command("minigpu", "--prog", program, "--block", 64, "--check")
    assert done.status == 1 and "data-race" in done.err
    program.write_text(REVERSE.format(barrier="bar"))
    done = command("minigpu", "--prog", program, "--block", 64, "--check", "--dump", "0:1")
    assert (done.status, done.out) == (0, "0000003f  # [0] = 63\n")
    assert "--trace is for a timed run" in command("minigpu", "--prog", program, "--check", "--trace").err


def test_the_debugger_shows_registers_and_both_memories(tmp_path):
    (program := tmp_path / "reverse.s").write_text(REVERSE.format(barrier="bar"))
    script = (
        "break 5\ncontinue\nworkitem 3\nprint $tid $r2 shared[9] memory[3] $pc\ndis 1\nnext\nprint memory[3]\nquit\n"
    )
    words = [sys.executable, "-m", "lanewise", "minigpu", "--prog", program, "--block", "24", "--warp-size", "24"]
    done = subprocess.run([*words, "--debug"], input=script, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert "$tid = 3\n$r2 = 20\nshared[9] = 9\nmemory[3] = 0\n$pc = 4\n=> pc 4: st r2, [tid]\n" in done.stdout
    assert "6\texit\nmemory[3] = 20\n" in done.stdout
