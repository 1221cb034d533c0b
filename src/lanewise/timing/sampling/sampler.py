"""Decides where the windows go."""

from math import ceil, floor, inf, sqrt
from time import monotonic

import numpy as np
from msgspec.structs import replace

from lanewise.counters import Counters
from lanewise.emulator.dispatch import Dispatch
from lanewise.limits import Limits
from lanewise.progress import Progress
from lanewise.result import Estimate
from lanewise.timing.clock import NEVER, Halt
from lanewise.timing.gpu.device import Gpu, Outcome
from lanewise.timing.gpu.launch import Launch
from lanewise.timing.launch import PROGRESS_SECONDS, Status, ending_of
from lanewise.timing.sampling.gaps import Emulation, is_other_mix
from lanewise.timing.sampling.leap import Leap
from lanewise.timing.sampling.residents import Residents
from lanewise.timing.sampling.timeline import Gap, Timeline
from lanewise.timing.sampling.totals import extrapolated, mix_distance
from lanewise.timing.sampling.windows import Timer, Window

_WARMING = 3  # slices
_FIRST_WARMING = 4  # A launch starts with cold caches, and with its wavefronts in step.
_MOST_SETTLING = 10  # windows
_UNSTEADY = 0.02  # After a window with a greater error, timing goes on.
_MOST_UNSTEADY = 4  # windows in a row for which it does
_EVENTS_PER_INSTRUCTION = 0.002  # which take about a twentieth as long as emulating it
_MOST_EVENTS = 600_000  # that this may come to if the other work is dropped
_MOST_GAPS = 16  # in a launch that holds no surprise
_GAP_ERROR = 0.005  # a gap's share of the launch, times the latest surprise
_SMALL = 250_000  # instructions that are timed before any wavefront is moved on
_FEW_ROUNDS = 3
_THINNED = 0.7  # A leap ends when only this share of the wavefronts is left.


def sample(
    gpu: Gpu, dispatch: Dispatch, limits: Limits, progress: Progress | None, drops: bool
) -> tuple[Outcome, Counters, Estimate | None]:
    """Like `Gpu.run`. There is no estimate if the launch was over before anything could be left out."""
    with gpu.launching(dispatch, limits) as launch:
        sampler = Sampler(gpu, launch, limits, progress, drops)
        outcome = gpu.outcome(launch, *ending_of(sampler.run, launch.wavefronts()))
        counters, estimate = sampler.results()
    if estimate and outcome.status != "finished":
        outcome = replace(outcome, instruction=outcome.stepper.index_of(outcome.wavefront))
    return outcome, counters, estimate


