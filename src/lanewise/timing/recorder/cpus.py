"""Records the cores of a CPU: which thread runs where, and each micro-operation's way through a pipeline."""

from functools import partial

from lanewise.cpu.engine.symbols import file_name, locate
from lanewise.cpu.linux.tasks import Thread as Guest
from lanewise.model.counters import Rate
from lanewise.model.cpu_counters import CPU_CAUSES
from lanewise.model.recording import HOST_TRACK, Code, Core, Phase, Thread
from lanewise.model.text import only_printable
from lanewise.timing.clock import NEVER
from lanewise.timing.cpu.device import Cpu
from lanewise.timing.cpu.passages import NOT_REACHED, Passage, follow, unfollow
from lanewise.timing.cpu.placement import Seat
from lanewise.timing.cpu.usage import INSTRUCTIONS, no_usage, usage_of
from lanewise.timing.recorder.film import Film
from lanewise.timing.recorder.recorder import Recorder
from lanewise.timing.recorder.rows import Rows
from lanewise.timing.recorder.series import Counts

_PHASES = (
    *map(Phase, ("fetch", "decode", "dispatch")),
    Phase("operands", "wait", "dispatched, and waiting for its operands or its unit", "execution"),
    *map(Phase, ("issue", "execute")),
    Phase("memory", "memory"),
    Phase("writeback"),
    Phase("older work", "wait", "done, and waiting for older micro-operations to commit"),
    Phase("commit"),
)
_FETCH, _DECODE, _DISPATCH, _OPERANDS, _ISSUE, _EXECUTE, _MEMORY, _WRITEBACK, _OLDER, _COMMIT = range(len(_PHASES))


def _name(guest: Guest) -> str:
    return f"{only_printable(guest.name)} {guest.id}"


class CpuCamera:
    def __init__(self, cpu: Cpu, recorder: Recorder, has_host: bool) -> None:
        """If it `has_host`, the run is its programs': the user counts its cycles, and its clock never skips time."""
        self._cpu, self._shape, self._recorder, self._has_host = cpu, cpu.machine.cpu, recorder, has_host
        rate, units = cpu.time.outer_rate, tuple(f"core {number}" for number in range(self._shape.cores))
        self.core = Core("CPU", units, "thread", "thread", _PHASES, out_of_order=True, rate=rate)
        self._since: dict[Seat, tuple[Guest, int]] = {}
        self._host_seats: set[Seat] = set()
        self._host_since = 0
        self._take: _Take | None = None
        recorder.watch(cpu.clock)
        if has_host:
            recorder.count_in(rate, self._shape.clock_mhz)
        recorder.watch_memory(cpu.memory, cpu.time.clock, Rate() if cpu.time.clock is cpu.clock else rate)
        recorder.begin_scene(self)
        recorder.add(self)
        recorder.last_words.append(self._end_stays)
        cpu.placement.on_built.append(self._follow)
        cpu.placement.on_move.append(self._moved)

    def counts(self, now: int) -> Counts:
        rate, shape, usage = self.core.rate, self._shape, no_usage()
        cycle, slots = rate.first_cycle(now), shape.hardware_threads * shape.pipeline.dispatch_width
        for seat in self._cpu.placement.seats.values():
            usage += usage_of(seat.hardware, cycle)
        usage[INSTRUCTIONS] = cycle * slots - usage[:INSTRUCTIONS].sum()  # The idle slots have that place.
        scale = rate.ticks / rate.cycles / slots
        return {("CPU", cause): count * scale for cause, count in zip(CPU_CAUSES, usage.tolist(), strict=True)}

    def open(self, film: Film) -> None:
        self._take = _Take(film.rows(self.core), self.core.rate.first_cycle(film.origin))
        for seat in self._cpu.placement.seats.values():
            self._follow(seat)

    def close(self, now: int) -> None:
        if self._take:
            self._take.end = self.core.rate.first_cycle(now)
        self._take = None

    def _follow(self, seat: Seat) -> None:
        if self._take:
            follow(seat.hardware, partial(self._take.add, seat), self._take.start)

    def _moved(self, seat: Seat, guest: Guest, has_come: bool, cycle: int) -> None:
        if self._has_host and not self._cpu.linux.is_service(guest.process):
            self._host_moved(seat, has_come, cycle)
        if has_come:
            self._since[seat] = guest, cycle
        elif seat in self._since:
            _, start = self._since.pop(seat)
            slot, unit = divmod(seat.number, self._shape.cores)
            track = self.core.units[unit] + f", hardware thread {slot}" * (self._shape.threads > 1)
            self._recorder.add_stay(self.core, unit, slot, _name(guest), start, cycle, track * self._has_host)

    def _host_moved(self, seat: Seat, has_come: bool, cycle: int) -> None:
        """Host code runs for as long as any thread does that is not the CPU device's."""
        if has_come:
            self._host_since = self._host_since if self._host_seats else max(cycle, self._host_since)
            self._host_seats.add(seat)
        elif seat in self._host_seats:
            self._host_seats.remove(seat)
            if not self._host_seats and cycle > self._host_since:
                self._recorder.add_span(HOST_TRACK, "running", self._host_since, cycle)
                self._host_since = cycle

    def _end_stays(self) -> None:
        for seat, (guest, start) in list(self._since.items()):
            self._moved(seat, guest, False, max(self._cpu.cycle, start))


