"""Which operations of a host and its streams happen before which. It knows no API.

It uses vector clocks. Operations that follow one another form a chain, and a clock says how many of each chain's lie
in the past. So a clock grows with how much may run at once, and not with how much has run.

The host's threads count as one, since the locks between them cannot be seen. Whatever one of them has seen finish
therefore happens before all that any of them submits afterwards.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from operator import attrgetter


class Chain:
    def __init__(self, kind: Hashable) -> None:
        self.kind = kind
        self.length = 0
        self.settled = 0  # So many happen before every operation that has not finished, and need be in no clock.


class _Clock:
    """Operations share one, so its counts never change."""

    def __init__(self, counts: dict[Chain, int], age: int = 0) -> None:
        self.counts = counts
        self.age = age  # Of the host's clocks, a later one knows all that an earlier one does.
        self._spare: dict[Hashable, list[Chain]] | None = None

    def spare_chain(self, kind: Hashable) -> Chain | None:
        """One that lies wholly in the past, and so can be continued."""
        if self._spare is None:
            self._spare = {}
            for chain in self.counts:
                self._spare.setdefault(chain.kind, []).append(chain)
        chains = self._spare.get(kind)
        while chains:
            if self.counts[chain := chains.pop()] == chain.length:
                return chain
        return None


_NO_CHAIN, _NO_PAST = Chain(None), _Clock({})


class Operation:
    """It has its place in a chain once it has finished."""

    def __init__(self, kind: Hashable, after: list["Operation"], host: _Clock) -> None:
        self.kind = kind
        self.after = after
        self.host = host  # what the host knew when it last had a say in when this starts
        self.chain, self.number, self.past = _NO_CHAIN, 0, _NO_PAST
        self.sequence = 0  # in which they finished
        self._with_itself: _Clock | None = None

    def follows(self, chain: Chain, number: int) -> bool:
        """Whether that operation happens before this one, or is this one."""
        if chain is self.chain:
            return number <= self.number
        return number <= max(chain.settled, self.past.counts.get(chain, 0), self.host.counts.get(chain, 0))

    @property
    def with_itself(self) -> _Clock:
        """The past of those that follow only this."""
        self._with_itself = self._with_itself or _joined([self])
        return self._with_itself


def _joined(operations: Iterable[Operation]) -> _Clock:
    counts: dict[Chain, int] = {}
    for pairs in _histories(operations):
        for chain, number in pairs:
            if number > chain.settled and number > counts.get(chain, 0):
                counts[chain] = number
    return _Clock(counts)


def _histories(operations: Iterable[Operation]) -> Iterator[Iterable[tuple[Chain, int]]]:
    pasts = {}
    for operation in operations:
        pasts[operation.past] = operation.past.counts.items()
        yield [(operation.chain, operation.number)]
    yield from pasts.values()


class Order:
    """Of one host."""

    def __init__(self) -> None:
        self.unfinished = 0
        self._host = _NO_PAST
        self._sequence = count(1)

    def submit(self, kind: Hashable, after: Iterable[Operation] = ()) -> Operation:
        """Only operations of one kind share a chain. That keeps a consumer from cutting its producer's short."""
        self.unfinished += 1
        return Operation(kind, list(after), self._host)

    def gate(self) -> Operation:
        """Something for operations to wait for, until the host opens it."""
        return Operation(None, [], self._host)

    def open(self, gate: Operation) -> None:
        gate.host = self._host

    def finish(self, operation: Operation) -> None:
        """All that it waited for have finished. Ask what it follows before the host sees anything more."""
        operation.host = max([operation.host, *(each.host for each in operation.after)], key=attrgetter("age"))
        earlier = [each for each in operation.after if not operation.follows(each.chain, each.number)]
        earlier.sort(key=attrgetter("sequence"))
        ends = (each.chain for each in earlier if each.number == each.chain.length)
        chain = next((each for each in ends if each.kind == operation.kind), None)
        if earlier and all(earlier[-1].follows(each.chain, each.number) for each in earlier):
            operation.past = earlier[-1].past if earlier[-1].chain is chain else earlier[-1].with_itself
        elif earlier:
            operation.past = _joined(earlier)
        kind = operation.kind
        chain = chain or operation.past.spare_chain(kind) or operation.host.spare_chain(kind) or Chain(kind)
        chain.length += 1
        operation.chain, operation.number, operation.sequence = chain, chain.length, next(self._sequence)
        operation.after = []
        self.unfinished -= 1

    def see(self, operations: Iterable[Operation]) -> None:
        """The host learns that they have finished."""
        news = _joined(each for each in operations if not self.has_seen(each)).counts
        if not self.unfinished:
            for chain, number in (*self._host.counts.items(), *news.items()):
                chain.settled = max(chain.settled, number)
            self._host = _Clock({}, self._host.age + 1)
        elif news:  # Those under way were submitted in ignorance of this.
            known = self._host.counts
            news = {chain: max(number, known.get(chain, 0)) for chain, number in news.items()}
            self._host = _Clock(known | news, self._host.age + 1)

    def has_seen(self, operation: Operation) -> bool:
        chain = operation.chain
        return 0 < operation.number <= max(chain.settled, self._host.counts.get(chain, 0))


class Frontier:
    """Stands for a set of operations: whatever follows those that it keeps follows all that were added."""

    def __init__(self, order: Order) -> None:
        self._order = order
        self._kept: dict[Operation, None] = {}
        self._room = 0

    def __iter__(self) -> Iterator[Operation]:
        return iter(self._kept)

    def add(self, operation: Operation) -> None:
        for earlier in operation.after:
            self._kept.pop(earlier, None)
        self._kept[operation] = None
        if len(self._kept) > self._room:
            unseen = sorted((each for each in self._kept if not self._order.has_seen(each)), key=attrgetter("number"))
            self._kept = dict.fromkeys({each.chain if each.number else each: each for each in unseen}.values())
            self._room = 2 * len(self._kept) + 8


class Succession:
    """The operations of a stream, which is in order or not."""

    def __init__(self, order: Order) -> None:
        self.submitted = Frontier(order)
        self._order = order
        self._barrier: list[Operation] = []

    def submit(
        self, name: Hashable, after: Iterable[Operation] = (), follows_all: bool = True, holds_back: bool = True
    ) -> Operation:
        """It may follow all that came before it in the stream, and hold back all that come after it."""
        earlier = [*after, *self._barrier, *(self.submitted if follows_all else ())]
        operation = self._order.submit(self if follows_all else name, earlier)
        self.submitted.add(operation)
        self._barrier = [operation] if holds_back else self._barrier
        return operation
