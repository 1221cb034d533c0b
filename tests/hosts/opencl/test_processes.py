"""Whole programs, under the wrapper and with a registered library."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from lanewise.hosts.opencl import library
from lanewise.hosts.sessions.native import environment_for, runtime_for
from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import Session
from lanewise.hosts.transport.server import Server
from lanewise.sweeps.figures import overlapped
from tests import outside

LANEWISE = [sys.executable, "-m", "lanewise"]
PRELUDE = f"""\
import os, sys, time, threading
sys.path.insert(0, {str(Path(__file__).parent)!r})
from host import *
cl = Host()
data = cl.buffer(range(256))
"""
ENDLESS = """
    cl.launch(cl.kernel("twice", data), [256])
    kernel = cl.kernel("endless", data)
    threading.Timer(0.5, print, [os.getpid()], {"flush": True}).start()
    cl.launch(kernel, [256], [64])
    cl.Finish(cl.queue)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path_factory.mktemp("t")))
    return temporary


def python(script):
    return [sys.executable, "-c", PRELUDE + dedent(script)]


def start(command, **options):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    """The pipes close only when no process is left behind."""
    with process:
        try:
            stdout, stderr = process.communicate(timeout=60)
        finally:
            process.kill()
    assert "bug in Lanewise" not in stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def wrapped(command, *options, mode="run"):
    return start([*LANEWISE, mode, "--json", "result.json", *options, "--", *command])


def result():
    return json.loads(Path("result.json").read_text())


def test_pyopencl_runs_through_its_own_loader_with_printf_in_its_place(folder):
    script = """\
        import numpy as np, pyopencl as cl
        [platform] = cl.get_platforms()
        queue = cl.CommandQueue(context := cl.Context(platform.get_devices()))
        source = 'kernel void k(int n) { printf("kernel %d\\\\n", n + EXTRA); }'
        program = cl.Program(context, source).build(cache_dir=False)
        print(queue.device.name, flush=True)
        program.k(queue, (2,), None, np.int32(5)).wait()
        print("after")
    """
    done = finish(wrapped([sys.executable, "-c", dedent(script)], "--machine", "hd7770", "--build-options=-DEXTRA=2"))
    assert (done.returncode, done.stdout) == (0, "Lanewise hd7770\nkernel 7\nkernel 7\nafter\n")
    assert "1 launch of 1 kernel" in done.stderr
    assert list(folder.iterdir()) == []


def test_time_profiles_in_simulated_time_with_warm_caches_and_sums_by_kernel():
    script = """
        kernel = cl.kernel("twice", data)
        events = [cl.launch(kernel, [256]) for _ in range(3)]
        events.append(cl.enqueue("ReadBuffer", data, True, 0, 1000, np.zeros(999)))
        print([cl.nanoseconds(event) for event in events])
    """
    link = ["--set", "host_link.gigabytes_per_second=2", "--set", "host_link.latency_ns=300"]
    done = finish(wrapped(python(script), *link, "--set", "gpu.clock_mhz=1000", mode="time"))
    *launch_times, read_time = json.loads(done.stdout)
    launches, [kernel] = result()["launches"], result()["kernels"]
    assert launch_times == pytest.approx([each["cycles"] for each in launches], abs=1)
    assert read_time == pytest.approx(300 + 1000 / 2, abs=1)
    assert [each["dram_read_bytes"] > 0 for each in launches] == [True, False, False]
    assert (kernel["launches"], kernel["cycles"]) == (3, sum(each["cycles"] for each in launches))
    assert sum(kernel["slots"].values()) == kernel["issue_slots"]
    assert sum(line["wavefront_instructions"] for line in kernel["lines"]) == 3 * launches[0]["wavefront_instructions"]
    assert result()["transfers"]["from_device"] == {"count": 1, "bytes": 1000, "simulated_seconds": pytest.approx(8e-7)}
    assert re.search(rf"twice +3 +100% +[\d,]+ +{kernel['cycles']:,}", done.stderr)


def test_launches_that_nobody_waits_for_run_together_when_the_program_exits():
    script = """
        for queue in (cl.queue, cl.CreateCommandQueue(cl.context, cl.device, 0)):
            cl.launch(cl.kernel("greet", data), [1], queue=queue)
    """
    done = finish(wrapped(python(script), mode="time"))
    assert (done.returncode, done.stdout) == (0, "kernel 0\n" * 2)
    assert "2 of the launches shared the GPU" in done.stderr
    assert result()["overlap"]["kernels"] < 0.6 * result()["kernels"][0]["simulated_seconds"]
    longest = max(launch["cycles"] for launch in result()["launches"])
    assert overlapped(result())["cycles"] == pytest.approx(longest, abs=5)  # as a sweep shows it


