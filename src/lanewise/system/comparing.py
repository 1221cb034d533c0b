"""Runs a checked launch again with the usual build, and finds whether the two differ for no good reason.

Nearly always they agree to the bit. Otherwise both are built again without any freedom to round differently, and run
with their wavefronts in the same order. The build for checking is then a probe, which says what OpenCL leaves open.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lanewise.checks.launch import CheckedLaunch, build_for
from lanewise.checks.options import Checks
from lanewise.compiler import Kernel
from lanewise.compiler.checking.plan import Probe
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.running import Run
from lanewise.machines import Machine
from lanewise.memory.host import Bytes
from lanewise.memory.snapshot import Contents, State, differences, word_in
from lanewise.memory.sparse import PART_BYTES, used_parts
from lanewise.model.errors import BuildError
from lanewise.model.findings import CheckFinding, CheckResult, Location
from lanewise.model.launch import NDRange
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Finding, Outcome, Stop
from lanewise.system import stops
from lanewise.system.driver import Driver
from lanewise.system.findings import near_misses, place_of
from lanewise.system.printf import Transcript

# A build has as good as hung once it has run so many times the instructions of another, and so many more.
_SLOWDOWN, _SPARE_INSTRUCTIONS = 50, 1 << 22
_USUAL = "the usual build, which `run` and `time` use,"
_CAUSES = (
    "Either the kernel has undefined behaviour that no check finds, such as a broken `restrict` or an access through "
    "another type, or the compiler is wrong"
)


class _StoppedError(Exception):
    """By a limit of the user's."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class _UndecidedError(Exception):
    """A further build or run has failed."""


class _Ending(NamedTuple):
    """What a run has left."""

    state: State
    printed: Transcript
    outcome: Outcome = "finished"
    problem: Finding | Stop | None = None  # for which `run` would fail
    order: int | None = None  # a digest of the order of its atomics, if that is known


class _Probed(NamedTuple):
    ending: _Ending
    findings: list[CheckFinding]
    open_bits: list[tuple[Bytes, Bytes]]  # parts of buffers, each with its shadow

    @property
    def explains_everything(self) -> bool:
        return any(_explains(each) and each.cause != "signed-overflow" and not _prints(each) for each in self.findings)


def _explains(finding: CheckFinding) -> bool:
    """Both builds carry out an access that only a flag or a mapping forbids."""
    return finding.kind != "access-violation"


def _prints(finding: CheckFinding) -> bool:
    return finding.actors[0].action == "print"


