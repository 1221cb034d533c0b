"""A cache that follows the rules of protocol.py. Main memory's directory is one too, but keeps no data."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines import modules
from lanewise.timing.memory import protocol as rules
from lanewise.timing.memory.cache import Wiring
from lanewise.timing.memory.controller import Spares
from lanewise.timing.memory.directory import Directory
from lanewise.timing.memory.lines import Line, Packet
from lanewise.timing.memory.protocol import INVALID, NONCOHERENT, NOTHING, Protocol, Rule
from lanewise.timing.memory.tags import ABSENT, Tags
from lanewise.timing.memory.terminals import CORE, widened
from lanewise.timing.ports import ATOMIC, COHERENT_READ, READ, WHOLE_LINE, WRITE, Message

LINES_DESCRIBED: Final = 3
_LOST_LINES: Final = 64


@final
class CoherentCache(Directory):
    """A line that cannot serve a request at once takes an MSHR, and later requests for it wait there in order."""

    def __init__(
        self, name: str, shape: modules.Cache, tags: Tags, wiring: Wiring, spares: Spares, protocol: Protocol
    ) -> None:
        super().__init__(name, shape, tags, wiring, spares, protocol)
        self.keeps_data = True
        self._loose: i64 = rules.LOOSE_LOAD if shape.protocol == "nmoesi" else 0  # the bit that makes an event loose
        self._may_be_stale = False
        self._lost: Final = vec[i64]([ABSENT] * _LOST_LINES)  # by the low bits of their numbers

    def holds(self, address: i64) -> bool:
        line = self.lines.find(address & -self.line_bytes)
        if line is None or line.is_busy() or not self.keeps_data:
            return False
        rule = self.protocol.rule(line.state, rules.LOAD | self._loose)
        if not rule.serves or not self.is_clear(line, rule.demand, None):
            return False
        self.hits += 1
        self.tags.use(line.set_index, line.frame)
        return True

    def serves_at_once(self, kind: i64, address: i64) -> bool:
        frame = self.tags.find(self.tags.set_of(address), address)
        line = None if frame == ABSENT else self.lines.frames[frame]
        if line is None or line.is_busy() or line.holders is not None or not self.keeps_data:
            return False
        event = self._event_for(kind)
        rule = self.protocol.rule(line.state, event)
        if not rule.serves:
            return False
        self._count(line, event, True)
        self.tags.use(line.set_index, frame)
        if event & rules.STORE:
            line.state, line.changes = rule.next, WHOLE_LINE
        if self.prefetcher is not None:
            self.run_ahead(address, kind != WRITE, True, self.clock.now)
        return True

    def has_lost(self, address: i64) -> bool:
        return self._lost[self.tags.line_of(address) & (_LOST_LINES - 1)] == address and (
            self.tags.find(self.tags.set_of(address), address) == ABSENT
        )

    def invalidate(self, now: i64) -> None:
        """Writes back and drops the lines in N. The others are never stale."""
        if self._may_be_stale:
            self._may_be_stale = False
            for line in self.lines.frames:
                if line is not None and line.state == NONCOHERENT:
                    self.lines.unseat(line)
                    line.is_leaving = True
                    self._advance(line, now)

    def has_or_awaits(self, address: i64) -> bool:
        return self.lines.find(address) is not None

    def prefetch(self, address: i64, now: i64) -> None:
        self._wait(self.lines.add(address), self.packet(rules.LOAD | self._loose, address, 0), now)

    def look_up(self, request: Message, now: i64) -> i64:
        address = request.address & -self.line_bytes
        event = self._event_of(request)
        line = self.lines.find(address)
        if line is None and self.is_out_of_mshrs():
            return 0
        packet = self._packet_for(request, event)
        rule = None if line is None or line.is_transient() else self.protocol.rule(line.state, event)
        is_hit = rule is not None and rule.serves
        is_ready = line is not None and rule is not None and is_hit and self._is_ready(line, packet, rule)
        if line is None:
            line = self.lines.add(address)
        elif not is_ready and line.waiting is None and self.is_out_of_mshrs():
            if packet is not request:
                packet.origin = None
                self.recycle(packet)
            return 0
        passes = request.passes
        self._count(line, event, is_hit)
        self.dequeue(request)
        if line.frame != ABSENT:
            self.tags.use(line.set_index, line.frame)
        if is_ready and rule is not None:
            self._serve(line, packet, rule, now)
        else:
            self._wait(line, packet, now)
        return passes

    def take_report(self, report: Packet, now: i64) -> None:
        line = self._line_for(report)
        self.note(line, report, report.held)
        if report.parts:
            if self.observer is not None:
                self.observer.received(self.name, line, report)
            self._apply(line, self.protocol.rule(line.state, rules.WRITE_BACK), now)
            parts = widened(report.parts, report.address, self.line_bytes_of(report), self.line_bytes)
            self._change(line, parts, now)
            line.is_fetched |= line.is_serving and parts == WHOLE_LINE
        if report.event == rules.DONE:
            self.recycle(self._next_waiting(line))
        if report.event != rules.PUT:
            line.unanswered -= 1 if report.peer == CORE else 2  # An owner that had nothing to pass on names the peer.
        self.recycle(report)
        self._advance(line, now)

    def take_grant(self, grant: Packet, now: i64) -> None:
        line = self._line_for(grant)
        if grant.parts and self.observer is not None:
            self.observer.received(self.name, line, grant)
        line.is_fetched = line.is_serving = True
        if grant.kind == READ and line.unanswered:
            line.unanswered -= 1
        else:
            self._apply(line, self.protocol.rule(line.state, grant.event), now)
            self._may_be_stale |= line.state == NONCOHERENT
            if grant.peer != CORE:
                self._report(line, rules.DONE, line.state, 0, CORE, now)
            if line.frame == ABSENT:
                line.is_leaving = False
                victim = self.lines.seat(line)
                if victim is not None:
                    victim.is_leaving = True
                    self._advance(victim, now)
        self.recycle(grant)
        self._advance(line, now)

    def take_probe(self, probe: Packet, now: i64) -> None:
        line = self.lines.find(probe.address)
        if line is None:
            line = self.lines.add(probe.address)
        line.probe = probe
        self._advance(line, now)

    def waiting_for(self) -> str:
        busy = sorted([(int(line.address), self._describe(line)) for line in self.lines.all() if line.is_busy()])
        described = [f"line {address:#x} {text}" for address, text in busy[:LINES_DESCRIBED]]
        if len(busy) > LINES_DESCRIBED:
            described.append(f"{len(busy) - LINES_DESCRIBED} more lines wait")
        if self.requests.length:
            described.append(f"{self.requests.length} requests are queued")
        return "; ".join(described)

    def _describe(self, line: Line) -> str:
        awaited = f"{line.unanswered} answers from above" if line.unanswered else self.router.find(line.address).name
        return f"in {rules.STATES[line.state]} waits for {awaited}"

    def _event_of(self, request: Message) -> i64:
        if isinstance(request, Packet):
            return request.event & (rules.STORE | self._loose)
        return self._event_for(request.kind)

    def _event_for(self, kind: i64) -> i64:
        if kind in (COHERENT_READ, ATOMIC):
            return rules.STORE if kind == ATOMIC else rules.LOAD
        return (rules.STORE if kind == WRITE else rules.LOAD) | self._loose

    def _packet_for(self, request: Message, event: i64) -> Packet:
        if isinstance(request, Packet):
            request.event = event
            return request
        packet = self.packet(event, request.address, request.parts)
        packet.origin = request
        return packet

    def _line_for(self, packet: Packet) -> Line:
        line = self.lines.find(packet.address & -self.line_bytes)
        if line is None:
            raise LookupError(f"{self.name} got {rules.EVENTS[packet.event]} for a line that it does not have")
        return line

    def _count(self, line: Line, event: i64, is_hit: bool) -> None:
        missed: i64 = 0 if is_hit else 1
        if event & rules.STORE:
            self.writes += 1
            self.write_misses += missed
            if event == rules.LOOSE_STORE:
                self.noncoherent_writes += 1
                self.noncoherent_write_misses += missed
        else:
            self.hits += 1 - missed
            self.misses += missed
        if line.is_transient() and line.frame == ABSENT:
            self.merged += 0 if event & rules.STORE else 1
        elif line.is_busy():
            self._count_retry(event)

    def count_retry(self, request: Message) -> None:
        self._count_retry(self._event_of(request))

    def _count_retry(self, event: i64) -> None:
        self.retries += 1
        self.write_retries += 1 if event & rules.STORE else 0
        self.noncoherent_write_retries += 1 if event == rules.LOOSE_STORE else 0

    def _is_ready(self, line: Line, request: Packet, rule: Rule) -> bool:
        if line.is_busy() or not self.keeps_data:
            return False
        return line.holders is None or self.is_clear(line, self.demand_of(line, request, rule.demand), request)

    def _wait(self, line: Line, request: Packet, now: i64) -> None:
        last = line.last_waiting
        line.last_waiting = request
        if last is None:
            self.mshrs_in_use += 1
            line.waiting = request
            self._advance(line, now)
        else:
            last.later = request

    def _next_waiting(self, line: Line) -> Packet:
        request = line.waiting
        assert request is not None
        line.waiting = request.later
        line.is_serving = line.is_fetched = False
        if line.waiting is None:
            line.last_waiting = None
            self.mshrs_in_use -= 1
        return request

    def _advance(self, line: Line, now: i64) -> None:
        """Does all that the line can do now. A probe never waits for the level below, which may be waiting for it."""
        while line.unanswered == 0:
            request, probe = line.waiting, line.probe
            if request is not None and line.is_serving:
                self._continue(line, request, now)
            elif probe is not None:
                self._answer_probe(line, probe, now)
            elif line.is_transient():
                return
            elif line.is_leaving:
                rule = self.protocol.rule(line.state, rules.EVICT)
                if self._has_recalled(line, rule.demand, None, now):
                    self._apply(line, rule, now)
            elif request is not None:
                line.is_serving = True
            elif line.state == INVALID:
                self.lines.remove(line)
                return
            elif line.holders is None and not self.keeps_data:
                line.is_leaving = True
            else:
                return

    def _has_recalled(self, line: Line, demand: i64, request: Packet | None, now: i64) -> bool:
        if line.holders is not None and demand != NOTHING:
            self.recall(line, demand, request, now)
        return line.unanswered == 0

    def _continue(self, line: Line, request: Packet, now: i64) -> None:
        rule = self.protocol.rule(line.state, request.event)
        if not rule.serves:
            if self._has_recalled(line, rule.demand, None, now):
                line.is_serving = False
                self._apply(line, rule, now)
        elif self._has_recalled(line, self.demand_of(line, request, rule.demand), request, now):
            if self.keeps_data or line.is_fetched or line.holder(request.sender, request.address) is not None:
                self._serve(line, self._next_waiting(line), rule, now)
            else:
                line.unanswered += 1
                self.ask_memory(READ, line, WHOLE_LINE, now)

    def _serve(self, line: Line, request: Packet, rule: Rule, now: i64) -> None:
        origin = request.origin
        if rule.next != line.state or self.observer is not None:
            self._apply(line, rule, now)
        if request.sender != CORE:
            self.grant(line, request, self.demand_of(line, request, rule.demand), now)
        elif origin is not None:
            if self.observer is not None:
                self.observer.accessed(self.name, line, request)
            if request.event & rules.STORE:
                self._change(line, request.parts, now)
            request.origin = None
            self.upper.send(origin, now)
        self.recycle(request)

    def _change(self, line: Line, parts: i64, now: i64) -> None:
        if self.keeps_data:
            line.changes |= parts
        else:
            self.ask_memory(WRITE, line, parts, now)

    def _answer_probe(self, line: Line, probe: Packet, now: i64) -> None:
        rule = self.protocol.rule(line.state, probe.event)
        if not self._has_recalled(line, rule.demand, None, now):
            return
        if rule.forwards:
            self.peer_transfers += 1
            event: i64 = rules.GRANT_S if probe.event == rules.SHARE else rules.GRANT_M
            grant = self.packet(event, line.address, WHOLE_LINE)
            grant.peer = probe.peer
            self.tell(self.lower, self.lower.board.terminals[probe.peer], grant, line, now)
            probe.peer = CORE
        if rule.next != line.state:
            if rule.held == INVALID:
                self.invalidations += 1
                self._lost[self.tags.line_of(line.address) & (_LOST_LINES - 1)] = line.address
            else:
                self.downgrades += 1
        self._apply(line, rule, now)
        line.probe = None
        self.recycle(probe)

    def _apply(self, line: Line, rule: Rule, now: i64) -> None:
        """Sends the level below what a rule says, and moves to its next state."""
        if rule.report != NOTHING:
            parts: i64 = 0
            if rule.sends_changes and self.keeps_data:
                parts = line.changes if line.state == NONCOHERENT else i64(WHOLE_LINE)
            probe = line.probe if rule.report == rules.ACK else None
            self._report(line, rule.report, rule.held, parts, i64(CORE) if probe is None else probe.peer, now)
            line.changes = 0
        if rule.get != NOTHING:
            below = self.router.find(line.address)
            self.upgrades += 0 if rule.held == INVALID else 1
            if isinstance(below.inlet, CoherentCache):
                self.tell(self.lower, below, self.packet(rule.get, line.address, 0), line, now)
            else:
                self.ask_memory(READ, line, WHOLE_LINE, now)
        line.state = rule.next
        if rule.held == INVALID:
            line.is_leaving = False
            self.lines.unseat(line)
        if self.observer is not None:
            self.observer.applied(self.name, line, rule)

    def _report(self, line: Line, event: i64, held: i64, parts: i64, peer: i64, now: i64) -> None:
        below = self.router.find(line.address)
        if isinstance(below.inlet, CoherentCache):
            report = self.packet(event, line.address, parts)
            report.held = held
            report.peer = peer
            self.write_backs += 1 if parts else 0
            self.tell(self.lower, below, report, line, now)
        elif parts:
            self.ask_memory(WRITE, line, parts, now)
