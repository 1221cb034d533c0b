"""Allocations that outlive launches: large ones, many small ones, placed ones, and pointers to them in buffers."""

import time
from contextlib import closing, contextmanager

import numpy as np
import pytest

import lanewise
from lanewise.checks.options import Checks
from lanewise.machines import load_machine
from lanewise.model.launch import NDRange, Pointer
from lanewise.model.limits import Limits
from lanewise.model.sampling import Sampling
from lanewise.system.device import Device
from tests.memory.resident import staying_small

SOURCE = """
#define I get_global_id(0)
typedef struct { global int *to; } Link;
kernel void link(global Link *links, global int *data) { links[I].to = data + I; }
kernel void bump(global Link *links, long at) { links[I].to[at] += 1; }
kernel void fill(global Link *links, long at) { links[I].to[at] = 9; }
kernel void fetch(global Link *links, global int *out, long at) { out[I] = links[I].to[at]; }
kernel void race(global Link *links) { *links[I / 2].to = I; }
kernel void stretch(global int *data, long first) { data[first + I] += I + 1; }
kernel void wide(global int *data, long at) { vstore4(vload4(0, data + at) + (int4)(1, 2, 3, 4), 0, data + at); }
"""
GIB = 1 << 30
LARGE = {"memory.size_bytes": 64 * GIB, "memory.max_buffer_bytes": 16 * GIB, "gpu.compute_units": 2}
thorough = pytest.mark.thorough
ON_GPU = ["run", "time", "sample", "check"]
ALL = [*ON_GPU, "cpu", *(pytest.param(way, marks=thorough) for way in ("fused", "timed cpu", "timed fused"))]
SHAPES = {
    "alone": lambda memory, number: memory.allocate(12),
    "pooled": lambda memory, number: memory.allocate(12),
    "placed": lambda memory, number: memory.allocate(12, at=0x7F12_3456_7000 + 4096 * number),
}


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE)


class Bench:
    def __init__(self, program, way):
        self.program, self.way = program, way
        machine = load_machine("apu" if "fused" in way else "hd7970", LARGE)
        self.device = Device(machine, Limits(), sampling=Sampling(way == "sample", way == "skip"))
        self.memory = self.device.memory
        self.memory.is_checked = way == "check"

    def launch(self, name, items, *values):
        ndrange = NDRange((items, 1, 1), (min(items, 64), 1, 1), dimensions=1)
        arguments = [np.int64(each).tobytes() if isinstance(each, int) else Pointer(each.address) for each in values]
        launch, side = (self.program[name], ndrange, arguments), self.way.removeprefix("timed ")
        if self.way == "check":
            return self.device.check(*launch, Checks())
        if self.way in ("run", "cpu", "fused"):
            return self.device.run(*launch, on="gpu" if side == "run" else side)
        return self.device.time(*launch, on=side if side in ("cpu", "fused") else "gpu", compares=True)

    def holding(self, values):
        (made := self.memory.allocate(values.nbytes)).write(0, values)
        return made

    def links_to(self, targets):
        return self.holding(np.uint64([each.address for each in targets]))


@pytest.fixture
def bench(program, way):
    made = Bench(program, way)
    with closing(made.device):
        yield made


@pytest.fixture(params=SHAPES)
def targets(request, bench, monkeypatch):
    """128 allocations of three ints, of which the first is the allocation's number and the others are unwritten."""
    if request.param == "pooled":
        monkeypatch.setattr("lanewise.memory.space.UNCROWDED", 0)
    made = [SHAPES[request.param](bench.memory, number) for number in range(128)]
    for number, each in enumerate(made):
        each.write(0, np.int32(number))
    return made


def ints(allocation, first=0, count=None):
    return allocation.data.view(np.int32)[first:][:count].tolist()


def messages(result):
    return [finding.message for finding in result.findings]


