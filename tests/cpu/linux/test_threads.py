import re

import pytest

from tests.cpu.linux.running import simulated
from tests.cpu.linux.toolchains import built


def test_openmp_uses_every_simulated_processor(tmp_path):
    ran = simulated(tmp_path, built("openmp", "glibc-static", "-fopenmp"), cpus=7)
    assert ran.out.split() == [str(100000 * 100001 // 2).encode(), *[b"7"] * 4]
    assert ran.result.threads == 7


@pytest.mark.parametrize("how", ["many", "crowd"])
def test_there_may_be_far_more_threads_than_processors(tmp_path, how):
    ran = simulated(tmp_path, built("mishaps"), how, 200, cpus=1)
    assert (ran.status, ran.result.threads) == (0, 201)


def test_processors_run_side_by_side_in_simulated_time(tmp_path):
    one, four = (simulated(tmp_path, built("mishaps"), "race", cpus=cpus).result for cpus in (1, 4))
    assert one.cycles == pytest.approx(one.instructions, rel=0.05)
    assert four.cycles == pytest.approx(one.cycles / 4, rel=0.1)


@pytest.mark.parametrize("cpus", [1, 2])
def test_a_thread_that_spins_lets_the_others_run(tmp_path, cpus):
    assert simulated(tmp_path, built("mishaps"), "spin", cpus=cpus).status == 0


@pytest.mark.parametrize(("cpu", "said"), [(2, b"0 2"), (4, b"-1 0")])
def test_a_thread_can_be_pinned_to_a_processor_that_exists(tmp_path, cpu, said):
    assert simulated(tmp_path, built("mishaps"), "pin", cpu).out == said


@pytest.mark.parametrize("case", ["chance", "race"])
def test_runs_repeat(tmp_path, case):
    first, second = (simulated(tmp_path, built("mishaps"), case, cpus=3) for _ in range(2))
    assert first.out == second.out != b""
    assert (first.result.instructions, first.result.cycles) == (second.result.instructions, second.result.cycles)


def test_a_day_of_sleep_takes_no_processor_time(tmp_path):
    assert simulated(tmp_path, built("mishaps"), "sleep").out == b"86400.000 0.000"


@pytest.mark.parametrize(
    ("case", "waits"),
    [
        (
            "mutexes",
            ["1000 .* the mutex at .*second.*thread 1001 holds", "1001 .* the mutex at .*first.*thread 1000 holds"],
        ),
        ("join", ["1000 .* waits for thread 1001 to end", "1001 .* the mutex"]),
        ("pipe", [r"1000\) waits for mishaps \(process 1001\) to end", r"1001\) waits for input from pipe.* 1000\)"]),
    ],
)
def test_a_deadlock_says_who_waits_for_what(tmp_path, case, waits):
    result = simulated(tmp_path, built("mishaps", "glibc-static"), case).result
    assert result.outcome == "deadlock"
    for line, expected in zip(result.stop.splitlines()[1:], waits, strict=True):
        assert re.search(expected, line)


def test_a_process_that_is_left_waiting_in_the_background_is_no_deadlock(tmp_path):
    assert simulated(tmp_path, built("mishaps"), "orphan").result.outcome == "finished"
