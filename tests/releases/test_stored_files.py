"""What users stored with a release opens whole, and what they wrote from its manual still runs.

Each folder holds files that its release made from k.cl and k.sim, programs written from its manual, and as `.expected`
what that release printed. They are never made again.
"""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.compiler import units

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


def test_a_machine_file(command):
    assert is_within(
        tomllib.loads(Path("machine.toml").read_text()), tomllib.loads(command("machines", "machine.toml").out)
    )
    assert command("time", "k.sim", "--machine", "machine.toml").out == Path("k.expected").read_text()


def test_a_result(command):
    assert command("time", "k.sim", "--json", "new.json").status == 0
    old, new = (json.loads(Path(name).read_text()) for name in ("result.json", "new.json"))
    assert fields_of(old) - fields_of(new) == set()
    assert command("view", "result.json", "new.json", "--html", "both.html").status == 0
    assert command("view", "result.json", "--html", "old.html").status == 0


def test_a_sweep_folder(command):
    before = {path: path.read_bytes() for path in Path("study/points").iterdir()}
    table = Path("study/results.csv").read_text()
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


def test_a_program_binary():
    unit = units.from_binary(Path("program.bin").read_bytes())
    assert values_of(units.build(unit, units.Settings("", Path.cwd(), None)).executable) == SCALED


def test_a_mini_program(command):
    Path("in.hex").write_text("".join(f"{word:08x}\n" for word in range(256)))
    dumped = command("minigpu", "--prog", "mini.hex", "--in", "in.hex", "--block", "2", "--dump", "256:2").out
    assert [int(line.split()[0], 16) for line in dumped.splitlines() if line[0] not in "#@"] == [128, 130]


def test_a_plugin(command):
    assert command("run", "k.sim", "--plugin", "plugin.py").out == Path("plugin.expected").read_text()


def test_a_script_with_its_policies():
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == Path("script.expected").read_text(), done.stderr
