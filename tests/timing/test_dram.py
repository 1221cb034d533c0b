"""One channel against closed forms. Times are in nanoseconds, and the timings are typed in again from their sources."""

import random
from collections import namedtuple
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise.machines.dram import Dram
from lanewise.model.errors import InputError
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.memory.dram import make_channel
from lanewise.timing.ports import READ, WRITE, Home
from lanewise.timing.probe import Probe

CYCLES_PER_NS = 4
FAR = 1 << 20  # bytes to another row
Timings = namedtuple("Timings", "name rate cl cwl rcd rp ras wr wtr rtw faw rfc refi")
GDDR5 = Timings("gddr5", 22, 12, 3, 12, 12, 28, 12, 5, 2, 23, 160, 1900)
DDR3 = Timings("ddr3", 12.8, 13.75, 10, 13.75, 13.75, 35, 15, 7.5, 2.5, 30, 260, 7800)


class Bench:
    """With a latency of 0, the controller adds nothing to the chips."""

    def __init__(self, standard, rate, latency_ns=0, ways=1, **fields):
        self.clock = Clock()
        dram = Dram(1, rate, latency_ns, standard, **fields)
        home = Home("home", self.clock)
        self.channel = make_channel("dram", self.clock, dram, 64, CYCLES_PER_NS * 1000.0, home, 256, ways)
        self.line = 64 / rate
        self.answers = []

    def send(self, *addresses, at=0, kind=READ):
        for address in addresses:
            probe = Probe(lambda message, now: self.answers.append((message.address, now / CYCLES_PER_NS)))
            probe.address, probe.kind = address, kind
            self.channel.send(probe, int(at * CYCLES_PER_NS))
        return self

    def run(self):
        """When the last answer came."""
        self.clock.run(NEVER, 10**9)
        return self.answers[-1][1]

    def latency(self, address, at):
        return self.send(address, at=at).run() - at

    def order(self):
        self.run()
        return [address for address, _ in self.answers]


def about(nanoseconds):
    """An answer comes in the cycle after its data ends."""
    return pytest.approx(nanoseconds + 0.5 / CYCLES_PER_NS, abs=0.51 / CYCLES_PER_NS)


def lines(count, start=0):
    return range(start, start + 64 * count, 64)


@pytest.fixture
def variant(tmp_path):
    def define(base, **rows):
        body = "".join(f"    {row} = {value!r}\n" for row, value in rows.items())
        path = tmp_path / "mine.py"
        path.write_text(f"from lanewise.machines.dram import *\nclass Mine({base.title()}):\n{body}")
        return f"{path}:Mine"

    return define


@pytest.mark.parametrize("t", [GDDR5, DDR3], ids=lambda t: t.name)
class TestEitherStandard:
    def test_unloaded_miss_hit_and_conflict(self, t):
        bench = Bench(t.name, t.rate, banks=1)
        assert bench.latency(0, at=100) == about(t.rcd + t.cl + bench.line)
        assert bench.latency(64, at=300) == about(t.cl + bench.line)
        assert bench.latency(FAR, at=500) == about(t.rp + t.rcd + t.cl + bench.line)
        channel = bench.channel
        assert (channel.reads, channel.row_misses, channel.row_hits, channel.row_conflicts) == (3, 1, 1, 1)

    def test_the_given_latency_is_that_of_a_closed_bank(self, t):
        bench = Bench(t.name, t.rate, latency_ns=250)
        assert bench.latency(0, at=100) == about(250 + bench.line)
        assert bench.latency(64, at=500) == about(250 - t.rcd + bench.line)

    def test_without_refresh_a_stream_has_the_peak_bandwidth(self, t, variant):
        bench = Bench(variant(t.name, t_refi=0), t.rate)
        assert bench.send(*lines(2000)).run() == pytest.approx(t.rcd + t.cl + 2000 * bench.line, rel=0.003)
        assert bench.channel.busy_cycles() == pytest.approx(2000 * bench.line * CYCLES_PER_NS, rel=1e-4)

    def test_a_stream_loses_the_time_to_close_refresh_and_reopen(self, t):
        bench = Bench(t.name, t.rate)
        bench.send(*lines(int(2.5 * t.refi / bench.line)))
        lost = bench.run() - bench.channel.reads * bench.line - t.rcd - t.cl
        assert bench.channel.refreshes == 2
        assert t.rp + t.rfc + t.rcd <= lost / 2 <= t.ras + t.rp + t.rfc + t.rcd

    def test_an_idle_channel_refreshes_without_events(self, t):
        bench = Bench(t.name, t.rate)
        bench.latency(0, at=0)
        assert bench.clock.is_idle()
        assert bench.latency(0, at=1000 * t.refi + 10) == about(t.rfc - 10 + t.rcd + t.cl + bench.line)
        assert (bench.channel.refreshes, bench.channel.row_hits) == (1000, 0)

    def test_one_bank_opens_a_row_every_row_cycle(self, t):
        bench = Bench(t.name, t.rate, banks=1).send(*range(0, 21 * FAR, FAR))
        assert bench.run() == about(20 * (t.ras + t.rp) + t.rcd + t.cl + bench.line)

    def test_many_banks_open_four_rows_in_a_window(self, t):
        bench = Bench(t.name, 1000, banks=256, row_bytes=64).send(*lines(201))
        assert bench.run() == about(50 * t.faw + t.rcd + t.cl + bench.line)

    def test_a_read_waits_for_the_bus_to_turn_after_a_write(self, t):
        bench = Bench(t.name, t.rate).send(0, kind=WRITE).send(64, at=1)
        assert bench.run() == about(t.rcd + t.cwl + bench.line + t.wtr + t.cl + bench.line)

    def test_a_write_between_reads_costs_two_turns(self, t):
        bench = Bench(t.name, t.rate).send(0).send(64, at=1, kind=WRITE).send(128, at=t.rcd + 64 / t.rate + 1)
        assert bench.run() == about(t.rcd + t.cl + t.rtw + t.wtr + t.cl + 3 * bench.line)
        assert bench.channel.turnarounds == 2

    def test_a_written_row_recovers_before_it_closes(self, t):
        bench = Bench(t.name, t.rate, banks=1).send(0, at=100, kind=WRITE).send(FAR, at=101)
        written = 100 + t.rcd + t.cwl + bench.line
        assert bench.run() == about(written + t.wr + t.rp + t.rcd + t.cl + bench.line)


