"""The session of `lanewise check`."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from lanewise.checks.options import Checks
from lanewise.compiler import Kernel
from lanewise.hosts.sessions.exits import FAILED
from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import Session
from lanewise.model.files import write_atomically
from lanewise.model.findings import ApiCall, CheckFinding, CheckResult, Frame, place_of
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.result import Result, Stop
from lanewise.report.findings import FINDINGS_SHOWN, check_report, finding_text, totals, verdict
from lanewise.report.phrases import counted
from lanewise.report.review import Review, identity_of
from lanewise.report.stop import stop_text
from lanewise.system.device import Device

_NUMBER = re.compile(r"\b(0x[0-9a-f]+|\d+)\b")


def check_reporting(
    device: Device,
    kernel: Kernel,
    ndrange: NDRange,
    arguments: Sequence[Argument],
    checks: Checks,
    report: Callable[[CheckFinding], object],
) -> CheckResult:
    """Gives `report` each finding once: while the launch runs if that takes long, and otherwise when it ends."""
    early: Counter[Hashable] = Counter()

    def found(finding: CheckFinding) -> None:
        early[finding.place] += 1
        report(finding)

    result = device.check(kernel, ndrange, arguments, checks, found)
    for finding in result.findings:
        early[finding.place] -= 1
        if early[finding.place] < 0:
            report(finding)
    return result


class CheckSession(Session):
    checked = True

    def __init__(
        self,
        shared: Shared,
        review: Review,
        checks: Checks,
        sarif: Path | None = None,
        strict_api: bool = False,
        leaks: bool = False,
    ) -> None:
        super().__init__(shared)
        self.outputs.append(sarif)
        self.review = review
        self.checks = checks
        self.finds_host_races = "host-race" not in review.skipped
        self.finds_leaks = leaks
        self._sarif = sarif
        self._strict_api = strict_api
        self._excused: set[str] = set()
        self._halts: list[Stop] = []
        self._findings_shown: set[Hashable] = set()
        self._notices_shown = 0
        self._reviewing = threading.Lock()  # One process's call may fail during another's launch.

    def check(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> CheckResult:
        return self.device.check(kernel, ndrange, arguments, self.checks, self._show_early)

    def execute(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName) -> Result:
        result = self.check(kernel, ndrange, arguments)
        with self._reviewing:
            return self.review.add_launch(result)

    def launched(self, kernel: Kernel, result: Result) -> None:
        """A program's findings are shown at once. A file's follow its dumps, unless its launch was a long one."""
        for text in _without_repeats(self.review.unchecked)[self._notices_shown :]:
            self.say(f"lanewise: {text}")
        self._notices_shown = len(self.review.unchecked)
        if self._findings_shown or not self.shared.target:
            self._show_news()
        if result.stop and result.stop not in self._halts and len(self._halts) < FINDINGS_SHOWN:
            self._halts.append(result.stop)
            if not self.shared.target:
                self.say(stop_text(result.stop) + "\n")

    def call_failed(
        self, function: str, status: str, reason: str, excused: bool, stack: tuple[Frame, ...] = ()
    ) -> None:
        if excused and not self._strict_api:
            self._excused.add(f"{function} ({status})")
            return
        message = f"{function} failed with {status}: {reason}."
        calls = (ApiCall(function, "call", stack=stack),) * bool(stack)
        finding = CheckFinding("api", message, *place_of(stack), function, cause="api", calls=calls)
        with self._reviewing:
            self.review.add(finding, identity=(_NUMBER.sub("", message), finding.file, finding.line))
        self._show_news()

    def found(self, finding: CheckFinding) -> None:
        with self._reviewing:
            self.review.add(finding, finding.place)
        self._show_news()

    def _show_early(self, finding: CheckFinding) -> None:
        """In the middle of a launch, whose count of it is not final."""
        with self._reviewing:
            if self.review.wants(finding):
                self._show_once(identity_of(finding), replace(finding, count=1))

    def _show_news(self) -> None:
        with self._reviewing:
            for identity, finding in islice(self.review.findings.items(), FINDINGS_SHOWN):
                self._show_once(identity, finding)

    def _show_once(self, identity: Hashable, finding: CheckFinding) -> None:
        if identity not in self._findings_shown and len(self._findings_shown) < FINDINGS_SHOWN:
            self._findings_shown.add(identity)
            self.say(finding_text(finding) + "\n")

    def summary(self) -> str:
        review = self.review
        if self.shared.target and self.log.last:
            return check_report(review, self.log.last, were_shown=bool(self._findings_shown))
        subject = counted(len(self.log.rows), "launch", "launches")
        subject += f", of which {len(self.stops):,} did not finish" * bool(self.stops)
        lines = [f"lanewise: {self.cpu.stop}"] if self.cpu and self.cpu.stop else []
        lines += [totals(review)] if review.findings else []
        if self._excused and any(finding.kind == "api" for finding in review.findings.values()):
            lines.append(f"These failed too, as they may in a correct program: {', '.join(sorted(self._excused))}.")
        return "\n".join([*lines, verdict(review, subject)])

    def json_fields(self) -> dict[str, object]:
        review = self.review
        return {
            "findings": list(review.findings.values()),
            "silenced": list(review.silenced.values()),
            "unused_suppressions": review.unused,
            "unchecked": review.unchecked,
        }

    def write_files(self) -> None:
        try:
            super().write_files()
        finally:
            if self._sarif:
                from lanewise.report.sarif import to_sarif

                write_atomically(self._sarif, to_sarif(self.review, self._halts))

    def exit_status(self) -> int:
        return super().exit_status() or FAILED * bool(self.review.findings)


def _without_repeats(notices: list[str]) -> list[str]:
    """Each kernel of a program that came as machine code has the same explanation after its first sentence."""
    shortened, explained = [], set()
    for notice in notices:
        first, _, rest = notice.partition(". ")
        shortened.append(f"{first}." if rest and rest in explained else notice)
        explained.add(rest)
    return shortened
