"""What users stored with a release opens whole, and what they wrote from its manual still runs.

Each folder holds files that its release made from k.cl, k.sim and mini.s, programs written from its manual, and as
`.expected` what that release printed. `manual/` has the first Python example of each page, word for word. None of them
is ever made again.
"""

import json
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.sweeps.folder import Folder
from tests.report.viewer.pages import data_in

RELEASES = [path for path in Path(__file__).parent.iterdir() if path.name[0].isdigit()]
SCALED = [0, 3, 7, 11, 15, 18, 22, 26]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name, autouse=True)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))


def values_of(program):
    values = np.arange(0, 80, 10, dtype=np.int32)
    lanewise.run(program["scale"], 8, 4, values, np.zeros(1, np.int32), 4)
    return values.tolist()


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def fields_of(document, path=""):
    """Tables that go by mnemonic or by cause hold data, and not fields."""
    if isinstance(document, list):
        return {field for each in document for field in fields_of(each, path)}
    if not isinstance(document, dict) or path.endswith((".opcodes", ".slots")):
        return {path}
    return {field for key, value in document.items() for field in fields_of(value, f"{path}.{key}")}


def words_in(dumped):
    return [int(line.split()[0], 16) for line in dumped.splitlines() if line[0] not in "#@"]


def viewed(command, *names):
    assert command("view", *names, "--html", "page.html").status == 0
    return data_in(Path("page.html").read_text())


def test_a_machine_file(command):
    assert is_within(
        tomllib.loads(Path("machine.toml").read_text()), tomllib.loads(command("machines", "machine.toml").out)
    )
    assert command("time", "k.sim", "--machine", "machine.toml").out == Path("k.expected").read_text()


def test_a_result(command):
    assert command("time", "k.sim", "--json", "new.json").status == 0
    old, new = (json.loads(Path(name).read_text()) for name in ("result.json", "new.json"))
    assert fields_of(old) - fields_of(new) == set()
    [alone], both = viewed(command, "result.json")["runs"], viewed(command, "result.json", "new.json")
    [launch], [profile] = old["launches"], alone["profiles"]
    assert (profile["cycles"], profile["slots"]) == (launch["cycles"], launch["slots"])
    assert [part["line"] for part in profile["parts"]] == [line["line"] for line in launch["lines"]]
    assert profile["core"] == both["runs"][1]["profiles"][0]["core"]
    assert (both["runs"][0], both["changes"]) == (alone, [])  # A field that was not there yet is no change.


def test_a_result_of_mini(command):
    flags = "--block", "4", "--warp-size", "2", "--memory-words", "32"
    assert command("minigpu", "--prog", "mini.s", *flags, "--json", "new.json").status == 0
    old, new = (json.loads(Path(name).read_text()) for name in ("mini.json", "new.json"))
    del old["launches"][0]["host_seconds"]
    assert is_within(old, new)
    [alone], both = viewed(command, "mini.json")["runs"], viewed(command, "mini.json", "new.json")
    [profile] = alone["profiles"]
    assert (profile["shape"], profile["cycles"]) == ("4 threads in CTAs of 4", 248)
    assert "2 of 32 warps on the SM" in profile["verdict"]
    assert profile["causes"]["local_memory"]["name"] == "shared memory"
    assert ([run["profiles"] for run in both["runs"]], both["changes"]) == ([[profile]] * 2, [])


def test_a_sweep_folder(command):
    before = {path: path.read_bytes() for path in Path("study/points").iterdir()}
    table = Path("study/results.csv").read_text()
    for stored in map(json.loads, before.values()):
        [record] = Folder(Path("study")).records_of(stored["point"])
        assert (record.status, record.figures) == ("ok", stored["figures"])
    done = command("sweep", "k.sim", "--vary", "gpu.compute_units=1,2", "--out", "study", "--workers", "1")
    assert done.status == 0
    assert "changed, so 2 points must run again" in done.err  # It has read them, and sees that Lanewise is another.
    assert {path: path.read_bytes() for path in before} == before
    assert Path("study/earlier/1/results.csv").read_text() == table


def test_suppressions(command):
    assert command("check", "k.sim").status == 1
    assert command("check", "k.sim", "--suppressions", "suppressions.toml").status == 0


def test_a_code_object():
    assert values_of(lanewise.compile(Path("k.hsaco"))) == SCALED


@pytest.mark.parametrize("name", ["program.bin", "k.hsaco"])
def test_a_program_binary(command, name):
    assert command("run", "--", sys.executable, "host.py", name).out == f"{SCALED}\n"


def test_a_mini_program(command):
    Path("in.hex").write_text("".join(f"{word:08x}\n" for word in range(256)))
    dumped = command("minigpu", "--prog", "mini.hex", "--in", "in.hex", "--block", "2", "--dump", "256:2").out
    assert words_in(dumped) == [128, 130]


def test_a_mini_program_in_assembly(command):
    Path("in.hex").write_text("5\n6\n7\n8\n")
    dumped = command("minigpu", "--prog", "mini.s", "--in", "in.hex", "--block", "4", "--dump", "16:4").out
    assert words_in(dumped) == [6, 100_007, 8, 100_005]


def test_a_plugin(command):
    assert command("run", "k.sim", "--plugin", "plugin.py").out == Path("plugin.expected").read_text()


@pytest.mark.parametrize("name", ["script", "tour", "cycles"])
def test_a_script_prints_what_it_did(name):
    done = subprocess.run([sys.executable, f"{name}.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, Path(f"{name}.expected").read_text()), done.stderr


def test_the_examples_of_the_manual():
    def after(page):
        return runpy.run_path(f"manual/{page}.py")

    assert after("python")["y"][:3].tolist() == [1, 3, 5]
    assert np.allclose(after("images")["small"], 51 / 255)
    assert after("mini_python")["memory"][:6].tolist() == [0, 1, 7, 2, 5, 8]
    assert after("machines")["machine"].memory.l2.banks == 12


def test_the_sweep_of_the_manual():
    result = runpy.run_path("manual/sweeps.py")["result"]
    rows = [(row["gpu.compute_units"], row["status"]) for row in result.rows]
    assert rows == [(1, "ok"), (1, "ok"), (2, "ok"), (2, "ok")]
    assert (len(result.csv.splitlines()), "<svg" in result.svg) == (5, True)


def test_the_policies_of_the_manual_for_the_cpu():
    settings = {
        "cpu.branches.predictor": "manual/cpu_timing.py:LastOutcome",
        "fused.split": "manual/heterogeneous.py:SpareTheTail",
    }
    values, scale = np.arange(512, dtype=np.int32), lanewise.compile(Path("k.cl"))["scale"]
    arguments = values, np.zeros(1, np.int32), 4
    result = lanewise.time(scale, 512, 64, *arguments, machine="apu", device="fused", compare=False, settings=settings)
    assert result.cpu.work_groups >= 4
    assert np.array_equal(values, np.arange(512) * 3 // 8)