@pytest.mark.parametrize("way", ALL)
def test_pointers_that_the_host_stored_are_followed(bench, targets):
    links = bench.links_to(targets)
    for _ in range(3):
        result = bench.launch("bump", 128, links, 0)
        assert (result.outcome, result.findings) == ("finished", [])
    assert [ints(each) for each in targets] == [[number + 3, 0, 0] for number in range(128)]


@pytest.mark.parametrize("way", ON_GPU)
@pytest.mark.parametrize("index", [3, 30_000])
def test_an_overrun_through_a_stored_pointer_is_blamed_on_its_allocation(bench, targets, index):
    [message] = messages(bench.launch("fill", 1, bench.links_to(targets[-1:]), index))
    assert f"at offset {4 * index} of the allocation at {targets[-1].address:#x}, which has 12 bytes" in message
    assert [ints(each) for each in targets] == [[number, 0, 0] for number in range(128)]


@pytest.mark.parametrize("way", ["cpu"])
def test_the_cpu_blames_an_overrun_that_leaves_the_page(bench, targets):
    [message] = messages(bench.launch("fill", 1, bench.links_to(targets[-1:]), 2000))
    assert f"at offset 8000 of the allocation at {targets[-1].address:#x}, which has 12 bytes" in message


@pytest.mark.parametrize("way", ["cpu"])
def test_the_cpu_reaches_more_allocations_than_it_keeps_mapped(bench, targets, monkeypatch):
    monkeypatch.setattr("lanewise.system.cpu.pool._MOST_REACHED", 40)
    bench.launch("bump", 128, bench.links_to(targets), 0)
    assert [ints(each)[0] for each in targets] == list(range(1, 129))


@pytest.mark.parametrize("way", ["check"])
def test_a_shadow_lasts_from_launch_to_launch(bench, targets):
    links, out = bench.links_to(targets[70:71]), bench.memory.allocate(4)
    assert not bench.launch("fill", 1, links, 1).findings
    assert not bench.launch("fetch", 1, links, out, 1).findings and ints(out) == [9]
    [finding] = bench.launch("fetch", 1, links, out, 2).findings
    assert (finding.cause, finding.origin) == ("uninitialized-store", f"the allocation at {targets[70].address:#x}")


@pytest.mark.parametrize("way", ["check"])
def test_races_and_uses_after_free_are_found_through_stored_pointers(bench, targets):
    links, where = bench.links_to(targets[5:6]), f"offset 0 of the allocation at {targets[5].address:#x}"
    [race] = bench.launch("race", 2, links).findings
    assert race.cause == "write-write" and where in race.message
    bench.memory.free(targets[5].address)
    [stale] = bench.launch("fill", 1, links, 0).findings
    assert stale.cause == "released" and where in stale.message


@pytest.mark.parametrize("way", ["run", "time", "check"])
def test_a_plugin_sees_offsets_within_the_allocation_behind_a_pointer(bench, targets):
    class Writes:
        def on_access(self, access):
            if access.kind == "write":
                seen.extend(zip(access.addresses, access.offsets, strict=True))

    seen = []
    bench.device.load_plugins([Writes()])
    bench.launch("fill", 3, bench.links_to(targets), 2)
    assert sorted(seen) == sorted((each.address + 8, 8) for each in targets[:3])


@pytest.mark.parametrize("way", [pytest.param("sample", marks=thorough), "skip"])
def test_sampling_loses_none_of_the_pointers_that_a_long_launch_stores(bench, monkeypatch):
    monkeypatch.setattr("lanewise.sampling.gaps._PROBED_INSTRUCTIONS", 1)  # Or so short a launch would skip nothing.
    items = 1 << 20
    links, data = bench.memory.allocate(8 * items), bench.memory.allocate(4 * items)
    assert bench.launch("link", items, links, data).estimate
    assert np.array_equal(links.data.view(np.uint64), data.address + 4 * np.arange(items))
    results = [bench.launch("bump", items, links, 0) for _ in range(4)]
    assert all(each.outcome == "finished" and each.estimate for each in results)
    assert (data.data.view(np.int32) == 4).all() == (bench.way == "sample")


