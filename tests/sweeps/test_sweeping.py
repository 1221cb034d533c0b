"""Sweeps on local processes. The expected cycles are those of `lanewise.time`, run here."""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import lanewise
from lanewise.sweeps import folder, study

UNITS = "gpu.compute_units"


def cycles(local_size=64, options="", **machine):
    kernel = lanewise.compile(Path("churn.cl"), options)["churn"]
    return lanewise.time(kernel, 512, local_size, np.full(512, 3, np.uint32), 0, **machine).cycles


def column(rows, name):
    return [row[name] for row in rows]


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


@pytest.fixture
def sweep(study, command):
    return lambda *arguments: command("sweep", "churn.sim", "--out", study.out, "--workers=1", *arguments)


def test_each_point_is_what_time_gives_or_says_why_it_failed(study, sweep):
    done = sweep("--vary=machine=hd7770,hd7970", "--vary=local_size=64,128,100", "--set=gpu.clock_mhz=500", "--json=-")
    rows = json.loads(done.out)["points"]
    assert column(rows, "cycles") == [
        cycles(size, machine=machine, settings={"gpu.clock_mhz": 500}) if size != 100 else None
        for machine in ("hd7770", "hd7970")
        for size in (64, 128, 100)
    ]
    assert column(study.rows(), "status") == ["ok", "ok", "invalid"] * 2
    assert "does not divide" in study.rows()[2]["reason"]
    assert "[6/6] machine=hd7970" in done.err and "6 points, 2 failed" in done.err
    assert done.status == 1
    report = json.loads((study.out / rows[0]["file"]).read_text())["report"]
    assert (report["machine"]["name"], report["launches"][0]["cycles"]) == ("hd7770", rows[0]["cycles"])
    assert (study.out / "plot.svg").read_text().count("<circle") == 4


def test_a_kernel_gets_fresh_arrays_and_its_own_build_at_each_point(study):
    source = "kernel void k(global int *n) { for (int i = n[0]; i < ROUNDS; i++) n[1] += n[1] * n[1]; n[0] = 1000; }"
    kernel, data = lanewise.compile(f"#ifndef ROUNDS\n#define ROUNDS 1\n#endif\n{source}")["k"], np.zeros(2, np.int32)
    vary = {"define.ROUNDS": [9, "?"], UNITS: [1, 2, 0]}
    result = lanewise.sweep(kernel, 1, 1, data, vary=vary, out=study.out, workers=1)
    built = lanewise.compile(source, "-DROUNDS=9")["k"]
    expected = [lanewise.time(built, 1, 1, data.copy(), settings={UNITS: units}).cycles for units in (1, 2)]
    assert column(result.rows, "cycles") == [*expected, *[None] * 4]
    assert not data.any()
    assert result.rows[2]["reason"].startswith(f"{UNITS} cannot be 0")
    assert "error: expected expression" in result.rows[3]["reason"]
    assert lanewise.sweep(kernel, 1, 1, data.copy(), vary=vary, out=study.out).rows == result.rows


def test_a_changed_kernel_runs_again_and_the_old_results_stay(study, sweep):
    assert sweep(f"--vary={UNITS}=1").status == 0
    before = study.rows()
    edit("rounds.h", "ROUNDS 2", "ROUNDS 5")
    assert "the kernel has changed, so 1 point must run again" in sweep(f"--vary={UNITS}=1,2").err
    assert int(study.rows()[0]["cycles"]) == cycles(settings={UNITS: 1}) > int(before[0]["cycles"])
    assert study.rows("earlier/1") == before
    edit("rounds.h", "ROUNDS 5", "ROUNDS 2")
    assert "1 of 1 point done already" in sweep(f"--vary={UNITS}=1").err
    assert study.rows() == before


