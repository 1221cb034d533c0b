"""`lanewise time --cpu`, as its user sees it."""

import json
import re
from pathlib import Path

import pytest
from pytest import approx

from lanewise.machines import load_machine
from lanewise.model.cpu_counters import CPU_CAUSES
from lanewise.timing.cpu.result import TimedCpuResult
from tests.cpu.linux.toolchains import built
from tests.timing.cpu.cores import compiled, loop

ROOT = Path(__file__).parents[3]
DIVISION = 13
MARKED = """
#include "lanewise.h"

static volatile double kept = 1;

__attribute__((noinline)) void divide(int count) {
    double x = kept, divisor = kept;
    int sample = sampledIterations(SAMPLING_LOW, count);
    setSamplingFactor("divisions", (float)count / sample);
    for (int i = 0; i < sample; i++) x /= divisor;
    kept = x;
}

__attribute__((noinline)) void repeat(int count) {
    int sample = sampledIterations(SAMPLING_MED, count);
    setSamplingFactor("repeats", (float)count / sample);
    for (int i = 0; i < sample; i++) divide(400);
}

int main(void) {
    divide(5000);
    beginRegion("work");
    repeat(100);
    endRegion("work");
}
"""


@pytest.fixture
def timed(command, tmp_path):
    def timed(program, *options, arguments=(), status=0):
        done = command("time", "--cpu", "--json", tmp_path / "out.json", *options, "--", program, *arguments)
        assert done.status == status, done.err
        return json.loads((tmp_path / "out.json").read_text())["cpu"], done

    return timed


def test_the_report_names_the_cause_and_the_function(timed):
    cpu, done = timed(compiled(MARKED))
    assert re.search(r"^CPU: bound by arithmetic .* in divide\.$", done.err, re.MULTILINE)
    assert sum(cpu["functions"]["divide"]["slots"].values()) / 4 == approx(45_000 * DIVISION, rel=0.02)
    row = next(line.split() for line in done.err.splitlines() if line.startswith("  divide "))
    assert float(row[3]) == approx(sum(map(float, row[4:])), abs=0.003)
    assert cpu["regions"]["work"]["cycles"] == approx(40_000 * DIVISION, rel=0.02)
    assert cpu["simulated_seconds"] == approx(cpu["cycles"] / 3e9)
    assert cpu["values_valid"]


def test_fast_forward_to_a_region_times_only_what_follows(timed):
    cpu, _ = timed(compiled(MARKED), "--fast-forward", "work")
    assert cpu["cycles"] == approx(40_000 * DIVISION, rel=0.03)
    assert cpu["fast_forwarded"] + cpu["instructions"] == cpu["programs"][0]["instructions"]


def test_fast_forward_to_a_count_stops_within_a_block_of_it(timed):
    cpu, _ = timed(loop("imul rax, rax", passes=10_000), "--fast-forward", "2.7e4")
    assert 27_000 <= cpu["fast_forwarded"] <= 27_003
    assert cpu["cycles"] == approx(3 * 1000, abs=600)


@pytest.mark.parametrize("goal", ["nowhere", "1,000,000"])
def test_a_fast_forward_that_never_arrives_says_so(timed, goal):
    cpu, done = timed(loop(""), "--fast-forward", goal)
    assert cpu["instructions"] == 0
    assert re.search(f"the run ended before .*{goal}", done.err)


@pytest.mark.parametrize(("level", "marks"), [("low", {"divisions"}), ("med", {"divisions", "repeats"})])
def test_sampled_loops_stand_for_the_whole(timed, level, marks):
    full, _ = timed(compiled(MARKED))
    cpu, done = timed(compiled(MARKED), "--sample-level", level, "--sample-num", 40)
    assert set(cpu["marks"]) == marks
    assert cpu["cycles"] == approx(full["cycles"], rel=0.05)
    assert cpu["regions"]["work"]["instructions"] == approx(full["regions"]["work"]["instructions"], rel=0.05)
    assert cpu["programs"][0]["instructions"] < full["instructions"] / 5
    assert sum(cpu["slots"].values()) == cpu["dispatch_slots"]
    assert not cpu["values_valid"]
    assert "not valid" in done.err


