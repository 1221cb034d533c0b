"""OpenCL programs under `run --cpu` and `check --cpu`."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lanewise.compiler.target import HEADER
from lanewise.hosts.opencl import library
from tests import outside
from tests.hosts.opencl.guests.expected import EVERYTHING, output_of


def test_copies_maps_callbacks_threads_printf_forks_and_signals_work(on_cpu):
    done = on_cpu("run", EVERYTHING)
    assert (done.status, done.out) == (0, output_of(EVERYTHING))
    assert not done.json["cpu"]["warnings"]


def test_the_hosts_own_platforms_stay_out_of_sight(command, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", "/nowhere")
    done = command("run", "--cpu", "--", outside.program("clinfo"), "--list")
    assert (done.out.count("Platform #"), done.out.count("Device #")) == (1, 1)
    assert "Lanewise" in done.out


@pytest.mark.parametrize("is_installed", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_a_musl_program_needs_no_loader(command, tmp_path, is_installed):
    """musl does not look where glibc's libOpenCL is. It may find the library that `lanewise icd` installs."""
    library.install(tmp_path)
    (tmp_path / "CL").symlink_to(outside.file("/usr/include/CL"))
    (tmp_path / HEADER.name).symlink_to(HEADER)
    source, flags = Path(__file__).with_name("host.c"), [f"-I{tmp_path}", f"-L{tmp_path}", "-l:libOpenCL.so.1"]
    flags += [f"-Wl,-rpath,{tmp_path}"] * is_installed
    subprocess.run([outside.program("musl-gcc"), "-w", source, "-o", tmp_path / "host", *flags], check=True)
    assert command("run", "--cpu", "--", tmp_path / "host", "callbacks", "forks").out == output_of("callbacks forks")


def test_the_callback_thread_does_not_keep_a_program_alive(on_cpu):
    assert on_cpu("run", "outlives").json["cpu"]["programs"][0]["exit_status"] == 0


def test_waiting_for_an_event_that_nobody_sets_is_a_deadlock(on_cpu):
    done = on_cpu("run", "deadlocks")
    assert done.status == 1
    assert "waits for clFinish to return" in done.err


def test_the_program_hears_of_a_kernels_fault_and_its_queue_stays_usable(on_cpu):
    done = on_cpu("run", "strays")
    assert (done.status, done.out) == (1, "-5\n" + output_of("copies"))
    assert "input.cl:5" in done.err


@pytest.mark.parametrize("part", ["mispoints", "misasks"])
def test_a_bad_pointer_is_a_fault(on_cpu, part):
    done = on_cpu("run", part)
    assert (done.status, done.json["cpu"]["programs"][0]["signal"]) == (1, signal.SIGSEGV)
    assert "is not there, is too small or is read-only, at 0x1230" in done.err


def test_check_finds_a_race_in_a_launch_that_nobody_waits_for(on_cpu):
    done = on_cpu("check", "races")
    assert (done.status, [(each["kind"], each["line"]) for each in done.json["findings"]]) == (1, [("data-race", 6)])


@pytest.mark.thorough
@pytest.mark.parametrize("mode", ["run", "time"])
def test_ctrl_c_stops_a_kernel_that_never_ends(host, mode):
    with subprocess.Popen(
        [sys.executable, "-m", "lanewise", mode, "--cpu", "--", host, "hangs"],
        **dict.fromkeys(("stdout", "stderr"), subprocess.PIPE),
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "launching\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


def test_check_finds_commands_that_the_program_has_seen_finish_before_their_rivals_start(on_cpu):
    findings = on_cpu("check", "copies callbacks forgets").json["findings"]
    assert sorted(each["cause"] for each in findings) == ["host-write", "unordered-commands"]
