"""`lanewise m2s` with a kernel or a program: limits on the whole run, and Multi2Sim's summary and reports."""

from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event, Thread
from typing import NoReturn, TextIO

from lanewise.cli.exits import FAILED
from lanewise.cli.job import simulate
from lanewise.cli.m2s_flags import Flags, warn
from lanewise.cli.options import Shared
from lanewise.cli.session import Session, TimedSession
from lanewise.compat.m2s.budget import Budget
from lanewise.compat.m2s.contexts import command_of
from lanewise.compat.m2s.gpu_reports import Totals, general_summary, gpu_report, gpu_summary
from lanewise.compat.m2s.ini import IniFile, Sections, commented, to_ini
from lanewise.compat.m2s.machine import Translation, translate
from lanewise.compat.m2s.memory_reports import memory_report, networks_report
from lanewise.compiler import Kernel
from lanewise.errors import InputError
from lanewise.files import is_stream, write_atomically
from lanewise.launch import Argument, DeviceName, NDRange
from lanewise.limits import Limits
from lanewise.report.stop import problems
from lanewise.result import Result, TimedResult

_REPORTS = "--si-report", "--mem-report", "--net-report"
_ENDS = {
    "fault": "SIFault",
    "deadlock": "SIStall",
    "interrupted": "Signal",
    "max-instructions": "SIMaxInstructions",
    "max-cycles": "SIMaxCycles",
    "max-seconds": "MaxTime",
}


def simulate_gpu(flags: Flags, target: Path | None, command: tuple[str, ...]) -> NoReturn:
    is_detailed = flags.take("--si-sim") == "detailed"
    if is_detailed:
        flags.ignore("instructions are listed only with --si-sim functional", "--si-debug-isa")
    else:
        flags.ignore("it needs --si-sim detailed", *_REPORTS, "--si-max-cycles")
        warn(
            f"{flag} is checked, but has no effect: it needs --si-sim detailed."
            for flag in ("--mem-config", "--net-config")
            if flags.has(flag)
        )
    if target or command:
        flags.ignore("a target is given too", "--ctx-config")
    else:
        command = command_of(contexts := IniFile.read(flags.take("--ctx-config")))
        warn(contexts.warnings())
    paths = [flags.take(flag) for flag in ("--si-config", "--mem-config", "--net-config")]
    si, mem, net = (IniFile.read(path) if path else None for path in paths)
    translation = translate(si, mem, net)
    warn(translation.warnings)
    if net is None:
        flags.ignore("it needs a --net-config", "--net-dump-routes")
    outputs = flags.take_outputs(*_REPORTS, "--net-dump-routes", "--si-debug-isa", "--json")
    shared = Shared(
        target,
        command,
        translation.machine,
        flags.take("--set", ()),
        outputs.get("--json"),
        build_options=flags.take("--build-options", ""),
    )
    session = (_Detailed if is_detailed else _Functional)(shared)
    session.configure(flags, translation, outputs, _routes(net) if net and "--net-dump-routes" in outputs else {})
    flags.ignore_rest("it needs --net-sim")
    simulate(session)


def _routes(file: IniFile) -> Sections:
    from lanewise.compat.m2s.standalone import routing_tables

    return routing_tables(file)


class _Functional(Session):
    gpu_only = True

    def configure(self, flags: Flags, translation: Translation, outputs: dict[str, Path], routes: Sections) -> None:
        self.outputs = [*outputs.values()]
        self._paths, self._translation, self._routes = outputs, translation, routes
        limits = "--si-max-inst", "--si-max-cycles", "--si-max-kernels", "--max-time"
        self._budget = Budget(*(flags.take(flag, 0) for flag in limits))
        self._totals = Totals()
        self._end = ""
        self._groups_done = 0
        self._listing: TextIO | None = None
        self._is_over = Event()
        if self._budget.seconds_left and self.shared.command:
            Thread(target=self._watch_time, daemon=True).start()

    def _watch_time(self) -> None:
        """For a program that is busy on the host. Time may be up before it has even started."""
        while not self._is_over.wait(self._budget.seconds_left) and not self.has_ended_program:
            self._stop("MaxTime")

    def execute(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument]) -> Result:
        if path := self._paths.get("--si-debug-isa"):
            self._listing = self._listing or _opened(path)
            return self.device.run(kernel, ndrange, arguments, list_to=self._listing.write)
        return super().execute(kernel, ndrange, arguments)

    def launch(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName) -> Result:
        if self._end:  # The program had queued it before it was ended.
            self.device.limits = Limits(instructions=1)
            return super().execute(kernel, ndrange, arguments)
        self.device.limits, self._groups_done = self._budget.for_next_launch(self._totals), 0
        result = super().launch(kernel, ndrange, arguments, device)
        if isinstance(result, TimedResult):
            self._totals.add(result, sum(unit.work_groups for unit in result.compute_units.values()))
        else:
            self._totals.add(result, self._groups_done if result.stop else ndrange.group_count)
        if end := _ENDS.get(result.outcome) or (self.shared.command and self._budget.used_up(self._totals)):
            self._stop(end)
        return result

    def progress(self, finished: int, total: int) -> None:
        self._groups_done = finished
        super().progress(finished, total)

    def _stop(self, end: str) -> None:
        self._end = self._end or end
        self.end_program()

    def write_files(self) -> None:
        self._is_over.set()
        super().write_files()
        if self._listing:
            self._listing.close()
        reports: dict[str, Callable[[], Sections]] = {
            "--si-report": lambda: gpu_report(
                self._totals, self._translation.gpu_values, self.device.machine.gpu.compute_units
            ),
            "--mem-report": lambda: memory_report(self._totals.timed, self._translation.tables),
            "--net-report": lambda: networks_report(self._totals.timed, self._translation.tables),
            "--net-dump-routes": lambda: self._routes,
        }
        for flag, report in reports.items():
            if flag in self._paths:
                write_atomically(self._paths[flag], to_ini(report()).encode())

    def summary(self) -> str:
        mhz = self.device.machine.gpu.clock_mhz if self.timed else None
        end = self._end or "ContextsFinished"
        general = general_summary(self._budget.seconds_spent, end, self._totals.cycles, mhz)
        texts = problems(self.log.last) if self.shared.target and self.log.last else []
        return "".join(map(commented, texts)) + to_ini({**general, **gpu_summary(self._totals, mhz)}).rstrip()

    def exit_status(self) -> int:
        return super().exit_status() or FAILED * bool(self._end)


class _Detailed(_Functional, TimedSession):
    def warn_of_networks(self) -> None:
        """As INI comments. The translation has warned of those that are idle."""
        warn(self.device.gpu.memory.warnings)


def _opened(path: Path) -> TextIO:
    """A listing may be far larger than memory, so it is written as it comes."""
    try:
        return Path("/dev/stdout" if str(path) == "-" else path).open("a" if is_stream(path) else "w", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
