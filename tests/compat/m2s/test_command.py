"""`lanewise m2s` and `lanewise machines --from-m2s`, as a user of Multi2Sim meets them."""

import json
import shlex
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
from click.testing import CliRunner

from lanewise.cli import commands
from lanewise.cli.m2s import m2s
from lanewise.model.errors import InputError

TESTS = Path(__file__).parents[2]
EXAMPLE = TESTS.parent / "examples/multi2sim"
FILES = [word for kind in ("si", "mem", "net") for word in (f"--{kind}-config", str(EXAMPLE / f"{kind}-config"))]
DETAILED = ["--si-sim", "detailed", *FILES]
KERNEL = """
kernel void reverse(global int *from, global int *to) {
    local int tile[128];
    tile[get_local_id(0)] = from[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[get_global_id(0)] = tile[127 - get_local_id(0)];
}
"""
GROUPS, WAVEFRONTS, LINES = 6, 12, 48


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(KERNEL)
    Path("k.sim").write_text("k.cl reverse 768 1 1 128 1 1 <size=3072 range=0:1:767> <size=3072 fill=0>")


def lanewise(*arguments, status=0):
    done = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def ini(text):
    parser = ConfigParser()
    parser.optionxform = str
    parser.read_string("".join(line for line in text.splitlines(True) if not line.startswith("lanewise: ")))
    return {
        name.strip(): {key: int(value) if value.isdigit() else value for key, value in section.items()}
        for name, section in parser.items()
    }


def report(name):
    return ini(Path(name).read_text())


def test_a_functional_run_has_a_summary_without_cycles():
    summary = ini(lanewise("m2s", "k.sim", "--si-debug-isa", "isa.txt").stderr)
    gpu = summary["SouthernIslands"]
    assert list(summary["General"]) == ["RealTime", "SimEnd"]
    assert summary["General"]["SimEnd"] == "ContextsFinished"
    assert (gpu["NDRangeCount"], gpu["WorkGroupCount"]) == (1, GROUPS)
    assert gpu["VectorMemInstructions"] == gpu["LDSInstructions"] == 2 * WAVEFRONTS
    classes = [count for key, count in gpu.items() if key.endswith("Instructions") and key != "Instructions"]
    assert sum(classes) == gpu["Instructions"] == len(Path("isa.txt").read_text().splitlines())


def test_a_machine_that_can_deadlock_is_warned_of_in_a_comment():
    flags = "--set", "networks.*l1-l2.topology=ring", "--set", "networks.*l1-l2.virtual_channels=1"
    done = lanewise("m2s", "--si-sim", "detailed", *flags, "k.sim")
    assert "; warning: network si-net-l1-l2 can deadlock" in done.stderr


def test_a_detailed_run_writes_the_reports():
    summary = ini(
        lanewise("m2s", *DETAILED, "--si-report", "si", "--mem-report", "mem", "--net-report", "net", "k.sim").stderr
    )
    cycles, gpu, memory = summary["General"]["Cycles"], report("si"), report("mem")
    assert summary["General"]["SimTime"] == f"{cycles}.00 [ns]"
    assert (gpu["Config.ScalarUnit"]["ALULatency"], gpu["Device"]["Cycles"]) == (6, cycles)
    for unit in (gpu["ComputeUnit 0"], gpu["ComputeUnit 1"]):
        assert (unit["WorkGroupCount"], unit["LDS.Reads"], unit["LDS.Writes"]) == (GROUPS / 2, 384, 384)
        assert unit["Instructions"] == gpu["Device"]["Instructions"] / 2
        assert unit["SIMDInstructions"] == gpu["Device"]["VectorALUInstructions"] / 2
        assert 150 < unit["Cycles"] <= cycles
    west = memory["L1-west"]
    assert (west["Sets"], west["Assoc"], west["Ways"], west["Policy"]) == (32, 4, 4, "LRU")
    assert (west["NCWrites"], west["NCWriteMisses"], west["Writes"]) == (LINES / 2, LINES / 2, 0)
    assert west["Accesses"] == west["Hits"] + west["Misses"] == west["Reads"] + west["NCWrites"]
    fetched = [memory[bank]["Misses"] - memory[bank]["CoalescedAccesses"] for bank in ("L2-even", "L2-odd")]
    assert memory["main"]["Reads"] == sum(fetched) == 2 * LINES + 1  # with the arguments
    assert west["Retries"] == west["ReadRetries"] + west["WriteRetries"] + west["NCWriteRetries"] > 0
    assert memory["Network.chip"] == memory["Network.chip.General"] == report("net")["Network.chip"]
    sent = [memory[f"Network.chip.Node.{node}"]["SentBytes"] for node in ("west", "east", "even", "odd")]
    assert sum(sent) == memory["Network.chip"]["TransferredBytes"]


