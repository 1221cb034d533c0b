"""Runs a launch until there is a reason to stop."""

from collections.abc import Callable
from time import perf_counter
from typing import Literal, NamedTuple

import numpy as np

from lanewise.checks.launch import BATCHES_PER_SLICE
from lanewise.checks.reader import FAULTED
from lanewise.compiler.checking.plan import LOCAL, PRIVATE
from lanewise.debugger.execution import Execution
from lanewise.debugger.expressions import Expression
from lanewise.debugger.points import AtAddress, Breakpoint, Points, Watchpoint
from lanewise.debugger.symbols import CommandError, Statement
from lanewise.debugger.workitem import WorkItem, spelt
from lanewise.emulator.records import lanes_in
from lanewise.emulator.running import Halted
from lanewise.emulator.trace import BATCH_WORDS, ENDED, READY
from lanewise.model.findings import CheckFinding
from lanewise.model.limits import Limits
from lanewise.model.progress import Progress
from lanewise.model.result import Outcome
from lanewise.model.text import capital

Ending = Literal["reached", "ended", "stopped"]
"""A run has come to its goal, or what it ran has ended, or something else has stopped it and has said so."""
Goal = Callable[[Statement | None, bool], bool]
"""Asked before each batch of the selected wavefront. It is given the statement that the selected work-item has just
come to, if any, and whether that starts a new line."""


class Host(NamedTuple):
    """What the debugger needs of whoever launches the kernels."""

    say: Callable[[str], None]
    report: Callable[[CheckFinding], bool]  # shows a finding, and says whether to stop at it
    explain: Callable[[Halted], str]
    limits: Limits
    progress: Progress | None


