"""Whole programs that use the host API. Each checks its own values, and exits with 3 if one is wrong."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lanewise.hosts.hip import handshakes
from lanewise.hosts.runtime.processes import Site
from tests import outside

pytestmark = pytest.mark.thorough
PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    outside.program("g++")
    folder = tmp_path_factory.mktemp("hip")

    def build(name):
        if not (folder / name).exists():
            command = "hipcc", "-O1", PROGRAMS / f"{name}.hip", "-o", folder / name, "-lpthread"
            subprocess.run([sys.executable, "-m", "lanewise", *command], check=True)
        return folder / name

    return build


def cases_of(name):
    return re.findall(r"^CASE\((\w+)\)", (PROGRAMS / f"{name}.hip").read_text(), re.MULTILINE)


def line_of(mark):
    lines = (PROGRAMS / "mistakes.hip").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def finished(output):
    return re.findall(r"^(\w+): done$", output, re.MULTILINE)


@pytest.fixture
def findings(command, built, tmp_path):
    def findings(case, *options):
        done = command("check", "--json", tmp_path / "result.json", *options, "--", built("mistakes"), case)
        assert (done.status, finished(done.out)) == (1, [case]), done
        return json.loads((tmp_path / "result.json").read_text())["findings"], done.err

    return findings


@pytest.mark.parametrize(
    ("way", "machine", "device"),
    [
        (["run"], [], "Lanewise mi300x, gfx942, 304 multiprocessors, warps of 64"),
        (["time"], ["--machine", "mi300a"], "Lanewise mi300a, gfx942, 228 multiprocessors, warps of 64"),
        (["time"], ["--machine", "rx7900xtx"], "Lanewise rx7900xtx, gfx1100, 48 multiprocessors, warps of 32"),
        (["check", "--leaks"], ["--set", "gpu.compute_units=38"], "Lanewise mi300x, gfx942, 38 multiprocessors"),
        (["check"], ["--machine", "mi300a"], "Lanewise mi300a"),
    ],
)
def test_one_executable_runs_on_any_machine_under_every_command(command, built, way, machine, device):
    done = command(*way, *machine, "--", built("correct"))
    assert (done.status, finished(done.out)) == (0, cases_of("correct")), done
    assert done.out.startswith(device)


@pytest.mark.parametrize(
    ("way", "cases"),
    [
        ("run", ["arguments", "managed_pointers", "registered", "symbols", "host_functions", "captured_graph"]),
        ("time", ["managed_pointers", "captured_graph"]),
    ],
)
def test_it_runs_on_the_simulated_cpu(command, built, way, cases):
    done = command(way, "--cpu", "--", built("correct"), *cases)
    assert (done.status, finished(done.out)) == (0, cases), done


@pytest.mark.parametrize("way", ["run", "time", "check"])
def test_the_less_common_calls(command, built, tmp_path, way):
    slow = "--set", "gpu.clock_mhz=1", "--set", "gpu.compute_units=38"  # Kernels wait for some milliseconds.
    small = "--set", f"memory.size_bytes={64 << 20}"
    done = command(way, *slow, *small, "--json", tmp_path / "result.json", "--", built("calls"))
    assert finished(done.out) == cases_of("calls"), done
    findings = json.loads((tmp_path / "result.json").read_text()).get("findings", [])
    assert {finding["kind"] for finding in findings} == ({"api"} if way == "check" else set())


def test_by_itself_it_starts_a_simulator(built):
    variables = {**os.environ, "LANEWISE_MACHINE": "w7800"}
    done = subprocess.run([built("correct"), "properties", "arguments"], env=variables, capture_output=True, text=True)
    assert (done.returncode, finished(done.stdout)) == (0, ["properties", "arguments"])
    assert "gfx1100" in done.stdout
    assert "4 launches of 3 kernels" in done.stderr


def test_events_give_the_time_of_the_report(command, built, tmp_path):
    done = command("time", "--json", tmp_path / "result.json", "--", built("mistakes"), "timed_by_events")
    (launch,) = json.loads((tmp_path / "result.json").read_text())["launches"]
    assert float(done.out.split()[0]) == pytest.approx(launch["cycles"] / 2100e3, abs=1e-6)


def test_bad_arguments_get_hips_errors(command, built):
    done = command("run", "--", built("mistakes"), "refusals")
    assert (done.status, done.out) == (0, "refusals: done\n")


def test_a_call_that_we_lack_fails_by_name(command, built):
    done = command("run", "--", built("mistakes"), "lacking_call")
    assert finished(done.out) == ["lacking_call"]
    assert "calls hipGraphicsUnregisterResource, which Lanewise lacks" in done.err


@pytest.mark.parametrize("way", ["run", "time"])
def test_a_kernels_failure_sticks_until_a_reset(command, built, way):
    done = command(way, "--", built("mistakes"), "sticky_fault", "failed_assertion")
    assert (done.status, finished(done.out)) == (1, ["sticky_fault", "failed_assertion"]), done
    assert "physics::step<int>" in done.err


def test_a_kernel_and_a_program_that_wait_for_each_other_are_a_deadlock(command, built, monkeypatch):
    monkeypatch.setattr(handshakes, "PATIENCE_SECONDS", 0.5)
    done = command("run", "--json", "-", "--", built("mistakes"), "flag_never_set")
    assert (done.status, finished(done.out)) == (1, ["flag_never_set"])
    assert '"outcome": "deadlock"' in done.out


def test_a_launch_that_is_put_off_starts_if_the_program_only_polls(command, built, monkeypatch):
    monkeypatch.setattr(Site, "silent_seconds", 0.2)
    done = command("time", "--", built("mistakes"), "polled_result")
    assert (done.status, finished(done.out)) == (0, ["polled_result"])


def test_the_host_can_use_device_memory_only_where_there_is_one_memory(command, built):
    program = "--", built("mistakes"), "device_pointer_on_host"
    assert command("run", "--machine", "mi300a", *program).status == 0
    done = command("run", *program)
    assert done.status == 139
    assert "On mi300x, the host cannot use memory from hipMalloc" in done.err


def test_a_failing_call_has_its_stack(findings):
    (finding,), text = findings("ignored_error")
    stack = [(frame["function"], frame["line"]) for frame in finding["calls"][0]["stack"]]
    assert stack[:2] == [("upload", line_of("too long")), ("ignored_error", line_of("upload"))]
    assert stack[-1][0] == "main"
    assert f"mistakes.hip:{line_of('too long')}: api: hipMemcpy failed with hipErrorInvalidValue: 20 bytes" in text


def test_a_suppression_and_sarif_know_where_a_call_was_made(command, built, tmp_path):
    program = "--", built("mistakes"), "ignored_error"
    command("check", "--sarif", tmp_path / "log.sarif", *program)
    (result,) = json.loads((tmp_path / "log.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == line_of("too long")
    entry = 'kind = "api"\nfunction = "upload"\nfile = "*mistakes.hip"'
    (tmp_path / "known.toml").write_text(f"format = 1\n[[suppress]]\n{entry}\n")
    assert command("check", "--suppressions", tmp_path / "known.toml", *program).status == 0


def test_a_race_between_streams_names_both_calls(findings):
    (finding,), text = findings("unordered_streams")
    sides = [(call["function"], call["kernel"], call["stack"][0]["line"]) for call in finding["calls"]]
    launch = "hipLaunchKernel", "physics::step<int>", line_of("first launch")
    assert sides == [("hipMemsetAsync", "", line_of("second fill")), launch]
    assert (finding["location"]["offset"], finding["location"]["access_bytes"]) == (0, 64)
    assert "hipStreamWaitEvent" in text


@pytest.mark.parametrize(
    ("case", "cause", "mark"),
    [
        ("early_read", "host-read", "download"),
        ("early_write", "host-write", "managed launch"),
        ("unwritten_managed", "uninitialized-branch", "decision"),
        ("unwritten_copy", "uninitialized-branch", "decision"),
    ],
)
def test_what_the_host_does_or_leaves_undone_is_found(findings, case, cause, mark):
    assert [(each["cause"], each["line"]) for each in findings(case)[0]] == [(cause, line_of(mark))]


def test_memory_that_no_parameter_names_goes_by_where_it_was_allocated(findings):
    (finding,), _ = findings("stored_overrun")
    assert re.search(
        rf"offset 32 of the memory from hipMalloc at \S*mistakes.hip:{line_of('small')}\b", finding["message"]
    )


def test_leaks_are_reported_on_request(command, built, findings):
    assert command("check", "--", built("mistakes"), "leak").status == 0
    (finding,), _ = findings("leak", "--leaks")
    assert finding["message"] == "the program never frees 300 bytes in 3 allocations from hipHostMalloc."
    assert finding["line"] == line_of("leak")


@pytest.mark.parametrize("way", [["run"], ["check"], ["time", "--machine", "w7800"]])
def test_textures_surfaces_and_cooperative_launches(command, built, way):
    cases = cases_of("device")[:-2]
    done = command(*way, "--", built("device"), *cases)
    assert (done.status, finished(done.out)) == (0, cases), done


def test_bad_textures_and_failed_assertions_give_hips_errors(command, built):
    cases = cases_of("device")[-2:]
    done = command("run", "--", built("device"), *cases)
    assert finished(done.out) == cases, done
    assert "void insist(int): Device-side assertion `number == 1' failed." in done.err