def test_a_child_that_dies_with_commands_put_off_leaves_the_device_to_its_parent():
    script = """
        if (child := os.fork()) == 0:
            own = Host()
            second, flag = own.CreateCommandQueue(own.context, own.device, 0), own.buffer([0])
            own.launch(own.kernel("endless", flag), [1], queue=second)
            own.WaitForEvents(1, [own.launch(own.kernel("twice", flag), [1])])
            own.launch(own.kernel("twice", flag), [1])
            os._exit(0)
        os.waitpid(child, 0)
        cl.launch(cl.kernel("twice", data), [2])
        print(cl.read(data, 3))
    """
    assert finish(wrapped(python(script), mode="time")).stdout == "[0, 2, 2]\n"
    assert [each["outcome"] for each in result()["launches"]] == ["finished", "interrupted", "finished"]


def test_children_use_the_same_device_from_their_own_folders():
    Path("sub/include").mkdir(parents=True)
    Path("sub/include/factor.h").write_text("#define FACTOR 5")
    script = f"""
        import subprocess
        if (child := os.fork()) == 0:
            os.chdir("sub")
            own = Host()
            program = own.build('#include <factor.h>\\nkernel void k(global int *x) {{ *x *= FACTOR; }}', "-I include")
            own.launch(own.kernel("k", buffer := own.buffer([3]), program=program), [1])
            print(own.read(buffer, 1), own.device == cl.device, flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        subprocess.run({python("cl.launch(cl.kernel('greet', data), [1])")!r})
        cl.launch(cl.kernel("twice", data), [2])
        print(cl.read(data, 3))
    """
    assert finish(wrapped(python(script))).stdout == "[15] True\nkernel 0\n[0, 2, 2]\n"
    assert [launch["kernel"] for launch in result()["launches"]] == ["k", "greet", "twice"]


@pytest.mark.parametrize(("ending", "status"), [("", 1), ("sys.exit(7)", 7)])
def test_an_overrun_is_shown_by_line_and_fails_the_run_unless_the_program_has_its_own_status(ending, status):
    done = finish(wrapped(python(f'for _ in range(2): cl.launch(cl.kernel("twice", data), [512])\n{ending}')))
    assert done.returncode == status
    assert "input.cl:1: " in done.stderr
    assert [(each["kind"], each["count"]) for each in result()["findings"]] == [
        ("out-of-bounds", 2 * 2 * 256)
    ]  # launches, accesses, work-items


def test_an_endless_kernel_stops_at_a_limit():
    done = finish(wrapped(python(ENDLESS), "--max-instructions", "100000"))
    assert "ClError: (-5," in done.stderr
    assert [launch["outcome"] for launch in result()["launches"]] == ["finished", "max-instructions"]


@pytest.mark.parametrize(
    ("mode", "victim", "number"),
    [
        ("run", "program", signal.SIGKILL),
        ("time", "wrapper", signal.SIGINT),
        ("run", "wrapper", signal.SIGTERM),
        ("run", "wrapper", signal.SIGUSR1),
    ],
)
def test_a_signal_during_a_launch_still_leaves_the_report(folder, mode, victim, number):
    command = [*LANEWISE, mode, "--json", "result.json", "--", *python(ENDLESS)]
    wrapper = start(command, start_new_session=True)
    program = int(wrapper.stdout.readline())
    os.kill(program if victim == "program" else wrapper.pid, number)
    done = finish(wrapper)
    assert done.returncode == 128 + number
    assert "2 launches of 2 kernels" in done.stderr
    assert [launch["outcome"] for launch in result()["launches"]] == ["finished", "interrupted"]
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_the_launches_that_share_the_gpu_and_drops_those_behind_them(number):
    script = """
        queues, kernel = (cl.queue, cl.CreateCommandQueue(cl.context, cl.device, 0)), cl.kernel("endless", data)
        for queue in queues * 2:
            cl.launch(kernel, [1], queue=queue)
        threading.Timer(1, print, [os.getpid()], {"flush": True}).start()
        cl.Finish(cl.queue)
    """
    wrapper = start([*LANEWISE, "time", "--json", "result.json", "--", *python(script)], start_new_session=True)
    program = int(wrapper.stdout.readline())
    os.kill(program if number == signal.SIGKILL else wrapper.pid, number)
    assert finish(wrapper).returncode == 128 + number
    assert [launch["outcome"] for launch in result()["launches"]] == ["interrupted"] * 2


