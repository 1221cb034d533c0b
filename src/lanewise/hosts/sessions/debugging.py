"""Puts a session's launches under the debugger."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lanewise.checks.launch import build_for
from lanewise.checks.options import Checks
from lanewise.compiler import Kernel
from lanewise.debugger.control import Host
from lanewise.debugger.shell import Shell
from lanewise.emulator.running import Halted
from lanewise.hosts.sessions.checking import CheckSession, check_reporting
from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.progress_bar import ProgressBar
from lanewise.hosts.sessions.session import Session
from lanewise.model.findings import CheckFinding, CheckResult
from lanewise.model.launch import Argument, NDRange
from lanewise.report.findings import finding_text, totals, verdict
from lanewise.report.review import Review, identity_of
from lanewise.report.stop import stop_text
from lanewise.system import stops


class Debugger:
    """`report` is given each finding as it is found. It shows it, and says whether to stop there."""

    def __init__(self, session: Session, report: Callable[[CheckFinding], bool], prompt: str = "(lanewise) ") -> None:
        sys.stdin = sys.stdin or open(os.devnull)  # noqa: PTH123, SIM115 (the user closed it)
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")
        self._session = session
        self._report = report
        self._shell = Shell(prompt)
        if session.shared.command:
            self._keep_ctrl_c_from_program()

    def check(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], checks: Checks) -> CheckResult:
        """In place of `Device.check`."""
        session, shell, device = self._session, self._shell, self._session.device
        if shell.has_quit:
            return check_reporting(device, kernel, ndrange, arguments, checks, self._report)
        session.bar = ProgressBar("")  # One that is not started never draws over the prompt.
        with device.checking(kernel, ndrange, arguments, checks, debug=True) as launch, self._catching_ctrl_c():
            built, _ = build_for(device.build_for(kernel, ndrange), checks, debug=True)
            host = Host(shell.say, self._found, self._explain, device.limits, device.progress)
            shell.debug(launch, built.program.binary, host)
            result = device.result_of(launch)
        if shell.has_killed:
            self._end_run()
        return result

    def _found(self, finding: CheckFinding) -> bool:
        return self._report(finding) and not self._shell.has_quit

    def _explain(self, halted: Halted) -> str:
        stop = stops.describe(halted, self._session.device.limits)["stop"]
        assert stop
        return stop_text(stop)

    @contextmanager
    def _catching_ctrl_c(self) -> Iterator[None]:
        """As an exception, it could leave a batch half checked."""
        if self._session.shared.command:
            yield
            return
        previous = signal.signal(signal.SIGINT, lambda *_: self._shell.interrupt())
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def _keep_ctrl_c_from_program(self) -> None:
        """A terminal signals the program too, which would die. It inherits this block, and so never hears."""

        def listen() -> None:
            while signal.sigwait([signal.SIGINT]):
                if not self._shell.interrupt():
                    self._end_run()

        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        threading.Thread(target=listen, daemon=True).start()

    def _end_run(self) -> None:
        if self._session.shared.command:  # It is killed before its launch can be logged.
            self._session.stops.append("interrupted")
        self._session.interrupt()
        self._session.end_program()


class DebugSession(CheckSession):
    def __init__(self, shared: Shared, review: Review, checks: Checks) -> None:
        super().__init__(shared, review, checks)
        self._debugger = Debugger(self, self._show)

    def check(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> CheckResult:
        return self._debugger.check(kernel, ndrange, arguments, self.checks)

    def summary(self) -> str:
        if not (self.shared.target and (result := self.log.last)):
            return super().summary()
        parts = [totals(self.review)] * bool(self.review.findings) + ([stop_text(result.stop)] if result.stop else [])
        subject = f"kernel {result.kernel}{' until it stopped' * bool(result.stop)}"
        return "\n".join([*parts, verdict(self.review, subject)])

    def _show(self, finding: CheckFinding) -> bool:
        if identity_of(finding) in self._findings_shown or not self.review.wants(finding):
            return False
        self._findings_shown.add(identity_of(finding))
        self.say(finding_text(finding))
        return True
