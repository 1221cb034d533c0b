"""A sweep's rows, as CSV and as text."""

import csv
import io
from typing import Any

from lanewise.model.text import only_printable
from lanewise.report.phrases import counted, printable, scaled, table
from lanewise.sweeps.figures import HIT_RATE, NUMBERS, SPLIT
from lanewise.sweeps.folder import file_of
from lanewise.sweeps.jobs import OK, PENDING, Record
from lanewise.sweeps.space import label

Row = dict[str, Any]

_ROWS_SHOWN = 64
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # and their full-width forms


def rows_of(records: list[Record], saved: bool = True) -> list[Row]:
    """All have the same columns."""
    found = dict.fromkeys(name for record in records for name in record.figures)
    hit_rates, split = [name for name in found if name.startswith(HIT_RATE)], [name for name in SPLIT if name in found]
    figures = [*NUMBERS, "values_valid", *hit_rates, *split, "bottleneck"]
    return [
        {**record.point, "status": record.status, "reason": _one_line(record.reason)}
        | {name: record.figures.get(name) for name in figures}
        | {"file": file_of(record) if saved and record.inputs else None}
        for record in records
    ]


def _one_line(reason: str) -> str:
    """The first line, and the compiler's first error. The point's file has the rest."""
    first, *rest = reason.splitlines() or [""]
    return " ".join([first, *[line for line in rest if "error: " in line][:1]])


def to_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # in case it is opened with another separator
    writer.writerows([_cell(value) for value in values] for values in [rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet takes a cell for text if it begins with an apostrophe."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def news_of(record: Record) -> str:
    ending = f"{record.figures['cycles']:,} cycles" if record.status == OK else record.status
    return f"{printable(label(record.point))}: {ending}"


def to_text(name: str, keys: list[str], rows: list[Row]) -> str:
    good = sorted((row for row in rows if row["status"] == OK), key=lambda row: row["simulated_seconds"])
    failed = [row for row in rows if row["status"] not in (OK, PENDING)]
    left = {"failed": len(failed), "not run yet": len(rows) - len(good) - len(failed)}
    counts = ", ".join([counted(len(rows), "point"), *(f"{count:,} {what}" for what, count in left.items() if count)])
    heading = f"{printable(name)}: {counts}."
    if good:
        best = printable(label({key: good[0][key] for key in keys}))
        heading += f" The fastest is {best}, with {scaled(good[0]['simulated_seconds'], 's')}."
    shown = rows if len(rows) <= _ROWS_SHOWN else good[: _ROWS_SHOWN // 2] + failed[: _ROWS_SHOWN // 4]
    cells = [[*keys, "cycles", "time", "slowdown", ""]]
    for row in shown:
        cells.append([printable(str(row[key])) for key in keys] + _figures(row, good))
    sides = "".join("<" if any(isinstance(row[key], str) for row in rows) else ">" for key in keys)
    lines = [heading, *table(cells, sides + ">>><")]
    if len(shown) < len(rows):
        lines.append(f"  and {len(rows) - len(shown):,} more, which are slower or have no figures")
    if any(row["values_valid"] is False for row in good):
        lines.append("Work was skipped, so the values that the kernels computed are not valid.")
    return "\n".join(lines)


def _figures(row: Row, good: list[Row]) -> list[str]:
    if row["status"] != OK:
        reason = only_printable(row["reason"][:300], " ")
        return ["-", "-", "-", ": ".join(filter(None, [row["status"], reason]))]
    seconds, least = row["simulated_seconds"], good[0]["simulated_seconds"]
    slowdown = f"{seconds / least:.2f}x" if least else "-"
    cycles = row["cycles"]
    error = max((row["cycles_high"] or cycles) - cycles, cycles - (row["cycles_low"] or cycles))
    shown = f"{cycles:,} +-{error / cycles:.1%}" if error and cycles else f"{cycles:,}"
    return [shown, scaled(seconds, "s"), slowdown, printable(row["bottleneck"].partition(".")[0])]
