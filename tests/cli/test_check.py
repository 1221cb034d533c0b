"""`lanewise check` and `lanewise.check`, as a user meets them. tests/checks has what is found."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise

SOURCE = """\
void publish(global int *flag, int value)
{
    *flag = value;
}
kernel void copy(global int *from, global int *to)
{
    to[get_global_id(0)] = from[get_global_id(0)];
}
kernel void vote(global int *flag, int step)
{
    publish(flag, 1 + step * (int)get_global_id(0));
}
"""
COPY = "k.cl copy 4 1 1 2 1 1 "
VOTE = "k.cl vote 3 1 1 1 1 1 <size=4 fill=0> <size=4> "
KNOWN = 'format = 1\n[[suppress]]\nkind = "data-race"\nfunction = "publish"\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    (folder / "k.cl").write_text(SOURCE)
    (folder / "known.toml").write_text(KNOWN)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def program(folder):
    return lanewise.compile(Path("k.cl"))


@pytest.fixture
def check(folder, command):
    def check(text, *options):
        Path("t.sim").write_text(text)
        done = command("check", "t.sim", "--json", "out.json", *options)
        return done, json.loads(Path("out.json").read_text()) if done.status < 2 else None

    return check


def causes(document):
    return [finding["cause"] for finding in document["findings"]]


def test_a_clean_run_dumps_and_says_so_in_one_line(check):
    done, document = check(COPY + "<size=16 ro range=1:1:4> <size=16 wo noinit dump>")
    assert (done.status, done.err, document["findings"]) == (0, "lanewise: no findings in kernel copy.\n", [])
    assert "to[3] = 4" in done.out


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("<size=16 fill=1> <size=16 fill=0 ro>", "read-only"),
        ("<size=16 fill=1 wo> <size=16 fill=0>", "write-only"),
        ("<size=16 noinit> <size=16 fill=0>", "uninitialized-store"),
        ("<size=16 fill=1> <null>", "null"),
    ],
)
def test_the_marks_of_a_file_arm_their_checks_unless_those_are_skipped(check, arguments, cause):
    done, document = check(COPY + arguments)
    assert (done.status, causes(document), document["findings"][0]["count"]) == (1, [cause], 4)
    assert done.err.startswith("k.cl:7: ")
    assert check(COPY + arguments, "--skip", cause)[0].status == 0


def test_a_race_goes_to_every_output_until_it_is_suppressed(check):
    done, document = check(VOTE + "1", "--sarif", "out.sarif")
    assert (done.status, causes(document)) == (1, ["write-write"])
    assert done.err.count("*flag = value;") == done.err.count("k.cl:11") == 2
    (result,) = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    assert result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 3
    done, document = check(VOTE + "1", "--suppressions", "known.toml")
    assert (done.status, causes(document), document["launches"][0]["findings"]) == (0, [], [])
    assert len(document["silenced"]) == 1 and "silenced 1 finding" in done.err


def test_equal_writes_and_overflow_are_reported_on_request(check):
    assert causes(check(VOTE + "0")[1]) == []
    assert causes(check(VOTE + "0", "--uniform-writes")[1]) == ["write-write"]
    assert causes(check(VOTE + "2000000000", "--skip", "data-race")[1]) == []
    assert causes(check(VOTE + "2000000000", "--skip", "data-race", "--signed-overflow")[1]) == ["signed-overflow"]


@pytest.mark.parametrize(
    "options, words",
    [
        ("--skip races", "Use one of: out-of-bounds"),
        ("--suppressions missing.toml", "cannot be read"),
        ("--suppressions known.toml --sarif known.toml", "would be overwritten"),
        ("--sarif out.json", "named for two outputs"),
    ],
)
def test_unusable_options_are_status_2(check, options, words):
    done, _ = check(VOTE + "0", *options.split())
    assert done.status == 2 and words in done.err and Path("known.toml").read_text() == KNOWN


def test_a_pyopencl_program_has_only_its_own_findings_folded_over_its_launches(folder):
    script = """if True:
        import pyopencl as cl
        context = cl.create_some_context(interactive=False)
        queue, vote = cl.CommandQueue(context), cl.Program(context, open("k.cl").read()).build().vote
        vote.set_scalar_arg_dtypes([None, "int32"])
        for step in range(4):
            vote(queue, (2,), (1,), cl.Buffer(context, cl.mem_flags.READ_WRITE, 4), step)
    """
    command = [sys.executable, "-m", "lanewise", "check", "--json", "out.json", "--", sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("input.cl:3: data-race") == 1
    assert done.stderr.endswith("lanewise: 1 finding in 4 launches (1 data-race).\n")
    assert [each["count"] for each in json.loads(Path("out.json").read_text())["findings"]] == [3]


def test_python_returns_findings_and_takes_suppressions(program):
    flag = np.zeros(1, np.int32)
    result = lanewise.check(program["vote"], 2, 1, flag, 1)
    assert [each.kind for each in result.findings] == ["data-race"] and "*flag = value;" in result.report
    result = lanewise.check(program["vote"], 2, 1, flag, 1, suppressions="known.toml")
    assert (result.findings, len(result.silenced)) == ([], 1)


def test_an_uninitialized_array_remembers_what_was_written(program):
    array, copy = np.zeros(8, np.int32), program["copy"]
    middle, ones = lanewise.Uninitialized(array[::2]), np.ones(4, np.int32)
    assert lanewise.check(copy, 3, 1, ones, middle).findings == []
    assert array.tolist() == [1, 0, 1, 0, 1, 0, 0, 0]
    (finding,) = lanewise.check(copy, 4, 1, middle, ones).findings
    assert (finding.kind, finding.actors[0].global_id, finding.count) == ("uninitialized", (3, 0, 0), 1)
    lanewise.run(copy, 4, 1, ones, middle)
    assert lanewise.check(copy, 4, 1, middle, ones).findings == []


def test_python_raises_for_a_launch_that_does_not_finish(program):
    with pytest.raises(lanewise.SimulationError, match="limit of 5 instructions") as error:
        lanewise.check(program["vote"], 6400, 32, np.zeros(1, np.int32), 0, max_instructions=5)
    assert error.value.result.outcome == "max-instructions"


def test_a_code_object_is_told_once_which_checks_it_gets(check, program):
    Path("k.co").write_bytes(program.binary)
    done, document = check(VOTE.replace("k.cl", "k.co") + "1")
    (notice,) = document["unchecked"]
    assert done.err.count(notice) == 1 and "uninitialised" in notice and causes(document) == ["write-write"]
    with pytest.warns(UserWarning, match="no build for checking"):
        lanewise.check(lanewise.compile(Path("k.co"))["vote"], 1, 1, np.zeros(1, np.int32), 0)
