"""The parts that the report of a timed launch has on any core."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from lanewise.report.words import paragraphs, percent, place, printable, table
from lanewise.model.result import TimedLine, TimedResult

_LINES_SHOWN = 8


class Vocabulary(NamedTuple):
    """What a core calls things."""

    causes: Mapping[str, tuple[str, str]]  # the name and meaning of each key of `slots`
    words: Mapping[str, str]  # in place of OpenCL's and AMD's

    def say(self, text: str) -> str:
        for usual, own in self.words.items():
            text = text.replace(usual, own)
        return text


def timed_report(
    result: TimedResult, verdict: str, figures: Callable[[], list[tuple[str, str]]], vocabulary: Vocabulary
) -> str:
    heading = f"{result.kernel}: {vocabulary.say(verdict)}"
    if not result.wavefront_instructions:
        return heading
    slots = []
    for cause, count in sorted(result.slots.items(), key=lambda item: -item[1]):
        if count:
            name, meaning = vocabulary.causes[cause]
            slots.append((name, f"{count:,}", percent(count, result.issue_slots), meaning))
    charged = sum(sum(line.slots.values()) for line in result.lines)
    lines = [
        ("line", "slots", "mostly", "lanes", "source"),
        *(_line(line, charged, vocabulary) for line in result.lines[:_LINES_SHOWN]),
    ]
    sections = [
        [heading],
        table(figures(), "<<"),
        [f"Where the {result.issue_slots:,} issue slots went", *table(slots, "<>><")],
        [vocabulary.say("Costliest lines, by their share of the slots that had a wavefront"), *table(lines, "<><><")],
    ]
    return paragraphs(sections)


def _line(line: TimedLine, charged: int, vocabulary: Vocabulary) -> tuple[str, ...]:
    mostly, _ = vocabulary.causes[max(line.slots, key=line.slots.__getitem__, default="issued")]
    active = "" if line.lane_utilization is None else percent(line.lane_utilization)
    return place(line), percent(sum(line.slots.values()), charged), mostly, active, printable(line.source)


def line_total(result: TimedResult, field: str) -> int:
    return sum(getattr(line, field) for line in result.lines)


def lanes(result: TimedResult) -> str:
    return "not used" if result.lane_utilization is None else f"{percent(result.lane_utilization)} active"


def coalescing(result: TimedResult) -> str:
    """Nothing, if there was no access."""
    touched, ideal = line_total(result, "cache_lines"), line_total(result, "ideal_cache_lines")
    return f"{percent(ideal, touched)}: {touched:,} cache lines touched, where {ideal:,} would do" if touched else ""
