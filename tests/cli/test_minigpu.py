"""`lanewise minigpu`, its examples and its manual, as a user meets them."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import asdict

from examples.mini.corpus import CORPUS
from lanewise import InputError, mini
from lanewise.cli.minigpu import minigpu
from lanewise.gpus.mini.fields import FIELDS, Grid, MiniCore
from lanewise.gpus.mini.vocabulary import CAUSES
from lanewise.semantics.native.library import Library
from scripts import write_mini_examples

EXAMPLES = write_mini_examples.FOLDER
DOCS = Path(__file__).parents[2] / "docs"
VECADD = "--prog vecadd.hex --in vecadd.in.hex --grid 4 --block 32 --warp-size 8 --warps 4"


@pytest.fixture(autouse=True)
def among_the_examples(monkeypatch):
    monkeypatch.chdir(EXAMPLES)


def command(arguments):
    return CliRunner().invoke(minigpu, shlex.split(arguments), catch_exceptions=False)


def dumped(output):
    return [int(line.split()[0], 16) for line in output.splitlines()]


def test_a_run_from_the_shell(tmp_path):
    arguments = [*VECADD.split(), "--dump", "--json", tmp_path / "out.json"]
    done = subprocess.run([sys.executable, "-m", "lanewise", "minigpu", *arguments], capture_output=True, text=True)
    assert (done.returncode, dumped(done.stdout)[256:]) == (0, [11 * n for n in range(128)])
    assert all(f"\n  {figure} " in done.stderr for figure in ("Occupancy", "Lanes", "Coalescing", "Replays"))
    document = json.loads((tmp_path / "out.json").read_text())
    (launch,) = document["launches"]
    assert (document["schema"], document["findings"]) == (1, [])
    assert document["machine"] == asdict(MiniCore(warp_size=8, warps=4))
    assert (launch["kernel"], launch["wavefront_instructions"], launch["lane_instructions"]) == (
        "vecadd",
        7 * 16,
        7 * 128,
    )
    assert sum(launch["slots"].values()) == launch["issue_slots"] == launch["cycles"]
    assert (launch["transactions"], launch["replays"]) == (3 * 16, 0)


def test_the_examples_are_those_of_the_corpus():
    present = {path.name: path.read_text() for path in EXAMPLES.iterdir() if path.suffix in (".s", ".hex")}
    assert present == write_mini_examples.files()


@pytest.mark.parametrize("name", CORPUS)
@pytest.mark.parametrize("suffix", [".s", ".hex"])
def test_an_example_runs_as_its_heading_says(name, suffix):
    (arguments,) = re.findall("# lanewise minigpu (.*)", Path(name + suffix).read_text())
    assert dumped(command(arguments).stdout) == (CORPUS[name]().expected.ravel() % 2**32).tolist()


def test_disassembly_alone_runs_nothing():
    done = command("--prog reduce.hex --disasm")
    assert (mini.assemble(done.stdout).words, done.stderr) == (CORPUS["reduce"]().program.words, "")
    assert "cycles" in command("--prog reduce.hex --disasm --block 64").stderr


def test_json_without_a_file_is_printed(capfd):
    assert command("--prog vecadd.hex --json --grid 4").exit_code == 0
    assert json.loads(capfd.readouterr().out)["launches"][0]["lane_instructions"] == 4 * 32 * 7


def test_a_dump_can_be_read_back(tmp_path):
    (tmp_path / "next.hex").write_text(first := command(f"{VECADD} --dump").stdout)
    assert command(f"{VECADD} --in {tmp_path}/next.hex --dump").stdout == first


def test_files_as_windows_saves_them(tmp_path):
    for name in ("vecadd.hex", "vecadd.in.hex"):
        (tmp_path / name.upper()).write_text(Path(name).read_text().upper(), "utf-8-sig", newline="\r\n")
    saved = command(f"{VECADD} --prog {tmp_path}/VECADD.HEX --in {tmp_path}/VECADD.IN.HEX --dump")
    assert saved.stdout == command(f"{VECADD} --dump").stdout


def test_a_sweep_starts_each_run_from_the_same_memory(tmp_path):
    done = command(f"--prog stream.s --grid 5 --warp-size 8 --warps 1 --sweep --dump 1:1 --json {tmp_path}/out.json")
    launches = json.loads((tmp_path / "out.json").read_text())["launches"]
    assert [launch["occupancy"]["capacity"] for launch in launches] == [4, 8, 16, 20]
    assert dumped(done.stdout) == [1]


def test_a_trap_dumps_nothing_and_is_a_finding(tmp_path):
    done = command(f"{VECADD} --memory-words 300 --dump --json {tmp_path}/out.json")
    assert (done.exit_code, done.stdout) == (1, "")
    assert done.stderr == (
        "vecadd.hex:9: CTA 1, warp 1, lane 4 (tid 12) stores to address 300 of global memory, which has 300 words. "
        "Correct the address, or raise --memory-words.\n    pc 5: st r4, [r1+256]\n"
    )
    (finding,) = json.loads((tmp_path / "out.json").read_text())["findings"]
    assert (finding["kind"], finding["file"], finding["line"], finding["count"]) == (
        "out-of-bounds",
        "vecadd.hex",
        9,
        1,
    )


@pytest.mark.parametrize("cycles", [1, 50])
def test_a_limit_reports_what_ran(cycles):
    done = command(f"{VECADD} --max-cycles {cycles}")
    assert done.exit_code == 1
    assert done.stderr.startswith("Until it stopped:\nvecadd: ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--warp-size 0", "--warp-size cannot be '0'. Give a whole number from 1 to 64"),
        ("--in vecadd.s", "vecadd.s:4: 'mul r0, ctaid, ntid' is not a word"),
        ("--in missing.hex", "missing.hex: cannot be read"),
        ("--memory-words 255", "has more words than the 255 of global memory"),
        ("--dump 65536:1", "within the 65536 words"),
        ("--dump out.hex", "Give START:COUNT"),
        ("--sweep 4,x", "A value of --sweep cannot be 'x'"),
        ("--json vecadd.in.hex", "is an input of this run"),
    ],
)
def test_unusable_input(arguments, message):
    with pytest.raises(InputError, match=message):
        command(f"{VECADD} {arguments}")


def test_a_new_warp_size_compiles_nothing(monkeypatch):
    command(VECADD)
    monkeypatch.delattr(Library, "_compile")
    assert command(f"{VECADD} --warp-size 11").exit_code == 0


LESSONS = re.findall(r"^\$ lanewise minigpu (.*)\n((?:[^$`].*\n)+)", (DOCS / "guide/mini-lessons.md").read_text(), re.M)


@pytest.mark.parametrize(("arguments", "shown"), LESSONS, ids=[arguments for arguments, _ in LESSONS])
def test_the_lessons_show_real_output(arguments, shown):
    output = command(arguments).output.splitlines()
    assert [line for line in shown.splitlines() if line not in output] == []


def test_the_manual_has_every_field_and_cause():
    manual = (DOCS / "reference/mini.md").read_text()
    for name, default in (asdict(Grid()) | asdict(MiniCore())).items():
        rule = FIELDS[name].rule
        span = f"{rule.least} to {rule.most} " if isinstance(default, int) else ""
        assert f"| `--{name.replace('_', '-')}` | {default} | {span}|" in manual
    assert all(f"| {name} | `{key}` | {meaning} |" in manual for key, (name, meaning) in CAUSES.items())


def test_the_programs_in_the_manuals_run():
    (script,) = re.findall(r"```python\n(.*?)```", (DOCS / "reference/mini-python.md").read_text(), re.DOTALL)
    exec(script, {})
    (text,) = re.findall(r"```\n(# Stores.*?)```", (DOCS / "reference/mini-isa.md").read_text(), re.DOTALL)
    mini.run(mini.assemble(text), memory := np.zeros(260, np.int32), block=4)
    assert memory[256:].tolist() == [2, 1, 2, 1]
