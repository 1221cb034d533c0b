"""The order of operations and their hazards, against a graph that keeps everything."""

import gc
import random

import numpy as np
import pytest

from lanewise.system import hazards
from lanewise.system.hazards import History
from lanewise.system.ordering import Chain, Operation, Order, Succession


class Program:
    """Makes random calls, and keeps each operation's ancestors as a set."""

    def __init__(self, seed):
        self.random, self.order = random.Random(seed), Order()
        self.streams = [(Succession(self.order), number < 2, [], []) for number in range(4)]
        self.waits, self.ancestors, self.host = {}, {}, set()
        self.finished, self.waiting, self.closed = [], [], []

    def step(self):
        """Returns the operation that has finished, if any."""
        steps = [self.submit, self.finish, self.see, self.drain, self.gate]
        return self.random.choices(steps, [8, 9, 1, 0.3, 1])[0]()

    def submit(self):
        stream, in_order, members, barriers = self.random.choice(self.streams)
        after = self.random.sample(list(self.waits)[-12:], min(len(self.waits), self.random.choice([0, 0, 1, 2])))
        follows_all, holds_back = (in_order or self.random.random() < 0.1 for _ in range(2))
        operation = stream.submit(self.random.choice("ab"), after, follows_all, holds_back)
        self.waits[operation] = [*after, *barriers, *members * follows_all]
        self.ancestors[operation] = set(self.host)
        members.append(operation)
        barriers += [operation] * holds_back
        self.waiting.append(operation)

    def gate(self):
        if self.closed:
            self.order.open(gate := self.closed.pop())
            self.ancestors[gate] = set(self.host)
        else:
            self.closed.append(gate := self.order.gate())
            self.waits[gate] = []

    def is_over(self, operation):
        return operation not in self.waiting and operation not in self.closed

    def finish(self):
        if ready := [each for each in self.waiting if all(map(self.is_over, self.waits[each]))]:
            self.waiting.remove(operation := self.random.choice(ready))
            self.order.finish(operation)
            self.ancestors[operation].update(self.waits[operation], *map(self.ancestors.get, self.waits[operation]))
            self.finished.append(operation)
            return operation
        return None

    def see(self):
        seen = self.random.sample(self.finished, min(len(self.finished), 1))
        self.order.see(seen)
        self.host.update(seen, *map(self.ancestors.get, seen))

    def drain(self):
        stream, _, members, _ = self.random.choice(self.streams)
        if all(map(self.is_over, members)):
            self.order.see(stream.submitted)
            self.host.update(members, *map(self.ancestors.get, members))


@pytest.mark.parametrize("seed", range(20))
def test_an_operation_follows_exactly_its_ancestors(seed):
    program = Program(seed)
    for _ in range(300):
        if operation := program.step():
            followed = {each for each in program.finished[:-1] if operation.follows(each.chain, each.number)}
            assert followed == program.ancestors[operation].intersection(program.finished)
    assert {each for each in program.finished if program.order.has_seen(each)} == program.host & {*program.finished}
    assert len(program.finished) > 50


@pytest.mark.parametrize("seed", range(4))
def test_hazards_are_those_of_a_history_kept_by_the_byte(seed, monkeypatch):
    monkeypatch.setattr(hazards, "_PAGE", 16)
    program, history, races = Program(seed), History(), 0
    accesses = [[] for _ in range(40)]  # the last write first
    for _ in range(300):
        if not (operation := program.step()):
            continue
        ranges = np.array(sorted(program.random.sample(range(41), 2 * program.random.randint(1, 3)))).reshape(-1, 2)
        writes, expected = program.random.random() < 0.3, {}
        for byte in (byte for start, stop in ranges for byte in range(start, stop)):
            unordered = [each for each in accesses[byte] if each[0] not in program.ancestors[operation]]
            for other in (each for each in unordered if writes or each[1]):
                expected.setdefault(other, set()).add(byte)
            kept = [] if writes else [each for each in accesses[byte] if each[1] or each in unordered]
            accesses[byte] = [*kept, (operation, writes)]
        found = history.add(operation, ranges, writes, (operation, writes))
        # A read that a later one follows may be reported too, since it races whenever it is not an ancestor.
        assert all(label[0] not in program.ancestors[operation] and (writes or label[1]) for label, _, _ in found)
        spans = {label: range(start, stop) for label, start, stop in found}
        assert all(places <= set(spans[other]) for other, places in expected.items())
        assert all(spans[other] == range(min(at), max(at) + 1) for other, at in expected.items() if other[1])
        races += len(expected)
    assert races > 20


def in_order(order, streams, state):
    return [streams[0].submit("")]


def rounds_between_barriers(order, streams, state):
    return [streams[0].submit("", follows_all=number == 3, holds_back=number == 3) for number in range(4)]


def producer_and_consumer(order, streams, state):
    state[:] = made = [streams[0].submit("make", state, False, False)]
    return [*made, streams[1].submit("use", made)]


def each_waited_for(order, streams, state):
    order.see(state)
    state[:] = [streams[0].submit("", (), False, False)]
    return state


@pytest.mark.parametrize("is_one_stuck", [False, True])
@pytest.mark.parametrize("pattern", [in_order, rounds_between_barriers, producer_and_consumer, each_waited_for])
def test_nothing_grows_with_the_number_of_operations(pattern, is_one_stuck):
    order, history, state = Order(), History(), []
    streams, stuck = [Succession(order), Succession(order)], is_one_stuck and order.submit("", [order.gate()])
    for number in range(100):
        for operation in pattern(order, streams, state):
            order.finish(operation)
            assert not history.add(operation, np.array([[number % 4, 4]]), False, None)
    kept, seen = [order, history, streams, stuck], {}
    for each in kept:
        for part in gc.get_referents(each):
            if id(part) not in seen and not callable(part):
                kept.append(seen.setdefault(id(part), part))
    assert 0 < sum(isinstance(each, Operation | Chain) for each in kept) < 40
