import csv
import io
from xml.etree import ElementTree

import pytest

from lanewise.sweeps.jobs import Record
from lanewise.sweeps.plot import to_svg
from lanewise.sweeps.space import Space
from lanewise.sweeps.tables import rows_of, to_csv, to_text

HOSTILE = ["=1+1", "+SUM(A1)", "-DX=1", "@cmd", "\uff1d1", 'a";=1', "<script>&"]


def rows(space, cycles):
    def record(point):
        if (count := cycles(*point.values())) is None:
            return Record(point=point, status="fault", reason=" =k.cl:3: \x1b[2Jbad\n    its line")
        figures = {"cycles": count, "simulated_seconds": count / 1e9, "bottleneck": "memory-bound. More."}
        return Record(point=point, status="ok", figures=figures)

    return rows_of([record(point) for point in space.points()])


def drawn(axes, cycles, tag):
    space = Space(axes.items())
    picture = ElementTree.fromstring(to_svg("<k>", space, rows(space, cycles), "cycles"))
    return picture.findall(f".//{{*}}{tag}")


def corners(line):
    return [tuple(map(float, corner.split(","))) for corner in line.get("points").split()]


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers():
    text = to_csv(rows(Space([("=key", [*HOSTILE, -5])]), lambda value: None))
    header, *cells = csv.reader(io.StringIO(text), quoting=csv.QUOTE_NONNUMERIC)
    assert header[0] == "'=key"
    assert [row[0] for row in cells] == [*(f"'{each}" for each in HOSTILE[:5]), *HOSTILE[5:], -5]
    assert cells[0][2].startswith("' =k.cl:3")


def test_the_table_leads_with_the_fastest_and_gives_reasons():
    table = rows(Space([("n", [1, 2, 4])]), {1: 3000, 2: 1500}.get)
    assert to_text("k.sim", ["n"], table).splitlines() == [
        "k.sim: 3 points, 1 failed. The fastest is n=2, with 1.5 us.",
        "  n  cycles    time  slowdown",
        "  1   3,000    3 us     2.00x  memory-bound",
        "  2   1,500  1.5 us     1.00x  memory-bound",
        "  4       -       -         -  fault:  =k.cl:3:  [2Jbad",
    ]


def test_the_table_says_what_sampling_cost():
    table = rows(Space([("n", [1])]), lambda n: 1000)
    table[0] |= {"cycles_low": 990, "cycles_high": 1025, "values_valid": False}
    assert "1,000 +-2.5%" in to_text("k", ["n"], table)
    assert "not valid" in to_text("k", ["n"], table)


def test_a_long_table_shows_the_fastest():
    lines = to_text("k", ["n"], rows(Space([("n", range(500))]), lambda n: 1000 - n)).splitlines()
    assert [line.split()[0] for line in lines[2:-1]] == [str(n) for n in range(499, 467, -1)]
    assert "468 more" in lines[-1]


def test_two_keys_are_lines_to_scale():
    lines = drawn({"kind": ["a", "b"], "n": [8, 1, 2, 4]}, lambda kind, n: n * {"a": 100, "b": 200}[kind], "polyline")
    (xs, low), (_, high) = (zip(*corners(line), strict=True) for line in lines)
    assert [xs[2] - xs[1], xs[3] - xs[2]] == pytest.approx([xs[1] - xs[0]] * 2, abs=0.2)  # doublings, evenly spread
    assert high[:3] == low[1:]
    assert low[2] - low[3] == pytest.approx(4 * (low[0] - low[1]), abs=0.5)


def test_more_keys_get_a_panel_each_whose_line_joins_the_lowest():
    lines = drawn({"a": [1, 2], "b": [1, 2], "c": [1, 2]}, lambda a, b, c: 100 * a + 10 * b + c, "polyline")
    assert len({corners(line)[0][1] for line in lines}) == 1
    assert [corners(line)[1][1] for line in lines] == sorted({corners(line)[1][1] for line in lines})
    assert len(lines) == 3


@pytest.mark.parametrize("cycles", [None, 0, 5])
def test_text_stays_text_in_the_plot(cycles):
    texts = [element.text for element in drawn({"<key>": HOSTILE}, lambda value: cycles, "text")]
    assert {*HOSTILE, "<key>", "<k>: cycles"} <= set(texts)
