"""What a page holds, against the counters that the model keeps by itself."""

import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from lanewise import mini
from lanewise.timing.recorder import recorder
from lanewise.timing.recorder.series import Gauges
from tests.documents import without_host_time
from tests.report.viewer.pages import COHERENT, EXAMPLES, MINI, SMALL, accesses_of, rows_of, sim_file

thorough = pytest.mark.thorough


@pytest.fixture
def assert_unchanged(command, make, tmp_path):
    def check(verb, *words):
        command(verb, "--json", tmp_path / "plain.json", *words)
        plain = without_host_time(json.loads((tmp_path / "plain.json").read_text()))
        for window in [], ["--window", "300:900"]:
            assert without_host_time(make(verb, *window, *words).json) == plain

    return check


@pytest.mark.parametrize(
    "options",
    [
        SMALL,
        COHERENT,
        (*SMALL, "--set", "networks.noc.topology=mesh"),
        (*SMALL, "--max-cycles", 700),
        pytest.param((*COHERENT, "--device", "fused", "--no-compare"), marks=thorough),
        pytest.param(("--machine", "discrete", "--device", "cpu"), marks=thorough),
    ],
    ids=["preset", "coherent", "mesh", "stopped", "fused", "cpu"],
)
def test_recording_changes_no_count(assert_unchanged, sim, options):
    assert_unchanged("time", sim, *options)


def test_nor_on_mini(assert_unchanged):
    assert_unchanged(*MINI)


@thorough
def test_nor_under_sampling(assert_unchanged, tmp_path):
    assert_unchanged("time", EXAMPLES / "transpose_tiled.sim", *SMALL, "--sample")
    assert json.loads((tmp_path / "plain.json").read_text())["launches"][0]["estimate"]


def test_nor_on_the_cpu(assert_unchanged, threads):
    assert_unchanged("time", "--cpu", "--", threads)


def test_a_short_launch_has_every_instruction_and_work_group(make, sim):
    made = make("time", sim, *SMALL)
    (launch,), window = made.json["launches"], made.data["window"]
    rows = [row for row in rows_of(window, "GPU") if "issue" in row.entered]
    assert (window["start"], window["end"]) == (1, launch["cycles"])
    assert len(rows) == launch["wavefront_instructions"]
    assert sum(row.mask.bit_count() for row in rows) == launch["lane_instructions"]
    assert Counter(row.code[3] for row in rows) == {it["line"]: it["wavefront_instructions"] for it in launch["lines"]}
    assert len({(row.thread[0], row.entered["issue"]) for row in rows}) == launch["slots"]["issued"]
    stays = Counter(str(unit) for unit, *_ in window["pipelines"][0]["stays"])
    assert stays == {unit: each["work_groups"] for unit, each in launch["compute_units"].items()}


def test_its_accesses_and_lines_agree_with_the_caches_counters(make, sim):
    made = make("time", sim, *SMALL)
    (launch,), (memory,) = made.json["launches"], made.data["window"]["memories"]
    modules = memory["modules"]
    reads = [each for each in accesses_of(memory) if memory["kinds"][each["kind"]] == "read"]
    assert all(each["sent"] <= each["arrived"] <= each["answered"] <= each["home"] for each in reads)
    assert 64 * sum(modules[each["receiver"]]["name"] == "dram" for each in reads) == launch["dram_read_bytes"]
    for number, module in enumerate(modules):
        if module["table"] == "vector_l1":
            counters, asked = launch["modules"][module["name"]], [it for it in reads if it["sender"] == number]
            assert len(asked) == counters["misses"] - counters["merged"] > 0
            assert set(module["contents"]["changes"][2::5]) - {-1} == {it["address"] for it in asked}


def test_the_chart_over_time_adds_up_to_the_stall_breakdown(make, sim):
    made = make("time", sim, *SMALL)
    (launch,), series = made.json["launches"], made.data["utilization"]
    for cause, slots in launch["slots"].items():
        area = np.dot(series["charts"]["GPU"][cause], np.diff(series["cycles"])) / launch["cycles"]
        assert area == pytest.approx(slots / launch["issue_slots"], abs=0.01)


def test_a_wait_that_changes_its_cause_is_corrected_where_it_was():
    totals = {0: (0, 0, 0), 10: (2, 0, 8), 20: (4, 0, 16), 30: (1, 5, 24)}
    keys = [("GPU", cause) for cause in ("fetch", "memory", "idle")]
    gauges = Gauges(start=0, interval=10, most=8)
    gauges.add(lambda now: dict(zip(keys, totals[now], strict=True)), 0)
    for now in 10, 20, 30:
        gauges.read(now, now)
    assert gauges.series(30).charts["GPU"] == {"fetch": [0.1, 0, 0], "memory": [0.1, 0.2, 0.2], "idle": [0.8] * 3}