class _Take:
    """A micro-operation is known only once it leaves, so this goes on until those of the window have."""

    def __init__(self, rows: Rows, start: int) -> None:
        self.start, self.end = start, NEVER
        self._rows = rows
        self._threads: dict[tuple[Seat, Guest], int] = {}
        self._code: dict[tuple[int, int, str], int] = {}

    def add(self, seat: Seat, passage: Passage) -> None:
        address, kind, _, is_squashed, _, fetch, decode, dispatch, issue, writeback, leave = passage
        rows, guest = self._rows, seat.thread
        if fetch >= self.end or guest is None:
            if not is_squashed:  # A wrong path leaves before the older branch.
                unfollow(seat.hardware)
            return
        if (thread := self._threads.get((seat, guest))) is None:
            unit = seat.number % len(rows.core.units)
            thread = self._threads[seat, guest] = rows.thread(Thread(unit, _name(guest), ""))
        if (code := self._code.get(key := (guest.image.id, address, kind))) is None:
            code = self._code[key] = rows.code(_code_at(guest, address, kind))
        rows.begin(thread, code, fetch)
        starts = [(_FETCH, fetch), (_DECODE, decode), (_DISPATCH, dispatch)]
        if dispatch != NOT_REACHED:
            starts += [(_OPERANDS, dispatch + 1), (_ISSUE, issue)]
        if issue != NOT_REACHED:
            starts += [(_MEMORY if kind == "load" else _EXECUTE, issue + 1), (_WRITEBACK, writeback)]
        if writeback != NOT_REACHED:
            starts.append((_OLDER, writeback + 1))
        if is_squashed:
            rows.squash()
        else:
            starts.append((_COMMIT, leave))
        # Each lasts until the next that began, which may cut it to nothing.
        end, lengths = leave + 1, []
        for phase, start in reversed(starts):
            if start != NOT_REACHED and start < end:
                lengths.append((phase, end - start))
                end = start
        for phase, length in reversed(lengths):
            rows.add(phase, length)


def _code_at(guest: Guest, address: int, kind: str) -> Code:
    """One of several micro-operations says which it is."""
    block, place = guest.image.processor.code.at(address), locate(guest.image.space, address)
    text = block.instructions[0].text if block else "(code that has changed)"
    if block and len(block.instructions[0].uops) > 1:
        text = f"{text} · {kind.replace('_', ' ')}"
    return Code(address, text, place.function or place.unnamed or f"no symbol ({file_name(place.path)})")
