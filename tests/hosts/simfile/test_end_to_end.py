"""Lanewise prints what `oclgrind-kernel` prints."""

import subprocess
import sys
from pathlib import Path

import pytest

import lanewise
from tests import outside

CORPUS = Path(__file__).with_name("corpus")


def values_in(output):
    return [int(line.split(" = ")[1]) for line in output.splitlines() if " = " in line]


@pytest.mark.parametrize("sim", sorted(CORPUS.glob("*.sim")), ids=lambda sim: sim.stem)
def test_the_corpus(sim, dumps, oclgrind):
    assert dumps(sim, lanewise.run) == dumps(sim, lanewise.time) == oclgrind(sim)


def test_the_last_work_group_is_smaller_where_the_build_options_allow(write, run):
    path = write(f"{CORPUS / 'corpus.cl'} local_sizes 10 1 1 4 1 1 <size=40 fill=0 dump>")
    assert values_in(run(path, "--build-options", "-cl-std=CL2.0")) == [3004] * 8 + [3002] * 2


@pytest.mark.parametrize("options", [[], ["--emit-llvm"]], ids=["code object", "bitcode"])
def test_the_program_may_be_built_already(options, folder, write, run, oclgrind):
    command = [sys.executable, "-m", "lanewise", "cc", CORPUS / "corpus.cl", *options, "-o", folder / "built"]
    subprocess.run(command, check=True)
    sim = CORPUS / "narrow.sim"
    assert run(write(sim.read_text().replace("corpus.cl", "built"))) == oclgrind(sim)


def test_a_mistake_is_one_line_and_status_2(write):
    command = [sys.executable, "-m", "lanewise", "run", write("<size=8> 1", "one")]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (2, "")
    (line,) = process.stderr.splitlines()
    assert "test.sim:2: argument 1 (a) needs 2 values" in line


def test_the_program_may_be_spir_bitcode(folder, write, dumps, oclgrind):
    options = [
        "-cl-std=CL1.2",
        "-cl-kernel-arg-info",
        "-fno-discard-value-names",
        "-target",
        "spir64",
        "-emit-llvm",
        "-c",
    ]
    subprocess.run([outside.program("clang-14"), *options, CORPUS / "corpus.cl", "-o", folder / "spir"], check=True)
    path = write((CORPUS / "narrow.sim").read_text().replace("corpus.cl", "spir"))
    assert dumps(path, lanewise.run) == oclgrind(path)
