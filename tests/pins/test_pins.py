"""A change that is not meant to alter the model leaves every value, cycle and counter as it was."""

import json

import pytest

from scripts import pins

PINNED = dict(map(json.loads, pins.PINS.read_text().splitlines()))
CASES = pins.cases()


def marked(name):
    is_quick = name.endswith("mini") or name.startswith("examples/sgemm")
    return pytest.param(name, marks=[] if is_quick else [pytest.mark.thorough])


@pytest.mark.parametrize("name", map(marked, CASES))
def test_a_launch_gives_what_was_recorded(name):
    found = CASES[name]()
    assert {field: found.get(field) for field in PINNED[name]} == PINNED[name]
