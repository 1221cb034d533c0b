"""`lanewise oclgrind-kernel` and `lanewise oclgrind`, beside the real ones."""

import io
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compat.oclgrind.options import KERNEL, WRAPPER, EarlyExit, Settings
from tests import outside

# One kernel, because each takes half a second to build.
SOURCE = """\
typedef struct { int cells[2], next; } Row;
kernel void faulty(global int *a, global int *null, global int *b, constant int *c, local int *s, int which, int n)
{
    int i = get_global_id(0);
    event_t event;
    switch (which) {
    case 0: b[i] = a[i]; break;
    case 1: b[i + 1] = c[i + 1] + a[i - 1]; break;
    case 2: null[n] = 1; break;
    case 3: s[i + 1] = 1; break;
    case 4: ((global Row *)b)->cells[n] = 7; break;
    case 5: *(global int *)((global char *)b + n) = *(global int *)((global char *)a + n); break;
    case 6: atomic_inc((global int *)((global char *)b + n)); break;
    case 7: b[1] = n * i; break;
    case 8: b[i] = b[0] + 1; break;
    case 9: if (a[0]) b[2] = 1; break;
    case 10: b[a[0]] = 5; break;
    case 11: if (i) barrier(CLK_LOCAL_MEM_FENCE); break;
    case 12: event = async_work_group_copy(s, a + i, 1, 0); wait_group_events(1, &event); break;
    case 13: async_work_group_copy(s, a, 1, 0); break;
    case 14: b[0] = 1 / n; break;
    }
}
"""
PROGRAM = f"""
import os, sys
sys.path.insert(0, {str(Path(__file__).parents[2] / "hosts/opencl")!r})
from contextlib import suppress
from host import *
cl = Host(os.environ.get("LD_PRELOAD", "libOpenCL.so.1").split(":")[0])
print([cl.number("Device", cl.device, each) for each in (0x1000, 0x1002, 0x1004, 0x1010, 0x101F, 0x1020, 0x1023)])
program = cl.build("kernel void add(global int *sum, constant int *c) {{ sum[1] += *c; }}")
data = cl.buffer([1, 2])
cl.EnqueueMapBuffer(cl.queue, data, True, 2, 0, 8, 0, None, None)
for count, size in ((1, [1]), (100, [1]), (1, [32, 2])):
    with suppress(ClError):
        cl.launch(cl.kernel("add", data, cl.buffer([3] * count), program=program), size, size)
        cl.Finish(cl.queue)
sys.exit(3)
"""


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("oclgrind"))
        Path("k.cl").write_text(SOURCE)
        yield


def sim(which, n=0, items=1, group=None, a="range=1:1:4", b="fill=0"):
    arguments = [f"size=16 {a}", "null", f"size=16 dump {b}", "size=16 fill=3", "size=16"]
    headers = [*arguments, f"size=4 fill={which}", f"size=4 fill={n}"]
    return f"k.cl faulty {items} 1 1 {group or items} 1 1\n" + "".join(f"<{header}>\n" for header in headers)


def finished(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return (128 - done.returncode if done.returncode < 0 else done.returncode), done.stdout, done.stderr


def real(name, *words):
    return finished(outside.program(name), *words)


def first_lines(text):
    return sorted(line for line in text.split("\n") if line and not line.startswith("\t"))


CASES = {
    "clean": (sim(0, items=4), "-g --data-races --uninitialized"),
    "quick": (sim(0, items=4, group=1), "--quick"),
    "outside": (sim(1, items=4).replace(" dump", ""), ""),
    "too many": (sim(2, n=2, items=4), "--max-errors 3"),
    "just enough": (sim(2, n=2, items=4), "--max-errors 4"),
    "local": (sim(3, items=4), ""),
    "index": (sim(4, n=2), "--build-options -cl-opt-disable"),
    "index outside": (sim(4, n=4), "--build-options -cl-opt-disable"),
    "flags": (sim(0, a="fill=1 wo", b="fill=0 ro"), ""),
    "misaligned": (sim(5, n=2), ""),
    "misaligned atomic": (sim(6, n=2).replace(" dump", ""), ""),
    "atomic outside": (sim(6, n=16), ""),
    "race unasked": (sim(7, n=1, items=2, group=1), ""),
    "write-write": (sim(7, n=1, items=2, group=1), "--data-races"),
    "equal writes": (sim(7, items=2), "--data-races"),
    "uniform writes": (sim(7, items=2), "--data-races --uniform-writes"),
    "read-write": (sim(8, items=2, group=1), "--data-races"),
    "uninitialized unasked": (sim(0, a="noinit"), ""),
    "stored": (sim(0, a="noinit"), "--uninitialized"),
    "branch": (sim(9, a="noinit"), "--uninitialized"),
    "address": (sim(10, a="noinit"), "--uninitialized"),
    "barrier": (sim(11, items=4, group=2), ""),
    "copy": (sim(12, items=2), ""),
    "no wait": (sim(13), ""),
    "division": (sim(14).replace(" dump", ""), ""),
}


@pytest.mark.parametrize("text, options", CASES.values(), ids=CASES)
def test_a_file_gives_oclgrinds_output_first_lines_and_status(command, text, options):
    Path("t.sim").write_text(text)
    words = [*options.split(), "--num-threads", "1", "t.sim"]
    (status, out, err), ours = real(KERNEL, *words), command(KERNEL, *words)
    assert (ours.status, ours.out, first_lines(ours.err)) == (status, out, first_lines(err))


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "--nonsense t.sim"),
        ("", "--check-api t.sim"),
        ("", "t.sim --log"),
        ("", "t.sim u.sim"),
        ("", "missing.sim"),
        (sim(0), "--max-errors many t.sim"),
        (sim(0), "--log nowhere/log t.sim"),
        (sim(0), "--build-options -Dwhich=+ t.sim"),
        (sim(0).replace("k.cl", "none.cl"), "t.sim"),
        (sim(0).replace("faulty", "other"), "t.sim"),
        (sim(0, items=3, group=2), "t.sim"),
    ],
)
def test_a_mistake_draws_oclgrinds_complaint_and_status(command, text, words):
    Path("t.sim").write_text(text)
    (status, _, err), ours = real(KERNEL, *words.split()), command(KERNEL, *words.split())
    assert ours.status == status and ours.err.strip().split("\n")[0] in err.split("\n")


