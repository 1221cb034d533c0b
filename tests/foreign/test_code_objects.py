"""Kernels built by AMD's toolchain, launched from Python."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.model.errors import LanewiseError

pytestmark = [pytest.mark.thorough, pytest.mark.filterwarnings("ignore:Kernel .* has no build for checking")]

HERE = Path(__file__).parent
COMMANDS = [lanewise.run, lanewise.time, lanewise.check]
LONG = "a string that is too long for the fifty-six bytes which one packet has"


@pytest.fixture
def build(amd_clang, machine):
    def build(source, *flags, **version):
        return lanewise.compile(amd_clang(source, machine, "--cuda-device-only", "-g", *flags, **version))

    return build


def said(thread):
    return f"{thread} [{LONG}] [] [a s] {thread / 4:7.2f} {-1 << 40} x 100%\n"


def line_with(source, text):
    return next(n for n, line in enumerate((HERE / source).read_text().split("\n"), 1) if text in line)


@pytest.mark.parametrize("launch", COMMANDS)
def test_printf_reaches_the_host_from_every_thread_and_repeats(build, launch, capfd):
    kernel, lengths, texts = build("services.hip")["say"], np.zeros(260, np.int32), []
    for _ in range(2):
        assert not launch(kernel, 260, 130, lengths).findings
        texts.append(capfd.readouterr().out)
    assert sorted(texts[0].splitlines(keepends=True)) == sorted(map(said, range(260)))
    assert texts[0] == texts[1]
    assert lengths.tolist() == [len(said(thread)) for thread in range(260)]


@pytest.mark.parametrize(("machine", "flags", "version"), [("w7800", ["-mprintf-kind=buffered"], 5), ("mi300x", [], 4)])
def test_printf_may_be_buffered_or_of_an_older_version(build, flags, version, capfd):
    kernel = build("services.hip", "-DONLY_TEXT", *flags, version=version)["say"]
    for launch in COMMANDS:
        assert not launch(kernel, 6, 3, np.zeros(6, np.int32)).findings
        assert sorted(capfd.readouterr().out.splitlines(keepends=True)) == [*map(said, range(6))]


def test_a_long_run_of_calls_is_no_deadlock(build, capfd, monkeypatch):
    monkeypatch.setattr("lanewise.emulator.stalls.watch._FIRST_INTERVAL", 500)
    monkeypatch.setattr("lanewise.emulator.stalls.watch._INTERVAL", 500)
    assert lanewise.run(build("services.hip")["say"], 256, 256, np.zeros(256, np.int32)).outcome == "finished"
    assert capfd.readouterr().out.count("\n") == 256


def test_ctrl_c_during_a_call_interrupts_the_launch(build, monkeypatch):
    def press(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("lanewise.system.services.HostServices.print", press)
    with pytest.raises(KeyboardInterrupt):
        lanewise.run(build("services.hip")["say"], 1, 1, np.zeros(1, np.int32))


@pytest.mark.parametrize("launch", COMMANDS)
def test_a_failed_assert_prints_its_message_and_stops_the_kernel(build, launch, capfd):
    kernel = build("services.hip")["insist"]
    assert launch(kernel, 8, 8, np.array([8], np.int32)).outcome == "finished"
    with pytest.raises(LanewiseError, match="trapped"):
        launch(kernel, 8, 8, np.array([7], np.int32))
    printed, line = capfd.readouterr(), line_with("services.hip", "assert(")
    assert not printed.out and re.search(rf"services.hip:{line}: .*insist.*ID < \*limit", printed.err)


@pytest.mark.parametrize("launch", COMMANDS)
def test_what_one_kernel_allocates_another_may_use_and_free(build, launch):
    program, blocks, sums = build("services.hip"), np.zeros(128, np.uint64), np.zeros(128, np.int32)
    assert not launch(program["take"], 128, 64, blocks).findings
    assert not launch(program["give_back"], 128, 64, blocks, sums).findings
    assert sums.tolist() == [n * (4 + n % 8 if n % 8 else 2000) for n in range(128)]
    with pytest.raises(LanewiseError, match="is free already"):
        launch(program["give_back"], 1, 1, blocks, sums)


def test_variables_start_with_their_values_and_last(build):
    kernel, found = build("services.hip")["count"], []
    for launch in COMMANDS:
        launch(kernel, 1, 1, out := np.array([2], np.int32))
        found.append(int(out[0]))
    assert found == [735, 836, 937]
    races = lanewise.check(kernel, 2, 1, np.zeros(1, np.int32)).findings
    assert any("offset 0 of global variable 'counter'" in each.message for each in races)


@pytest.mark.parametrize("launch", COMMANDS)
def test_recursion_calls_through_pointers_and_alloca_work(build, launch):
    assert not launch(build("services.hip")["call"], 8, 4, out := np.arange(8, dtype=np.int32)).findings
    assert (out - 2000).tolist() == [0, 1, 1, 9, 3, 25, 8, 49]


@pytest.mark.parametrize("machine", ["mi300x"])
def test_stacks_shrink_to_let_a_large_launch_be_timed(build, monkeypatch):
    monkeypatch.setattr("lanewise.emulator.dispatch.MAX_PRIVATE_BYTES", 128 * 8192)
    lanewise.time(build("services.hip")["call"], 8, 4, out := np.arange(8, dtype=np.int32))
    assert (out - 2000).tolist() == [0, 1, 1, 9, 3, 25, 8, 49]


def checked(program, name):
    data, flags, out = np.zeros((3, 1024), np.int32)
    return lanewise.check(program[name], 1024, 256, data.copy(), flags.copy(), out := out.copy()).findings, out[0]


def test_right_synchronisation_draws_no_finding(build):
    program = build("ordering.hip")
    names = re.findall(r"^KERNEL\((\w+)\)", (HERE / "ordering.hip").read_text().partition("has a race")[0], re.M)
    assert len(names) == 10
    assert {name: checked(program, name) for name in names} == dict.fromkeys(names, ([], 16))


@pytest.mark.parametrize("name", ["no_fence", "outside_the_lock", "no_barrier"])
def test_a_race_beside_atomics_is_found_on_the_users_line(build, name):
    findings, _ = checked(build("ordering.hip"), name)
    places = {(each.kind, Path(each.file).name, each.line) for each in findings}
    assert places == {("data-race", "ordering.hip", line_with("ordering.hip", f"// {name}"))}
    assert findings[0].source.endswith(f"// {name}")


@pytest.mark.parametrize("machine", ["mi300x"])
def test_time_is_charged_to_the_users_lines_and_a_changed_file_is_not_quoted(build, tmp_path):
    source = Path(shutil.copy(HERE / "ordering.hip", tmp_path))

    def lines():
        return lanewise.time(build(source, "-gline-tables-only")["lock"], 64, 64, *np.zeros((3, 1, 4), np.int32)).lines

    assert {Path(each.file).name for each in lines() if each.file} == {"ordering.hip"}
    assert "while (atomicCAS(flags, 0, 1)) {}" in [each.source for each in lines()]
    source.write_text("\n" + source.read_text())
    assert not any(each.source for each in lines())
