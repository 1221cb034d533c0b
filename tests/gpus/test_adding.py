"""A family needs its folder, its presets and one line of the registry. This adds that of the manual to a copy."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lanewise

pytestmark = pytest.mark.thorough

EXAMPLES = Path(__file__).parents[2] / "examples"
KERNEL = """kernel void k(global float *a, int last) {
    a[last] = a[0] + a[1];
}
"""
LAUNCH = "k.cl\nk\n1 1 1\n1 1 1\n<size=12 float dump> 1.5 2 0\n<size=4 int> {}\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    package = shutil.copytree(Path(lanewise.__file__).parent, folder / "lanewise")
    shutil.copytree(EXAMPLES / "family", package, dirs_exist_ok=True)
    registry = package / "gpus/__init__.py"
    registry.write_text(registry.read_text().replace("FAMILIES = {", 'FAMILIES = {"island": "island",'))
    (folder / "k.cl").write_text(KERNEL)
    (folder / "right.sim").write_text(LAUNCH.format(2))
    (folder / "wrong.sim").write_text(LAUNCH.format(3))

    def run(command, typed=""):
        return subprocess.run(
            [sys.executable, "-m", "lanewise", *command.split()],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(folder)},
            input=typed,
            capture_output=True,
            text=True,
            check=False,
        )

    run.folder = folder
    return run


def timed(run, options):
    assert run(f"time right.sim --json result.json {options}").returncode == 0
    (launch,) = json.loads((run.folder / "result.json").read_text())["launches"]
    return launch


@pytest.mark.parametrize("command", ["run", "check", "time", "time --sample --html page.html"])
def test_the_commands_work(run, command):
    ran = run(f"{command} right.sim --machine isle")
    assert (ran.returncode, ran.stdout.split()[-1]) == (0, "3.5"), ran.stderr


def test_the_debugger_works(run):
    assert "last = 2" in run("debug right.sim --machine isle", "step\nprint last\ncontinue\n").stdout


def test_findings_are_in_its_words(run):
    assert "islander (0, 0, 0)" in run("check wrong.sim --machine isle").stderr


def test_its_own_field_reaches_its_costs(run):
    usual, slowed = timed(run, "--machine hd7970"), timed(run, "--machine isle --set gpu.float_delay=400")
    assert (slowed["family"], slowed["cycles"]) == ("island", usual["cycles"] + 400)


def test_its_machine_files_load(run):
    (run.folder / "printed.toml").write_text(run("machines isle --set gpu.float_delay=40").stdout)
    (run.folder / "short.toml").write_text('[gpu]\nfamily = "island"\nfloat_delay = 40\n')
    cycles = [timed(run, f"--machine {machine}")["cycles"] for machine in ("isle", "printed.toml", "short.toml")]
    assert cycles[1:] == [cycles[0] + 40] * 2


def test_other_families_lack_its_field(run):
    assert "has no field 'gpu.float_delay'" in run("machines hd7970 --set gpu.float_delay=1").stderr
    assert "Start from the preset isle" in run("machines hd7970 --set gpu.family=island").stderr
