"""Small pieces of text that the reports share."""

from collections.abc import Sequence

from lanewise.model.result import Line, MarkedLoop
from lanewise.model.text import only_printable

_SOURCE_WIDTH = 100


def printable(source: str) -> str:
    """The user's text, on one line, with nothing in it that a terminal would act on."""
    text = only_printable(source[: _SOURCE_WIDTH + 1], " ")
    return text if len(text) <= _SOURCE_WIDTH else text[: _SOURCE_WIDTH - 3] + "..."


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(part: float, whole: float = 1) -> str:
    share = 100 * part / whole if whole else 0
    return "<1%" if 0 < share < 0.5 else f"{share:.0f}%"


def scaled(value: float, unit: str) -> str:
    """Three digits and an SI prefix: 264 GB/s."""
    prefixes = (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1.0), ("m", 1e-3), ("u", 1e-6), ("n", 1e-9))
    prefix, factor = next(((prefix, factor) for prefix, factor in prefixes if value >= factor * 0.9995), ("", 1.0))
    return f"{value / factor:.3g} {prefix}{unit}"


def place(line: Line | MarkedLoop) -> str:
    return f"{printable(line.file.rsplit('/')[-1])}:{line.line}" if line.file else "(no line)"


def trimmed(value: float) -> str:
    """With at most two decimals."""
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def table(rows: Sequence[Sequence[str]], alignment: str) -> list[str]:
    """`alignment` has a < or a > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (
        [f"{cell:{side}{width}}" for cell, side, width in zip(row, alignment, widths, strict=True)] for row in rows
    )
    return [("  " + "  ".join(row)).rstrip() for row in cells]


def paragraphs(sections: Sequence[Sequence[str]]) -> str:
    """Leaves out those that have no lines."""
    return "\n\n".join("\n".join(section) for section in sections if section)