def test_what_counts_as_a_change(study, sweep, monkeypatch):
    machine = Path("m.toml")
    machine.write_text('[gpu]\nclock_mhz = 900\nscheduler = "mine.py:Youngest"\n')
    arguments = f"--vary={UNITS}=1", "--machine=m.toml"
    assert sweep(*arguments).status == 0
    monkeypatch.setattr("lanewise.sweeps.study.Study._simulate", lambda *_: None)
    for name, old, new, what in [
        ("m.toml", "900", "901", "the machine"),
        ("mine.py", "-wavefront", "+wavefront", "the machine"),
        ("churn.sim", "fill=3", "fill=4", "the input"),
    ]:
        edit(name, old, new)
        assert f"{what} has changed" in sweep(*arguments).err
        edit(name, new, old)
    for option in ("--max-cycles=10", "--sample"):
        assert "an option has changed" in sweep(*arguments, option).err

    # None of these is one.
    Path("churn.sim").write_bytes(b"\xef\xbb\xbf" + Path("churn.sim").read_bytes().replace(b"\n", b"\r\n"))
    machine.write_text(f"# a comment\n{machine.read_text()}")
    Path.cwd().rename(Path.cwd().with_name("moved"))
    assert "1 of 1 point done already" in sweep(*arguments, "--max-seconds=100").err

    (saved,) = study.out.glob("points/*.json")
    saved.write_bytes(saved.read_bytes()[:200])
    assert "1 not run yet" in sweep(*arguments).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vary=gpu.compute_unit=1,2"], "Did you mean gpu.compute_units?"),
        (["--vary=machine=hd7971"], "Did you mean hd7970?"),
        (["--vary=build_options=-Q"], "Build option '-Q' is not known"),
        ([f"--vary={UNITS}=1", "--plot=cycle"], "Did you mean cycles?"),
        ([f"--vary={UNITS}=1", "--max-cycles=0"], "above 0"),
        ([f"--vary={UNITS}=1", "--scheduler=inproc://none"], "Give either"),
        ([f"--vary={UNITS}=1", "--json=../out/sweep.json"], "own files"),
        ([f"--vary={UNITS}=1", "--set=gpu.scheduler=absent.py:Mine"], "absent.py: cannot be read"),
    ],
)
def test_a_mistake_in_the_whole_sweep_is_refused_before_it_starts(study, sweep, arguments, message):
    done = sweep(*arguments)
    assert (done.status, message in done.err, study.out.exists()) == (2, True, False)


def test_without_dask_a_cluster_says_what_to_install(command, sweep, monkeypatch):
    monkeypatch.setattr(study, "find_spec", lambda name: None)
    done = command("sweep", "churn.sim", "--out=out", f"--vary={UNITS}=1", "--scheduler=127.0.0.1:1")
    assert done.status == 2
    assert "lanewise[sweep]" in done.err and "-m pip install 'dask[distributed]'" in done.err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.csv", "mine", "no sweep's folder"),
        ("sweep.json", '{"format": 2}', "reads only 1"),
        ("sweep.json", "[", "is damaged"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(lanewise.InputError, match=message), folder.opened(tmp_path):
        pass
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: content}


def test_one_sweep_at_a_time_uses_a_folder(tmp_path):
    with folder.opened(tmp_path), pytest.raises(lanewise.InputError, match="another sweep"), folder.opened(tmp_path):
        pass


@pytest.mark.thorough
def test_points_that_crash_fault_or_reach_a_limit_are_rows(study, sweep):
    sweep("--vary=gpu.scheduler=mine.py:Fatal,mine.py:Broken,greedy")
    fatal, broken, good = study.rows()
    assert (fatal["status"], fatal["reason"]) == ("error", "Its process ended 3 times, with status 7.")
    assert broken["reason"].startswith("mine.py:10: the policy failed with ZeroDivisionError")
    assert good["status"] == "ok"
    sweep(f"--vary={UNITS}=1", "--max-cycles=50")
    assert [(row["status"], row["cycles"]) for row in study.rows()] == [("max-cycles", "")]
    edit("churn.sim", "> 0", "> 1000000")
    sweep(f"--vary={UNITS}=1")
    assert study.rows()[0]["status"] == "fault"
    assert study.rows()[0]["reason"].startswith("churn.cl:4: ")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.thorough
@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_killed_sweep_leaves_nothing_running_and_resumes(study, sweep, number, status):
    vary = "--vary=gpu.scheduler=greedy,mine.py:Held,round_robin"
    running = study.start_sweep(vary, "--workers=2")
    point = psutil.Process(study.held())
    study.until(lambda: len(study.saved()) == 2)
    assert psutil.Process(running.pid).net_connections("inet") == []
    running.send_signal(number)
    assert "Traceback" not in running.communicate(timeout=60)[1]
    assert running.returncode == status
    study.until(lambda: is_gone(point))

    before = study.saved()
    study.open_gate()
    done = sweep(vary)
    assert (done.status, "2 of 3 points done already" in done.err) == (0, True)
    assert before.items() < study.saved().items()


