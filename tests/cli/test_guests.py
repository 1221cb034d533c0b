"""`lanewise run --cpu`."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.cpu.linux.toolchains import built


@pytest.fixture
def run(command):
    return lambda *words, options=(): command("run", "--cpu", *options, "--", built("mishaps"), *words)


@contextmanager
def started(*words):
    with subprocess.Popen(
        [sys.executable, "-m", "lanewise", "run", "--cpu", "--", built("mishaps"), *words],
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()  # or a test that fails would wait for a program that never ends


def test_arguments_and_output_pass_through_and_the_report_goes_to_standard_error(run):
    done = run("echo", "a b", "", "--cpu")
    assert (done.status, done.out) == (0, "[a b][][--cpu]")
    assert done.err.startswith("mishaps: exited with status 0 after ")


@pytest.mark.parametrize(("words", "status"), [(("exit", 42), 42), (("abort",), 128 + signal.SIGABRT)])
def test_the_programs_own_failure_passes_through(run, words, status):
    assert run(*words).status == status


def test_several_programs_run_at_once_and_the_first_failure_is_the_status(run, tmp_path):
    others = [word for status in (3, 4) for word in (":::", built("mishaps"), "exit", status)]
    done = run("exit", 0, *others, options=["--num-cpus", 2, "--json", tmp_path / "out.json"])
    document = json.loads((tmp_path / "out.json").read_text())
    cpu = document["cpu"]
    assert (done.status, [each["exit_status"] for each in cpu["programs"]]) == (3, [0, 3, 4])
    assert cpu["instructions"] == sum(each["instructions"] for each in cpu["programs"]) > 0
    assert (cpu["cpus"], cpu["system_calls"]["exit_group"], document["launches"]) == (2, 3, [])


def test_a_program_is_found_on_the_path(command, monkeypatch):
    monkeypatch.setenv("PATH", str(built("mishaps").parent), prepend=os.pathsep)
    assert command("run", "--cpu", "--", "mishaps", "exit", 5).status == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", "no-such-program"], "not on the PATH"),
        (["--", "./absent"], "No such file"),
        (["--", __file__], "chmod +x"),
        (["--", "true", ":::"], "on each side"),
        (["kernel.sim"], "--cpu takes a program"),
        (["--num-cpus", 100000, "--", "true"], "cpu.cores"),
    ],
)
def test_unusable_input(command, words, message):
    done = command("run", "--cpu", *words)
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize("library", ["unicorn", "capstone", "greenlet"])
def test_a_missing_library_is_met_with_the_way_to_install_it(command, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    done = command("run", "--cpu", "--", "true")
    assert done.status == 2 and "pip install '.[cpu]'" in done.err


def test_an_unknown_call_fails_with_one_warning_that_names_it(run):
    done = run("unknown")
    assert (done.status, done.out, done.err.count("warning: the system call swapoff")) == (0, "111", 1)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("null", ["write to unmapped address 0x0 at 0x", "store_through+", "mov dword ptr [rax], 1"]),
        ("wild", ["jump to unmapped address 0x1230", "return address is", "(main+"]),
        ("avx", ["AVX", "main+", "vaddps"]),
        ("overflow", ["descend+", "stack has overflowed"]),
    ],
)
def test_a_fault_is_reported_with_its_address_symbol_and_instruction(run, case, words):
    done = run(case)
    assert done.status == 1
    assert [word for word in words if word not in done.err] == []


def test_processors_are_dealt_out_to_cores_in_turn_as_timing_has_them(command):
    files = [f"/sys/devices/system/cpu/cpu4/topology/{name}" for name in ("core_id", "thread_siblings_list")]
    assert command("run", "--cpu", "--num-cpus", 3, "--set", "cpu.threads=2", "--", "cat", *files).out == "1\n1,4\n"


def test_a_childs_fault_is_reported_and_left_to_its_parent(run):
    done = run("child-faults")
    assert (done.status, "store_through" in done.err) == (signal.SIGSEGV, True)


@pytest.mark.parametrize(("limit", "value"), [("instructions", 100_000), ("seconds", 0.2)])
def test_a_limit_stops_the_run_and_says_where(run, tmp_path, limit, value):
    done = run("forever", options=[f"--max-{limit}", value, "--json", tmp_path / "out.json"])
    cpu = json.loads((tmp_path / "out.json").read_text())["cpu"]
    assert (done.status, cpu["outcome"]) == (1, f"max-{limit}")
    assert "(process 1000) is at 0x" in done.err
    assert limit == "seconds" or value <= cpu["instructions"] < value + 100


def test_standard_input_may_arrive_bit_by_bit():
    with started("copy") as process:
        print("first", file=process.stdin, flush=True)
        assert process.stdout.readline() == "first\n"
        assert process.communicate("second", timeout=60)[0] == "second"


@pytest.mark.parametrize(
    ("case", "status"),
    [("forever", 130), *(pytest.param(*each, marks=pytest.mark.thorough) for each in [("polite", 0), ("deaf", 130)])],
)
def test_ctrl_c_goes_to_the_program_and_a_second_one_kills_it(case, status):
    with started(case) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        if case == "deaf":
            time.sleep(0.5)
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out == "goodbye\n", "x86-64 instructions" in err) == (status, case == "polite", True)
