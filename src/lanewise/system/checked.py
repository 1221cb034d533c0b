"""Launches with the checks on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from lanewise.checks.options import Checks
from lanewise.compiler import Kernel
from lanewise.memory.host import address_of
from lanewise.model.findings import CheckFinding, CheckResult
from lanewise.model.launch import Argument, NDRange, Touched
from lanewise.model.result import Result
from lanewise.system.driver import Driver, check_buffers
from lanewise.system.launcher import Launcher
from lanewise.system.printf import Printer, Transcript
from lanewise.system.tally import Tally, counts_of
from lanewise.system.variables import place_variables

if TYPE_CHECKING:
    from lanewise.checks.launch import CheckedLaunch


class Checking(Launcher):
    _touched: Callable[[], list[Touched]] = staticmethod(list)

    @property
    def touched(self) -> list[Touched]:
        """By the latest checked launch."""
        return self._touched()

    def check(
        self,
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
        checks: Checks,
        found: Callable[[CheckFinding], object] | None = None,
    ) -> CheckResult:
        """A launch that goes on for long tells `found` of each finding when it is first seen. The result has all."""
        from lanewise.system.comparing import Comparison

        printed, comparison, checks = Transcript(), None, checks.for_dialect(kernel.info.dialect)
        try:
            with self.checking(kernel, ndrange, arguments, checks, print_to=printed) as launch:
                if (
                    checks.usual_build
                    and not checks.quick
                    and not launch.is_machine_code
                    and not self._is_watched(launch)
                ):
                    usual = self.build_for(kernel, ndrange)
                    comparison = Comparison(self.machine, self.limits, self.progress, usual, ndrange, launch)
                launch.found = found
                launch.run(self.limits, self.progress)
                result = self._checked_result(launch)
            if comparison and not result.stop and not launch.dispatch.has_waited_for_host:  # That cannot be repeated.
                result = replace(comparison.complete(result, printed), host_seconds=perf_counter() - launch.started)
        finally:
            ((comparison and comparison.printed) or printed).pass_on(self.print_to)
        return self.end(result)

    def _is_watched(self, launch: "CheckedLaunch") -> bool:
        """Whether the program may be using its memory meanwhile. To run it again would undo the program's stores."""
        if not self.host or self.host.stands_still():
            return False
        return any(self.host.can_write(address_of(each.bytes)) for each in launch.memory.reach.placed)

    @contextmanager
    def checking(
        self,
        kernel: Kernel,
        ndrange: NDRange,
        arguments: Sequence[Argument],
        checks: Checks,
        debug: bool = False,
        print_to: Printer | None = None,
    ) -> Iterator["CheckedLaunch"]:
        """A launch that has not started. It sees only those of the device's allocations that it may use."""
        from lanewise.checks.buffers import Reach
        from lanewise.checks.launch import CheckedLaunch, build_for

        variables = place_variables((kernel := self.build_for(kernel, ndrange)).program, self.memory)
        kernel, obstacle = build_for(kernel, checks := checks.for_dialect(kernel.info.dialect), debug)
        check_buffers(kernel.info, arguments, self.machine)
        self.memory.is_checked = True
        built = kernel.program.plan
        named = [name for name in variables if built is None or built.globals is None or name in built.globals]
        self._touched, reach = list, Reach(self.memory, arguments, built, [variables[name] for name in named])
        loaded = Driver(self.machine, reach.memory(), checked=True).load(kernel)
        with loaded.launched(ndrange, reach.arguments, print_to or self.print_to) as dispatch:
            self.begin(dispatch, built)
            yield CheckedLaunch(dispatch, built, reach, checks, obstacle)

    def result_of(self, launch: "CheckedLaunch") -> CheckResult:
        return self.end(self._checked_result(launch))

    def _checked_result(self, launch: "CheckedLaunch") -> CheckResult:
        heading = self.heading(launch.dispatch, [], launch.halted, launch.started)
        self._touched, tally = launch.memory.touched(), Tally(launch.dispatch, counts_of([launch.stepper]))
        result = Result(**heading, **tally.totals(), lines=tally.lines())
        return CheckResult(**asdict(replace(result, findings=launch.findings())), unchecked=launch.unchecked)