class Control:
    def __init__(self, execution: Execution, points: Points, host: Host) -> None:
        self.execution = execution
        self.item = 0  # the selected one, in the resident work-group
        self.is_over = not execution.start_next()
        self.is_interrupted = False
        self._launch = execution.launch
        self._reader = execution.launch.reader
        self._trace = memoryview(execution.launch.stepper.trace)
        self._points = points
        self._host = host
        self._breakpoints: dict[int, list[Breakpoint]] = {}  # by instruction
        self._known: list[Breakpoint] = []
        self._unwatched: list[bytes] = []  # the batches since watchpoints were last looked at
        self._occurrences = self._misses = 0  # that have been reported
        self._reported: set[object] = set()
        self._seconds = 0.0  # of running; time at the prompt does not count

    @property
    def has_ended(self) -> bool:
        """The selected work-item."""
        return self._reader.states[self.item // self.execution.lanes] == ENDED

    def halt(self, reason: Outcome, wavefront: int | None = None) -> None:
        wavefront = self._reader.turn if wavefront is None else wavefront
        self._launch.halted = self._launch.halted or Halted(reason, self._launch.stepper, wavefront)

    def proceed(self) -> None:
        """To the next stop, or the end of the launch."""
        while self._run() == "ended":
            if not self._start(None):
                return

    def step(self, goal: Goal, most: int = BATCH_WORDS) -> Ending:
        """At most so many instructions make a batch of the selected wavefront."""
        if self.has_ended:
            return self._take_next_item()
        return self._run(goal, most)

    def select(self, group: int, item: int) -> Ending:
        """Runs what must run before the work-item is at a line."""
        execution = self.execution
        if group != execution.group:
            if self._reader.running and not execution.is_untouched:
                self._host.say(
                    f"{capital(execution.words.group)} {spelt(execution.dispatch.group_id(execution.group))} "
                    "runs to its end first."
                )
                if self._run(heeds_all=False) == "stopped":
                    return "stopped"
            if execution.has_begun(group) or not self._launch.has_room():  # They have waited for each other.
                raise CommandError(
                    f"That {execution.words.group} has run meanwhile. Use a breakpoint with a condition."
                )
            self._start(group)
        self.item = item
        if execution.statements and not execution.position(item) and not self.has_ended:
            return self._run(lambda statement, _: statement is not None)
        return "reached"

    def _take_next_item(self) -> Ending:
        if not self._reader.running and not self._start(None):
            return "stopped"
        item = self._reader.states.index(READY) * self.execution.lanes
        self._host.say(f"Switched to {self.execution.words.item}: {WorkItem(self.execution, item).ids}")
        return self.select(self.execution.group, item)

    def _start(self, group: int | None) -> bool:
        for watchpoint in self._points.watchpoints:
            if watchpoint.value.space in (LOCAL, PRIVATE):
                self._expire(watchpoint, f"its {self.execution.words.group} has gone")
        if group is None:
            self.is_over = not self.execution.start_next()
        else:
            self.execution.start(group)
        self.item = 0
        return not self.is_over

    def _run(self, goal: Goal | None = None, most: int = BATCH_WORDS, heeds_all: bool = True) -> Ending:
        """Until the work-group has ended or, with a goal, the selected wavefront."""
        self._place_breakpoints()
        started = perf_counter()
        try:
            if not self._launch.halted:
                return self._run_batches(goal, most, heeds_all and not goal, started)
        except KeyboardInterrupt:  # from `progress`: the program has gone, or is being ended
            self.halt("interrupted")
        finally:
            self._seconds += perf_counter() - started
        self.is_over = True
        return "stopped"

    def _run_batches(self, goal: Goal | None, most: int, heeds_all: bool, started: float) -> Ending:
        execution, reader, points, log = self.execution, self._reader, self._points, self._launch.log
        selected, lane = divmod(self.item, execution.lanes)
        is_machine_code, limit, batches = self._launch.is_machine_code, self._host.limits.instructions, 0
        if goal and reader.turn != selected:
            execution.give_turn(selected)
        own, own_item, own_goal = execution.group, self.item, goal
        while True:
            if execution.make_way() or (own_goal and not reader.running and execution.is_suspended(own)):
                self._start(None)
                goal, self.item = (own_goal, own_item) if execution.group == own else (None, 0)
            if not reader.running or (goal and reader.states[selected] == ENDED):
                return "ended"
            wavefront = execution.next_turn(selected if goal else None)
            index, allowed = execution.pending(wavefront), BATCH_WORDS
            lanes, fresh = execution.reach(wavefront, index)
            may_break = lanes and index in self._breakpoints and goal is own_goal
            if may_break and self._break(wavefront, index, lanes, fresh, heeds_all):
                return "stopped"
            if goal and wavefront == selected:
                if goal(execution.statements.get(index) if lanes >> lane & 1 else None, bool(fresh >> lane & 1)):
                    return "reached"
                allowed = most
            if limit is not None and (allowed := min(allowed, limit - reader.executed)) <= 0:
                self._stop_for_good("max-instructions", wavefront)
                return "stopped"
            is_due = self.is_interrupted or batches % BATCHES_PER_SLICE == 0 or self._launch.is_waiting
            if is_due and self._must_pause(wavefront, started):
                return "stopped"
            batches += 1
            state = execution.advance(wavefront, allowed)
            stops = bool(points.watchpoints) and self._watch(wavefront, state)
            if len(log.occurrences) > self._occurrences or (is_machine_code and self._has_new_misses()):
                stops |= self._report_findings(wavefront)
            if state == FAULTED:
                self._stop_for_good("fault", wavefront)
            if stops or state == FAULTED:
                return "stopped"

    def _turn_to(self, wavefront: int, lanes: int) -> None:
        """Keeps the selected work-item if it is among those."""
        own, lane = divmod(self.item, self.execution.lanes)
        if own != wavefront or (lanes and not lanes >> lane & 1):
            self.item = wavefront * self.execution.lanes + (*lanes_in(lanes), 0)[0]

    def _stop_for_good(self, reason: Outcome, wavefront: int) -> None:
        self.halt(reason, wavefront)
        self._turn_to(wavefront, self.execution.active(wavefront))
        assert self._launch.halted
        self._host.say(self._host.explain(self._launch.halted))

    def _must_pause(self, wavefront: int, started: float) -> bool:
        execution, host = self.execution, self._host
        if host.progress:
            host.progress(execution.groups_finished, len(self._launch.groups))
        if host.limits.seconds is not None and self._seconds + perf_counter() - started > host.limits.seconds:
            self._stop_for_good("max-seconds", wavefront)
            return True
        if self._launch.is_deadlocked(execution.groups_finished, execution.groups_unstarted):
            assert self._launch.halted
            self._stop_for_good("deadlock", self._launch.halted.wavefront)
            return True
        if not self.is_interrupted or (execution.statements and not execution.trails[wavefront]):
            return False
        self._turn_to(wavefront, execution.active(wavefront))
        host.say(f"Interrupted at {execution.words.item} {WorkItem(execution, self.item).ids}")
        return True

    def _place_breakpoints(self) -> None:
        if self._known != self._points.breakpoints:
            self._known, self._breakpoints = [*self._points.breakpoints], {}
            for point in self._known:
                for index in point.place.instructions(self.execution):
                    self._breakpoints.setdefault(index, []).append(point)
            self.execution.pause_before(self._breakpoints)

    def _break(self, wavefront: int, index: int, active: int, fresh: int, heeds_all: bool) -> bool:
        """Unless it heeds all, one without a condition is only for the selected work-item."""
        first = wavefront * self.execution.lanes
        for point in self._breakpoints[index]:
            items = [first + lane for lane in lanes_in(active if isinstance(point.place, AtAddress) else fresh)]
            for item in sorted(items, key=lambda item: item != self.item):
                if (heeds_all or point.condition or item == self.item) and self._meets(point.condition, item):
                    self._announce(f"Breakpoint {point.number}", item)
                    return True
        return False

    def _meets(self, condition: Expression | None, item: int) -> bool:
        try:
            return condition is None or WorkItem(self.execution, item).holds(condition)
        except CommandError as error:
            assert condition
            self._host.say(f"The condition cannot be evaluated: {condition.text} = {error}")
            return True

    def _announce(self, name: str, item: int) -> None:
        self.item, position = item, self.execution.position(item)
        where = f" at line {position.line.line}" if position else ""
        self._host.say(f"{name} hit{where} by {self.execution.words.item} {WorkItem(self.execution, item).ids}")

    def _watch(self, wavefront: int, state: int) -> bool:
        """Looks between statements, so that no value is seen half written."""
        execution, at = self.execution, wavefront * BATCH_WORDS
        self._unwatched.append(self._trace[at : at + BATCH_WORDS].tobytes())
        if state == READY and not execution.is_between_statements(wavefront):
            return False
        batches, self._unwatched, stops = [memoryview(batch).cast("q") for batch in self._unwatched], [], False
        for point in self._points.watchpoints:
            position = execution.position(point.owner.item)
            if point.scope and position and point.scope not in position.frames[0].scope.enclosing():
                self._expire(point, f"its {execution.words.item} has left the variable's block")
            elif (change := point.change()) and self._meets(
                point.condition, item := point.writer(execution, wavefront, batches)
            ):
                self._announce(f"Watchpoint {point.number}", item)
                self._host.say(change)
                stops = True
        return stops

    def _expire(self, point: Watchpoint, why: str) -> None:
        self._points.delete([point])
        self._host.say(f"Watchpoint {point.number} is deleted: {why}.")

    def _has_new_misses(self) -> bool:
        before, self._misses = self._misses, int(np.count_nonzero(self._launch.stepper.steps["near_misses"]["count"]))
        return self._misses > before

    def _report_findings(self, wavefront: int) -> bool:
        findings, self._occurrences = self._launch.findings(self._occurrences), len(self._launch.log.occurrences)
        if self._launch.is_machine_code:  # Machine code's misses are listed anew each time.
            findings = [each for each in findings if (each.place, each.message) not in self._reported]
            self._reported.update((each.place, each.message) for each in findings)
        if not (wanted := [finding for finding in findings if self._host.report(finding)]):
            return False
        finding = wanted[0]
        global_id = finding.actors[0].global_id
        if global_id and (found := self.execution.locate(global_id)):
            self.item = found[1]
        else:  # An async copy is nobody's own.
            self._turn_to(wavefront, self.execution.active(wavefront))
        position = self.execution.position(self.item)
        if position and position.line.line != finding.line:
            item = self.execution.words.item
            self._host.say(f"That could be known only now. Since line {finding.line}, the {item} has come to:")
        return True