@pytest.mark.parametrize("machine", ["hd7970", "apu"])
def test_false_sharing_costs_what_two_lines_do_not(timed, tmp_path, machine):
    program = compiled((ROOT / "examples/cpu/sharing.c").read_text())
    cpu, done = timed(program, "--machine", machine, "--memory-report", tmp_path / "memory")
    assert done.out == "one line: 40000\ntwo lines: 40000\n"
    together, apart = cpu["regions"]["one line"], cpu["regions"]["two lines"]
    assert apart["cycles"] == approx(20_000 * (4 + 1 + 1), rel=0.1)
    assert together["cycles"] > 1.5 * apart["cycles"]
    assert max(cache["invalidations"] for cache in cpu["caches"].values()) > 500
    assert re.search(r"^The CPU: [\d,]+ cycles(?s:.*)invalidations", (tmp_path / "memory").read_text())


@pytest.mark.parametrize(("limit", "field"), [("max-cycles", "cycles"), ("max-instructions", "instructions")])
def test_a_limit_stops_the_run_and_says_where_it_was(timed, limit, field):
    cpu, done = timed(loop("1: jmp 1b"), f"--{limit}", 30_000, status=1)
    assert (cpu["outcome"], cpu[field]) == (limit, approx(30_000, abs=5))
    assert sum(cpu["slots"].values()) == cpu["dispatch_slots"]
    assert re.search(r"stopped at the limit of 30,000 .*\n  program .* is at .*again", done.err)


def test_a_limit_on_cycles_holds_while_every_thread_sleeps(timed):
    cpu, _ = timed(built("mishaps"), "--max-cycles", 10**9, arguments=["sleep"], status=1)
    assert cpu["cycles"] == approx(10**9, abs=5)


def test_a_sleep_beyond_the_last_cycle_is_no_deadlock(timed):
    cpu, _ = timed(compiled("#include <unistd.h>\nint main(void) { return sleep(30 * 86400); }"), status=1)
    assert (cpu["outcome"], "beyond cycle 2^50" in cpu["stop"]) == ("max-cycles", True)


def test_automatic_sampling_says_that_it_is_for_kernels(timed):
    assert "--fast-forward" in timed(loop(""), "--sample")[1].err


def test_a_deadlock_says_who_waits_for_what(timed):
    cpu, done = timed(built("mishaps"), arguments=["join"], status=1)
    assert cpu["outcome"] == "deadlock"
    assert re.search("thread 1000 .* waits for .*\n  thread 1001 .* waits for", done.err)


def test_a_fault_is_reported_beside_what_was_timed(timed):
    cpu, done = timed(built("mishaps"), arguments=["null"], status=1)
    assert (cpu["outcome"], cpu["instructions"]) == ("fault", cpu["programs"][0]["instructions"])
    assert "store_through" in done.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--fast-forward", "-1"], "at least 0"),
        (["--set", "cpu.memory.l2.latency=5"], "Make it 7 or more"),
        (["--set", "cpu.branches.history_bits=30"], "Lower cpu.branches.history_bits"),
        (["--set", "cpu.branches.predictor=psychic"], "two_level"),
        (["--machine", "apu", "--set", "caches.cpu_l1d.protocol=nmoesi"], "would not keep its stores coherent"),
    ],
)
def test_what_cannot_be_timed_is_refused(command, options, words):
    done = command("time", "--cpu", *options, "--", loop(""))
    assert done.status == 2
    assert words in done.err


def test_the_manual_names_every_field_and_cause():
    def names(struct):
        for name in struct.__struct_fields__:
            value = getattr(struct, name)
            yield name
            yield from names(value) if hasattr(value, "__struct_fields__") and name != "dram" else ()

    shape = load_machine("hd7970").cpu
    pages = "".join((ROOT / "docs/reference" / page).read_text() for page in ("cpu-timing.md", "cpu.md"))
    documented = set(re.findall(r"\w+", " ".join(re.findall("`([^`\n]+)`", pages))))
    assert {*names(shape), *CPU_CAUSES, *TimedCpuResult.__struct_fields__} - documented == set()
