"""One real component at a time, between a probe and a stand-in for what is below."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.machines import load_machine, schema
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.memory.cache import WriteBackCache, WriteThroughCache
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.memory.replacement import REPLACEMENTS
from lanewise.timing.memory.tags import Tags
from lanewise.timing.network.crossbar import Input, Output
from lanewise.timing.ports import ATOMIC, COHERENT_READ, READ, WHOLE_LINE, WRITE, ByAddress, Home
from lanewise.timing.probe import Probe, Tap

LOOKUP, BELOW = 10, 100
A, B, C = 0, 64, 128


class Bench:
    def __init__(self):
        self.clock = Clock()
        self.home = Home("home", self.clock)
        self.asked = []

    def cache(self, kind, ports=1, mshrs=8, replacement="lru", answers=True):
        """One set of two ways, above a level that takes BELOW cycles."""

        def below(message, cycle):
            self.asked.append((message.kind, message.address))
            if answers:
                self.home.send(message, cycle + BELOW)

        shape = schema.Level(128, 2, LOOKUP, ports, mshrs, replacement, "none", 1)
        tags = Tags(REPLACEMENTS[replacement](1, 2), 64, 1, 64)
        return kind("cache", self.clock, shape, tags, self.home, Tap("below", self.clock, below), 0)

    def latencies(self, port, *addresses, **fields):
        """Sends a request for each address at once, and runs until all is quiet."""
        start, answered = self.clock.now, {}
        for number, address in enumerate(addresses):
            probe = Probe(lambda _, now, number=number: answered.update({number: now - start}))
            for name, value in {"address": address, **fields}.items():
                setattr(probe, name, value)
            (port[number] if isinstance(port, list) else port).send(probe, start)
        self.clock.run(NEVER, 10**9)
        return [answered.get(number) for number in range(len(addresses))]


@pytest.fixture
def bench():
    return Bench()


@pytest.mark.parametrize("kind", [WriteThroughCache, WriteBackCache])
class TestEitherCache:
    def test_a_miss_then_a_hit(self, bench, kind):
        cache = bench.cache(kind)
        assert bench.latencies(cache, A) + bench.latencies(cache, A) == [LOOKUP + BELOW, LOOKUP]
        assert (cache.hits, cache.misses) == (1, 1)

    def test_misses_to_one_line_share_a_fetch(self, bench, kind):
        cache = bench.cache(kind, mshrs=1)
        assert bench.latencies(cache, A, A, A) == [LOOKUP + BELOW] * 3
        assert (bench.asked, cache.merged) == ([(READ, A)], 2)

    @pytest.mark.parametrize(("ports", "waits"), [(1, [0, 1, 2, 3]), (2, [0, 0, 1, 1])])
    def test_each_port_looks_up_one_line_a_cycle(self, bench, kind, ports, waits):
        cache = bench.cache(kind, ports=ports)
        bench.latencies(cache, A)
        assert bench.latencies(cache, A, A, A, A) == [LOOKUP + wait for wait in waits]

    def test_a_miss_waits_for_an_mshr(self, bench, kind):
        cache = bench.cache(kind, mshrs=2)
        assert bench.latencies(cache, A, B, C) == [110, 111, 110 + 1 + BELOW]
        assert cache.stalled_cycles == 110 - (LOOKUP + 2)

    @pytest.mark.parametrize(("replacement", "latency"), [("lru", LOOKUP), ("fifo", LOOKUP + BELOW)])
    def test_only_lru_keeps_a_line_for_being_used(self, bench, kind, replacement, latency):
        cache = bench.cache(kind, replacement=replacement)
        for address in (A, B, A, C):
            bench.latencies(cache, address)
        assert bench.latencies(cache, A) == [latency]

    def test_it_says_what_it_waits_for(self, bench, kind):
        cache = bench.cache(kind, mshrs=1, answers=False)
        assert cache.waiting_for() == ""
        assert bench.latencies(cache, A, B) == [None, None]
        assert cache.waiting_for() == "1 of its 1 MSHRs wait for below, with 1 requests queued behind them"


@pytest.mark.parametrize(("kind", "next_read"), [(WRITE, 10), (ATOMIC, 110), (COHERENT_READ, 110)])
def test_write_through_passes_on_all_but_plain_reads(bench, kind, next_read):
    cache = bench.cache(WriteThroughCache)
    bench.latencies(cache, A)
    assert bench.latencies(cache, A, kind=kind) == [LOOKUP + BELOW]
    assert bench.asked == [(READ, A), (kind, A)]
    assert bench.latencies(cache, A) == [next_read]


@pytest.mark.parametrize(("kind", "written_back"), [(READ, False), (WRITE, True), (ATOMIC, True)])
def test_write_back_sends_down_only_changed_victims(bench, kind, written_back):
    cache = bench.cache(WriteBackCache)
    bench.latencies(cache, A, kind=kind)
    bench.latencies(cache, B, C)
    assert ((WRITE, A) in bench.asked) == written_back


@pytest.mark.parametrize(("parts", "read"), [(WHOLE_LINE, LOOKUP), (0x00FF, LOOKUP + BELOW)])
def test_a_write_fetches_nothing_until_the_rest_of_its_line_is_read(bench, parts, read):
    cache = bench.cache(WriteBackCache)
    assert bench.latencies(cache, A, kind=WRITE, parts=parts) + bench.latencies(cache, A) == [LOOKUP, read]


def test_atomics_on_one_address_go_one_after_another(bench):
    cache = bench.cache(WriteBackCache)
    bench.latencies(cache, A)
    assert bench.latencies(cache, A, A, A, kind=ATOMIC, passes=64) == [10, 74, 138]


@pytest.mark.parametrize(
    ("inputs", "addresses", "latencies"),
    [
        ((0, 1), (A, B), [8, 8]),
        ((0, 1), (A, A), [8, 12]),
        ((0, 0), (A, B), [8, 12]),
        ((0, 0, 1), (A, B, B), [8, 12, 8]),
    ],
)
def test_messages_compete_only_for_the_ports_that_they_use(bench, inputs, addresses, latencies):
    shape = schema.Crossbar(latency=5, bytes_per_cycle=16)
    outputs = ByAddress("outputs", bench.clock, [Output("out", bench.clock, shape, 64, bench.home) for _ in "ab"], 64)
    ports = [Input("in", bench.clock, shape, 64, outputs) for _ in "ab"]
    assert bench.latencies([ports[number] for number in inputs], *addresses, has_data=True) == latencies


def test_the_banks_of_l2_hold_its_whole_size(bench):
    memory = Hierarchy(load_machine(), bench.clock)
    for _ in range(2):
        bench.latencies(memory.vector_l1[0], *range(0, 768 << 10, 64))
    assert sum(bank.hits for bank in memory.l2) == sum(channel.reads for channel in memory.channels) == 12288


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 12), st.integers(READ, ATOMIC)), max_size=60))
def test_a_cramped_hierarchy_answers_every_request_once(requests):
    tiny = {"size_bytes": 64, "ways": 1, "mshrs": 2}
    settings = {"gpu.compute_units": 2, "memory": {"vector_l1": tiny, "l2": tiny | {"banks": 2, "mshrs": 1}}}
    clock, answered = Clock(), []
    memory = Hierarchy(load_machine("hd7970", settings | {"memory.crossbar.bytes_per_cycle": 8}), clock)
    for number, (unit, line, kind) in enumerate(requests):
        probe = Probe(lambda _, now, number=number: answered.append(number))
        probe.address, probe.kind = line * 64, kind
        memory.vector_l1[unit].send(probe, number)
    clock.run(NEVER, 10**9)
    assert sorted(answered) == list(range(len(requests)))
    assert not any(component.waiting_for() for component in memory.components())
