"""A sweep as an SVG picture. One kind of chart is not worth a plotting library, which would take longer to import
than a small sweep takes to run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from math import ceil, floor, log10

from lanewise.machines.rules import KIB, MIB
from lanewise.report.phrases import printable
from lanewise.sweeps.jobs import OK, PENDING
from lanewise.sweeps.space import Space, Value, label
from lanewise.sweeps.tables import Row

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222", "#999999")
_INK, _FAINT, _GRID, _FAILED = "#222222", "#666666", "#e4e4e4", "#c0142c"
_LETTER = 7.4  # the width of an average one, in pixels
_LEFT, _TOP, _HEIGHT, _GAP, _COLUMNS = 72, 78, 280, 28, 3
_LONGEST_LABEL, _MOST_TICKS = 32, 12

Step = tuple[Value, ...]  # the values of keys that go together


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(printable(text))}</text>'


def _spelled(key: str, value: Value) -> str:
    for unit, size in (("MiB", MIB), ("KiB", KIB)):
        if key.endswith("_bytes") and isinstance(value, int) and value and value % size == 0:
            return f"{value // size} {unit}"
    return str(value) or "(none)"


def _round_step(span: float) -> float:
    """One that divides the span into about five."""
    power = 10.0 ** floor(log10(span / 5))
    return next(step * power for step in (1, 2, 5, 10) if span / (step * power) <= 7)


def _named(keys: Sequence[str], step: Step) -> str:
    text = ", ".join(map(_spelled, keys, step))
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}\u2026{text[-half:]}"


class _Across:
    """A horizontal axis. Numbers lie on a linear or a logarithmic scale, whichever spreads them more evenly."""

    def __init__(self, keys: tuple[str, ...], steps: list[Step], width: int) -> None:
        self.keys, self.width = keys, width
        numbers = [step[0] for step in steps if not isinstance(step[0], str)]
        self.is_ordered = len(set(numbers)) == len(steps)
        places: list[float] = list(range(len(steps)))
        if self.is_ordered:
            steps, places = sorted(steps), sorted(numbers)
            if places[0] > 0 and _evenness(logarithms := [log10(place) for place in places]) > _evenness(places):
                places = logarithms
        margin, span = max(14, width / len(steps) / (4 if self.is_ordered else 2)), places[-1] - places[0]
        self.x = {
            step: margin + (place - places[0]) / span * (width - 2 * margin) if span else width / 2
            for step, place in zip(steps, places, strict=True)
        }
        self._ticks = {x: _named(keys, step) for step, x in self.x.items()}
        if len(steps) > _MOST_TICKS and len(keys) == 1 and self.is_ordered and places == sorted(numbers):
            gap = _round_step(span)
            marks = (number * gap for number in range(ceil(places[0] / gap), floor(places[-1] / gap) + 1))
            scale = (width - 2 * margin) / span
            self._ticks = {margin + (mark - places[0]) * scale: f"{mark:.10g}" for mark in marks}
        longest = max(map(len, self._ticks.values())) * _LETTER
        self._slanted = longest + 8 > width / len(steps) and (not self.is_ordered or len(steps) <= _MOST_TICKS)
        self._room = 18 if self._slanted else longest + 8
        self.depth = 24 + (longest * 0.65 if self._slanted else 0)
        self.overhang = longest * 0.77 - margin if self._slanted else 0

    def step_of(self, row: Row) -> Step:
        return tuple(row[key] for key in self.keys)

    def drawn(self) -> Iterator[str]:
        yield f'<path d="M0 {_HEIGHT}H{self.width}" stroke="{_FAINT}"/>'
        free, y = -self._room, _HEIGHT + 19
        for x, name in self._ticks.items():
            if x >= free:
                free = x + self._room
                yield f'<path d="M{x:.1f} {_HEIGHT}v5" stroke="{_FAINT}"/>'
                slant = f'transform="rotate(-40 {x:.1f} {y - 4})"'
                yield _text(x, y, name, "end", slant) if self._slanted else _text(x, y, name)
        yield _text(self.width / 2, _HEIGHT + self.depth + 18, ", ".join(self.keys), more='font-weight="bold"')


def _evenness(places: Sequence[float]) -> float:
    gaps = [after - before for before, after in pairwise(places)]
    return min(gaps) / max(gaps) if any(gaps) else 1


class _Upward:
    """The vertical axis, which starts at zero so that a small difference looks small."""

    def __init__(self, column: str, rows: list[Row]) -> None:
        self.column = column
        most = max((row[column] for row in rows), default=0) or 1
        self._step = _round_step(most)
        self._steps = ceil(most / self._step)
        thousands = min(max(floor(log10(most) / 3), -3), 3)
        if column.endswith("seconds"):
            thousands = min(thousands, 0)
            name, unit = column.replace("_seconds", " time"), ("s", "ms", "\u00b5s", "ns")[-thousands]
        else:
            thousands = max(thousands, 0)
            name, unit = column, ("", "thousands", "millions", "billions")[thousands]
        self._unit, self.name, self._title = 1000.0**thousands, name, f"{name} ({unit})" if unit else name

    def y(self, row: Row) -> float:
        return float(_HEIGHT * (1 - row[self.column] / (self._step * self._steps)))

    def drawn(self, width: int, labelled: bool) -> Iterator[str]:
        for number in range(self._steps + 1):
            y = _HEIGHT * (1 - number / self._steps)
            yield f'<path d="M0 {y:.1f}H{width}" stroke="{_GRID}"/>'
            if labelled:
                yield _text(-8, y + 4, f"{number * self._step / self._unit:g}", "end")
        if labelled:
            yield _text(-_HEIGHT / 2, -50, self._title, more='font-weight="bold" transform="rotate(-90)"')


class _Chart:
    def __init__(self, space: Space, rows: list[Row], column: str) -> None:
        self._keys = list(space.axes)
        self.good = [row for row in rows if row.get(column) is not None]
        self.failed = [row for row in rows if row["status"] not in (OK, PENDING)]
        self.upward = _Upward(column, self.good)

    def frame(self, across: _Across, labelled: bool) -> Iterator[str]:
        yield from self.upward.drawn(across.width, labelled)
        yield from across.drawn()
        for step, row in {across.step_of(row): row for row in self.failed}.items():
            cross = f'd="M{across.x[step] - 3.5:.1f} {_HEIGHT - 3.5}l7 7m0 -7l-7 7" stroke="{_FAILED}" stroke-width="2"'
            yield f"<path {cross}>{self._tip(row)}</path>"

    def line(self, across: _Across, rows: list[Row], colour: str) -> Iterator[str]:
        """Between names it is dashed, as nothing lies there."""
        places = sorted((across.x[across.step_of(row)], self.upward.y(row)) for row in rows)
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        style = 'stroke-width="2"' if across.is_ordered else 'stroke-dasharray="3 4"'
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'
        yield from self.dots(across, rows, f'r="{4 if len(rows) <= 40 else 2}" fill="{colour}"')

    def bars(self, across: _Across) -> Iterator[str]:
        width = min(56, across.width / len(across.x) * 0.7)
        for row in self.good:
            x, y = across.x[across.step_of(row)] - width / 2, self.upward.y(row)
            shape = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{_HEIGHT - y:.1f}" fill="{_COLOURS[0]}"'
            yield f"<rect {shape}>{self._tip(row)}</rect>"

    def dots(self, across: _Across, rows: list[Row], style: str) -> Iterator[str]:
        places = {(round(across.x[across.step_of(row)], 1), round(self.upward.y(row) * 2) / 2): row for row in rows}
        for (x, y), row in places.items():
            yield f'<circle cx="{x}" cy="{y}" {style}>{self._tip(row)}</circle>'

    def _tip(self, row: Row) -> str:
        figure = f"{row[self.upward.column]:,.10g}" if row["status"] == OK else row["status"]
        return f"<title>{escape(printable(label({key: row[key] for key in self._keys})))}: {escape(figure)}</title>"


def to_svg(name: str, space: Space, rows: list[Row], column: str) -> str:
    """Up to two dimensions are lines in one panel. Otherwise each has a panel that shows every point."""
    chart = _Chart(space, rows, column)
    used = {keys: {tuple(row[key] for key in keys) for row in rows} for keys in space.dimensions}
    every = [(keys, [step for step in steps if step in used[keys]]) for keys, steps in space.dimensions.items()]
    dimensions = [each for each in every if len(each[1]) > 1] or every[:1]
    # Numbers go across if they can, and then whatever has more values.
    wide = sorted(dimensions, key=lambda it: (len(it[1]) > len(_COLOURS), not isinstance(it[1][0][0], str), len(it[1])))
    if len(wide) == 1 or (len(wide) == 2 and len(wide[0][1]) <= len(_COLOURS)):
        parts, width, height = _lines(chart, _Across(*wide[-1], 520), *(wide[0] if wide[1:] else ((), [])))
        notes = []
    else:
        parts, width, height = _panels(chart, [_Across(keys, steps, 280) for keys, steps in dimensions])
        notes = ["Each panel shows every point, and its line joins the lowest."]
    if chart.failed:
        notes.append(f"{len(chart.failed):,} of {len(rows):,} points failed (\u00d7).")
    title = f"{name}: {chart.upward.name}"
    width = max(width, 40 + len(printable(title)) * _LETTER * 1.5, 40 + len(" ".join(notes)) * _LETTER)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="sans-serif" font-size="12" fill="{_INK}">'
    )
    heading = [
        _text(20, 32, title, "start", 'font-size="16" font-weight="bold"'),
        _text(20, 52, " ".join(notes) or f"{len(chart.good):,} of {len(rows):,} points.", "start", f'fill="{_FAINT}"'),
    ]
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *heading, *parts, "</svg>\n"])


def _lines(chart: _Chart, across: _Across, keys: tuple[str, ...], steps: list[Step]) -> tuple[list[str], float, float]:
    left, legend = max(_LEFT, across.overhang + 12), across.width + _GAP
    parts = [f'<g transform="translate({left:.0f} {_TOP})">', *chart.frame(across, labelled=True)]
    letters = 0.0
    if keys:
        parts.append(_text(legend, 4, ", ".join(keys), "start", 'font-weight="bold"'))
        letters = max(len(", ".join(keys)) * 1.1, *(len(_named(keys, step)) + 3 for step in steps))
    else:
        parts += chart.line(across, chart.good, _COLOURS[0]) if across.is_ordered else chart.bars(across)
    for number, (step, colour) in enumerate(zip(steps, _COLOURS, strict=False)):
        parts += chart.line(across, [row for row in chart.good if tuple(row[key] for key in keys) == step], colour)
        parts.append(f'<path d="M{legend + 2} {22 + 20 * number}h14" stroke="{colour}" stroke-width="4"/>')
        parts.append(_text(legend + 24, 26 + 20 * number, _named(keys, step), "start"))
    return [*parts, "</g>"], left + legend + letters * _LETTER + 20, _TOP + _HEIGHT + across.depth + 36


def _panels(chart: _Chart, axes: list[_Across]) -> tuple[list[str], float, float]:
    columns = 2 if len(axes) == 4 else _COLUMNS
    parts, width, top = [], 0.0, float(_TOP)
    for first in range(0, len(axes), columns):
        left = max(_LEFT, axes[first].overhang + 12)
        for number, across in enumerate(axes[first : first + columns]):
            at_step = defaultdict(list)
            for row in chart.good:
                at_step[across.step_of(row)].append(row)
            parts += [f'<g transform="translate({left:.0f} {top:.0f})">', *chart.frame(across, labelled=not number)]
            parts += chart.dots(across, chart.good, f'r="3" fill="{_FAINT}" fill-opacity="0.4"')
            parts += chart.line(across, [max(rows, key=chart.upward.y) for rows in at_step.values()], _COLOURS[0])
            parts.append("</g>")
            left += across.width + _GAP
        width, top = max(width, left), top + _HEIGHT + max(each.depth for each in axes[first : first + columns]) + 48
    return parts, width, top - 12
