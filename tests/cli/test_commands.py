"""`run`, `time` and `disasm`, as a user meets them."""

import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

KERNELS = """\
kernel void double_up(global int *data)
{
    data[get_global_id(0)] *= 2;
}
kernel void endless(volatile global int *flag)
{   ulong tries = 0;  // which could run out, so it is no deadlock
    while (!*flag && ++tries) {}
}
"""
DUMP = "\nArgument 'data': 16 bytes\n" + "".join(f"  data[{n}] = {2 * n}\n" for n in range(4)) + "\n"
COMMAND = [sys.executable, "-m", "lanewise"]
BOTH = pytest.mark.parametrize("command", ["run", "time"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cl").write_text(KERNELS)
    (tmp_path / "good.sim").write_text("k.cl double_up 4 1 1 2 1 1 <size=16 range=0:1:3 dump>")
    (tmp_path / "overrun.sim").write_text("k.cl double_up 6 1 1 2 1 1 <size=16 range=0:1:3 dump>")
    (tmp_path / "endless.sim").write_text("k.cl endless 128 1 1 64 1 1 <size=4 fill=0 dump>")
    return tmp_path


def lanewise(*arguments):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@BOTH
def test_results_go_to_standard_output_and_the_rest_does_not(folder, command):
    done = lanewise(command, "good.sim", "--json", "out.json", "--set", "gpu.compute_units=8")
    assert (done.returncode, done.stdout) == (0, DUMP)
    assert "data[get_global_id(0)] *= 2;" in done.stderr
    document = json.loads((folder / "out.json").read_text())
    assert (document["schema"], document["findings"], document["machine"]["gpu"]["compute_units"]) == (1, [], 8)
    (launch,) = document["launches"]
    assert launch["kernel"] == "double_up" and launch["host_seconds"] > 0
    assert launch["lane_instructions"] == 2 * launch["wavefront_instructions"] > 0
    assert ("cycles" in launch) == (command == "time")
    if command == "time":
        assert sum(launch["slots"].values()) == launch["issue_slots"] == 8 * launch["cycles"]


@BOTH
def test_an_overrun_is_a_finding_and_status_1(folder, command):
    done = lanewise(command, "overrun.sim", "--json", "out.json")
    assert (done.returncode, done.stdout) == (1, DUMP)
    assert "k.cl:3: kernel double_up: work-item (4, 0, 0) reads 4 bytes at offset 16 of buffer 'data'" in done.stderr
    findings = json.loads((folder / "out.json").read_text())["findings"]
    assert [[each[key] for key in ("kind", "file", "line", "count")] for each in findings] == [
        ["out-of-bounds", "k.cl", 3, 2]
    ] * 2


def test_a_fault_prints_no_results(folder):
    (folder / "far.sim").write_text("k.cl double_up 4096 1 1 64 1 1 <size=16 fill=1 dump>")
    done = lanewise("run", "far.sim")
    assert (done.returncode, done.stdout) == (1, "") and "work-item (1028, 0, 0) reads" in done.stderr


def test_json_on_a_redirected_standard_output_loses_nothing(folder):
    (folder / "log").write_text("before\n")
    with (folder / "log").open("a") as log:
        subprocess.run([*COMMAND, "run", "good.sim", "--json", "/dev/stdout"], stdout=log, check=True)
    assert json.loads((folder / "log").read_text().removeprefix("before\n" + DUMP))["schema"] == 1


def test_closed_streams_are_no_error():
    assert subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *COMMAND, "run", "good.sim"]).returncode == 0


@BOTH
def test_a_limit_is_status_1(command):
    done = lanewise(command, "endless.sim", "--max-instructions", "500")
    assert done.returncode == 1 and "k.cl:7: kernel endless: reached the limit of 500 instructions" in done.stderr


@BOTH
def test_a_long_run_shows_progress_on_a_terminal_and_stops_on_ctrl_c(command):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(
        [*COMMAND, command, "endless.sim", "--max-seconds", "60"], stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        while b"work-groups" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        while b"while (!*flag" not in shown.partition(b"interrupted")[2]:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 130
    assert re.search(rb"k.cl:7: kernel endless: interrupted, with wavefront 0 of work-group", shown)


def test_trace_isa_lists_what_disasm_shows():
    code = [
        line.split(";")[0].strip()
        for line in lanewise("disasm", "k.cl", "--kernel", "double_up").stdout.splitlines()[3:]
    ]
    done = lanewise("run", "good.sim", "--trace-isa")
    listed = re.findall(r"^\((\d),0,0\) w0 0000000000000003 \w+: (.*?)(?:  \[.*)?$", done.stderr, re.MULTILINE)
    assert listed == [(group, text) for group in "01" for text in code]
    assert done.stdout == DUMP and " + 4 * lane]" in done.stderr


def test_disasm_interleaves_source_lines():
    assert "; k.cl:3  data[get_global_id(0)] *= 2;" in lanewise("disasm", "k.cl", "--source").stdout


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("run missing.sim", "missing.sim: cannot be read"),
        ("time good.sim --set gpu.compute_unit=3", "gpu.compute_units"),
        ("run good.sim --json nowhere/out.json", "its folder does not exist"),
        ("run k.cl", "is a program, not a .sim file"),
        (f"run good.sim --json {'x' * 300}", "cannot be written"),
        ("run good.sim --json k.cl", "would be overwritten"),
        ("run good.sim --max-cycles 5", "counts no cycles"),
        ("run good.sim --max-seconds 0", "above 0"),
        ("disasm k.cl --kernel double", "Did you mean double_up?"),
    ],
)
def test_unusable_input_is_status_2(folder, arguments, words):
    done = lanewise(*arguments.split())
    assert done.returncode == 2 and words in done.stderr
    assert (folder / "k.cl").read_text() == KERNELS
