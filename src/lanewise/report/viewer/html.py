"""Puts the page's files and its data together, as one file."""

import html
import re
from importlib.resources import files

from msgspec import json
from msgspec.structs import replace

from lanewise.model.recording import joined
from lanewise.report.viewer.model import Page, Part, Profile, Run

MOST_BYTES = 19_000_000
MOST_PROFILES = 50
MOST_PARTS = 12_000  # lines, and instructions, of all profiles together
MOST_SOURCE_LINES = 8_000
MOST_SPANS = 6_000

_LEAST_PARTS = 20
_INCLUDED = re.compile(r'<link rel="stylesheet" href="(\w+\.css)">|<script src="(\w+\.js)"></script>|\{\{(\w+)\}\}')


def to_html(page: Page) -> str:
    folder = files(__package__) / "page"
    values = {
        "title": html.escape(" against ".join(run.name for run in page.runs)),
        "data": _data(page).decode(),
    }

    def included(found: re.Match[str]) -> str:
        style, script, name = found.groups()
        if name:
            return values[name]
        tag = "style" if style else "script"
        return f"<{tag}>\n{(folder / (style or script)).read_text('utf-8')}</{tag}>"

    return _INCLUDED.sub(included, (folder / "index.html").read_text("utf-8"))


def in_a_frame(page: Page) -> str:
    """For a notebook, whose own styles and scripts it must neither see nor disturb."""
    style = "width:100%;height:760px;border:0;resize:vertical"
    document = html.escape(to_html(page))
    return f'<iframe title="Lanewise" sandbox="allow-scripts" style="{style}" srcdoc="{document}"></iframe>'


def _data(page: Page) -> bytes:
    """The recorder bounds the window. Only text that is very long or full of escapes needs a second try."""
    for share in (1, 4, 16, 64):
        # Without a <, nothing in it can end the element that holds it.
        data = json.encode(replace(page, runs=[_bounded(run, share) for run in page.runs])).replace(b"<", rb"\u003c")
        if len(data) < MOST_BYTES:
            break
    return data


def _bounded(run: Run, share: int) -> Run:
    """The costliest profiles come first, and take what room they need."""
    profiles, parts, lines = [], MOST_PARTS // share, MOST_SOURCE_LINES // share
    # A host program comes last, and the chart over time needs it.
    for profile in run.profiles[: MOST_PROFILES - 1] + run.profiles[MOST_PROFILES - 1 :][-1:]:
        profiles.append(profile := _within(profile, max(parts // 2, _LEAST_PARTS), lines))
        parts -= len(profile.parts) + len(profile.code)
        lines -= sum(map(len, profile.sources.values()))
    notes = list(run.notes)
    if len(run.profiles) > MOST_PROFILES:
        notes.append(f"This page has only {MOST_PROFILES} of the {len(run.profiles):,} kernels, the costliest first.")
    most = max(MOST_SPANS // share // max(len(run.tracks), 1), 1)
    tracks = {name: joined(spans, most) for name, spans in run.tracks.items()}
    return replace(run, profiles=profiles, tracks=tracks, notes=notes)


def _within(profile: Profile, parts: int, lines: int) -> Profile:
    kept = replace(profile, parts=profile.parts[:parts], code=_costliest(profile.code, parts))
    if sum(map(len, profile.sources.values())) > lines:
        wanted = {(part.file, part.line) for part in kept.parts}  # so they are as bounded as those
        kept.sources = {name: [it for it in rows if (name, it[0]) in wanted] for name, rows in profile.sources.items()}
    if len(profile.parts) > parts or len(profile.code) > parts:
        kept.notes = [
            *profile.notes,
            f"This page has only its {parts:,} costliest {profile.part_name}s and instructions.",
        ]
    return kept


def _costliest(code: list[Part], most: int) -> list[Part]:
    """In their own order."""
    places = sorted(range(len(code)), key=lambda place: -sum(code[place].slots.values()))
    return [code[place] for place in sorted(places[:most])]