@pytest.mark.parametrize("files", [FILES, [str(EXAMPLE)]])
def test_the_printed_machine_takes_the_same_cycles(files):
    Path("m.toml").write_text(lanewise("machines", "--from-m2s", *files).stdout)
    lanewise("time", "k.sim", "--machine", "m.toml", "--json", "o.json")
    (launch,) = json.loads(Path("o.json").read_text())["launches"]
    assert launch["cycles"] == ini(lanewise("m2s", *DETAILED, "k.sim").stderr)["SouthernIslands"]["Cycles"]


@pytest.mark.parametrize("command", [["machines", "--from-m2s"], ["m2s", "--si-sim", "detailed", "k.sim"]])
def test_an_unreachable_node_is_refused(command):
    Path("cut").write_text((EXAMPLE / "net-config").read_text().partition("[ Network.chip.Link.middle")[0])
    with pytest.raises(InputError, match="cannot reach"):
        lanewise(*command, *FILES[:-1], "cut")


@pytest.mark.parametrize(
    ("flag", "end", "key"),
    [("--si-max-cycles", "SIMaxCycles", "Cycles"), ("--si-max-inst", "SIMaxInstructions", "Instructions")],
)
def test_limits(flag, end, key):
    summary = ini(lanewise("m2s", *DETAILED, flag, "50", "k.sim", status=1).stderr)
    assert (summary["General"]["SimEnd"], summary["SouthernIslands"][key]) == (end, 50)
    lanewise("m2s", *DETAILED, flag, "0", "k.sim")


def test_each_flag_that_has_no_effect_is_named():
    hidden = [each for each in m2s.params if getattr(each, "hidden", False)]
    idle = {
        "--si-report": "si",
        "--si-max-cycles": "9",
        "--net-msg-size": "8",
        "--ctx-config": "c",
        "--x86-sim": "detailed",
        "--x86-report": "x86",
        "--net-dump-routes": "r",
    }
    words = [word for each in hidden for word in (each.opts[0], "x")[: 2 - each.is_flag]]
    stderr = lanewise("m2s", *words, *(word for pair in idle.items() for word in pair), "k.sim").stderr
    assert all(f"warning: {flag} has no effect" in stderr for flag in [*idle, *(each.opts[0] for each in hidden)])
    assert "--x86-sim has no effect: a .sim file runs no program" in stderr
    assert ini(stderr)["General"]["SimEnd"] == "ContextsFinished"


def test_questions_are_answered_without_a_target():
    assert "v_lshl" in lanewise("m2s", "--si-disasm", "k.cl").stdout
    assert "[CacheGeometry NAME]" in lanewise("m2s", "--mem-help").stdout
    lanewise("m2s", "--si-dump-default-config", "si")
    assert report("si") == ini(lanewise("m2s", "--si-help").stdout)
    assert report("si")["Device"] == {"Frequency": 1000, "NumComputeUnits": 32}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--si-report", "r", "--mem-report", "./r"], "two outputs"),
        (["--si-config", "k.ini", "--si-report", "k.ini"], "is an input of this run"),
        (["--mem-report", "k.sim"], "is an input of this run"),
    ],
)
def test_a_report_overwrites_nothing_of_the_runs(flags, cause):
    Path("k.ini").write_text("[Device]")
    with pytest.raises(InputError, match=cause):
        lanewise("m2s", "--si-sim", "detailed", *flags, "k.sim")