def test_variables_set_options_and_the_log_takes_the_diagnostics(command, monkeypatch):
    Path("t.sim").write_text(sim(7, n=1, items=2))
    for name, value in {"DATA_RACES": "1", "LOG": "log", "QUICK": "yes", "INST_COUNTS": "1"}.items():
        monkeypatch.setenv(f"OCLGRIND_{name}", value)
    _, out, _ = real(KERNEL, "t.sim")
    theirs, ours = Path("log").read_text(), command(KERNEL, "t.sim")
    assert (ours.err, first_lines(Path("log").read_text())) == ("", first_lines(theirs))
    assert ours.out.split("\n")[0] == out.split("\n")[0] and f"{1:16} - s_endpgm\n" in ours.out
    assert command(KERNEL, "t.sim", "--log", "k.cl").status == 1 and Path("k.cl").read_text() == SOURCE


@pytest.mark.parametrize("option", ["--dump-spir", "--pch-dir x", "--num-threads 2", "--max-wgsize 4"])
def test_an_option_without_effect_says_so(command, option):
    Path("t.sim").write_text(sim(0))
    done = command(KERNEL, *option.split(), "t.sim")
    assert done.status == 0 and f"{option.split()[0]} has no effect" in done.err


def test_python_plugins_are_loaded_and_libraries_are_left_out(command):
    Path("t.sim").write_text(sim(0))
    Path("hello.py").write_text("class Hello:\n    def on_launch(self, launch):\n        print('hello')")
    done = command(KERNEL, "--plugins", "libcount.so:hello.py", "t.sim")
    assert done.status == 0 and done.out.startswith("hello\n")
    assert done.err.startswith("Loading Oclgrind plugin failed: libcount.so")


def test_the_debugger_stops_at_a_diagnostic(command, monkeypatch):
    Path("t.sim").write_text(sim(2, n=3))
    monkeypatch.setattr(sys, "stdin", io.StringIO("continue\nprint n\ncontinue\n"))
    done = command(KERNEL, "-i", "t.sim")
    assert done.status == 0 and "n = 3\n" in done.out + done.err
    assert done.err.count("Invalid write of size 4 at global memory address 0xc\n") == 1


def test_a_program_sees_oclgrinds_device_and_errors_and_keeps_its_status():
    options = "--check-api --compute-units 5 --max-wgsize 32 --constant-mem-size 64 --global-mem-size 4096"
    words = [*options.split(), sys.executable, "-c", PROGRAM]
    status, out, err = real(WRAPPER, *words)
    our_status, our_out, our_err = finished(sys.executable, "-m", "lanewise", WRAPPER, *words)

    def calls(text):
        return [line for line in text.split("\n") if line.startswith(("\tFunction:", "\tError:"))]

    assert (our_status, our_out) == (status, out) and status == 3
    assert (first_lines(our_err), calls(our_err)) == (first_lines(err), calls(err))
    assert len(calls(err)) == 4 and "Invalid write to mapped buffer" in err


LISTENER = """
import ctypes as c
cl, platform, device = c.CDLL("libOpenCL.so.1"), c.c_void_p(), c.c_void_p()
cl.clCreateContext.restype = cl.clCreateBuffer.restype = c.c_void_p
cl.clGetPlatformIDs(1, c.byref(platform), None)
cl.clGetDeviceIDs(platform, c.c_ulong(1), 1, c.byref(device), None)
listen = c.CFUNCTYPE(None, c.c_char_p)(lambda text: print(*text.decode().split("\\n")[:4], sep="\\n"))
context = c.c_void_p(cl.clCreateContext(None, 1, c.byref(device), listen, None, None))
print(cl.clCreateBuffer(context, c.c_ulong(1), c.c_size_t(0), None, None))
buffer = c.c_void_p(cl.clCreateBuffer(context, c.c_ulong(1), c.c_size_t(4), None, None))
print(cl.clGetMemObjectInfo(buffer, 1, c.c_size_t(0), None, None))
"""


def test_a_contexts_callback_hears_of_a_failed_call_before_that_returns():
    listener = LISTENER.replace('"libOpenCL.so.1"', "None")  # Only so does LD_PRELOAD take effect.
    _, out, _ = real(WRAPPER, sys.executable, "-c", listener)
    _, ours, _ = finished(sys.executable, "-m", "lanewise", WRAPPER, sys.executable, "-c", LISTENER)
    assert ours == out and out.count("runtime error detected") == 2


@given(st.lists(st.sampled_from(["--log", "-q", "--max-errors", "--", "-h", "a"]) | st.text(max_size=4), max_size=5))
def test_any_words_give_a_target_or_an_exit(words):
    with suppress(EarlyExit):
        settings = Settings(WRAPPER, words, {})
        assert settings.target == words[-len(settings.target) :] and settings.number("max-errors") >= 0
