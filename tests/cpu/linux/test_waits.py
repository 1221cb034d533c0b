"""Waiting on a clock costs little, and waiting for ever on a file's lock is a deadlock."""

import fcntl
import threading
from signal import SIGXCPU

import pytest

from tests.cpu.linux.running import simulated
from tests.cpu.linux.toolchains import CROSS, built


def run(folder, way, toolchain="glibc-static", cpus=4):
    return simulated(folder, built("waits", toolchain), way, cpus=cpus)


@pytest.mark.parametrize(
    ("clock", "toolchain"),
    [
        *((clock, "glibc-static") for clock in ("monotonic", "processor", "seconds", "yielding", "cycles")),
        *(pytest.param("monotonic", each, marks=pytest.mark.thorough) for each in ("i386-static", *CROSS)),
    ],
)
def test_twenty_seconds_pass_in_few_instructions_and_end_on_time(tmp_path, clock, toolchain):
    ran = run(tmp_path, clock, toolchain)
    assert 1000 <= int(ran.out) <= 1004
    assert ran.result.instructions < 20_000_000


def test_a_loop_that_counts_its_passes_makes_them_all(tmp_path):
    """Each takes a call of 1 us and less than a hundred cycles of 1 ns."""
    assert 5000 / 1.1 < int(run(tmp_path, "counting").out) <= 5000


@pytest.mark.parametrize("cpus", [1, 2])
def test_a_wait_for_another_thread_does_not_time_out_early(tmp_path, cpus):
    ran = run(tmp_path, "watching", cpus=cpus)
    assert (ran.out, ran.result.simulated_seconds < 0.1) == (b"1\n", True)


def test_the_limit_on_processor_time_counts_waiting_on_a_clock_but_not_sleep(tmp_path):
    result = run(tmp_path, "limit").result
    assert (result.programs[0].signal, result.simulated_seconds) == (SIGXCPU, pytest.approx(6, abs=0.02))


def test_processes_that_wait_for_each_others_locks_are_a_deadlock(tmp_path):
    result = run(tmp_path, "locks").result
    assert result.outcome == "deadlock"
    assert result.stop.splitlines()[1:] == [
        f"  waits (process 1000) waits for a lock on {tmp_path}/second, held by waits (process 1001)",
        f"  waits (process 1001) waits for a lock on {tmp_path}/first, held by waits (process 1000)",
    ]


def test_a_lock_that_is_held_outside_is_waited_for(tmp_path):
    built("waits", "glibc-static")
    with (tmp_path / "first").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        threading.Timer(0.5, fcntl.flock, [file, fcntl.LOCK_UN]).start()
        assert run(tmp_path, "outside").out == b"0\n"
