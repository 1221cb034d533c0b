"""A finding that names two API calls, in each form of the report."""

import json

import pytest

from lanewise.model.findings import ApiCall, Location, host_race
from lanewise.report.findings import finding_text, totals
from lanewise.report.review import Review
from lanewise.report.sarif import to_sarif


def race(queue=2):
    read = ApiCall("clEnqueueReadBuffer", "read", detail=f"on queue {queue}")
    launch = ApiCall("clEnqueueNDRangeKernel", "write", "scale", "on queue 1")
    return host_race(f"Nothing orders queue {queue}.", read, launch, Location("global", "a", 64, 0, 64))


def reviewed(review, *findings):
    for finding in findings:
        review.add(finding, finding.place)
    return review


def test_the_text_and_sarif_name_both_calls_and_repeats_fold():
    review = reviewed(Review(), race(2), race(3))
    sides = [
        "Read by clEnqueueReadBuffer on queue 2",
        "Earlier write by clEnqueueNDRangeKernel of kernel scale on queue 1",
    ]
    (finding,) = review.findings.values()
    assert finding_text(finding).splitlines()[2:4] == [f"  {side}." for side in sides]
    assert totals(review).splitlines()[1].split() == ["clEnqueueReadBuffer", "host-race", "scale", "2"]
    (result,) = json.loads(to_sarif(review, []))["runs"][0]["results"]
    assert [place["message"]["text"] for place in result["locations"] + result["relatedLocations"]] == sides


@pytest.mark.parametrize(
    ("keys", "silenced"),
    [
        ('function = "clEnqueueRead*"', True),
        ('function = "clEnqueueNDRangeKernel"', True),
        ('kernel = "scale"\nvariable = "a"', True),
        ('function = "clEnqueueWriteBuffer"', False),
        ('kernel = "other"', False),
    ],
)
def test_a_suppression_matches_either_call(tmp_path, keys, silenced):
    (path := tmp_path / "known.toml").write_text(f'format = 1\n[[suppress]]\nkind = "host-race"\n{keys}')
    assert bool(reviewed(Review(suppressions=[path]), race()).silenced) == silenced


def test_it_can_be_skipped():
    assert not reviewed(Review(["host-race"]), race()).findings
