"""The data that the timing model leaves out. Every write gets a version, which moves only as messages carry it."""

from collections import Counter, defaultdict
from functools import cache

from lanewise.timing.memory.coherent import CoherentCache
from lanewise.timing.memory.lines import Observer
from lanewise.timing.memory.protocol import NONCOHERENT, STATES
from lanewise.timing.ports import ATOMIC, PARTS, READ, WRITE
from tests.coherence.hierarchies import LINE_SIZES

WORD_BYTES = max(LINE_SIZES) // PARTS  # the least that every cache can mark as changed on its own
_GRAIN = min(LINE_SIZES)
# A copy in SN is not read, and is S or N to its directory, as the grant may be on its way.
_HELD = [state if state == "SN" else state[0] for state in STATES]
_MAY_BE_BESIDE = {"I": _HELD, "S": ("S", "SN", "O"), "O": ("S", "SN"), "N": ("N", "SN"), "E": (), "M": ()}
_MAY_BE_BESIDE["SN"] = _MAY_BE_BESIDE["S"] + _MAY_BE_BESIDE["N"]
_NEEDS_BELOW = {"I": _HELD, "S": "SEOM", "SN": "SEOM", "E": "EM", "O": "EM", "M": "EM", "N": "NEM"}


class Violation(Exception):
    """Its message starts with the name of the invariant."""


@cache
def _offsets(line_bytes, parts):
    return [offset for offset in range(0, line_bytes, WORD_BYTES) if parts >> offset * PARTS // line_bytes & 1]


def _holders(line):
    holder = line.holders
    while holder is not None:
        yield holder
        holder = holder.next


class Shadow(Observer):
    def __init__(self, hierarchy):
        self.caches = {each.name: each for each in hierarchy.caches.values() if isinstance(each, CoherentCache)}
        self.fired = Counter()
        self._loose_caches = {
            site.name for site in hierarchy.caches if getattr(site.shape, "protocol", None) == "nmoesi"
        }
        self._line_bytes = {name: int(each.line_bytes) for name, each in self.caches.items()}
        self._version = 0
        self._memory = defaultdict(int)
        self._data = defaultdict(dict)  # by cache and line, the version of each word
        self._in_flight = {}
        self._copies = defaultdict(dict)  # by address, the state in each cache
        self._latest = defaultdict(int)  # by word, the version that all must see
        self._unmerged = defaultdict(list)  # by word, who has written which version non-coherently since
        self._below = cache(self._caches_below)
        for each in self.caches.values():
            each.observer = self

    def _caches_below(self, name, address):
        lower = self.caches[name].router.find(address).inlet
        return (lower.name, *self._below(lower.name, address)) if isinstance(lower, CoherentCache) else ()

    def applied(self, name, line, rule):
        self.fired[rule.name] += 1
        state, start = _HELD[rule.next], line.address
        if self._copies[start].get(name, "I") == state:
            return
        if state == "I":
            self._data.pop((name, start), None)
        for address in range(start, start + self._line_bytes[name], _GRAIN):
            copies = self._copies[address]
            copies.pop(name, None)
            self._check_copy(name, state, address, copies)
            if state != "I":
                copies[name] = state

    def _check_copy(self, name, state, address, others):
        below = self._below(name, address)
        if below and others.get(below[0], "I") not in _NEEDS_BELOW[state]:
            raise Violation(f"directory agreement: {name} holds {address:#x} in {state} above {others}")
        for other, other_state in others.items():
            if other in below:
                continue
            if name in self._below(other, address):
                if state not in _NEEDS_BELOW[other_state]:
                    raise Violation(f"directory agreement: {name} holds {address:#x} in {state} below {others}")
            elif other_state not in _MAY_BE_BESIDE[state]:
                raise Violation(f"single writer: {name} holds {address:#x} in {state} beside {others}")

    def sent(self, name, line, packet):
        data, start = self._data[name, line.address], line.address
        words = {start + offset: data.get(offset) for offset in _offsets(self._line_bytes[name], packet.parts)}
        if packet.kind == WRITE:
            self._memory.update(words)
        else:
            self._in_flight[packet] = words

    def received(self, name, line, packet):
        words = self._memory if packet.kind == READ else self._in_flight.pop(packet)
        data, start = self._data[name, line.address], line.address
        for offset in range(0, self._line_bytes[name], WORD_BYTES):
            if packet.kind == READ or start + offset in words:
                data[offset] = words[start + offset]

    def accessed(self, name, line, request):
        kind, data = request.origin.kind, self._data[name, line.address]
        # Even a plain access must be coherent, unless the line is in N here or above.
        is_loose = kind in (READ, WRITE) and name in self._loose_caches
        is_loose = is_loose and NONCOHERENT in (line.state, *(holder.state for holder in _holders(line)))
        for offset in _offsets(self._line_bytes[name], request.parts):
            word = line.address + offset
            if kind != WRITE:
                self._check_read(name, word, data.get(offset), is_loose)
            if kind in (WRITE, ATOMIC):
                self._version += 1
                data[offset] = self._version
                if is_loose:
                    self._unmerged[word].append((name, self._version))
                else:
                    self._settle(word, self._version)

    def _check_read(self, name, word, version, is_loose):
        """Of non-coherent writes, any writer's last may win. Until they merge, a cache need only see its own."""
        unmerged = self._unmerged.get(word, ())
        last = dict(unmerged)
        if is_loose:
            allowed = [last.get(name, self._latest[word]), *(each for writer, each in unmerged if writer != name)]
        else:
            allowed = list(last.values()) or [self._latest[word]]
        if version not in allowed:
            raise Violation(f"latest value: {name} read version {version} of {word:#x}, not one of {allowed}")
        if not is_loose:
            self._settle(word, version)

    def _settle(self, word, version):
        self._latest[word] = version
        self._unmerged.pop(word, None)

    def check_at_rest(self):
        """With nothing in flight, each directory lists exactly what the caches above it hold."""
        held, listed = set(), set()
        for name, each in self.caches.items():
            if each.waiting_for() or each.mshrs_in_use:
                raise Violation(f"progress: all is quiet, but {name} is not done: {each.waiting_for()}")
            for line in each.lines.all():
                for lower in self._below(name, line.address)[:1]:
                    held.add((lower, name, line.address, STATES[line.state].replace("M", "E")))
                for holder in _holders(line):
                    upper = each.upper.board.terminals[holder.terminal].name
                    listed.add((name, upper, holder.address, STATES[holder.state].replace("M", "E")))
        if held != listed:
            raise Violation(f"directory agreement: held only {held - listed}, and listed only {listed - held}")
