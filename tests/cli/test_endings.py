"""A command is never silent about a launch that does not end, and reports when it is told to stop."""

import json
import signal
import subprocess
import sys

import pytest

from lanewise.system import bulletin

KERNELS = """\
kernel void locked(volatile global int *lock) {
    while (atomic_xchg(lock, 1)) {}
    atomic_xchg(lock, 0);
}
kernel void overruns(volatile global int *flag) {
    flag[1] = 1;
    for (ulong tries = 1; tries && !*flag; tries++) {}
}
"""
LANEWISE = [sys.executable, "-m", "lanewise"]
OVERRUN = "k.cl:6: kernel overruns: work-item (0, 0, 0) writes 4 bytes at offset 4 of buffer 'flag'"
THOROUGH = pytest.mark.thorough


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cl").write_text(KERNELS)
    (tmp_path / "locked.sim").write_text("k.cl locked 64 1 1 64 1 1 <size=4 fill=0 dump>")
    (tmp_path / "overruns.sim").write_text("k.cl overruns 1 1 1 1 1 1 <size=4 fill=0 dump>")
    (tmp_path / "long.s").write_text("li r1, 1\ntop: add r1, r1, 1\nbnz r1, top\nexit\n")
    return tmp_path


@pytest.mark.parametrize(
    "words", ["run", "check", "time", *(pytest.param(each, marks=THOROUGH) for each in ["run --trace-isa"])]
)
def test_a_deadlock_is_status_1_and_dumps_nothing(command, folder, words):
    done = command(*words.split(), "locked.sim", "--json", "out.json")
    assert (done.status, done.out) == (1, "")
    assert "k.cl:2: kernel locked: deadlocked" in done.err and "a lock that their own wavefront holds" in done.err
    assert json.loads((folder / "out.json").read_text())["launches"][0]["outcome"] == "deadlock"


def test_the_debugger_stops_at_a_deadlock_with_a_prompt():
    typed = "continue\nprint *lock\nquit\n"
    done = subprocess.run([*LANEWISE, "debug", "locked.sim"], input=typed, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert "*lock = 1" in done.stdout.partition("a lock that their own wavefront holds")[2]


@pytest.mark.parametrize(
    ("verb", "number"),
    [("run", signal.SIGTERM), pytest.param("time", signal.SIGTERM, marks=THOROUGH), ("time", signal.SIGHUP)],
)
def test_a_finding_is_shown_while_the_launch_runs_and_a_signal_gives_the_report(folder, verb, number):
    words = [*LANEWISE, verb, "overruns.sim", "--json", "out.json", "--max-seconds", "300"]
    heeding = ["env", "--default-signal"]  # even if the tests run under nohup
    with subprocess.Popen([*heeding, *words], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith(OVERRUN) for line in process.stderr)
        for _ in range(2):  # as `timeout` does
            process.send_signal(number)
        report = process.stderr.read()
    assert process.returncode == 128 + number
    assert "Until it stopped" in report and "k.cl:7: kernel overruns: interrupted" in report
    document = json.loads((folder / "out.json").read_text())
    assert (document["launches"][0]["outcome"], len(document["findings"])) == ("interrupted", 1)


@pytest.mark.parametrize(
    ("words", "place"), [("run overruns.sim", "k.cl:7: kernel overruns"), ("minigpu --prog long.s", "long.s:")]
)
def test_a_launch_that_may_only_be_long_says_once_where_it_is(command, monkeypatch, words, place):
    monkeypatch.setattr(bulletin, "SILENT_SECONDS", 0)
    done = command(*words.split(), "--max-instructions", 3_000_000 if "run" in words else 200_000)
    (note,) = (line for line in done.err.splitlines() if "is still running" in line)
    assert note.startswith(place) and "reached the limit" in done.err


@pytest.mark.parametrize("module", ["click", "numpy"])
@pytest.mark.parametrize(("number", "statuses"), [(signal.SIGINT, [130]), (signal.SIGTERM, [-15, 143])])
def test_a_signal_during_start_up_prints_no_traceback(module, number, statuses):
    script = f"""
import os, sys
sys.addaudithook(lambda event, more: event == "import" and more[0] == {module!r} and os.kill(os.getpid(), {number}))
from lanewise.__main__ import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "run", "locked.sim"], capture_output=True, text=True)
    assert done.returncode in statuses and not done.stderr.strip()
