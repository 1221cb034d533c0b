"""Hierarchies of other shapes than the Radeon's, and their policies."""

import json
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.machines import load_machine
from lanewise.machines.usual import spelt_out
from lanewise.report.launches import KernelTotal
from lanewise.timing.memory.readings import Readings, levels_of
from lanewise.timing.ports import READ, WRITE
from tests.timing.bench import BELOW, LOOKUP, Bench
from tests.timing.harness import compiled, time

EXAMPLES = Path(__file__).parents[2] / "examples"
PROTOCOLS = ["write_through", "write_back", "moesi"]
COPY = "kernel void k(global int *a) { a[get_global_id(0) + 1024] = a[get_global_id(0)]; }"


@pytest.fixture
def bench():
    return Bench()


def time_copy(**options):
    return time(compiled(COPY, "k"), np.zeros(2048, np.int32), groups=16, **options)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_level_adds_its_latency(bench, protocol):
    names = ["l1", "l2", "l3", "l4", "main"]
    caches = {
        name: {"protocol": protocol, "size_bytes": 64 << level, "ways": 1 << level, "below": [names[level + 1]]}
        for level, name in enumerate(names[:-1])
    }
    (unit,) = bench.hierarchy(1, caches)
    fills = 3 if protocol == "moesi" else 0  # a cycle for each grant
    assert bench.latencies(unit, 0) + bench.latencies(unit, 64) == [4 * LOOKUP + BELOW + fills] * 2
    assert bench.latencies(unit, 0) == [2 * LOOKUP + fills // 3]


def test_a_short_line_marks_only_its_parts_of_a_longer_one(bench):
    first = {"protocol": "write_through", "line_bytes": 16, "below": ["l2"]}
    (unit,) = bench.hierarchy(1, {"l1": first, "l2": {"protocol": "write_back", "below": ["main"]}})
    bench.latencies(unit, 16, kind=WRITE)
    assert bench.latencies(unit, 16) + bench.latencies(unit, 32) == [2 * LOOKUP, 2 * LOOKUP + BELOW]
    assert bench.asked == [(READ, 0)]


def test_banks_take_turns_at_any_multiple_of_a_line(bench):
    (unit,) = bench.hierarchy(1, {"l1": {"banks": 2, "interleave_bytes": 192, "below": ["main"]}})
    bench.latencies(unit, *range(0, 5 * 64, 64))
    assert [cache.misses for cache in bench.caches.values()] == [3, 2]


def test_ranges_are_of_physical_pages_in_the_order_of_their_first_touch(bench):
    memories = {"near": {"last_address": 8191}, "far": {"first_address": 8192}}
    (unit,) = bench.hierarchy(1, {"l1": {"below": ["near", "far"]}}, memories=memories)
    for address in (7 << 32, 0, (7 << 32) + 64, 4096):
        bench.latencies(unit, address)
    channels = Readings(bench.memory, 1).channels.values()
    assert [sum(each.reads for each in channels if each.memory == name) for name in memories] == [3, 1]


def test_random_replacement_is_even_and_repeats():
    def hits():
        bench = Bench()
        cache = bench.cache("write_through", size_bytes=256, ways=4, replacement="random")
        for turn in range(1000):
            bench.latencies(cache, turn % 5 * 64)
        return cache.hits

    # Five lines in turn never hit under LRU. At random, the missing one is 1 to 4 accesses away: 2.5 on average.
    assert hits() == hits() == pytest.approx(1000 * (1 - 1 / 2.5), rel=0.06)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("lines", "misses"), [(range(20), 3), (range(900, 0, -45), 3), ([n**3 for n in range(9)], 9)])
def test_the_stride_prefetcher_runs_ahead_from_the_third_line(bench, protocol, lines, misses):
    cache = bench.cache(protocol, size_bytes=4096, ways=64, prefetcher="stride")
    for line in lines:
        bench.latencies(cache, line * 64)
    assert (cache.misses, cache.useful_prefetches) == (misses, len(lines) - misses)


