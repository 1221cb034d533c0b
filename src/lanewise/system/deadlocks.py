"""Puts into words who spins on what, and who could end it."""

from collections.abc import Iterator, Sequence

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.stalls.stall import Holder, Poll, Spin, Stall
from lanewise.gpus.vocabulary import lanes_named
from lanewise.model.launch import Size
from lanewise.system.findings import buffer_name, place_of

_KINDS_SHOWN = 4


def _more(count: int, noun: str) -> str:
    return f"{count:,} more {noun}{'s' * (count > 1)}"


def _likewise(count: int, noun: str) -> str:
    return f" {_more(count, noun)} {'are' if count > 1 else 'is'} in that loop." if count else ""


class DeadlockWording:
    """The first sentence is of the place that the report points to."""

    def __init__(self, dispatch: Dispatch, stall: Stall, thread_lines: Sequence[str] = ()) -> None:
        """`thread_lines` has the source line of each of the CPU's spins."""
        self.dispatch, self.stall, self._thread_lines = dispatch, stall, thread_lines
        self.words, self.wavefront, self.group = dispatch.words, dispatch.words.wavefront, dispatch.words.group

    def text(self, has_ended: bool = True) -> str:
        lines = "\n  ".join([*self._spins(), *self._threads(), *self._causes()])
        if has_ended:
            return f"deadlocked: {lines}"
        return f"stuck: {lines}\n  The launch goes on, because the host is still running and could write to the buffer."

    def _word(self, poll: Poll) -> str:
        if poll.is_local:
            return self.words.offset(poll.address, f"{self.words.local} memory")
        buffer = self.dispatch.memory.nearest(poll.address)
        assert buffer
        return self.words.offset(poll.address - buffer.address, buffer_name(self.dispatch, buffer))

    def _lanes(self, worker: Worker, number: int, lanes: int) -> str:
        group, first = (int(worker.wavefronts[number][field]) for field in ("group", "first_item"))
        ends = [self.dispatch.item(group, first + bit.bit_length() - 1) for bit in _ends(lanes)]
        return self.words.items_named(lanes, ends)

    def _masked_off(self, spin: Spin) -> int:
        """The lanes that are known to have work left, besides those that spin."""
        if (live := self.dispatch.executable.architecture.live_register) is None:
            return 0
        return (
            int.from_bytes(spin.worker.scalar_registers(spin.wavefront)[live : live + 2].data, "little") & ~spin.lanes
        )

    def _group_id(self, worker: Worker, number: int) -> Size:
        return self.dispatch.group_id(int(worker.wavefronts[number]["group"]))

    def _name(self, worker: Worker, number: int) -> str:
        return self.words.wavefront_name(number % self.dispatch.wavefronts_per_group, self._group_id(worker, number))

    def _line(self, index: int) -> str:
        file, line, _, instruction = place_of(self.dispatch, index)
        return f"{file}:{line}" if file else instruction.partition(":")[0]

    def _doing(self, poll: Poll | None, where: str, is_one: bool) -> str:
        if poll is None:
            return f"repeat{'s' * is_one} the loop {where} with the same values"
        return f"spin{'s' * is_one} {where} on {self._word(poll)}, which stays {poll.value}"

    def _spins(self) -> Iterator[str]:
        kinds: dict[str, list[Spin]] = {}
        first = self.stall.first_spin if self.stall.spins else None
        for spin in sorted(self.stall.spins, key=lambda spin: spin is not first):
            kinds.setdefault(self._line(spin.instruction), []).append(spin)
        for line, (spin, *others) in [*kinds.items()][:_KINDS_SHOWN]:
            where = "here" if spin is first else f"at {line}"
            if spin.has_barrier:
                who = f"{self.words.group_name(self._group_id(*spin[:2]))}, which keeps passing a barrier,"
                noun, is_one = self.group, True
            else:
                who = f"in {self._name(*spin[:2])}, {self._lanes(*spin[:3])}" if spin.lanes else self._name(*spin[:2])
                noun, is_one = self.wavefront, spin.lanes.bit_count() <= 1
            sentence = f"{who} {self._doing(spin.poll, where, is_one)}.{_likewise(len(others), noun)}"
            yield sentence if spin is first else sentence[0].upper() + sentence[1:]
        if len(kinds) > _KINDS_SHOWN:
            yield f"Others are in {_more(len(kinds) - _KINDS_SHOWN, 'loop')}."

    def _threads(self) -> Iterator[str]:
        kinds: dict[str, list[int]] = {}
        for at, line in enumerate(self._thread_lines):
            kinds.setdefault(line, []).append(at)
        for line, (at, *others) in [*kinds.items()][:_KINDS_SHOWN]:
            spin, is_first = self.stall.threads[at], not (at or self.stall.spins)
            who = f"thread {spin.thread} of the CPU, {groups_named(self.dispatch, spin.groups)}"
            doing = self._doing(spin.poll, "here" if is_first else f"at {line}", True)
            yield f"{'on' if is_first else 'On'} {who} {doing}.{_likewise(len(others), 'thread')}"

    def _causes(self) -> Iterator[str]:
        stall = self.stall
        holder, polls = stall.holder, any(spin.poll for spin in stall.every_spin)
        if holder:
            yield from self._holder(holder)
        elif stall.spins and (masked := self._masked_off(stall.first_spin)):
            yield f"The same {self.wavefront} cannot run {lanes_named(masked)} until the others leave the loop."
        if waiting := [each for each in stall.at_barriers if not holder or each != holder[:2]]:
            name = self._name(*waiting[0]) + f" and {len(waiting) - 1:,} more" * (len(waiting) > 1)
            yield f"At a barrier, {name} wait{'s' * (len(waiting) == 1)} for those that spin."
        if stall.threads and polls and self.dispatch.ndrange.group_size > 1:
            yield "On the CPU, a work-item runs to a barrier or to its end before the next of its work-group starts."
        if polls and any(len(spin.groups) > 1 for spin in stall.threads):
            yield "A thread runs the work-groups that it has taken one after another."
        if holder:
            return
        if not polls:
            has_barrier = any(spin.has_barrier for spin in stall.spins)
            yield "Nothing that decides when the loop ends will ever change." + self.words.way_to_wait * (
                not has_barrier
            )
        elif stall.unstarted and stall.depends_on_buffers:
            yield from self._unstarted()
        elif not waiting and not stall.threads:
            yield "Nothing that is still running changes the value."

    def _holder(self, holder: Holder) -> Iterator[str]:
        lanes, line, spin = self._lanes(*holder[:3]), self._line(holder.instruction), holder.awaited_by
        assert spin.poll
        if holder[:2] in self.stall.at_barriers:
            name = self._name(*holder[:2])
            yield f"In {name}, {lanes} would change the value at {line}, after a barrier that waits for the rest."
            yield "Change it before the barrier, or wait for it after."
            return
        whose = f"their own {self.wavefront}" if holder[:2] == spin[:2] else self._name(*holder[:2])
        if spin.poll.is_atomic and spin.poll.value:
            yield f"That is a lock that {whose} holds: {lanes} would release it at {line}."
        else:
            yield f"They wait for {whose}: {lanes} would change the value at {line}."
        yield f"The lanes of a {self.wavefront} run in lockstep, so the others are masked off until the loop ends."
        yield f"Let only one lane of each {self.wavefront} take a lock, and wait for another lane's data at a barrier."

    def _unstarted(self) -> Iterator[str]:
        stall, noun = self.stall, self.group
        start = f"{_more(stall.unstarted, noun)} {'have' if stall.unstarted > 1 else 'has'} not started, because"
        if stall.is_one_at_a_time:
            yield f"{start} the checks run one at a time."
            yield (
                f"{self.words.language} does not let a {noun} wait for a later one: split the kernel into two "
                "launches there. `run` and `time` keep as many resident as the GPU holds."
            )
        else:
            held = min(stall.groups, self.dispatch.most_resident()) + len(stall.threads)
            yield f"{start} the device has room for only {held:,} at once."
            yield f"If they wait for those, launch at most {held:,}, or split the kernel into two launches there."


def groups_named(dispatch: Dispatch, groups: range) -> str:
    first, last = dispatch.group_id(groups[0]), dispatch.group_id(groups[-1])
    return f"work-group {first}" if first == last else f"one of the work-groups {first} to {last}"


def _ends(lanes: int) -> list[int]:
    """Its lowest and its highest bit, if they differ."""
    return [*dict.fromkeys([lanes & -lanes, 1 << lanes.bit_length() - 1])]