def test_a_window_is_a_cut_of_the_whole(make, sim):
    def issues(window):
        rows = rows_of(window, "GPU")
        return {(*row.thread, row.code[0], row.entered["issue"]) for row in rows if "issue" in row.entered}

    def in_flight(window, cycle):
        now = cycle - window["start"]
        accesses = accesses_of(window["memories"][0])
        return {(it["sender"], it["address"]) for it in accesses if it["sent"] <= now < (it["home"] or 10**9)}

    whole, part = (make("time", sim, *SMALL, *more).data["window"] for more in ([], ["--window", "1,200 : 2_000"]))
    assert (part["start"], part["end"]) == (1200, 2000)
    assert issues(part) == {each for each in issues(whole) if 1200 <= each[-1] <= 2000} != set()
    assert in_flight(part, 1200) == in_flight(whole, 1200) != set()


def test_a_long_launch_gets_a_late_window_and_a_large_one_is_cut(make, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "USUAL_WORDS", 5_000)
    monkeypatch.setattr(recorder, "MOST_WORDS", 10_000)
    sim = sim_file(tmp_path, groups=128)
    usual, cut = make("time", sim, *SMALL), make("time", sim, *SMALL, "--window", "100:")
    cycles = usual.json["launches"][0]["cycles"]
    assert cycles / 8 < usual.data["window"]["start"] < usual.data["window"]["end"] < cycles
    assert f"The window ends at cycle {cut.data['window']['end']:,}, as more" in cut.err
    assert len(cut.data["window"]["pipelines"][0]["rows"]) < 14_000


def test_minis_stages_are_those_of_its_trace(make):
    issues, memory = [], np.zeros(1 << 16, np.int32)
    mini.run(mini.assemble((EXAMPLES / "mini/reduce.s").read_text()), memory, grid=2, block=64, on_issue=issues.append)
    rows = list(rows_of(make(*MINI).data["window"], "Mini"))
    stages = [[row.entered.get(name) for name in ("fetch", "decode", "issue", "write")] for row in rows]
    assert stages == [[it.fetch, it.decode, it.issue, it.writeback] for it in issues]
    assert [(int(row.thread[1]), row.code[0], row.mask) for row in rows] == [(it.cta, it.pc, it.mask) for it in issues]


def test_every_micro_operation_of_a_program_is_there_and_commits_in_order(make, threads):
    made = make("time", "--cpu", "--window", ":", "--", threads)
    cpu, rows = made.json["cpu"], list(rows_of(made.data["window"], "CPU"))
    committed = [row for row in rows if not row.is_squashed]
    assert len(committed) == cpu["uops"]
    assert len(rows) - len(committed) == sum(it["wrong_path_uops"] for it in cpu["hardware_threads"].values()) > 0
    for name in {row.thread[1] for row in rows}:
        commits = [row.entered["commit"] for row in committed if row.thread[1] == name]
        assert commits == sorted(commits)
    assert {row.code[2] for row in committed} <= cpu["functions"].keys()
    for each in (it for it in cpu["hardware_threads"].values() if it["instructions"]):
        spans = made.data["tracks"][f"core {each['core']}"]
        share = sum(end - start for _, start, end, *_ in spans) / 1e9 / cpu["simulated_seconds"]
        assert share == pytest.approx(1 - each["slots"]["idle"] / sum(each["slots"].values()), abs=0.01)


def test_with_a_cpu_the_window_counts_its_cycles(make, threads):
    rows = list(rows_of(make("time", "--cpu", "--window", "5000:9000", "--", threads).data["window"], "CPU"))
    assert min(max(row.entered.values()) for row in rows if not row.is_squashed) >= 5000 - 4
    assert 8000 < max(row.entered.get("fetch", 0) for row in rows) <= 9000 + 4


@thorough
def test_a_hosts_timeline_overlaps_as_its_report_says(make, host):
    made = make("time", "--cpu", "--machine", "discrete", "--", host, "overlapped")
    tracks, overlap = made.data["tracks"], made.json["overlap"]
    for activity, track in ("host", "host code"), ("transfers", "transfers"), ("kernels", "kernels"):
        seconds = sum(time for active, time in overlap.items() if activity in active)
        rows = [spans for name, spans in tracks.items() if name.startswith(track)]  # one for each copy engine in use
        covered = {ns for spans in rows for _, start, end, *_ in spans for ns in range(round(start), round(end))}
        assert len(covered) / 1e9 == pytest.approx(seconds, rel=0.01)
        assert all(one[2] <= other[1] + 1 for spans in rows for one, other in pairwise(spans))
    both = sum(max(min(a[2], b[2]) - max(a[1], b[1]), 0) for a in tracks["host code"] for b in tracks["kernels"])
    expected = sum(time for active, time in overlap.items() if "host" in active and "kernels" in active)
    assert both / 1e9 == pytest.approx(expected, rel=0.02)
    assert both > 0
