"""One real component at a time, between a probe and a stand-in for what is below."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.machines import load_machine
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.memory.readings import Readings
from lanewise.timing.ports import ATOMIC, COHERENT_READ, READ, WHOLE_LINE, WRITE
from lanewise.timing.probe import Probe
from tests.timing.bench import BELOW, LOOKUP, Bench

A, B, C = 0, 64, 128


@pytest.fixture
def bench():
    return Bench()


@pytest.mark.parametrize("kind", ["write_through", "write_back"])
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
        assert cache.waiting_for() == "1 of its 1 MSHRs wait for main, with 1 requests queued behind them"


@pytest.mark.parametrize(("kind", "next_read"), [(WRITE, 10), (ATOMIC, 110), (COHERENT_READ, 110)])
def test_write_through_passes_on_all_but_plain_reads(bench, kind, next_read):
    cache = bench.cache("write_through")
    bench.latencies(cache, A)
    assert bench.latencies(cache, A, kind=kind) == [LOOKUP + BELOW]
    assert bench.asked == [(READ, A), (kind, A)]
    assert bench.latencies(cache, A) == [next_read]


@pytest.mark.parametrize(("kind", "written_back"), [(READ, False), (WRITE, True), (ATOMIC, True)])
def test_write_back_sends_down_only_changed_victims(bench, kind, written_back):
    cache = bench.cache("write_back")
    bench.latencies(cache, A, kind=kind)
    bench.latencies(cache, B, C)
    assert ((WRITE, A) in bench.asked) == written_back


@pytest.mark.parametrize(("parts", "read"), [(WHOLE_LINE, LOOKUP), (0x00FF, LOOKUP + BELOW)])
def test_a_write_fetches_nothing_until_the_rest_of_its_line_is_read(bench, parts, read):
    cache = bench.cache("write_back")
    assert bench.latencies(cache, A, kind=WRITE, parts=parts) + bench.latencies(cache, A) == [LOOKUP, read]


def test_atomics_on_one_address_go_one_after_another(bench):
    cache = bench.cache("write_back")
    bench.latencies(cache, A)
    assert bench.latencies(cache, A, A, A, kind=ATOMIC, passes=64) == [10, 74, 138]


def test_the_banks_of_l2_hold_its_whole_size(bench):
    memory = Hierarchy(load_machine(), bench.clock)
    for _ in range(2):
        bench.latencies(memory.entries["gpu", 0].data, *range(0, 768 << 10, 64))
    counted = Readings(memory, 1)
    assert counted.caches()["l2"].hits == counted.read_bytes // 64 == 12288


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 12), st.integers(READ, ATOMIC)), max_size=60))
def test_a_cramped_hierarchy_answers_every_request_once(requests):
    tiny = {"size_bytes": 64, "ways": 1, "mshrs": 2}
    settings = {"gpu.compute_units": 2, "memory": {"vector_l1": tiny, "l2": tiny | {"banks": 2, "mshrs": 1}}}
    clock, answered = Clock(), []
    memory = Hierarchy(load_machine("hd7970", settings | {"memory.crossbar.bytes_per_cycle": 8}), clock)
    for number, (unit, line, kind) in enumerate(requests):
        probe = Probe(lambda _, now, number=number: answered.append(number))
        probe.address, probe.kind = line * 64, kind
        memory.entries["gpu", unit].data.send(probe, number)
    clock.run(NEVER, 10**9)
    assert sorted(answered) == list(range(len(requests)))
    assert not any(component.waiting_for() for component in memory.components())