def test_no_compiler_outlives_a_program_that_dies_during_a_build(folder):
    os.mkfifo("stuck.h")
    wrapper = wrapped(python("print(os.getpid(), flush=True); cl.build('#include \"stuck.h\"')"))
    program = int(wrapper.stdout.readline())
    with Path("stuck.h").open("wb", buffering=0) as header:  # This returns once the compiler is reading it.
        os.kill(program, signal.SIGKILL)
        assert finish(wrapper).returncode == 128 + signal.SIGKILL
        with pytest.raises(BrokenPipeError):
            header.write(b" ")
    assert list(folder.iterdir()) == []


def test_a_program_gets_errors_once_the_runtime_has_died():
    script = """
        threading.Timer(0.1, os.kill, [os.getppid(), 9]).start()
        for call in (lambda: cl.WaitForEvents(1, [cl.CreateUserEvent(cl.context)]), lambda: cl.buffer([1])):
            try:
                call()
            except ClError as error:
                print(error.status, flush=True)
        print("the program's own complaint", file=sys.stderr)
        os.kill(os.getpid(), 9)
    """
    done = finish(wrapped(python(script)))
    assert done.stdout == "-5\n-5\n"
    assert done.stderr.count("the runtime cannot be reached") == 1
    assert done.stderr.endswith("because the simulator had died or could not start.\n")


def test_a_signal_handler_that_calls_the_api_gets_an_error_while_a_callback_is_served():
    script = """
        @CFUNCTYPE(None, c_int)
        def handler(_):
            print(cl.library.clFlush(c_uint64(cl.queue)), flush=True)
            os._exit(3)
        built = ObjectCallback(lambda *_: print(cl.Flush(cl.queue)))
        cl.BuildProgram(cl.source(KERNELS), 0, None, "", built, None)
        kernel = cl.kernel("endless", data)
        ctypes.CDLL(None).signal(14, handler)
        ctypes.CDLL(None).ualarm(200_000, 0)
        cl.launch(kernel, [1])
    """
    done = finish(wrapped(python(script)))
    assert (done.returncode, done.stdout) == (3, "0\n-5\n")


def test_the_channel_does_not_take_the_place_of_a_closed_standard_stream(server):
    script = f"""\
        import os, sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        from host import Host
        os.close(0)
        Host()
        print(os.open(os.devnull, os.O_RDONLY))
    """
    environment = environment_for(server, {"LD_LIBRARY_PATH": str(server.folder)})
    assert finish(start([sys.executable, "-c", dedent(script)], env=environment)).stdout == "0\n"


@pytest.mark.parametrize("name", ["a\nb", "a:b", "a" * 100])
def test_a_temporary_folder_that_would_hide_the_library_or_the_socket_is_passed_over(name, folder, monkeypatch):
    (folder / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder / name))
    server = Server(runtime_for(Session(Shared())))
    server.stop()
    assert server.folder.parent == Path("/tmp")


def test_a_program_that_never_finds_the_platform_is_told_why_that_may_be(command):
    assert "keeps OCL_ICD_VENDORS" in command("run", "--", "true").err


def test_a_registered_library_serves_a_program_without_a_standard_error():
    library.install(Path.cwd())
    command = ["sh", "-c", 'exec "$@" 2>&-', "sh", *python("print(cl.read(data, 2))")]
    done = finish(start(command, env=os.environ | {"LD_LIBRARY_PATH": str(Path.cwd())}))
    assert done.stdout == "[0, 1]\n"


def test_a_program_may_have_more_threads_than_the_wrapper_was_allowed_descriptors():
    script = """
        import resource
        print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        together = threading.Barrier(80, lambda: print("all served"), timeout=20)
        for _ in range(80):
            threading.Thread(target=lambda: cl.Finish(cl.queue) or together.wait()).start()
    """
    limited = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", *LANEWISE, "run", "--", *python(script)]
    assert finish(start(limited)).stdout == "64\nall served\n"


@pytest.mark.parametrize("soft_only", ["S", ""])
def test_more_threads_than_descriptors_are_told_of_the_limit_and_the_others_go_on(soft_only):
    script = """
        failed, together = [], threading.Barrier(41, timeout=20)
        def work():
            failed.append(cl.library.clFinish(c_uint64(cl.queue)))
            together.wait()
        for _ in range(40):
            threading.Thread(target=work).start()
            time.sleep(0.002)
        together.wait()
        print(set(failed) == {0, -5}, cl.read(data, 2))
    """
    limited = ["sh", "-c", f'ulimit -{soft_only}n 32 && exec "$@"', "sh", *LANEWISE, "run", "--", *python(script)]
    done = finish(start(limited))
    assert (done.returncode, done.stdout) == (1, "True [0, 1]\n")
    assert re.search("32 file descriptors.*ulimit -n", done.stderr.splitlines()[-1])


