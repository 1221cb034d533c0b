"""`lanewise m2s` with programs on the simulated CPU. Their counts are known from their assembly."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests import outside
from tests.compat.m2s.test_command import EXAMPLE, ini, lanewise, report
from tests.cpu.linux.toolchains import built
from tests.hosts.opencl.guests.conftest import host  # noqa: F401
from tests.hosts.opencl.guests.expected import output_of

FUSED = EXAMPLE / "fused"
FILES = [word for kind in ("x86", "mem") for word in (f"--{kind}-config", str(FUSED / f"{kind}-config"))]
DETAILED = ["--x86-sim", "detailed"]
PASSES = 200
# An i386 program, as Multi2Sim's are. Each pass loads from a new line, and waits for the last pass's product.
PROGRAM = f"""
.intel_syntax noprefix
.lcomm lines, 64 * {PASSES}
.globl _start
.type work, @function
_start: call work; mov eax, 1; xor ebx, ebx; int 0x80
work: mov ecx, {PASSES}; mov esi, offset lines
1: mov edx, [esi]; imul eax, eax; add esi, 64; dec ecx; jnz 1b
ret
.size work, . - work
"""
INSTRUCTIONS = 7 + 5 * PASSES


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("m2s") / "loop"
    command = [outside.program("gcc"), "-m32", "-nostdlib", "-static", "-x", "assembler", "-", "-o", path]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    return str(path)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(*arguments, status=0):
    return ini(lanewise("m2s", *arguments, status=status).stderr)


def with_config(text, *arguments):
    Path("x86").write_text(text)
    return summary(*DETAILED, "--x86-config", "x86", "--x86-report", "report", *arguments)["x86"]


def test_an_i386_program_is_emulated_without_any_flag(program):
    sections = summary(program)
    assert list(sections) == ["DEFAULT", "General", "x86"]
    assert (sections["General"]["SimEnd"], sections["x86"]["Instructions"]) == ("ContextsFinished", INSTRUCTIONS)
    assert "Cycles" not in sections["x86"]


def test_a_detailed_run_writes_the_reports(program):
    sections = summary(*DETAILED, *FILES, "--x86-report", "x86", "--mem-report", "mem", program)
    cycles, cpu, memory = sections["x86"]["Cycles"], report("x86"), report("mem")
    assert sections["x86"]["CommittedInstructions"] == INSTRUCTIONS
    assert sections["General"]["Cycles"] == cpu["Global"]["Cycles"] == cycles
    assert (cpu["Config.Queues"]["RobSize"], cpu["c0t0"]["ROB.Size"], cpu["c1t0"]["ROB.Size"]) == (96, 96, 96)
    assert (cpu["c0"], cpu["c0t0"]) == (cpu["Core 0"], cpu["Core 0 Thread 0"])
    for section in (cpu["Global"], cpu["c0"], cpu["c0t0"]):
        assert (section["Commit.Uop.mult"], section["Commit.Uop.load"]) == (PASSES, PASSES + 1)
        assert (section["Commit.Branches"], section["Commit.Ctrl"]) == (PASSES + 2, PASSES + 2)
        kinds = [count for key, count in section.items() if key.startswith("Commit.Uop.")]
        assert sum(kinds) == section["Commit.Total"] == sections["x86"]["CommittedMicroInstructions"]
        assert section["Dispatch.Total"] == section["Commit.Total"] + section["Commit.Squashed"]
    assert cpu["c0"]["fu.IntMult.Accesses"] == cpu["c0"]["Issue.Uop.mult"]
    assert cpu["c0t0"]["LSQ.Writes"] + cpu["c0t0"]["IQ.Writes"] == cpu["c0t0"]["ROB.Writes"]
    assert (cpu["c1"]["Commit.Total"], cpu["c1"]["Dispatch.Stall.ctx"]) == (0, 4 * cycles)
    assert memory["main"]["Reads"] == pytest.approx(PASSES, abs=5)
    assert (memory["L1-core-0"]["Writes"], memory["L1-core-1"]["Accesses"]) == (1, 0)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_core_accounts_for_each_dispatch_slot(program, threads):
    Path("ctx").write_text(f"[Context 0]\nExe = {program}")
    config = f"[General]\nThreads = {threads}\n[Pipeline]\nOccupancyStats = On\n[Queues]\nRobKind = Shared"
    x86 = with_config(config, "--ctx-config", "ctx", program)
    core, thread = report("report")["c0"], report("report")["c0t0"]
    slots = [count for key, count in core.items() if key.startswith("Dispatch.Stall.")]
    assert (sum(slots), x86["CommittedInstructions"]) == (4 * x86["Cycles"], 2 * INSTRUCTIONS)
    assert core["Dispatch.Stall.used"] == core["Commit.Total"]
    assert (core["ROB.Size"], "ROB.Size" in thread) == (64 * threads, False)
    assert 0 < float(core["ROB.Occupancy"]) <= core["ROB.Size"]
    assert 16 < float(thread["RF_Int.Occupancy"]) <= thread["RF_Int.Size"]


def test_a_unit_takes_the_latency_of_the_file(program):
    slow, slower = (with_config(f"[FunctionalUnits]\nIntMult.OpLat = {each}", program) for each in (200, 210))
    assert slower["Cycles"] - slow["Cycles"] == pytest.approx(10 * PASSES, rel=0.02)


def test_the_shortest_quantum_still_lets_each_context_run(program):
    Path("ctx").write_text(f"[Context 0]\nExe = {program}")
    x86 = with_config("[General]\nContextQuantum = 1", "--x86-max-cycles", "500000", "--ctx-config", "ctx", program)
    assert x86["CommittedInstructions"] == 2 * INSTRUCTIONS


def test_fast_forward(program):
    x86 = with_config("[General]\nFastForward = 503", program)
    assert [x86[f"{kind}Instructions"] for kind in ("FastForward", "Committed", "")] == [503, 504, INSTRUCTIONS]


def test_the_printed_machine_takes_the_same_cycles(program):
    Path("m.toml").write_text(lanewise("machines", "--from-m2s", *FILES).stdout)
    lanewise("time", "--cpu", "--machine", "m.toml", "--json", "o.json", "--", program)
    assert (
        json.loads(Path("o.json").read_text())["cpu"]["cycles"] == summary(*DETAILED, *FILES, program)["x86"]["Cycles"]
    )


@pytest.mark.parametrize(
    ("flag", "end", "key"),
    [("--x86-max-cycles", "X86MaxCycles", "Cycles"), ("--x86-max-inst", "X86MaxInstructions", "CommittedInstructions")],
)
def test_limits(program, flag, end, key):
    sections = summary(*DETAILED, flag, "303", "--mem-report", "mem", program, status=1)
    assert (sections["General"]["SimEnd"], sections["x86"][key]) == (end, 303)
    assert [name for name in report("mem") if "Network" not in name] == ["DEFAULT", "x86-l1-0", "x86-l2", "x86-mm"]


@pytest.mark.parametrize("kind", ["functional", "detailed"])
def test_the_logs(program, kind):
    names = "isa", "call", "syscall", "loader"
    summary("--x86-sim", kind, *(word for name in names for word in (f"--x86-debug-{name}", name)), program)
    isa, call, syscall, loader = (Path(name).read_text().splitlines() for name in names)
    assert (len(isa), sum(line.endswith("imul eax, eax") for line in isa)) == (INSTRUCTIONS, PASSES)
    assert [line.split()[1] for line in call] == ["call", "return"] and "work in" in call[0]
    assert len(syscall) == 1 and syscall[0].startswith("1000 exit(0x0, ")
    assert f"starts at {isa[0].split()[1]}" in loader[0] and any("[stack]" in line for line in loader)


def test_contexts_run_at_once_each_with_its_own_files():
    Path("a b").mkdir()
    Path("a b/in").write_text("typed\n")
    first = "Exe = /bin/sh\nArgs = -c 'read x; echo $x $A'\nCwd = a b\nEnv = 'A=1 2'\nStdin = in\nStdout = out"
    Path("ctx").write_text(f"[Context 0]\n{first}\n[Context 1]\nExe = /bin/sh\nArgs = -c 'echo $A; exit 3'\nStdout = b")
    assert summary("--ctx-config", "ctx", status=3)["x86"]["Contexts"] == 2
    assert (Path("a b/out").read_text(), Path("b").read_text()) == ("typed 1 2\n", "\n")


def test_what_needs_timing_draws_a_warning(program):
    stderr = lanewise("m2s", *FILES, "--x86-report", "r", "--x86-max-cycles", "5", "--mem-report", "m", program).stderr
    for flag in ("--x86-config", "--mem-config", "--x86-report", "--x86-max-cycles", "--mem-report"):
        assert f"; warning: {flag} " in stderr
    assert "each [Entry] for SouthernIslands" in lanewise("m2s", *DETAILED, *FILES, program).stderr


def test_questions(program):
    assert "imul eax, eax" in lanewise("m2s", "--x86-disasm", program).stdout
    assert ini(lanewise("m2s", "--x86-help").stdout)["Queues"]["RobSize"] == 64


@pytest.mark.parametrize(
    ("cpu", "gpu"),
    [
        ("detailed", "detailed"),
        pytest.param("detailed", "functional", marks=pytest.mark.thorough),
        pytest.param("functional", "detailed", marks=pytest.mark.thorough),
    ],
)
def test_an_opencl_host_and_its_kernels_share_a_cache(host, cpu, gpu):  # noqa: F811
    flags = ["--x86-sim", cpu, "--si-sim", gpu, *FILES, "--mem-report", "mem"]
    command = [sys.executable, "-m", "lanewise", "m2s", *flags, host, "copies"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=200)
    sections, memory = ini(done.stderr), report("mem")
    assert (done.stdout, sections["SouthernIslands"]["NDRangeCount"]) == (output_of("copies"), 1)
    for kind, section, cache in ((cpu, "x86", "L1-core-0"), (gpu, "SouthernIslands", "L1-unit-0")):
        assert ("Cycles" in sections[section]) == (memory[cache]["Misses"] > 0) == (kind == "detailed")
    above = sum(memory[name]["Misses"] for name in memory if name.startswith("L1"))
    assert 0 < memory["L2"]["Reads"] <= above


@pytest.mark.thorough
@pytest.mark.parametrize("cpu", ["arm", "mips"])
def test_arm_and_mips_programs_have_sections_and_flags_of_their_own(cpu):
    flags = f"--{cpu}-debug-syscall", "calls", f"--{cpu}-debug-loader", "loaded"
    assert summary(*flags, str(built("tour", cpu)))[cpu.upper()]["Instructions"] > 0
    assert "exit_group(0x0" in Path("calls").read_text()
    assert "tour starts at 0x" in Path("loaded").read_text()
    assert "\nmain:\n" in lanewise("m2s", f"--{cpu}-disasm", f"{built('tour', cpu)}.o").stdout
