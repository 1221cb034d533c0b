"""The flags, `lanewise view`, and the Perfetto file."""

import json
import re
from collections import defaultdict
from importlib.resources import files
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import lanewise
from lanewise.model.recording import Span
from lanewise.report.viewer import html, viewer_for
from lanewise.report.viewer.kernels import profile_of
from lanewise.report.viewer.model import Page, Part, Run
from tests.report.viewer.pages import KERNEL, MINI, SMALL, data_in


def timed(**options):
    buffers = np.ones(16 * 256, np.float32), np.zeros(256, np.float32)
    return lanewise.time(lanewise.compile(KERNEL)["mixed"], 256, 128, *buffers, machine="hd7770", **options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--window", "1:9"], "Add --html"),
        (["--html", "a.html", "--window", "9:1"], "--window cannot be '9:1'"),
        (["--html", "a.html", "--window", "1000"], "FROM:TO"),
        (["--html", "a.html", "--window", "-5:10"], "FROM:TO"),
        (["--html", "absent/a.html"], "its folder does not exist"),
        (["--html", "mixed.cl"], "is an input"),
        (["--html", "a", "--perfetto", "a"], "named for two outputs"),
    ],
)
def test_bad_flags_are_refused_before_the_run(command, sim, monkeypatch, words, message):
    monkeypatch.chdir(sim.parent)
    done = command("time", sim, *words)
    assert (done.status, message in done.err) == (2, True)


@given(st.text("0123456789:,_ -e", max_size=30))
def test_any_window_is_taken_or_refused_by_name(text):
    try:
        first, last = viewer_for("a.html", text, None, 1000)._window
    except lanewise.InputError as error:
        assert "--window cannot be" in str(error)
    else:
        numbers = [re.sub(r"\D", "", part) for part in text.split(":")]
        assert (first, last) == (int(numbers[0] or 0), int(numbers[1] or 10**18))


def test_a_window_past_the_end_warns(make, sim):
    made = make("time", sim, *SMALL, "--window", "900000:")
    assert f"only {made.json['launches'][0]['cycles']:,} were timed" in made.err
    assert (made.status, made.data["window"]) == (0, None)


def test_a_sweep_of_mini_has_no_page(command, tmp_path):
    assert "Leave out --sweep" in command(*MINI, "--html", tmp_path / "a.html", "--sweep").err


def test_python_takes_the_same_three(tmp_path):
    result = timed(html=tmp_path / "a.html", window=(5, 500), perfetto=str(tmp_path / "a.json"))
    (run,) = data_in((tmp_path / "a.html").read_text())["runs"]
    assert (run["profiles"][0]["cycles"], run["window"]["start"], run["window"]["end"]) == (result.cycles, 5, 500)
    assert json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    with pytest.raises(lanewise.InputError, match="a pair"):
        timed(html=tmp_path / "a.html", window=7)


def test_a_page_stays_small_whatever_the_program():
    lines = [Part("<" * 300, {"issued": 1}, 1, "k.cl", line) for line in range(13_000)]
    profile = replace(
        profile_of(timed()), parts=lines, code=lines, sources={"k.cl": [(it.line, it.text) for it in lines]}
    )
    spans = [Span("k", start, start + 1) for start in range(20_000)]
    page = html.to_html(Page([Run("large", "", [profile] * 60, {"kernels": spans})]))
    (run,) = data_in(page)["runs"]
    assert len(page) < 20e6
    assert sum(span[3] for span in run["tracks"]["kernels"]) == len(spans)
    assert "of the 60 kernels" in run["notes"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "is not the JSON of a timed run"),
        (lambda text: "[" * 100_000, "is not the JSON of a timed run"),
        (lambda text: text[: len(text) // 2], "is not the JSON of a timed run"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "newer than this Lanewise"),
        (lambda text: text.replace('"simulated_seconds"', '"other"'), "was not timed"),
        (lambda text: text.replace('"barrier"', '"other"'), "do not add up"),
        (lambda text: re.sub(r'"cycles": \d+', '"cycles": "many"', text), "cycles"),
    ],
)
def test_view_says_what_is_wrong_with_a_file(command, tmp_path, change, message):
    command(*MINI, "--json", file := tmp_path / "a.json")
    file.write_text(change(file.read_text()))
    done = command("view", file, "--html", tmp_path / "a.html")
    assert (done.status, message in done.err, str(file) in done.err) == (2, True, True)


def test_view_survives_any_one_number_being_wrong(command, tmp_path):
    command(*MINI, "--json", file := tmp_path / "a.json")
    text, random = file.read_text(), np.random.default_rng(0)
    numbers = list(re.finditer(r"(?<=: )[\d.e-]+", text))
    for place in random.choice(len(numbers), 60):
        wrong = random.choice(["0", "-1", "null", "1" + "0" * 400])
        file.write_text(text[: numbers[place].start()] + wrong + text[numbers[place].end() :])
        assert command("view", file, "--html", tmp_path / "a.html").status in (0, 2)


def test_view_names_its_page_and_reads_a_file_that_windows_saved(command, make, sim, monkeypatch):
    monkeypatch.chdir(sim.parent)
    made = make("time", sim, *SMALL)
    text = made.path.with_suffix(".json").read_text()
    (sim.parent / "saved.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert "saved.view.html" in command("view", "saved.json").err
    (shown,) = data_in((sim.parent / "saved.view.html").read_text())["runs"][0]["profiles"]
    assert shown | {"code": [], "sources": {}} == made.data["profiles"][0] | {"code": [], "sources": {}}


@pytest.fixture
def traced(command, sim):
    command("time", sim, *SMALL, "--perfetto", sim.with_name("a.trace"), "--json", sim.with_name("a.json"))
    return json.loads(sim.with_name("a.json").read_text())["launches"][0], sim.with_name("a.trace")


def test_the_perfetto_file_has_the_launch_and_each_work_group_on_tracks_without_overlaps(traced):
    launch, path = traced
    events, tracks = json.loads(path.read_text())["traceEvents"], defaultdict(list)
    slices = {each["name"]: each for each in events if each["ph"] == "X"}
    assert slices.keys() == {"mixed", *(f"work-group {group}" for group in range(8))}
    assert slices["mixed"]["dur"] == pytest.approx(launch["simulated_seconds"] * 1e6, abs=1e-3)
    for each in slices.values():
        tracks[each["pid"], each["tid"]].append((each["ts"], each["ts"] + each["dur"]))
        assert 0 <= each["ts"] < each["ts"] + each["dur"] <= slices["mixed"]["dur"] + 2e-3
    assert all(one[1] <= other[0] for spans in tracks.values() for one, other in pairwise(sorted(spans)))
    assert tracks.keys() == {(each["pid"], each["tid"]) for each in events if each["name"] == "thread_name"}


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def as_lab(colour, vision):
    rgb = np.array(list(bytes.fromhex(colour))) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    x, y, z = np.cbrt(TO_XYZ @ np.clip(VISIONS[vision] @ linear, 0, 1) / TO_XYZ.sum(1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISIONS)
def test_the_causes_colours_stay_apart(vision):
    light, dark = (files(html.__package__) / "page/theme.css").read_text().split('[data-theme="dark"]')
    tones = [cause.tone for cause in profile_of(timed()).causes.values()]
    for theme in light, light + dark:
        colours = dict(re.findall(r"--(\w+): #(\w{6})", theme))
        labs = [as_lab(colours[tone], vision) for tone in tones]
        assert min(np.linalg.norm(one - other) for one, other in combinations(labs, 2)) > 15