def test_the_last_line_owns_up_to_a_launch_that_the_device_could_not_take():
    script = """
        program = cl.build('kernel void k(global int *a) { __asm__ volatile("s_nop 0"); }')
        cl.launch(cl.kernel("k", data, program=program), [1])
        if cl.library.clFinish(c_uint64(cl.queue)):
            os.abort()
    """
    last = finish(wrapped(python(script), "--device", "cpu")).stderr.splitlines()[-1]
    assert "through no fault of the program's" in last and "assembly" in last


def test_a_program_that_outlasts_sigterm_leaves_the_report_so_far():
    script = """
        import signal
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        cl.launch(cl.kernel("twice", data), [256])
        os.kill(os.getppid(), signal.SIGTERM)
        while not os.path.exists("result.json"):
            time.sleep(0.05)
    """
    done = finish(wrapped(python(script)))
    assert done.returncode == 0 and "the report so far.\n1 launch of 1 kernel" in done.stderr


def test_a_registered_library_offers_the_devices_that_its_variable_names():
    library.install(Path.cwd())
    script = "print(cl.result('GetDeviceIDs', cl.platform, 15, 0, None, ...))\n"
    script += "cl.library.clGetDeviceIDs(c_uint64(cl.platform), c_uint64(2), 0, None, byref(c_int()))"
    environment = os.environ | {"LD_LIBRARY_PATH": str(Path.cwd())}
    one, three = (finish(start(python(script), env=environment | {"LANEWISE_DEVICE": each})) for each in ("", "All"))
    assert (one.stdout, three.stdout, three.stderr) == ("1\n", "3\n", "")
    assert "Use LANEWISE_DEVICE=all" in one.stderr


def test_a_wild_pointer_ends_the_program_with_a_message():
    done = finish(wrapped(python('cl.enqueue("ReadBuffer", data, True, 0, 4, 8)')))
    assert done.returncode == 128 + signal.SIGABRT
    assert "pointer to memory that is not there" in done.stderr


def test_clinfo_runs_cleanly_through_the_systems_loader():
    done = finish(wrapped([outside.program("clinfo")], "--set", "gpu.compute_units=5"))
    assert re.search(r"Number of platforms +1\n(?s:.*)Max compute units +5\n(?s:.*)ICD loader Name", done.stdout)
    assert ": error" not in done.stdout
    assert "the program launched no kernel.\n" in done.stderr


def test_the_library_stands_in_for_a_missing_loader(server, monkeypatch):
    monkeypatch.setattr(library, "LOADER", "libNoSuchLoader.so")
    environment = environment_for(server, {})
    done = finish(start([outside.program("clinfo")], env=environment))
    assert (done.returncode, done.stderr) == (0, "")
    assert "Lanewise hd7970" in done.stdout
    assert "ICD loader Name" not in done.stdout


@pytest.mark.parametrize(("way", "ending"), [("OCL_ICD_VENDORS", ""), ("LD_LIBRARY_PATH", "os._exit(0)")])
def test_a_registered_library_starts_its_own_runtime(folder, way, ending):
    outside.program("clinfo")  # which brings a loader
    instructions = finish(start([*LANEWISE, "icd", "--folder", "icd"])).stdout
    variables = dict(re.findall(rf"export ({way})=(.*)", instructions))
    variables |= {"LANEWISE_MODE": "time", "LANEWISE_MACHINE": "hd7770", "LANEWISE_JSON": "result.json"}
    done = finish(start(python(f'cl.launch(cl.kernel("greet", data), [1])\n{ending}'), env=os.environ | variables))
    assert (done.returncode, done.stdout) == (0, "kernel 0\n")
    assert re.search(r"1 launch of 1 kernel took .* on hd7770", done.stderr)
    assert result()["launches"][0]["cycles"] > 0
    assert list(folder.iterdir()) == []


def test_a_registered_library_can_check():
    finish(start([*LANEWISE, "icd", "--folder", "icd"]))
    variables = {"LD_LIBRARY_PATH": str(Path("icd").absolute()), "LANEWISE_MODE": "check"}
    done = finish(start(python('cl.launch(cl.kernel("twice", data), [257])'), env=os.environ | variables))
    assert done.returncode == 0 and "out-of-bounds: kernel twice: work-item (256, 0, 0) reads" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--", "./absent"], "./absent: cannot be run: No such file"),
        (["--"], "Give either a .sim file or"),
        (["a.sim", "--", "true"], "Give either a .sim file or"),
        (["--threads", "0", "--", "true"], "threads"),
        (["--json", "nowhere/result.json", "--", "true"], "its folder does not exist"),
    ],
)
def test_an_unusable_command_line_is_explained(command, arguments, complaint):
    done = command("run", *arguments)
    assert done.status == 2
    assert complaint in done.err
