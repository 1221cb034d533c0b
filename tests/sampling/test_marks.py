"""Loops that setSamplingFactor marks. The truth is a full simulation of the same kernel."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.compiler import units
from lanewise.machines import load_machine
from lanewise.model.errors import InputError
from lanewise.model.launch import NDRange
from lanewise.model.limits import Limits
from lanewise.model.sampling import LEVELS, Sampling
from lanewise.report.launches import KernelTotal
from lanewise.report.marks import marks_report
from lanewise.system.device import Device
from tests import outside

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"gpu.compute_units": 2, "memory.dram.standard": "fixed"}  # With refreshes, short samples are repeated.
SOURCE = """\
#include <lanewise.h>
float chain(float x, int n)
{
    int sample = sampledIterations(SAMPLING_MED, n);
    setSamplingFactor("inner", (float)n / sample);
    for (int j = 0; j < sample; j++)
        x = x * x + 0.125f;
    return x;
}
kernel void flat(global float *data, int n) { data[get_global_id(0)] = chain(data[get_global_id(0)], n); }
kernel void ragged(global float *data, int n) { data[get_global_id(0)] = chain(0, n + get_global_id(0)); }
kernel void wedge(global float *data, int n)
{
    int sample = sampledIterations(SAMPLING_LOW, n), mine = (get_global_id(0) + 1) * sample / get_global_size(0);
    float x = 0;
    setSamplingFactor("wedge", (float)n / sample);
    for (int j = 0; j < mine; j++)
        x = x * x + 0.125f;
    data[get_global_id(0)] = x;
}
kernel void until(global float *data, int n)
{
    int sample = sampledIterations(SAMPLING_LOW, n);
    float x = 0;
    setSamplingFactor("until", (float)n / sample);
    for (int j = 0; j != sample && x < 2; j++)
        x = x * x + 0.125f;
    data[get_global_id(0)] = x;
}
kernel void nest(global float *data, int n)
{
    float x = data[get_global_id(0)];
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("outer", (float)n / sample);
    for (int i = 0; i < sample; i++)
        x = chain(x, n) - 0.125f;
    data[get_global_id(0)] = x;
}
kernel void stores(global float *data, float factor, int n)
{
    setSamplingFactor("stores", factor);
    for (int i = 0; i < n; i++)
        data[64 * i + get_global_id(0)] = i;
}
kernel void waits(global float *data)
{
    for (int done = 0; done < 1; barrier(CLK_LOCAL_MEM_FENCE)) {
        setSamplingFactor("needed", 2);
        for (int i = 0; i < 1; i++)
            done++;
    }
}
kernel void groups(global float *data, int n)
{
    int all = n * (get_group_id(0) % 7 + 1) / 7, sample = sampledIterations(SAMPLING_LOW, all);
    float x = 0;
    setSamplingFactor("groups", (float)all / sample);
    for (int j = 0; j < sample; j++)
        x = x * x + 0.125f;
    data[get_global_id(0)] = x;
}
kernel void hints(global float *data) { data[0] += getSamplingLevel(), data[1] += getSamplingNum(); }
kernel void unmarked(global float *data) { data[0] = 1; }
"""


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE)


def timed(kernel, *scalars, items=64, level="no", num=8, data=None, **more):
    data = np.zeros(1 << 16, np.float32) if data is None else data
    return lanewise.time(kernel, items, 64, data, *scalars, settings=SMALL, sample_level=level, sample_num=num, **more)


@pytest.mark.parametrize(("items", "n"), [(64, 4096), pytest.param(8192, 8192, marks=pytest.mark.thorough)])
def test_time_and_counters_are_those_of_the_whole_loop(program, items, n):
    full, sampled = (timed(program["flat"], n, items=items, level=level, num=32) for level in ("no", "med"))
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.03)
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high
    assert sampled.estimate.timed_instructions < full.wavefront_instructions / 4
    assert sampled.flops == pytest.approx(full.flops, rel=0.01)
    assert sampled.mix["vector_memory"] == full.mix["vector_memory"]
    assert sum(sampled.slots.values()) == sampled.issue_slots == 2 * sampled.cycles
    assert (full.values_valid, full.estimate, full.marks, sampled.values_valid) == (True, None, {}, False)


def test_nested_loops_multiply_even_across_a_call(program):
    full, sampled = (timed(program["nest"], 64, level=level) for level in ("no", "high"))
    assert {label: (loop.iterations, loop.scaled_iterations) for label, loop in sampled.marks.items()} == {
        "outer": (8, 64),
        "inner": (8 * 8, 64 * 64),
    }
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.03)
    assert marks_report(sampled).splitlines()[2].split()[:5] == ["inner", "input.cl:5", "8", "x8", "x64"]


def test_a_loop_below_its_level_runs_in_full(program):
    inner = timed(program["nest"], 32, level="low").marks["inner"]
    assert (inner.iterations, inner.scaled_iterations, inner.added_cycles) == (8 * 32, 32 * 32, 0)


def test_the_fill_of_a_pipelined_loop_is_not_multiplied(program):
    full, short = (timed(program["stores"], 1.0, n) for n in (1024, 16))
    sampled = timed(program["stores"], 64.0, 16, level="low")
    assert 64 * short.cycles > 1.5 * full.cycles
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.03)


def test_a_wavefront_stays_in_a_loop_for_as_long_as_its_longest_lane(program):
    assert timed(program["ragged"], 17, items=128, level="med").marks["inner"].scaled_iterations == 80 + 144


def test_a_launch_lasts_as_long_as_its_longest_wavefront(program):
    full, sampled, too_short = (
        timed(program["ragged"], 1, items=items, level=level, num=num)
        for items, level, num in ((1024, "no", 1), (1024, "med", 32), (1024, "med", 4))
    )
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.05)
    for estimate in (sampled.estimate, too_short.estimate):
        assert estimate.cycles_low <= full.cycles <= estimate.cycles_high


@pytest.mark.parametrize("name", ["wedge", "groups"])
def test_unequal_loops_keep_their_imbalance(program, name):
    full, sampled = (timed(program[name], 2048, items=1024, level=level, num=256) for level in ("no", "low"))
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.03)
    assert sampled.wavefront_instructions == pytest.approx(full.wavefront_instructions, rel=0.02)


@pytest.mark.thorough
@pytest.mark.parametrize("num", [16, 24, 32, 48, 64])
def test_a_refresh_in_a_short_sample_is_not_multiplied(program, num):
    full, sampled = (
        lanewise.time(program["flat"], 512, 64, np.zeros(512, np.float32), 4096, machine="hd7770", **sampling)
        for sampling in ({}, {"sample_level": "med", "sample_num": num})
    )
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.05)
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high


LOOPS = [
    ("int i = -5; i < n; i++", range(-5, 43)),
    ("int i = 1; i <= n; i += 2", range(1, 44, 2)),
    ("int i = n; i >= 0; i--", range(43, -1, -1)),
    ("uint i = 3 * n; i > 0; i -= 3", range(129, 0, -3)),
    ("long i = -2000000000L * n; i < 0; i += 2000000000", range(-43 * 2 * 10**9, 0, 2 * 10**9)),
    ("int i = -2000000000; i < 40000000 * n; i += 100000000", range(-2 * 10**9, 172 * 10**7, 10**8)),
    ("uint i = 0; i != n; i++", range(43)),
    ("int i = n; i < 7; i++", range(0)),
]


@pytest.mark.parametrize(
    ("header", "values"), [LOOPS[0], *(pytest.param(*each, marks=pytest.mark.thorough) for each in LOOPS[1:])]
)
def test_any_form_of_loop_keeps_its_values_and_is_scaled(header, values):
    source = f"""#include <lanewise.h>
    kernel void k(global long *sum, int n) {{
        setSamplingFactor("i", 10);
        _Pragma("nounroll") for ({header}) atomic_inc((global int *)sum + 2), sum[0] += i;
    }}"""
    data = np.zeros(2, np.int64)
    result = lanewise.time(lanewise.compile(source)["k"], 1, 1, data, 43, settings=SMALL, sample_level="low")
    assert list(data) == [sum(values), len(values)]
    assert result.opcodes.get("buffer_atomic_add", 0) == 10 * len(values)


@pytest.mark.parametrize("name", ["flat", "until"])
def test_a_sampled_loop_has_the_instructions_of_the_usual_one(program, name):
    full, sampled = (timed(program[name], 4096, level=level, num=128) for level in ("no", "med"))
    assert sampled.wavefront_instructions == pytest.approx(full.wavefront_instructions, rel=0.005)


@pytest.mark.thorough
def test_the_interval_allows_for_misses_that_a_short_sample_takes_for_its_fill():
    kernel = lanewise.compile(EXAMPLES.parent / "benchmarks/marked/nested.cl")["nested"]
    arguments = (64, 16), (64, 4), *np.zeros((3, 1 << 16), np.float32), 208, 96
    full, sampled = (
        lanewise.time(kernel, *arguments, settings=SMALL, sample_level=level, sample_num=16) for level in ("no", "low")
    )
    assert sampled.wavefront_instructions == pytest.approx(full.wavefront_instructions, rel=0.01)
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high


@pytest.mark.thorough
def test_many_short_loops_are_not_charged_at_the_rate_of_one_long_one():
    kernel, random = lanewise.compile(EXAMPLES.parent / "benchmarks/marked/spmv.cl")["spmv"], np.random.default_rng(0)
    lengths = random.integers(8, 24, rows := 1 << 13)
    lengths[-1] = 1024
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    columns, values = random.integers(rows, size=starts[-1], dtype=np.int32), np.ones(starts[-1], np.float32)
    arguments = rows, 256, starts, columns, values, *np.ones((2, rows), np.float32)
    full, sampled = (
        lanewise.time(kernel, *arguments, settings=SMALL, sample_level=level, sample_num=32) for level in ("no", "low")
    )
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high


def test_hints_reach_the_kernel_and_the_buffers_show_one_run(program):
    for number, level in enumerate(LEVELS):
        data = np.zeros(2, np.float32)
        assert timed(program["hints"], level=level, num=7, data=data).values_valid
        assert data.tolist() == [number, 7 if number else 1]


def test_the_buffers_hold_what_the_sample_wrote(program):
    sampled, short = np.zeros((2, 64), np.float32)
    timed(program["flat"], 64, level="med", num=4, data=sampled)
    timed(program["flat"], 4, data=short)
    assert sampled.tolist() == short.tolist()


def test_nothing_is_scaled_if_nothing_was_skipped(program):
    result = timed(program["flat"], 8, level="med")
    assert (result.values_valid, result.estimate, result.marks["inner"].added_cycles) == (True, None, 0)
    assert timed(program["unmarked"], level="med").cycles == timed(program["unmarked"]).cycles


@pytest.mark.parametrize(
    ("factor", "words"), [(0.5, "factor 0.5, but"), (np.nan, "factor nan"), (np.inf, "factor inf"), (1e12, "limit")]
)
def test_a_factor_that_turns_out_wrong_is_refused(program, factor, words):
    with pytest.raises(InputError, match=rf'input.cl:41: setSamplingFactor\("stores".*{words}'):
        timed(program["stores"], factor, 4, level="low")


def test_the_factor_of_a_loop_that_never_iterates_does_not_matter(program):
    assert timed(program["flat"], 0, level="med").marks == {}


def test_a_launch_that_stops_is_not_scaled(program):
    with pytest.raises(lanewise.SimulationError) as raised:
        timed(program["flat"], 256, level="med", max_cycles=100)
    assert (raised.value.result.cycles, raised.value.result.values_valid) == (100, False)


def test_a_further_run_that_would_never_end_is_stopped(program):
    with pytest.raises(lanewise.SimulationError, match="in a further run to measure the marked loops"):
        timed(program["waits"], level="low")


@pytest.mark.thorough
def test_a_sample_that_hides_behind_the_dispatcher_is_still_scaled(program):
    settings = SMALL | {"gpu.dispatch_cycles": 400}
    full, sampled = (
        lanewise.time(program["flat"], 8192, 64, np.zeros(8192, np.float32), 1024, settings=settings, **sampling)
        for sampling in ({}, {"sample_level": "med", "sample_num": 8})
    )
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high
    assert sampled.cycles == pytest.approx(full.cycles, rel=0.2)


def test_launches_on_warm_caches_are_scaled_and_summed(program):
    device = Device(load_machine("hd7770", SMALL), Limits(), sampling=Sampling(level="med", num=16))
    arguments = [np.zeros(64, np.float32), np.int32(256).tobytes()]
    cold, warm = (device.time(program["flat"], NDRange((64, 1, 1), (64, 1, 1)), arguments) for _ in range(2))
    assert warm.cycles < cold.cycles
    assert warm.marks["inner"].added_cycles == pytest.approx(cold.marks["inner"].added_cycles, rel=0.03)
    (total := KernelTotal(cold)).add(warm)
    assert total.result.marks["inner"].scaled_iterations == 512


@pytest.mark.thorough
def test_a_sample_of_one_iteration_is_lengthened(program):
    full, sampled = (timed(program["nest"], 16, level=level, num=1) for level in ("no", "med"))
    assert sampled.marks["inner"].scaled_iterations == 256
    assert sampled.cycles == full.cycles
    assert "The whole launch was timed too, because its marked loops are too short" in marks_report(sampled)


def test_one_iteration_that_cannot_be_lengthened_is_scaled_with_a_warning(program):
    full, sampled = timed(program["stores"], 1.0, 16), timed(program["stores"], 16.0, 1, level="low")
    assert sampled.estimate.cycles_low <= full.cycles <= sampled.estimate.cycles_high
    assert "its fill was multiplied" in marks_report(sampled)


@pytest.mark.thorough
@pytest.mark.parametrize("options", ["", "-cl-opt-disable", "-cl-fast-relaxed-math -cl-std=CL3.0"])
def test_every_kind_of_loop_can_be_marked(options, capfd):
    source = """
        #include <lanewise.h>
        kernel void k(global float *data, int n) {
            int i = 0;
            setSamplingFactor("while", 2);
            while (i < n && data[i] == 0) { if (i++ & 1) continue; data[64] += 1; }
            if (n > 0) setSamplingFactor("do", 3);
            do { int x = data[i]; if (x) break; data[65] += 1; } while (--i);
            setSamplingFactor("for", 5);
            for (int j = n > 0 ? n : 0; j; j--) switch (j) { case 3: data[66] += 1; break; case 99: return; }
            if (get_local_linear_id() == 0) printf("once\\n");
        }
    """.replace("get_local_linear_id()", "get_local_linear_id()" if "CL3" in options else "get_local_id(0)")
    data = np.zeros(67, np.float32)
    result = lanewise.time(lanewise.compile(source, options=options)["k"], 512, 512, data, 8, sample_level="low")
    scaled = {label: loop.scaled_iterations // 8 for label, loop in result.marks.items()}
    assert scaled == {"while": 16, "do": 24, "for": 40}
    assert capfd.readouterr().out == "once\n"


@pytest.mark.thorough
def test_a_programs_binary_keeps_its_marks(program, tmp_path):
    settings = units.Settings("", tmp_path, None)
    again = units.build(units.from_binary(units.to_binary(units.build(SOURCE, settings).unit)), settings).executable
    for level in ("no", "med"):
        assert timed(again["flat"], 64, level=level).cycles == timed(program["flat"], 64, level=level).cycles
    assert lanewise.check(again["nest"], 64, 64, np.zeros(64, np.float32), 4).findings == []


def test_machine_code_runs_in_full_and_cannot_be_sampled(program, tmp_path):
    (tmp_path / "k.hsaco").write_bytes(program.binary)
    kernel = lanewise.compile(tmp_path / "k.hsaco")["flat"]
    assert timed(kernel, 16).cycles == timed(program["flat"], 16).cycles
    with pytest.raises(InputError, match="has lost its marks"):
        timed(kernel, 16, level="low")


@pytest.mark.thorough
def test_the_text_the_json_and_the_dump_all_say_that_values_are_not_valid(command, tmp_path):
    flags = ("--sample-level", "low", "--sample-num", "32", "--json", tmp_path / "result.json")
    done = command("time", EXAMPLES / "marked.sim", *flags)
    (launch,) = json.loads((tmp_path / "result.json").read_text())["launches"]
    assert done.status == 0
    assert done.out.startswith("lanewise: work was skipped, so the values below are not valid.\n\nArgument 'first'")
    assert "The values are not valid" in done.err
    assert "bodies  marked.cl:9   32     x32" in done.err
    assert (launch["values_valid"], launch["marks"]["bodies"]["scaled_iterations"]) == (False, 16 * 1024)


@pytest.mark.thorough
@pytest.mark.parametrize("platform", ["PoCL", "Oclgrind"])
def test_the_header_does_nothing_on_another_platform(command, tmp_path, platform):
    (tmp_path / "lanewise.h").write_text(command("cc", "--header").out)
    script = f"""if True:
        import numpy as np, pyopencl as cl
        queue = cl.CommandQueue(context := cl.Context(cl.get_platforms()[0].get_devices()))
        program = cl.Program(context, {SOURCE!r}).build("-I . -Werror", cache_dir=False)
        data = np.zeros(3, np.float32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
        program.stores(queue, (1,), None, buffer, np.float32(9), np.int32(1))
        program.flat(queue, (3,), None, buffer, np.int32(2))
        program.hints(queue, (1,), None, buffer)
        cl.enqueue_copy(queue, data, buffer)
        print(queue.device.platform.name, data.tolist())
    """
    if platform == "PoCL":
        library = {"OCL_ICD_VENDORS": str(outside.file("/etc/OpenCL/vendors/pocl.icd"))}
    else:
        icd = outside.file("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
        (tmp_path / "oclgrind.icd").write_text(f"{icd}\n")
        library = {"OCL_ICD_VENDORS": str(tmp_path / "oclgrind.icd")}
    environment = os.environ | library | {"POCL_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    name, two_iterations = {"PoCL": "Portable Computing Language"}.get(platform, platform), 0.125**2 + 0.125
    assert done.stdout.decode() == f"{name} {[two_iterations, two_iterations + 1, two_iterations]}\n", done.stderr


@pytest.mark.thorough
def test_a_programs_launches_are_scaled_and_its_buffers_show_each_once(tmp_path):
    script = f"""if True:
        import numpy as np, pyopencl as cl
        queue = cl.CommandQueue(context := cl.Context(cl.get_platforms()[0].get_devices()))
        kernel = cl.Program(context, {SOURCE!r}).build(cache_dir=False).flat
        data = np.zeros(1, np.float32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
        for _ in range(2):
            kernel(queue, (1,), None, buffer, np.int32(50))
        cl.enqueue_copy(queue, data, buffer)
        print(data.item())
    """
    flags = ["time", "--sample-level", "med", "--json", "result.json", "--", sys.executable, "-c", script]
    done = subprocess.run([sys.executable, "-m", "lanewise", *flags], cwd=tmp_path, capture_output=True, check=True)
    (total,) = json.loads((tmp_path / "result.json").read_text())["kernels"]
    assert float(done.stdout) == 0.125**2 + 0.125
    assert (total["values_valid"], total["marks"]["inner"]["scaled_iterations"]) == (False, 100)
