"""What a program did when: a track each for host code, transfers and kernels."""

from itertools import count

from lanewise.model.recording import Span, joined

MOST_SPANS = 200_000  # on a track, beyond which neighbours are joined


class Timeline:
    def __init__(self) -> None:
        self.tracks: dict[str, list[Span]] = {}
        self.now_ns = 0.0  # when the next command starts. A host's streams move it on.

    def add(self, track: str, span: Span) -> None:
        """A track's spans come in order, and do not overlap."""
        spans = self.tracks.setdefault(track, [])
        spans.append(span)
        if len(spans) > MOST_SPANS:
            spans[:] = joined(spans, MOST_SPANS // 2)

    def place(self, track: str, span: Span) -> None:
        """Where it would overlap another, it goes on a further track, such as "kernels 2"."""
        names = (f"{track} {number}" if number > 1 else track for number in count(1))
        is_free = (
            name for name in names if not (spans := self.tracks.get(name)) or round(spans[-1].end_ns) <= span.start_ns
        )
        self.add(next(is_free), span)

    def follow(self, track: str, name: str, seconds: float, cycles: tuple[int, int] | None = None) -> None:
        """Adds a command that starts now, and moves on to its end."""
        start, self.now_ns = self.now_ns, self.now_ns + seconds * 1e9
        self.add(track, Span(name, start, self.now_ns, 1, *cycles or ()))