class Sampler:
    def __init__(self, gpu: Gpu, launch: Launch, limits: Limits, progress: Progress | None, drops: bool) -> None:
        self._gpu = gpu
        self._launch = launch
        self._limits = limits
        self._progress = progress
        self._drops = drops
        self._residents = Residents(launch, gpu.machine.gpu.compute_units)
        self._timer = Timer(self._residents, self._watch)
        self._emulation = Emulation(self._residents, drops, self._watch)
        self._timeline = Timeline()
        self._cache_lines = sum(int(cache.tags.frames) for cache in gpu.memory.caches.values())
        self._gap: Gap | None = None  # that no window has followed yet
        self._has_gaps = False
        self._unsteady = 0
        self._pauses: list[tuple[int, float]] = []  # Work-groups below that number stood still for so many cycles.
        self._warm: Counters | None = None  # after the cold start
        self._usual = 0.0  # instructions in a work-group, once some have been seen
        self._began = self._reported = monotonic()

    def run(self) -> Status:
        clock, queue, timer = self._gpu.clock, self._launch.dispatcher, self._timer
        timer.warm_up(_FIRST_WARMING)
        if self._residents.unstarted():
            timer.turn_over()
        if not clock.is_idle():
            self._warm = self._launch.counters()
        window = self._settled()
        while window and not clock.is_idle():
            work, executed = self._work(), self._residents.executed()
            if gap := self._leave_out(window):
                gap.counts = self._residents.executed() - executed
            window = self._after(gap, self._work() - work) if gap else timer.measure(0)
        timer.finish()
        if queue.finished != queue.groups:
            return "deadlock"
        self._gpu.memory.end_launch()
        timer.finish()
        return "finished"

    def _settled(self) -> Window | None:
        """Queues fill and wavefronts fall out of step only while they are timed, which can take many rounds."""
        timer, window, trend = self._timer, self._timer.measure(0), 0.0
        for _ in range(_MOST_SETTLING):
            if not (window and window.is_full and timer.may_see_short_groups()):
                break
            before, window = window, timer.measure(0)
            if window and timer.sees_short_groups():
                change = window.cycles_per_instruction - before.cycles_per_instruction
                self._timeline.surprise = abs(change) / before.cycles_per_instruction
                if window.agrees_with(before) or change * trend < 0:
                    break
                trend = change
        return window

    def _after(self, gap: Gap, instructions: float) -> Window | None:
        """The window that closes a gap of so many."""
        timer, before = self._timer, gap.before
        start, slices = timer.reading(), timer.warm_up(_WARMING if gap.is_leap else 0)
        if not gap.is_leap:
            timer.turn_over()
        if not self._residents.unstarted():
            slices += timer.refill(self._dram_reads, self._cache_lines)
        least = self._budget(instructions) / before.events * before.span.instructions / 2
        least = max(least, 0 if gap.is_leap else 1.4 * before.period)
        warming, window, is_false = timer.reading().since(start), timer.measure(least), gap.is_leap
        for _ in range(_MOST_UNSTEADY):
            if not (window and window.is_full and window.error > max(_UNSTEADY, 2 * before.error)):
                break
            # The seam can upset the rate for many rounds.
            so_far = timer.reading().since(start)
            if later := timer.measure(least):
                warming, window, is_false = so_far, later, later.is_full
        self._timeline.close(gap, window)
        self._gap = None
        if window and is_false:
            self._timeline.redo(warming, slices, window)
        return window

    def _budget(self, instructions: float) -> float:
        """The events that may be spent on them, beyond those of the fewest windows."""
        return min(_EVENTS_PER_INSTRUCTION * instructions, _MOST_EVENTS if self._drops else inf)

    def results(self) -> tuple[Counters, Estimate | None]:
        timed, timeline, emulation = self._launch.counters(), self._timeline, self._emulation
        if not self._has_gaps or self._warm is None:
            return timed, None
        if self._gap:
            timeline.close(self._gap, None)
        steps = self._launch.stepper.steps
        counts = np.rint(emulation.dropped + np.array([steps["executed"], steps["lanes"]])).astype(np.int64)
        total = extrapolated(self._warm, timed, counts, self._launch.stepper.dispatch.instructions, timeline)
        empty_cycles = total.slots["no_wavefront"] / self._residents.compute_units
        error = timeline.error(sqrt(emulation.count_variance) / max(emulation.instructions(), 1), empty_cycles)
        return total, Estimate(
            cycles_low=max(floor(total.cycles - error), 0),
            cycles_high=ceil(total.cycles + error),
            timed_instructions=timed.wavefront_instructions,
            counter_error=error / total.cycles + mix_distance(self._warm, timed, total),
        )

    def _dram_reads(self) -> int:
        return sum(channel.reads for channels in self._gpu.memory.channels.values() for channel in channels)

    def _work(self) -> float:
        return self._residents.issued() + self._emulation.instructions()

    def _leave_out(self, window: Window) -> Gap | None:
        """Short work-groups are passed over whole, while the resident ones stay in the timing model."""
        residents = self._residents
        self._unsteady = self._unsteady + 1 if window.is_full and window.error > _UNSTEADY else 0
        if 0 < self._unsteady <= _MOST_UNSTEADY:
            return None
        are_short = self._timer.sees_short_groups()
        if are_short and window.is_full and window.span.groups:
            self._usual = window.span.instructions / window.span.groups
            if not self._has_straggler():
                return self._pass_over(window)
        is_small = residents.issued() < _SMALL and not self._has_gaps
        if is_small or not window.wavefronts or (are_short and not window.is_full):
            return None
        return self._leap(window, self._open(window, is_leap=True))

    def _open(self, window: Window, is_leap: bool) -> Gap:
        self._gap = Gap(window, is_leap, is_first=not self._has_gaps)
        self._has_gaps = True
        return self._gap

    def _length(self, window: Window, work: float) -> float:
        """The instructions for a gap that starts after so much `work`."""
        surprise, cost = max(self._timeline.surprise, window.error / 2, 1e-9), 1.5 * window.span.instructions
        if self._gap and self._gap.is_leap and self._gap.is_first:  # It only has to get past the kernel's opening.
            return 4 * cost
        if not self._usual or not window.is_full:  # Nothing says yet how long the launch is.
            return max(work * min(3, 20 * _GAP_ERROR / surprise), 8 * cost)
        whole = self._work() + self._usual * self._residents.unstarted()
        gaps = min(1 + self._budget(whole) // (1.5 * window.events), _MOST_GAPS)
        return max(whole * min(1 / gaps, _GAP_ERROR / surprise), 3 * cost)

    def _pass_over(self, window: Window) -> Gap | None:
        residents, emulation, queue = self._residents, self._emulation, self._launch.dispatcher
        spared = 1.25 * window.span.groups / residents.slots + 1  # for the last window
        left = residents.unstarted() / residents.slots - spared
        rounds = int(min(self._length(window, self._work()) / self._usual / residents.slots + 1, left))
        if rounds < max(_FEW_ROUNDS, spared):
            return None
        while not queue.vacant and not queue.clock.is_idle():
            queue.clock.run(NEVER, 1)
            self._watch()
        if not queue.vacant:
            return None
        gap, before = self._open(window, is_leap=False), emulation.instructions()
        try:
            emulation.pass_groups(queue.vacant[0].number, rounds, self._usual, window.span.mix)
        finally:
            gap.instructions = emulation.instructions() - before
        if emulation.debts:
            gap.is_leap = True
            return self._leap(window, gap)
        self._pauses.append((emulation.passed_groups[-1][0], gap.cycles()))
        return gap

    def _leap(self, window: Window, gap: Gap) -> Gap:
        residents, emulation = self._residents, self._emulation
        start = self._timer.reading()
        residents.suspend()
        self._timeline.drop(self._timer.reading().since(start))
        self._make_up_for_pauses(window)
        leap, began, elapsed = Leap(emulation, window), self._work() - gap.instructions, 0.0
        mark = self._work(), residents.unstarted()
        while True:
            before, mix, was_full = self._work(), residents.mix(), residents.unstarted() > 0
            running = int(residents.running().sum())
            cycles = leap.step(self._step_cycles(window, elapsed))
            elapsed += cycles
            if was_full:
                gap.instructions += self._work() - before
            else:
                gap.tail_cycles += cycles
                gap.tail_exposure += cycles * (running + int(residents.running().sum())) / 2
            self._watch()
            if (started := mark[1] - residents.unstarted()) >= residents.slots and residents.unstarted():
                self._usual = (self._work() - mark[0]) / started
                mark = self._work(), residents.unstarted()
            left = self._length(window, began) - (self._work() - began)
            has_thinned = residents.running().sum() <= _THINNED * window.wavefronts and not residents.unstarted()
            if left <= 0 or has_thinned or is_other_mix(residents.mix() - mix, window.span.mix):
                break
            self._plan_passing(leap, window, left)
        residents.resume()
        return gap

    def _make_up_for_pauses(self, window: Window) -> None:
        """A work-group that is still resident is owed the time in which later ones were passed over."""
        residents = self._residents
        groups, running = residents.groups(), residents.running()
        owed = sum(((groups < first) * cycles for first, cycles in self._pauses), np.zeros(residents.slots))
        rates = np.sum([each.instructions for each in window.slices], axis=0) / window.span.cycles
        for slot in np.flatnonzero(owed * running).tolist():
            self._emulation.debts[slot] = -int(owed[slot] * rates[slot] * residents.per_group / running[slot])
        self._pauses.clear()

    def _step_cycles(self, window: Window, elapsed: float) -> float:
        """Steps grow as a leap goes on, but stay well below the life of a work-group."""
        residents = self._residents
        cycles = max(window.span.cycles, elapsed / 4)
        if not self._usual or not window.is_full:
            return cycles
        life = self._usual * residents.slots * window.cycles_per_instruction
        return min(cycles, life / (2 if residents.unstarted() > _FEW_ROUNDS * residents.slots else 12))

    def _plan_passing(self, leap: Leap, window: Window, instructions: float) -> None:
        """Long work-groups are worth passing over only to drop them. Those that are resident are replaced after it."""
        residents, usual = self._residents, self._usual
        if not usual or self._has_straggler():
            return
        rounds = int(min(instructions / usual, residents.unstarted() - 2 * residents.slots) / residents.slots)
        if rounds > 0:
            leap.when_vacant = lambda slot: self._emulation.pass_groups(slot, rounds, usual, window.span.mix)

    def _has_straggler(self) -> bool:
        """Whether a resident work-group has outlived several rounds. It would stand still while others are passed."""
        residents, queue = self._residents, self._launch.dispatcher
        oldest = int(residents.groups()[residents.running() > 0].min(initial=queue.started))
        passed = sum(
            min(count, first + count - oldest)
            for first, count in self._emulation.passed_groups
            if first + count > oldest
        )
        return queue.started - oldest - passed > max(4 * residents.slots, residents.unstarted() / 64)

    def _watch(self) -> None:
        limits, queue, now = self._limits, self._launch.dispatcher, monotonic()
        reason = None
        if limits.seconds is not None and now - self._began >= limits.seconds:
            reason = "seconds"
        elif limits.instructions is not None and self._has_gaps and self._work() >= limits.instructions:
            reason = "instructions"
        elif limits.cycles is not None:
            untimed = self._timeline.cycles + (self._gap.cycles() if self._gap else 0)
            reason = "cycles" if int(queue.clock.now - self._launch.start) + untimed >= limits.cycles else None
        if reason:
            raise Halt(reason, self._residents.oldest_wavefront())
        if self._progress is not None and now - self._reported >= PROGRESS_SECONDS:
            self._reported = now
            self._progress(max(queue.started - self._residents.slots, 0), self._residents.group_count)
