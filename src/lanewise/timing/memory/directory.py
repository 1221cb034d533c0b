"""A coherent cache's upper half: the directory of what the caches above it hold."""

from mypy_extensions import i64

from lanewise.machines import modules
from lanewise.timing.memory.cache import Wiring
from lanewise.timing.memory.controller import Controller, Spares
from lanewise.timing.memory.lines import Holder, Line, Lines, Packet
from lanewise.timing.memory.protocol import (
    DOWNGRADE,
    EXCLUSIVE,
    GRANT_E,
    GRANT_N,
    GRANT_S,
    INVALID,
    INVALIDATE,
    JOINING,
    LOOSE_LOAD,
    MODIFIED,
    NONCOHERENT,
    NOTHING,
    READING,
    SHARE,
    SHARED,
    Protocol,
)
from lanewise.timing.memory.tags import Tags
from lanewise.timing.memory.terminals import CORE
from lanewise.timing.ports import WHOLE_LINE


class Directory(Controller):
    def __init__(
        self, name: str, shape: modules.Cache, tags: Tags, wiring: Wiring, spares: Spares, protocol: Protocol
    ) -> None:
        super().__init__(name, shape, tags, wiring, spares)
        self.protocol = protocol
        self.lines = Lines(tags, shape.mshrs)
        self._allows_peers = shape.peer_transfers

    def demand_of(self, line: Line, request: Packet, demand: i64) -> i64:
        """What a request demands of the caches above, given what its rule does."""
        if demand == READING and request.event == LOOSE_LOAD:
            holder = line.holders
            while holder is not None:
                if holder.state == NONCOHERENT and self._is_rival(holder, request):
                    return JOINING
                holder = holder.next
        return demand

    def is_clear(self, line: Line, demand: i64, request: Packet | None) -> bool:
        """Whether the caches above already meet a demand: for all of the line, or for one request."""
        holder = line.holders if demand != NOTHING else None
        while holder is not None:
            if self._probe_for(holder, demand, request) != NOTHING:
                return False
            holder = holder.next
        return True

    def recall(self, line: Line, demand: i64, request: Packet | None, now: i64) -> None:
        """Probes the caches that are in the way. An owner passes the line on only when no other is."""
        owner: Holder | None = None
        holder = line.holders
        while holder is not None:
            probe = self._probe_for(holder, demand, request)
            if probe >= SHARE and request is not None and self._can_pass(holder, request):
                owner = holder
            elif probe != NOTHING:
                self._probe(line, holder, DOWNGRADE if probe in (DOWNGRADE, SHARE) else INVALIDATE, CORE, now)
            holder = holder.next
        if owner is not None and request is not None and line.unanswered == 0:
            self._probe(line, owner, self.protocol.probe(demand, owner.state), request.sender, now)
            line.unanswered += 1  # for the asker's word that it has the line

    def grant(self, line: Line, request: Packet, demand: i64, now: i64) -> None:
        event = self.protocol.grant(demand)
        if event == GRANT_S and line.state in (EXCLUSIVE, MODIFIED) and self._is_alone(line, request):
            event = GRANT_E
        has_copy = line.holder(request.sender, request.address) is not None
        self.note(line, request, SHARED if event == GRANT_S else NONCOHERENT if event == GRANT_N else EXCLUSIVE)
        grant = self.packet(event, request.address, 0 if has_copy else WHOLE_LINE)
        self.tell(self.upper, self.upper.board.terminals[request.sender], grant, line, now)

    def note(self, line: Line, packet: Packet, state: i64) -> None:
        """Records what the packet's sender holds."""
        if state == INVALID:
            self.lines.remove_holder(line, packet.sender, packet.address)
            return
        holder = line.holder(packet.sender, packet.address)
        if holder is None:
            holder = self.lines.add_holder(line, packet.sender, packet.address, self.line_bytes_of(packet))
        holder.state = state

    def line_bytes_of(self, packet: Packet) -> i64:
        return self.line_bytes if packet.sender == CORE else self.upper.board.terminals[packet.sender].line_bytes

    def _is_rival(self, holder: Holder, request: Packet) -> bool:
        if holder.terminal == request.sender or holder.end <= request.address:
            return False
        return holder.address <= request.address or holder.address < request.address + self.line_bytes_of(request)

    def _is_alone(self, line: Line, request: Packet) -> bool:
        holder = line.holders
        while holder is not None and not self._is_rival(holder, request):
            holder = holder.next
        return holder is None

    def _probe_for(self, holder: Holder, demand: i64, request: Packet | None) -> i64:
        probe = self.protocol.probe(demand, holder.state)
        return probe if probe == NOTHING or request is None or self._is_rival(holder, request) else i64(NOTHING)

    def _can_pass(self, owner: Holder, request: Packet) -> bool:
        if not self._allows_peers or request.sender == CORE:
            return False
        one, other = self.upper.board.terminals[owner.terminal], self.upper.board.terminals[request.sender]
        return one.line_bytes == other.line_bytes and one.reaches(other)

    def _probe(self, line: Line, holder: Holder, event: i64, peer: i64, now: i64) -> None:
        probe = self.packet(event, holder.address, 0)
        probe.peer = peer
        line.unanswered += 1
        self.tell(self.upper, self.upper.board.terminals[holder.terminal], probe, line, now)
