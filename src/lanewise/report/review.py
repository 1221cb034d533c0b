"""Which findings the user wants to hear of, folded over all launches."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from lanewise.checks.options import Checks
from lanewise.model.findings import CheckFinding, CheckResult
from lanewise.report.suppressions import kind_named, read_suppressions


class Review:
    def __init__(self, skip: Iterable[str] = (), suppressions: Sequence[Path] = (), place: str = "--skip") -> None:
        """`skip` has kinds or causes, perhaps with commas between them. `place` is where the user gave them."""
        self.skipped = {kind_named(word, place) for words in skip for word in words.split(",")}
        self.suppressions = {name: entry for path in suppressions for name, entry in read_suppressions(path).items()}
        self.findings: dict[Hashable, CheckFinding] = {}
        self.silenced: dict[Hashable, CheckFinding] = {}
        self.reasons: dict[Hashable, str] = {}  # for each that is silenced
        self.launches: Counter[Hashable] = Counter()  # in which each was found
        self.unchecked: list[str] = []
        self._used: set[str] = set()

    def checks(self, uniform_writes: bool = False, signed_overflow: bool = False) -> Checks:
        """What is skipped is not looked for, where that saves time."""
        return Checks(
            races="data-race" not in self.skipped,
            uniform_writes=uniform_writes,
            uninitialized="uninitialized" not in self.skipped,
            differences="build-differs" not in self.skipped,
            arithmetic="arithmetic" not in self.skipped,
            overflow=signed_overflow and "arithmetic" not in self.skipped,
        )

    def wants(self, finding: CheckFinding) -> bool:
        return not self._skips(finding) and not self._matching(finding)

    def add(self, finding: CheckFinding, identity: Hashable) -> bool:
        """Returns whether the user wants it."""
        if self._skips(finding):
            return False
        if matching := self._matching(finding):
            self._used.update(matching)
            self.reasons.setdefault(identity, self.suppressions[matching[0]].reason)
        folded = self.silenced if matching else self.findings
        first = folded.get(identity)
        folded[identity] = replace(first, count=first.count + finding.count) if first else finding
        return not matching

    def add_launch(self, result: CheckResult) -> CheckResult:
        """Returns the result with only the findings that the user wants."""
        wanted = [finding for finding in result.findings if self.add(finding, identity_of(finding))]
        self.launches.update(set(map(identity_of, wanted)))
        if result.unchecked and result.unchecked not in self.unchecked:
            self.unchecked.append(result.unchecked)
        return replace(result, findings=wanted)

    @property
    def unused(self) -> list[str]:
        """The suppressions that have matched nothing."""
        return [name for name in self.suppressions if name not in self._used]

    def _skips(self, finding: CheckFinding) -> bool:
        return finding.kind in self.skipped or finding.cause in self.skipped

    def _matching(self, finding: CheckFinding) -> list[str]:
        return [name for name, entry in self.suppressions.items() if entry.matches(finding)]


def identity_of(finding: CheckFinding) -> Hashable:
    """Every program's source is input.cl, so the text of the lines tells two programs apart."""
    return finding.place, frozenset(frame.source for actor in finding.actors for frame in actor.stack)