@pytest.mark.parametrize("way", ALL)
def test_a_large_allocation_is_seamless_and_costs_only_what_is_touched(bench):
    for name in ("stretch", "wide"):  # Whatever is compiled or loaded then does not count.
        bench.launch(name, 1, bench.holding(np.zeros(4, np.int32)), 0)
    with staying_small():
        data = bench.memory.allocate(size := 9 * GIB + 4)
        seams = [(-data.address % (2 * GIB) + 2 * GIB * number) // 4 for number in range(4)]
        for first in (0, *(seam - 30 for seam in seams), size // 4 - 64):
            data.write(4 * first, np.zeros(64, np.int32))
            assert not bench.launch("stretch", 64, data, first).findings
            assert not bench.launch("wide", 1, data, first + 28).findings
            assert ints(data, first, 64) == [*range(1, 29), 30, 32, 34, 36, *range(33, 65)]
    if bench.way in ON_GPU:
        expected = f"at offset {size} of buffer 'data', which has {size} bytes"
        assert expected in messages(bench.launch("stretch", 1, data, size // 4))[0]


@pytest.mark.parametrize("command", [lanewise.run, lanewise.time, lanewise.check])
def test_python_takes_an_array_of_five_gibibytes(program, command):
    command(program["stretch"], 1, 1, np.zeros(1, np.int32), 0)
    with staying_small():
        data = np.zeros(5 * GIB // 4, np.int32)
        for first in (0, len(data) - 2):
            assert not command(program["stretch"], 2, 2, data, first, settings=LARGE).findings
    assert data[:3].tolist() == [1, 2, 0] and data[-3:].tolist() == [0, 1, 2]


@thorough
def test_python_remembers_what_was_written_at_the_far_end_of_a_large_array():
    source = "kernel void move(global int *data, long to, long from) { data[to] = from < 0 ? 1 : data[from]; }"
    move, data = lanewise.compile(source)["move"], lanewise.Uninitialized(np.zeros(5 * GIB // 4, np.int32))
    last = len(data.array) - 1
    steps = ((last, -1), (0, last), (0, last - 1))
    found = [lanewise.check(move, 1, 1, data, *step, settings=LARGE).findings for step in steps]
    assert [[finding.cause for finding in each] for each in found] == [[], [], ["uninitialized-store"]]


@contextmanager
def stopwatch(times):
    start = time.process_time()
    yield
    times.append(time.process_time() - start)


@thorough
@pytest.mark.parametrize("way", ["run", "sample", "check"])
def test_a_million_small_allocations_cost_in_proportion(program, way):
    times = []
    for count in (1 << 10, 1 << 17, 1 << 20):
        bench = Bench(program, way)
        with stopwatch(times), staying_small((200 << 20) + count * (4000 if way == "check" else 400)):
            addresses = np.fromiter((bench.memory.allocate(8).address for _ in range(count)), np.uint64)
            links, out = bench.holding(addresses), bench.memory.allocate(4 * count)
            assert not bench.launch("fill", count, links, 1).findings
            assert not bench.launch("fetch", count, links, out, 1).findings
            assert (out.data.view(np.int32) == 9).all()
            for address in addresses:
                bench.memory.free(int(address))
    assert times[2] < 2 * 8 * times[1]


@pytest.mark.parametrize("contents", ["noinit", "fill=0"])
def test_a_large_buffer_of_a_sim_file_costs_only_what_is_touched(command, tmp_path, contents):
    (tmp_path / "k.cl").write_text("kernel void k(global int *data) { data[get_global_id(0) << 20] = 1; }")
    (tmp_path / "k.sim").write_text(f"k.cl\nk\n4 1 1\n4 1 1\n<size={GIB} {contents}>\n")
    with staying_small(GIB // 4):
        assert "no findings" in command("check", tmp_path / "k.sim").err
