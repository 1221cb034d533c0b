from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise import InputError
from lanewise.sweeps.space import Space, parse_axis


def space(*axes, together=()):
    return Space(map(parse_axis, axes), together)


@pytest.mark.parametrize(
    ("text", "key", "values"),
    [
        (" GPU.Compute_Units = 8, 16 ,8", "gpu.compute_units", [8, 16]),
        ("a=1..3,10..20:5,1..100:x4", "a", [1, 2, 3, 10, 15, 20, 4, 16, 64]),
        ("a=0.5,1.50,0x10,007", "a", [0.5, "1.50", "0x10", "007"]),
        ("local-size=64,16 X 4", "local_size", [64, "16x4"]),
        ('build_options=,-DA=1 -O1,"-DF(a,b)=a"', "build_options", ["", "-DA=1 -O1", "-DF(a,b)=a"]),
        ("Define.Tile=-1,x", "define.Tile", [-1, "x"]),
        ("preset=hd7770,../mine.toml", "machine", ["hd7770", "../mine.toml"]),
    ],
)
def test_an_axis_is_read_as_people_type_it(text, key, values):
    assert space(text).points() == [{key: value} for value in values]


def test_python_values_are_those_of_the_command_line():
    given = {"a": np.arange(1, 3), "b": [np.float64(0.5), True], "local_size": [(16, 4), (64,)]}
    assert Space(given.items()).points() == space("a=1,2", "b=0.5,true", "local_size=16x4,64").points()


def test_the_last_key_changes_fastest():
    assert [tuple(point.values()) for point in space("a=1,2", "b=x,y").points()] == [
        *((1, "x"), (1, "y"), (2, "x"), (2, "y"))
    ]


def test_keys_that_go_together_are_paired():
    points = space("a=1,1", "b=x,y", "c=5,6", "d=7,8", together=[("a", "c"), ("d", "c")]).points()
    assert [tuple(point.values()) for point in points] == [
        *((1, "x", 5, 7), (1, "y", 5, 7), (1, "x", 6, 8), (1, "y", 6, 8))
    ]


def test_a_sample_follows_from_its_seed_and_grows_without_losing_points():
    vast = space(*(f"{key}=1..1000" for key in "abcdefghij"))
    small, large = vast.points(20, seed=1), vast.points(50, seed=1)
    assert small == vast.points(20, seed=1) != vast.points(20, seed=2)
    assert len({tuple(point.values()) for point in large}) == 50
    assert all(point in large for point in small)


def test_a_sample_is_even_and_at_most_the_grid():
    counts = Counter(point["a"] for point in space("a=1..4", "b=1..10000").points(4000))
    assert all(900 < counts[value] < 1100 for value in (1, 2, 3, 4))
    assert space("a=1..4").points(9) == space("a=1..4").points()


@pytest.mark.parametrize(
    ("axes", "together", "message"),
    [
        (["a"], [], "has no values"),
        (["a=1,,2"], [], "empty value"),
        (['a="1,2'], [], "is no list"),
        (["a=8..1"], [], "does not rise"),
        (["a=0..8:x2"], [], "does not rise"),
        (["a=1..999999999999"], [], "from 1 to 20,000 values"),
        (["a=1..999", "b=1..999"], [], "998,001 points"),
        (["a=1", "A=2"], [], "varied twice"),
        (["local_size=big"], [], "as in 64 or 16x16"),
        (["define.1=2"], [], "names no macro"),
        (["a=1,2", "b=1"], [("a", "b")], "a has 2 and b has 1"),
        (["a=1,2"], [("a", "b")], "not among a"),
    ],
)
def test_mistakes_are_named(axes, together, message):
    with pytest.raises(InputError, match=message):
        space(*axes, together=together).points()


@settings(max_examples=50)
@given(st.sampled_from(["a=", "local_size=", "define.", ""]), st.text('=,."x:-019 \n\0\udc80é', max_size=12))
def test_any_axis_is_read_or_refused(start, rest):
    try:
        points = space(start + rest).points(random=5)
    except InputError:
        return
    assert 1 <= len(points) <= 5
