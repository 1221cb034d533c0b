import json
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from lanewise.cli import commands
from lanewise.compiler.target import HEADER
from lanewise.cpu.header import serve_header
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.turns import Turns
from lanewise.cpu.program import Program
from lanewise.model.sampling import Sampling
from tests import outside

SOURCE = Path(__file__).with_name("header.c")
STRICT = ["-O2", "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror", "-pthread", f"-I{HEADER.parent}"]

CHAIN = """
#include "lanewise.h"
int main(int argc, char **argv) {
    double x = argc;
    int count = sampledIterations(SAMPLING_LOW, 8192);
    beginRegion("all");
    setSamplingFactor("chain", 8192.0f / count);
    for (int i = 0; i < count; i++) x = 1 + 1 / x;
    endRegion("all");
    return x < 1 || !argv;
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("header") / "header"
    subprocess.run([outside.program("gcc"), *STRICT, "-std=c99", "-static", SOURCE, "-o", path], check=True)
    return path


def simulate(program, sampling, *arguments):
    marks, output = [], program.with_name("output")
    with closing(Linux(3, 1000)) as linux:
        serve_header(linux, sampling, lambda _, mark: marks.append((mark.kind.name, mark.label, mark.factor)))
        linux.spawn(Program([str(program), *arguments], stdout=output))
        Turns(linux).run()
    return linux.result(), output.read_text().splitlines(), marks


def test_on_the_host_nothing_is_sampled_and_the_pool_works(program):
    lines = subprocess.check_output([program], text=True).splitlines()
    assert lines[:2] == ["errno 0, simulated 0, iterations 100", "message 42, same thread 1"]


def test_the_pool_keeps_its_threads_on_fixed_cores_and_takes_them_in_turn(program):
    result, lines, marks = simulate(program, Sampling(num=8))
    assert lines == ["errno 0, simulated 1, iterations 100", "message 42, same thread 1", "1 2 0 1 2 0 1 "]
    assert result.threads == 4
    assert marks == [("REGION_BEGIN", "all", 1), ("REGION_END", "all", 1)]


def test_a_loop_s_mark_lasts_until_its_block_ends_or_has_another(program):
    _, lines, marks = simulate(program, Sampling(level="high", num=8))
    assert lines[0].endswith("iterations 8")
    inner = [("LOOP_BEGIN", "inner", 3), ("LOOP_END", "inner", 3)]
    assert marks[1:-1] == [
        *(("LOOP_BEGIN", "first", 2.5), *inner, *inner, ("LOOP_END", "first", 2.5)),
        *(("LOOP_BEGIN", "second", 4), ("LOOP_END", "second", 4)),
    ]


@pytest.mark.parametrize(("factor", "words"), [("0.5", "is 0.5, but must be"), ("nan", "is nan"), ("5e8", "10^9")])
def test_an_impossible_factor_ends_the_run(program, factor, words):
    result, _, _ = simulate(program, Sampling(level="low"), factor)
    assert result.outcome == "fault"
    assert words in result.stop


@pytest.mark.thorough
@pytest.mark.parametrize("compiler", [["g++", "-x", "c++"], ["musl-gcc", "-static"], ["gcc", "-m32", "-static"]])
def test_other_compilers_give_the_same_marks(program, tmp_path, compiler):
    if "-m32" in compiler:
        outside.file("/usr/lib32/libc.a")
    subprocess.run([outside.program(compiler[0]), *compiler[1:], *STRICT, SOURCE, "-o", tmp_path / "a"], check=True)
    sampling = Sampling(level="med")
    assert simulate(tmp_path / "a", sampling)[1:] == simulate(program, sampling)[1:]


@pytest.mark.thorough
def test_the_example_gives_the_sums_of_a_native_run(tmp_path):
    source = SOURCE.parents[2] / "examples" / "cpu" / "pool.c"
    subprocess.run([outside.program("gcc"), *STRICT, source, "-o", tmp_path / "pool"], check=True)
    native = subprocess.check_output([tmp_path / "pool"], text=True).splitlines()
    lines = simulate(tmp_path / "pool", Sampling())[1]
    assert [line.split(",")[0] for line in lines] == [line.split(",")[0] for line in native]


def timed(program, *flags):
    report = program.with_suffix(".json")
    arguments = ["time", "--cpu", *flags, "--json", str(report), "--", str(program)]
    assert CliRunner().invoke(commands, arguments, catch_exceptions=False).exit_code == 0
    return json.loads(report.read_text())["cpu"]


@pytest.mark.parametrize(
    "flags", ["-O2", *(pytest.param(each, marks=pytest.mark.thorough) for each in ("-O0", "-O2 -m32", "-O2 -s"))]
)
def test_timing_finds_the_marked_loop_and_scales_it(tmp_path, flags):
    (source := tmp_path / "chain.c").write_text(CHAIN)
    if "-m32" in flags:
        outside.file("/usr/lib32/libc.a")
    command = [outside.program("gcc"), *STRICT, *flags.split(), source, "-o", tmp_path / "chain"]
    subprocess.run([*command, "-static", "-Wl,--eh-frame-hdr"], check=True)
    whole, sampled = (
        timed(tmp_path / "chain", "--sample-level", each, "--sample-num", "256") for each in ("no", "low")
    )
    assert sampled["marks"]["chain"]["passes"] == pytest.approx(256, abs=1)
    assert sampled["regions"]["all"]["cycles"] == pytest.approx(whole["regions"]["all"]["cycles"], rel=0.03)
    assert re.fullmatch(r"chain\+0x[0-9a-f]+" if "-s" in flags else "main", next(iter(sampled["functions"])))
