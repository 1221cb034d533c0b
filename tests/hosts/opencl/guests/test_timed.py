"""OpenCL programs under `time --cpu`, where the host and the GPU share a clock."""

import json
from random import Random

import pytest

from lanewise.machines.loading import machine_from_table
from lanewise.machines.printing import to_toml
from tests.coherence.hierarchies import random_table
from tests.documents import without_host_time
from tests.hosts.opencl.guests.expected import EVERYTHING, output_of

TIME = "time --fast-forward parts"
LINES = 2048 // 64  # of a buffer of host.c


def test_the_host_a_transfer_and_a_kernel_run_at_once_on_one_clock(on_cpu, tmp_path):
    done = on_cpu(f"time --perfetto {tmp_path}/trace.json", "times")
    seen, (launch,) = json.loads(done.out), done.json["launches"]
    (start, end), (write_start, write_end) = seen["kernel"], seen["write"]
    assert seen["build"] < 5000  # ns, for a call and its return
    assert seen["polls"] > 10
    assert end - start == round(launch["simulated_seconds"] * 1e9)
    assert 0 < seen["after"] - seen["before"] - (end - start) < 5000
    assert start < write_start < end
    assert write_end - write_start == round(10_000 + 2048 / 12)  # the link's latency and bandwidth

    overlap = done.json["overlap"]
    assert sum(overlap.values()) == pytest.approx(done.json["cpu"]["simulated_seconds"], abs=1e-6)
    assert overlap["host+transfers+kernels"] * 1e9 == pytest.approx(min(end, write_end) - write_start, abs=2)
    assert "host code, transfers and kernels" in done.err
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [(each["name"], each["ts"] * 1000) for each in events if each["ph"] == "X"]
    # A profile's start is its end less its length, and each of those is rounded.
    assert ("slow", pytest.approx(start, abs=2)) in spans
    assert ("2,048 bytes to the device", pytest.approx(write_start, abs=2)) in spans


def test_launches_on_two_queues_share_the_gpu(on_cpu, tmp_path):
    done = on_cpu(f"{TIME} --html {tmp_path}/page.html", "shares")
    start, end, other_start, other_end = map(int, done.out.split())
    assert (other_start, other_end) == (pytest.approx(start, abs=10), pytest.approx(end, abs=100))
    assert end - start > 400 * 16  # multiplications at quarter rate, and a cycle is longer than a nanosecond
    assert sum(time for active, time in done.json["overlap"].items() if "kernels" in active) < 1.1e-9 * (end - start)


def test_a_host_that_waits_sleeps(on_cpu):
    slow, slower = (on_cpu(f"{TIME} --set gpu.clock_mhz={mhz}", "waits").json for mhz in (1000, 100))
    assert slower["overlap"]["kernels"] > 5 * slow["overlap"]["kernels"]
    assert slower["cpu"]["instructions"] == slow["cpu"]["instructions"]


def test_a_kernel_with_its_own_memory_takes_as_long_as_for_a_native_host(on_cpu, command, host, tmp_path):
    steady = "--set=memory.dram.standard=fixed"  # With a DRAM's own clock, it matters when a launch starts.
    simulated = on_cpu(f"{TIME} {steady}", "repeats").json
    command("time", steady, "--json", tmp_path / "native.json", "--", host, "repeats")
    native = json.loads((tmp_path / "native.json").read_text())
    assert without_host_time(simulated["launches"]) == without_host_time(native["launches"])


def test_the_gpu_of_an_apu_takes_a_mapped_buffer_from_the_hosts_caches(on_cpu):
    in_place, copied = (
        on_cpu(f"{TIME} --machine apu --set host_link.zero_copy={each}", "hands").json for each in ("true", "false")
    )
    assert not in_place["transfers"]
    saved = copied["launches"][0]["dram_read_bytes"] - in_place["launches"][0]["dram_read_bytes"]
    assert saved == pytest.approx(64 * LINES, rel=0.25)  # The host's own misses count too.
    assert in_place["cpu"]["caches"]["cpu_l1d"]["invalidations"] >= LINES