class TestNetworkAlone:
    RING = "[Network.ring]\nDefaultBandwidth = 1\nDefaultInputBufferSize = 4\nDefaultOutputBufferSize = 4\n" + "".join(
        f"[Network.ring.Node.n{n}]\nType = EndNode\n[Network.ring.Node.s{n}]\nType = Switch\n"
        f"[Network.ring.Link.e{n}]\nSource = n{n}\nDest = s{n}\nType = Bidirectional\n"
        f"[Network.ring.Link.r{n}]\nSource = s{n}\nDest = s{(n + 1) % 4}\n"
        for n in range(4)
    )

    def test_light_traffic_has_the_latency_of_its_hops(self):
        flags = ["--net-injection-rate", "0.002", "--net-msg-size", "64", "--net-max-cycles", "100000"]
        lanewise("m2s", *FILES[4:], "--net-sim", "CHIP", *flags, "--net-report", "net")
        totals = report("net")["Network.chip"]
        assert totals["Transfers"] == pytest.approx(4 * 0.002 * 100_000, rel=0.1)
        # A third of the messages cross two links and the rest three, at 32 bytes a cycle.
        assert float(totals["AverageLatency"]) == pytest.approx(2 * (2 / 3 + 2), rel=0.03)
        middle = [link for link in report("net").values() if link.get("Name") == "middle"]
        assert sum(link["TransferredPackets"] for link in middle) == pytest.approx(totals["Transfers"] * 2 / 3, rel=0.1)

    def test_dumped_routes_load_again(self):
        flags = ["--net-sim", "chip", "--net-max-cycles", "10", "--net-dump-routes"]
        lanewise("m2s", *FILES[4:], *flags, "routes")
        assert report("routes")["Network.chip.Routes"]["left.to.odd"] == "right"
        Path("net").write_text((EXAMPLE / "net-config").read_text() + Path("routes").read_text())
        lanewise("m2s", "--net-config", "net", "--net-dump-routes", "again", "k.sim")
        assert report("again") == report("routes")

    def test_a_deadlock_is_foretold_and_reported(self):
        Path("net").write_text(self.RING)
        flags = ["--net-injection-rate", "0.5", "--net-msg-size", "4"]
        stderr = lanewise("m2s", "--net-config", "net", "--net-sim", "ring", *flags, status=1).stderr
        assert "warning: network ring can deadlock" in stderr
        assert ini(stderr)["General"]["SimEnd"] == "Stall"


class TestPrograms:
    SCRIPT = f"""\
import os, sys, time
sys.path.insert(0, {str(TESTS / "hosts/opencl")!r})
from host import Host
cl = Host()
data = cl.buffer(range(256))
print(*sys.argv[1:], os.environ.get("A"), input(), flush=True)
for _ in range(3):
    cl.launch(cl.kernel("twice", data), [256], [64])
    cl.Finish(cl.queue)
"""

    def run(self, *arguments, status):
        done = subprocess.run(
            [sys.executable, "-m", "lanewise", "m2s", *arguments],
            input="\n",
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert done.returncode == status, done.stderr
        return done.stdout, ini(done.stderr[done.stderr.index("[ General") :])

    def test_launches_add_up_until_a_limit_ends_the_program(self):
        flags = [*DETAILED, "--si-max-kernels", "2", "--mem-report", "mem"]
        stdout, summary = self.run(*flags, sys.executable, "-c", self.SCRIPT, "--si-sim", status=1)
        gpu = summary["SouthernIslands"]
        assert (stdout.split()[0], summary["General"]["SimEnd"]) == ("--si-sim", "SIMaxKernels")
        assert (gpu["NDRangeCount"], gpu["WorkGroupCount"]) == (2, 8)
        assert report("mem")["L1-west"]["NCWrites"] + report("mem")["L1-east"]["NCWrites"] == 2 * 16

    def test_a_context_file_names_the_program(self):
        Path("a b").mkdir()
        Path("a b/p.py").write_text(self.SCRIPT)
        Path("a b/in").write_text("typed\n")
        keys = {"Exe": sys.executable, "Args": "p.py '$x; y'", "Env": shlex.quote("A=1 2"), "Cwd": "a b"}
        keys |= {"Stdin": "in", "Stdout": "out"}
        Path("ctx").write_text("[ Context 0 ]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items()))
        _, summary = self.run("--ctx-config", "ctx", status=0)
        assert (Path("a b/out").read_text(), summary["SouthernIslands"]["NDRangeCount"]) == ("$x; y 1 2 typed\n", 3)

    def test_time_runs_out_on_the_host_too(self):
        assert self.run("--max-time", "0.01", "sleep", "500", status=1)[1]["General"]["SimEnd"] == "MaxTime"
