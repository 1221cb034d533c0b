"""One hierarchy takes over the contents of another's caches."""

from random import Random

import pytest

from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.ports import ATOMIC, READ, WRITE
from lanewise.timing.probe import Probe
from tests.coherence.hierarchies import PAGE_BYTES, random_machine
from tests.coherence.shadow import Shadow
from tests.timing.bench import BELOW, LOOKUP, Bench

A, B, C, D = range(0, 256, 64)


@pytest.mark.parametrize("protocol", ["write_through", "write_back", "moesi"])
def test_the_copy_has_the_same_lines_in_the_same_order_and_none_of_its_own(protocol):
    source, copy = Bench(), Bench()
    theirs, own = source.cache(protocol), copy.cache(protocol)
    for address in (A, B, A):
        source.latencies(theirs, address)
    copy.latencies(own, D)
    copy.memory.copy_contents(source.memory)
    copy.latencies(own, C)  # which evicts B
    assert [copy.latencies(own, address)[0] for address in (A, B, D)] == [LOOKUP, LOOKUP + BELOW, LOOKUP + BELOW]


@pytest.mark.parametrize("protocol", ["write_back", "moesi"])
def test_a_changed_line_is_still_written_back(protocol):
    source, copy = Bench(), Bench()
    source.latencies(source.cache(protocol), A, kind=WRITE)
    own = copy.cache(protocol)
    copy.memory.copy_contents(source.memory)
    copy.latencies(own, B, C)
    assert (WRITE, A) in copy.asked


@pytest.mark.parametrize("seed", range(12))
def test_a_copy_of_caches_at_work_is_coherent_and_answers_every_access(seed):
    random = Random(seed)
    machine = random_machine(random)
    clocks = Clock(), Clock()
    source, copy = (Hierarchy(machine, clock) for clock in clocks)
    shadow = Shadow(copy)
    for cache in shadow.caches.values():
        cache.observer = None  # It would miss the data of lines that came with no message.

    def send(memory, answered):
        for _ in range(40):
            entry, probe = random.choice(list(memory.entries.values())).data, Probe(lambda *_: answered.append(1))
            probe.kind = random.choice([READ, READ, WRITE, ATOMIC])
            probe.address = (random.choice([0, 5]) * PAGE_BYTES + random.randrange(512)) & -entry.line_bytes
            entry.send(probe, entry.clock.now)

    for _ in range(10):
        send(source, [])
        clocks[0].run(NEVER, random.randrange(1, 600))
        copy.copy_contents(source)
        shadow.check_at_rest()
        send(copy, answered := [])
        clocks[1].run(NEVER, 10**9)
        assert len(answered) == 40
        shadow.check_at_rest()
    clocks[0].run(NEVER, 10**9)
    copy.copy_contents(source)
    for theirs, own in zip(source.caches.values(), copy.caches.values(), strict=True):
        assert list(own.tags.addresses) == list(theirs.tags.addresses)