@pytest.mark.thorough
def test_a_killed_process_costs_nothing(study):
    running = study.start_sweep("--vary=gpu.scheduler=mine.py:Held")
    os.kill(study.held(), signal.SIGKILL)
    study.open_gate()
    assert running.wait(timeout=120) == 0
    assert int(study.rows()[0]["cycles"]) == cycles(settings={"gpu.scheduler": "mine.py:Youngest"})


PROGRAM = f"""\
import os, pathlib, sys
sys.path.insert(0, {str(Path(__file__).parents[1] / "hosts/opencl")!r})
from host import Host
cl = Host()
kernel = cl.kernel("twice", cl.buffer(range(256)))
for _ in range(int(pathlib.Path(sys.argv[1]).read_text())):
    cl.launch(kernel, [256], [64])
cl.Finish(cl.queue)
pathlib.Path(sys.argv[2]).write_bytes(os.urandom(8))
print("done")
sys.exit(int(os.environ.get("STATUS", 0)))
"""


@pytest.mark.thorough
def test_a_program_is_timed_over_all_its_launches_and_its_inputs_are_watched(study, command, monkeypatch):
    Path("app.py").write_text(PROGRAM)
    Path("launches").write_text("2")
    program = "--", sys.executable, "app.py", "launches", "written"
    command("time", f"--set={UNITS}=2", "--sample", "--json=time.json", *program)
    launches = json.loads(Path("time.json").read_text())["launches"]

    def sweep():
        return command("sweep", f"--vary={UNITS}=2", "--sample", "--resume", "--out", study.out, *program)

    assert sweep().status == 0
    (row,) = study.rows()
    assert (len(launches), int(row["cycles"])) == (2, sum(column(launches, "cycles")))
    assert "done" in json.loads((study.out / row["file"]).read_text())["output"]
    assert "done already" in sweep().err
    edit("launches", "2", "1")
    edit("churn.cl", "+ i", "- i")
    monkeypatch.setenv("STATUS", "3")
    assert "churn.cl and launches have changed" in sweep().err
    assert "ended with status 3" in study.rows()[0]["reason"]


@pytest.mark.thorough
def test_a_program_runs_again_since_it_may_read_what_nothing_watches(study, command):
    Path("app.py").write_text(PROGRAM.replace("sys.argv[1]", '"unwatched"').replace("argv[2]", "argv[1]"))

    def cycles_with(launches, *flags):
        Path("unwatched").write_text(str(launches))
        command("sweep", f"--vary={UNITS}=2", *flags, "--out", study.out, "--", sys.executable, "app.py", "written")
        return int(study.rows()[0]["cycles"])

    once, thrice = cycles_with(1), cycles_with(3)
    assert once < thrice == cycles_with(3, "--resume")
    assert (len(study.saved()), int(study.rows("earlier/1")[0]["cycles"])) == (2, once)


def test_a_module_that_a_policy_imports_counts_as_an_input(study, sweep, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("sign.py").write_text("SIGN = 1\n")
    edit("mine.py", "-wavefront", "__import__('sign').SIGN * wavefront")
    assert sweep("--vary=gpu.scheduler=mine.py:Youngest").status == 0
    monkeypatch.setattr("lanewise.sweeps.study.Study._simulate", lambda *_: None)
    assert "done already" in sweep("--vary=gpu.scheduler=mine.py:Youngest").err
    edit("sign.py", "1", "-1")
    assert "sign.py has changed" in sweep("--vary=gpu.scheduler=mine.py:Youngest").err


@pytest.mark.thorough
def test_a_sampled_point_is_what_time_gives(study, sweep, command):
    Path("churn.sim").write_text("churn.cl churn 65536 1 1 64 1 1 <size=262144 fill=3> <size=4> 0")
    command("time", "churn.sim", f"--set={UNITS}=1", "--sample-skip", "--json=time.json")
    (launch,) = json.loads(Path("time.json").read_text())["launches"]
    (row,) = json.loads(sweep(f"--vary={UNITS}=1", "--sample-skip", "--json=-").out)["points"]
    assert (row["cycles"], row["values_valid"]) == (launch["cycles"], launch["values_valid"])
    assert row["cycles_high"] == (launch["estimate"] or {"cycles_high": launch["cycles"]})["cycles_high"]


@pytest.mark.thorough
def test_the_manuals_example_runs():
    manual, names = Path(__file__).parents[2] / "docs/reference/sweeps.md", {}
    exec(manual.read_text().split("```python\n")[1].split("```")[0], names)
    assert column(names["result"].rows, "status") == ["ok"] * 4