class Comparison:
    """It is made before the checked launch runs, and leaves the usual build's values and text if that finishes."""

    def __init__(
        self,
        machine: Machine,
        limits: Limits,
        progress: Progress | None,
        kernel: Kernel,
        ndrange: NDRange,
        launch: CheckedLaunch,
    ) -> None:
        self.printed: Transcript | None = None  # by the usual build
        self._machine = machine
        self._limits = limits
        self._progress = progress
        self._kernel = kernel
        self._ndrange = ndrange
        self._launch = launch
        self._reach = launch.memory.reach
        self._writable = [each for each in self._reach.placed if each.buffer.data.flags.writeable]
        self._contents = Contents([each.bytes for each in self._writable])
        self._before = self._contents.save()
        self._present: State | None = None  # None while it is not known
        self._most_instructions = 0

    def complete(self, result: CheckResult, printed: Transcript) -> CheckResult:
        """Given the result and the text of the checked launch, which has finished."""
        self._most_instructions = _SLOWDOWN * result.wavefront_instructions + _SPARE_INSTRUCTIONS
        kept = checked = self._ending(printed, self._before)
        seeks_reason = self._launch.checks.differences and not any(map(_explains, result.findings))
        try:
            usual = self._run(self._kernel, checked.state)
            if usual.outcome == "max-instructions":
                usual = self._run_for_longer(checked.state)
            if usual.outcome == "finished":
                kept, self.printed = usual, usual.printed
                self._define_what_differs(checked, usual)
            if seeks_reason and not self._agree(checked, usual) and (found := self._difference(checked, usual)):
                return replace(result, findings=[*result.findings, found])
            return result
        except _UndecidedError:
            notice = (
                f"The builds of kernel {result.kernel} give different results, and it is not known whether they may."
            )
            return replace(result, unchecked=notice)
        except (KeyboardInterrupt, _StoppedError) as stop:
            outcome = stop.outcome if isinstance(stop, _StoppedError) else "interrupted"
            message = (
                f"kernel {result.kernel}: {stops.reason_for(outcome, self._limits)}, while its builds were compared."
            )
            return replace(result, outcome=outcome, stop=Stop(message, None, None, "", ""))
        finally:
            self._contents.restore(kept.state, self._present)

    def _run_for_longer(self, like: State) -> _Ending:
        """The build for checking may have lost a long loop to its optimiser. The debugger's has all the work."""
        checks = Checks(races=False, uninitialized=False, arithmetic=False)
        unoptimised, obstacle = build_for(self._kernel, checks, debug=True)
        if obstacle:
            raise _UndecidedError
        launch, ending = self._trace(unoptimised, checks, like, self._limits)
        if ending.outcome == "max-instructions":
            raise _StoppedError(ending.outcome)
        self._most_instructions = max(self._most_instructions, 4 * launch.reader.executed + _SPARE_INSTRUCTIONS)
        return self._run(self._kernel, like)

    def _define_what_differs(self, checked: _Ending, usual: _Ending) -> None:
        """With its atomics in another order, the usual build may have written to other places."""
        if self._launch.order != 0:
            for number, offsets in differences(checked.state, usual.state):
                if (undefined := self._writable[number].buffer.undefined) is not None:
                    undefined[np.minimum((offsets & -4)[:, None] + np.arange(4), len(undefined) - 1)] = 0

    def _agree(self, one: _Ending, other: _Ending) -> bool:
        is_same = next(differences(one.state, other.state), None) is None
        return is_same and one.printed.digest == other.printed.digest and not other.problem

    def _difference(self, checked: _Ending, usual: _Ending) -> CheckFinding | None:
        from lanewise.compiler.checking.settling import settled

        try:
            program = settled(self._kernel.program)
        except BuildError:
            raise _UndecidedError from None
        twin, probed = program[self._kernel.name], self._probe(program[self._kernel.name], "values", checked.state)
        if probed.explains_everything:
            return None
        if usual.problem:
            return self._finding(_failure(usual, self._most_instructions), probed, usual.problem)
        again = usual
        if probed.ending.order != 0:
            again = self._trace(twin, Checks(races=False), usual.state)[1]
        elif program is not self._kernel.program:
            again = self._run(twin, usual.state)
        if again.outcome != "finished":
            raise _UndecidedError
        found = self._compare(probed, again, checked, usual)
        if found and probed.ending.order != 0 and (again.order is None or again.order != probed.ending.order):
            probed = self._probe(twin, "order", checked.state)
            return None if probed.explains_everything else self._compare(probed, again, checked, usual)
        return found

    def _compare(self, probed: _Probed, again: _Ending, checked: _Ending, usual: _Ending) -> CheckFinding | None:
        """The first two decide, and the last two are what the user has seen."""
        states = [self._without(probed.open_bits, each.state) for each in (probed.ending, again)]
        if differing := list(differences(*states)):
            number, offset = differing[0][0], int(differing[0][1][0]) & -4
            ours, theirs = (word_in(each.state, number, offset) for each in (checked, usual))
            if ours == theirs:
                ours, theirs = (word_in(state, number, offset) for state in states)
            address = self._launch.dispatch.memory.address_at(self._writable[number].address, offset)
            buffer, count = self._launch.memory.object_at(address), sum(len(at) for _, at in differing)
            assert buffer
            offset = address - buffer.address
            what = (
                f"leaves {theirs:#010x} at offset {offset} of {buffer.noun}, where the build for checking leaves "
                f"{ours:#010x}. They differ in {count:,} byte{'s' * (count > 1)}"
            )
            location = Location("global", buffer.name, buffer.size, offset, 4, buffer.parameter)
            return replace(self._finding(what, probed), location=location)
        if probed.ending.printed.digest != again.printed.digest and not any(map(_prints, probed.findings)):
            return self._finding("prints other text than the build for checking", probed)
        return None

    def _without(self, open_bits: list[tuple[Bytes, Bytes]], state: State) -> State:
        """In the buffers themselves, since those may overlap."""
        self._start_from(state)
        for part, bits in open_bits:
            part &= ~bits
        self._present = self._contents.save(state)
        return self._present

    def _finding(self, what: str, probed: _Probed, where: Finding | Stop | None = None) -> CheckFinding:
        overflow = next((each for each in probed.findings if each.cause == "signed-overflow"), None)
        why = f"{_CAUSES}. Try {self._launch.dispatch.words.unoptimised}"
        if overflow:
            why = "The likely cause is a signed integer that overflows here, which is undefined. See --signed-overflow"
        dispatch, name, where = self._launch.dispatch, self._kernel.info.title, overflow or where
        file, line, source = (where.file, where.line, where.source) if where else place_of(dispatch, dispatch.entry)[:3]
        message = f"kernel {name}: {_USUAL} {what}. {why}."
        return CheckFinding("build-differs", message, file, line, source, "", cause="build-differs", kernel=name)

    def _probe(self, kernel: Kernel, probe: Probe, like: State) -> _Probed:
        """With the checks that the user has skipped, since their findings explain a difference too."""
        checks = Checks(races=not self._launch.checks.races, overflow=True)
        built, obstacle = build_for(kernel, checks, debug=False, probe=probe)
        if obstacle:
            raise _UndecidedError
        launch, ending = self._trace(built, checks, like)
        shadows = ((each.bytes, launch.memory.shadows[each.address]) for each in self._writable)
        parts = ((data, bits, slice(at, at + PART_BYTES)) for data, bits in shadows for at in used_parts(bits))
        open_bits = [(data[part], bits[part]) for data, bits, part in parts if bits[part].any()]
        probed = _Probed(ending, launch.findings(), open_bits)
        if ending.outcome != "finished" and not probed.explains_everything:
            raise _UndecidedError
        return probed

    def _run(self, kernel: Kernel, like: State) -> _Ending:
        """As `run` does it, on one thread."""
        printed, limits = Transcript(), self._own_limits()
        with self._launched(kernel, printed, checked=False) as dispatch:
            run = Run(dispatch, 1, limits)
            run.execute(self._progress)
            stop = stops.describe(run.halted, limits)["stop"]
            problem = stop or next(iter(near_misses(dispatch, run.workers)), None)
        return self._ending(printed, like, run.halted.reason if run.halted else "finished")._replace(problem=problem)

    def _trace(
        self, kernel: Kernel, checks: Checks, like: State, limits: Limits | None = None
    ) -> tuple[CheckedLaunch, _Ending]:
        """Its wavefronts run in an order that does not depend on the build. What buffers hold counts as defined."""
        printed = Transcript()
        with self._launched(kernel, printed, checked=True) as dispatch:
            launch = CheckedLaunch(dispatch, kernel.program.plan, self._reach, checks, "", as_defined=True)
            launch.reader.takes_turns = False
            launch.run(limits or self._own_limits(), self._progress)
        ending = self._ending(printed, like, launch.halted.reason if launch.halted else "finished")
        return launch, ending._replace(order=launch.order)

    def _own_limits(self) -> Limits:
        return Limits(self._most_instructions, None, self._limits.seconds)

    @contextmanager
    def _launched(self, kernel: Kernel, printed: Transcript, checked: bool) -> Iterator[Dispatch]:
        """No plugin sees it."""
        self._start_from(self._before)
        loaded = Driver(self._machine, self._reach.memory(), checked).load(kernel)
        with loaded.launched(self._ndrange, self._reach.arguments, printed) as dispatch:
            yield dispatch

    def _start_from(self, state: State) -> None:
        present, self._present = self._present, None
        self._contents.restore(state, present)

    def _ending(self, printed: Transcript, like: State, outcome: Outcome = "finished") -> _Ending:
        if outcome in ("interrupted", "max-seconds"):
            raise _StoppedError(outcome)
        self._present = self._contents.save(like)
        return _Ending(self._present, printed, outcome)


def _failure(usual: _Ending, instructions: int) -> str:
    assert usual.problem
    if usual.outcome == "max-instructions":
        return f"has not ended after {instructions:,} instructions, far more than the build for checking needs"
    reason = usual.problem.message.partition(": ")[2].rstrip(".")
    return f"fails where the build for checking does not: {reason}"