@pytest.mark.thorough
def test_each_side_alone_finds_the_lines_that_the_host_has_left(on_cpu):
    machine = "--machine apu --set memories.dram.dram.standard=fixed --set fused.split=static"
    fused, gpu, cpu = (
        on_cpu(f"{TIME} {machine} --device {device}", "hands").json["kernels"][0] for device in ("fused", "gpu", "cpu")
    )
    assert fused["warmed_by_host"]
    for side, own in (("gpu", gpu), ("cpu", cpu)):
        # On a device of its own, the launch shares a core with the host's last calls.
        assert fused["alone"][side]["simulated_seconds"] == pytest.approx(own["simulated_seconds"], abs=150e-9)


def test_runs_repeat(on_cpu):
    first, second = (on_cpu(f"{TIME} --machine apu", "callbacks threads") for _ in range(2))
    assert (first.status, first.out) == (0, output_of("callbacks threads"))
    assert without_host_time(first.json) == without_host_time(second.json)


@pytest.mark.thorough
def test_a_program_that_dies_during_its_launch_leaves_the_device_to_another(on_cpu, host):
    done = on_cpu(f"{TIME} --set gpu.clock_mhz=100", f"quits ::: {host} copies threads")
    assert (done.status, done.out) == (7, output_of("copies threads"))


def test_launches_that_are_fast_forwarded_are_emulated_and_not_counted(on_cpu):
    end = on_cpu("run", "copies").json["cpu"]["instructions"]
    done = on_cpu(f"time --fast-forward {end + 2000}", "copies threads")
    assert (done.status, done.out) == (0, output_of("copies threads"))
    assert 0 < len(done.json["launches"]) <= 10  # of 11


@pytest.mark.parametrize(
    ("options", "part", "status", "outcome", "text"),
    [
        ("", "abandons", 7, "finished", "1 of the launches did not finish"),
        ("", "shares abandons", 7, "finished", "1 of the launches did not finish"),
        ("", "shares strays", 1, "fault", "input.cl:5"),
        ("", "strays", 1, "fault", "input.cl:5"),
        ("", "deadlocks", 1, "deadlock", "waits for clFinish to return"),
        ("--max-cycles 200000", "hangs", 1, "max-cycles", "waits for clFinish to return"),
    ],
)
def test_a_run_that_cannot_go_on_says_why(on_cpu, options, part, status, outcome, text):
    done = on_cpu(f"{TIME} {options}", part)
    assert (done.status, done.json["cpu"]["outcome"]) == (status, outcome)
    assert text in done.err


@pytest.mark.thorough
@pytest.mark.parametrize(
    "options",
    [
        "--machine apu --device fused --no-compare",
        "--machine discrete --device cpu --num-cpus 1",
        "--machine discrete --device fused --set cpu.threads=2",
    ],
)
def test_the_hosts_threads_share_the_cores_with_a_device(on_cpu, options):
    done = on_cpu(f"{TIME} {options}", EVERYTHING)
    assert (done.status, done.out) == (0, output_of(EVERYTHING))


def random_shape(random):
    """Half have one cramped hierarchy for both sides."""
    choose, is_shared = random.choice, random.random() < 0.5
    table = random_table(random, with_cpu=is_shared) | {
        "cpu.cores": choose([1, 2, 3, 4, 8]),
        "cpu.threads": choose([1, 1, 2]),
        "cpu.multithreading": choose(["simultaneous", "fine_grain", "coarse_grain"]),
        "cpu.clock_mhz": choose([400.0, 1000.0, 2333.0, 5000.0]),
        "cpu.context_quantum": choose([2000, 100_000]),
        "host_link.zero_copy": is_shared and random.random() < 0.8,
    }
    return machine_from_table(table, "random"), choose(["gpu", "gpu", "cpu", "fused"])


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in range(2, 10))])
def test_no_shape_of_machine_stalls(on_cpu, tmp_path, seed):
    machine, device = random_shape(Random(seed))
    (tmp_path / "machine.toml").write_text(to_toml(machine))
    parts = "maps callbacks threads"
    done = on_cpu(f"{TIME} --machine {tmp_path}/machine.toml --device {device} --no-compare", parts)
    assert (done.status, done.out) == (0, output_of(parts)), done.err