def test_activations_keep_their_distance(variant):
    bench = Bench(variant("gddr5", t_faw=0), 1000, banks=256, row_bytes=64).send(*lines(101))
    assert bench.run() == about(100 * 5.5 + 24 + bench.line)


def test_one_bank_group_has_two_thirds_of_the_bandwidth():
    bench = Bench("gddr5", 22).send(*[0] * 101)
    assert bench.run() == about(24 + (100 * 1.5 + 1) * bench.line)


class TestScheduling:
    TWO_ROWS = (0, FAR, 64, FAR + 64, 128, FAR + 128)

    def test_row_hits_go_first_and_then_the_oldest(self):
        order = Bench("ddr3", 12.8, banks=1).send(*self.TWO_ROWS, 2 * FAR).order()
        assert order == [0, 64, 128, FAR, FAR + 64, FAR + 128, 2 * FAR]

    @pytest.mark.parametrize("fields", [{"overtakes": 0}, {"queue_entries": 1}])
    def test_or_in_order(self, fields):
        assert Bench("ddr3", 12.8, banks=1, **fields).send(*self.TWO_ROWS).order() == list(self.TWO_ROWS)

    def test_hits_cannot_starve_a_conflict(self):
        assert Bench("ddr3", 12.8, banks=1, overtakes=5).send(0, FAR, *lines(50)).order().index(FAR) == 6

    def test_a_write_is_answered_once_it_has_room(self):
        bench = Bench("gddr5", 22, latency_ns=100, queue_entries=4).send(*lines(40), kind=WRITE)
        assert bench.run() > 76 + 35 * bench.line
        assert [time for _, time in bench.answers[:4]] == [about(76)] * 4

    def test_writes_go_in_batches_and_neither_side_starves(self):
        bench = Bench("gddr5", 22, queue_entries=16).send(*lines(160)).send(*lines(160, FAR), kind=WRITE)
        assert sum(address < FAR for address in bench.order()[:160]) == pytest.approx(80, abs=16)
        assert bench.channel.turnarounds == pytest.approx(320 / 16, abs=2)


class TestAddresses:
    def test_a_channel_fills_its_rows_with_its_own_share(self):
        bench = Bench("ddr3", 12.8, ways=12)
        bench.send(*(address for address in lines(12 * 256) if address // 256 % 12 == 5)).run()
        assert bench.channel.reads - bench.channel.row_hits == 256 * 64 / 8192

    def test_a_power_of_two_stride_spreads_over_the_banks(self):
        bench = Bench("gddr5", 22).send(*range(0, 200 * FAR, FAR))
        assert bench.run() < 1.2 * 200 * GDDR5.faw / 4

    def test_scattered_lines_are_bound_by_activations(self):
        addresses = [64 * line for line in random.Random(1).sample(range(1 << 24), 300)]
        assert Bench("gddr5", 22).send(*addresses).run() == pytest.approx(300 * GDDR5.faw / 4, rel=0.06)


def test_fixed_has_one_latency_and_its_peak_bandwidth():
    bench = Bench("fixed", 25.6, latency_ns=50).send(*range(0, 1001 * FAR, FAR))
    bench.run()
    assert [time for _, time in bench.answers[::500]] == [about(52.5), about(1302.5), about(2552.5)]


@pytest.mark.parametrize(
    "row", [{"t_cl": -1}, {"t_rp": "12"}, {"banks": 0}, {"banks": 2.0}, {"t_rfc": 1e30}, {"t_rdc": 10}, {"t_refi": 50}]
)
def test_a_bad_row_in_a_table_is_named(variant, row):
    with pytest.raises(InputError, match=f"Mine: {next(iter(row))} cannot be"):
        Bench(variant("ddr3", **row), 10)


@settings(max_examples=40)
@given(
    st.sampled_from(["gddr5", "ddr3"]),
    st.fixed_dictionaries(
        {"banks": st.integers(0, 5), "queue_entries": st.integers(1, 4), "overtakes": st.integers(0, 3)}
    ),
    st.lists(st.tuples(st.integers(0, 2000), st.sampled_from([READ, WRITE]), st.integers(0, 40)), max_size=40),
)
def test_all_are_answered_once_and_no_reads_share_the_bus(standard, fields, requests):
    bench = Bench(standard, 16, row_bytes=256, **fields)
    for number, (at, kind, row) in enumerate(requests):
        bench.send(row * 256 + number, at=at, kind=kind)
    bench.clock.run(NEVER, 10**9)
    answered = {address % 256: time for address, time in bench.answers}
    assert len(bench.answers) == len(answered) == len(requests) == bench.channel.reads + bench.channel.writes
    assert all(answered[number] > at for number, (at, _, _) in enumerate(requests))
    reads = sorted(time for number, time in answered.items() if requests[number][1] == READ)
    assert all(later - earlier >= bench.line for earlier, later in pairwise(reads))
    assert bench.channel.waiting_for() == ""