def test_it_follows_mixed_streams_and_keeps_to_its_bank(bench):
    cache = {"banks": 2, "size_bytes": 4096, "ways": 64, "prefetcher": "stride", "below": ["main"]}
    (unit,) = bench.hierarchy(1, {"l1": cache}, memories={"main": {}})
    for line in range(32):
        bench.latencies(unit, line * 64, (1 << 30) + line * 64)
    assert [bank.misses for bank in bench.caches.values() if bank.name != "main"] == [6, 6]
    assert {line.address // 256 % 2 for line in bench.caches["l1[1]"].lines.all()} == {1}


def test_a_prefetcher_may_be_the_users_own(bench, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from lanewise.timing.memory.prefetching import Prefetcher\n"
        "class Next(Prefetcher):\n  def predict(self, line, hit): return [-1, line + 1, line + 2]"
    )
    cache = bench.cache("write_back", mshrs=2, prefetcher=f"{tmp_path}/mine.py:Next")
    bench.latencies(cache, 0)
    assert (bench.asked, cache.dropped_prefetches) == ([(READ, 0), (READ, 64)], 1)


def test_the_usual_hierarchy_is_only_a_short_way_to_say_its_tables():
    assert time_copy(machine=spelt_out(load_machine("hd7770"))) == time_copy(machine="hd7770")


def test_each_entry_point_coalesces_to_its_own_lines():
    tables = spelt_out(load_machine("hd7770"))
    counters = time_copy(machine=tables, settings={"caches.vector_l1.line_bytes": 16})
    assert (counters.lines, counters.caches["vector_l1"].misses) == (8192 // 16, 4096 // 16)
    assert counters.caches["scalar_l1"] == time_copy(machine=tables).caches["scalar_l1"]


def test_compute_units_may_enter_at_main_memory(tmp_path):
    (tmp_path / "bare.toml").write_text('[entries.all]\ndata = "main"\ninstructions = "main"\n[memories.main]')
    counters = time_copy(machine=tmp_path / "bare.toml")
    assert (counters.caches, counters.dram_written_bytes) == ({}, 4096)


def test_tables_that_differ_in_a_number_are_reported_as_one_level():
    levels = levels_of(["l1-0", "l1-10", "l2", "l3", "x86-l2-0"])
    assert list(levels.values()) == ["l1-*", "l1-*", "l2", "l3", "x86-l2-0"]


@pytest.mark.parametrize("machine", sorted(EXAMPLES.glob("machines/*.toml")), ids=lambda path: path.stem)
def test_the_reports_account_for_every_message(machine, command, tmp_path):
    options = ["--machine", machine, "--json", tmp_path / "r.json", "--memory-report", tmp_path / "r.txt"]
    done = command("time", EXAMPLES / "vecadd.sim", *options)
    assert done.status == 0 and "Coherence traffic" in done.err
    (launch,) = json.loads((tmp_path / "r.json").read_text())["launches"]
    text = (tmp_path / "r.txt").read_text()
    assert all(name.rpartition(": ")[2] in text for name in [*launch["modules"], *launch["utilization"]])
    assert launch["utilization"].keys() >= launch["channels"].keys()
    assert 0 < max(launch["utilization"].values()) <= 1
    first_network = next(iter(launch["networks"].values()))
    sent = {node["name"]: node["sent_packets"] for node in first_network["nodes"] if "_l1" in node["name"]}
    assert sent and sent == {name: launch["modules"][name]["coherence_messages"] for name in sent}


def test_a_network_that_deadlocks_is_named_before_the_run_and_after():
    ring = {"topology": "ring 8", "virtual_channels": 1, "bytes_per_cycle": 4}
    ring |= {"input_buffer_bytes": 64, "output_buffer_bytes": 64}
    settings = {"gpu.compute_units": 8, "networks": {"ring": ring}}
    kernel = lanewise.compile("kernel void k(global int *a) { a[get_global_id(0) * 80] = 1; }")["k"]
    with pytest.warns(UserWarning, match="network ring can deadlock"), pytest.raises(lanewise.SimulationError) as error:
        lanewise.time(kernel, 2048, 64, np.zeros(2048 * 80, np.int32), settings=settings)
    assert error.value.result.outcome == "deadlock"
    _, circle, first_wait, *others = str(error.value).splitlines()
    assert circle.startswith("  network ring: ") and "waits for" in first_wait
    assert "  and 5 more like these" in others  # of the eight vector caches


def test_a_programs_launches_add_up():
    kernel = lanewise.compile(COPY)["k"]
    result = lanewise.time(kernel, 1024, 64, np.zeros(2048, np.int32), machine=EXAMPLES / "machines/apu.toml")
    total = KernelTotal(result)
    total.add(result)
    twice = total.result
    assert twice.modules["l3[0]"].misses == 2 * result.modules["l3[0]"].misses > 0
    assert twice.channels["main[1]"].reads == 2 * result.channels["main[1]"].reads > 0
    assert [link.bytes for link in twice.networks["ring"].links] == [
        2 * link.bytes for link in result.networks["ring"].links
    ]
    assert twice.utilization == result.utilization


def test_the_manuals_hierarchy_runs(tmp_path):
    page = (EXAMPLES.parent / "docs/reference/memory.md").read_text()
    (tmp_path / "mine.toml").write_text(page.partition("```toml")[2].partition("```")[0])
    assert time_copy(machine=tmp_path / "mine.toml").dram_read_bytes >= 4096
