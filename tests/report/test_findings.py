"""Folding, suppressions and SARIF, on findings that are written out here."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from lanewise.model.errors import InputError
from lanewise.model.findings import Actor, CheckFinding, CheckResult, Frame, Location
from lanewise.model.result import Stop
from lanewise.report.findings import finding_text, verdict
from lanewise.report.review import Review
from lanewise.report.sarif import to_sarif

CALL = Frame("scan", "src/my scan.cl", 9, 5, "publish(flags);")
STORE = Frame("publish", "src/util.h", 2, 14, "flags[0] = 1;")
LOAD = Frame("scan", "src/my scan.cl", 12, 9, "if (flags[0]) {")
WRITER = Actor("write", (1, 0, 0), (0, 0, 0), (64, 0, 0), [STORE, CALL])
READER = Actor("read", (0, 0, 0), (3, 0, 0), (3, 0, 0), [LOAD])
RACE = CheckFinding(
    *("data-race", "Two {accesses} race.", STORE.file, STORE.line, STORE.source, "", 5),
    cause="read-write",
    kernel="scan",
    actors=(WRITER, READER),
    location=Location("global", "flags", 16, 0, 4, 0),
)


def launch(*findings):
    return CheckResult("scan", (1, 1, 1), (1, 1, 1), "finished", None, list(findings), 0, 0, 0, 0, None, {}, {}, [], "")


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    path = tmp_path_factory.mktemp("suppressions") / "known.toml"

    def review(text, *findings):
        path.write_bytes(text.encode())
        made = Review(suppressions=[path])
        made.add_launch(launch(*findings))
        return made

    return review


def entry(keys, kind="data-race"):
    return f'format = 1\n[[suppress]]\nkind = "{kind}"\n' + keys.replace(", ", "\n")


def test_the_text_leads_with_the_conclusion_and_shows_both_stacks():
    first, *rest = finding_text(RACE).split("\n")
    assert first == "src/util.h:2: data-race: Two {accesses} race."
    wanted = ["(64, 0, 0)", "util.h:2", STORE.source, "scan.cl:9", "Earlier read", "(3, 0, 0)", LOAD.source, "of 5"]
    positions = ["\n".join(rest).index(part) for part in wanted]
    assert positions == sorted(positions)


def test_a_race_folds_across_launches_whichever_side_came_first():
    review, mirrored = Review(), replace(RACE, actors=(READER, WRITER), file=LOAD.file, line=LOAD.line)
    elsewhere = replace(RACE, location=replace(RACE.location, name="other"))
    for findings in ([RACE], [mirrored, elsewhere], [RACE]):
        review.add_launch(launch(*findings))
    assert [each.count for each in review.findings.values()] == [15, 5]
    assert list(review.launches.values()) == [3, 1]


def test_kinds_and_causes_can_be_skipped():
    assert Review(["misaligned, Read_Write"]).add_launch(launch(RACE)).findings == []
    assert Review(["write-write"]).add_launch(launch(RACE)).findings == [RACE]
    assert not Review(["data-race"]).checks().races and Review(["write-write"]).checks().races


@pytest.mark.parametrize(
    "keys, silenced",
    [
        ("", True),
        ('kernel = "sc*", variable = "flags"', True),
        ('file = "util.h", line = 2, function = "publish"', True),
        ('file = "my scan.cl", line = 9', True),
        ('source = "if(flags[0])"', True),
        ('file = "scan.cl"', False),
        ('file = "util.h", line = 9', False),
        ('variable = "flag"', False),
        ('kernel = "publish"', False),
    ],
)
def test_every_key_must_match_and_the_place_in_one_call(review, keys, silenced):
    made = review(entry(keys), RACE)
    assert (len(made.silenced), len(made.findings), len(made.unused)) == ((1, 0, 0) if silenced else (0, 1, 1))


def test_the_verdict_counts_what_was_silenced_and_names_idle_entries(review):
    text = "\ufeff" + entry('\n[[suppress]]\nkind = "API"\nfunction = "clFinish"').replace("\n", "\r\n")
    idle, last = verdict(review(text, RACE), "kernel scan").split("\n")
    assert idle.endswith("known.toml: entry 2 (kind = 'api', function = 'clFinish') matched nothing.")
    assert last == "lanewise: no findings in kernel scan; suppressions silenced 1 finding."


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "does not begin with its format"),
        ("format = 2", "needs an upgrade"),
        ("format = 1\n[[suppression]]", "'suppression' outside any entry"),
        ("format = 1\n[[suppress]]\nline = 3", "entry 1: Object missing required field `kind`"),
        (entry("", "race"), "'race' is not a kind of finding"),
        (entry('buffer = "a"'), "unknown field `buffer`"),
        (entry("line = 0"), ">= 1"),
        ("race:scan", "is not TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_mistakes_are_named(review, text, words):
    with pytest.raises(InputError, match=words):
        review(text)


@given(st.sampled_from(["kernel", "file", "line", "source", "suppress"]), st.text("\"'[]*?!-\\a1.=\n"))
def test_any_text_is_read_or_refused(review, key, value):
    for text in (value, entry(f"{key} = {value}"), entry(f"{key} = '{value}'")):
        with suppress(InputError):
            made = review(text, RACE)
            assert len(made.findings) + len(made.silenced) == 1


def test_sarif_has_both_sides_their_stacks_and_what_was_silenced(review):
    made = review(entry('reason = "Known."', "write-write"), RACE, replace(RACE, cause="write-write"))
    (run,) = json.loads(to_sarif(made, [Stop("It hangs.", None, None, "", "")]))["runs"]
    race, silenced = run["results"]

    def place(location):
        return location["physicalLocation"]["artifactLocation"]["uri"], location["physicalLocation"]["region"][
            "startLine"
        ]

    assert run["tool"]["driver"]["rules"][race["ruleIndex"]]["id"] == race["ruleId"] == "data-race"
    assert (race["message"]["text"], race["occurrenceCount"]) == ("Two {{accesses}} race.", 5)
    assert list(map(place, race["locations"] + race["relatedLocations"])) == [
        ("src/util.h", 2),
        ("src/my%20scan.cl", 12),
    ]
    flows = [[place(step["location"])[1] for step in flow["locations"]] for flow in race["codeFlows"][0]["threadFlows"]]
    assert flows == [[9, 2], [12]]
    assert (race["suppressions"], silenced["suppressions"]) == ([], [{"kind": "external", "justification": "Known."}])
    assert not run["invocations"][0]["executionSuccessful"]
