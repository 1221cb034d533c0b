"""Unchanged scripts under `lanewise run`, `time` and `check`."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples/triton"


@pytest.fixture
def script(command, tmp_path, monkeypatch):
    """Runs a text, which may import the tests' kernels, under a command."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")

    def run(text, *options, python=(sys.executable,)):
        Path("script.py").write_text(textwrap.dedent(text))
        return command(*options, "--", *python, "script.py")

    return run


def test_a_script_without_triton_keeps_its_own_sitecustomize_and_imports_nothing_more(script, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    done = script("import sys; print('lanewise' in sys.modules, 'numpy' in sys.modules)", "run")
    assert (done.status, done.out) == (0, "mine\nFalse False\n")


@pytest.mark.thorough
def test_triton_by_itself_knows_nothing_of_lanewise(triton):
    text = "import sys, triton; print(sorted(triton.backends.backends), 'lanewise' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", text], text=True) == "['amd', 'nvidia'] False\n"


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["add", "softmax", "matmul", "attention"])
def test_the_examples_run(triton, command, name):
    done = command("run", "--", sys.executable, EXAMPLES / f"{name}.py")
    assert (done.status, "matches NumPy's" in done.out) == (0, True), done.err
    assert f"{name}.py:" in done.err


@pytest.mark.thorough
def test_check_finds_a_mask_that_is_taken_out_of_an_example(triton, script):
    text = (EXAMPLES / "add.py").read_text().replace("left + right, mask=inside", "left + right")
    done = script(text.replace("100_000", "1500"), "check", "--machine", "w7800")
    assert done.status == 1
    assert done.err.startswith("script.py:14: out-of-bounds: kernel add_kernel: ")
    assert " of tensor 'total', which has 6000 bytes" in done.err


@pytest.mark.thorough
def test_time_reports_the_chosen_configuration_and_do_bench_gives_its_time(triton, script):
    text = """
        import numpy as np, triton, kernels
        kernel, x = kernels.tuned(), np.ones(512, np.float32)
        print(triton.testing.do_bench(lambda: kernel[(1,)](x, x.copy(), 512)), kernel.best_config.kwargs["BLOCK"])
    """
    done = script(text, "time", "--json", "result.json")
    milliseconds, block = done.out.split()
    document = json.loads(Path("result.json").read_text())
    (launch,) = document["launches"]
    assert (block, document["machine"]["name"]) == ("512", "mi300x")
    assert float(milliseconds) == pytest.approx(1000 * launch["simulated_seconds"])
    assert "kernels.py:" in done.err


@pytest.mark.thorough
def test_a_script_for_cuda_with_threads_and_a_forked_child(triton, torch, script):
    text = """
        import os, threading, kernels, torch
        x = torch.ones(4, 100, device="cuda", dtype=torch.bfloat16)
        def double(row): kernels.double[(1,)](x[row], x[row], 100)
        threads = [threading.Thread(target=double, args=(row,)) for row in range(3)]
        [each.start() for each in threads], [each.join() for each in threads]
        if child := os.fork():
            os.waitpid(child, 0)
        else:
            double(0)
        print(torch.cuda.get_device_name(), x[:, -1].tolist())
    """
    done = script(text, "run", "--machine", "mi300a")
    assert done.out.splitlines() == ["mi300a [4.0, 2.0, 2.0, 1.0]", "mi300a [2.0, 2.0, 2.0, 1.0]"], done.err
    assert "4 launches of" in done.err


@pytest.mark.thorough
def test_a_failed_launch_raises_in_the_script_after_what_it_printed(triton, script):
    text = """
        import numpy as np, kernels
        x = np.arange(64, dtype=np.int32)
        for limit, grid in ((63, 1), (64, 1 << 30), (64, 1)):
            print("limit", limit)
            try:
                kernels.talk[(grid,)](x, limit, debug=True, num_warps=1)
            except Exception as error:
                print(type(error).__name__)
    """
    done = script(text, "run")
    printed = "pid (0, 0, 0) idx () sum: 2016"
    lines = [line for line in done.out.splitlines() if "too large" not in line]
    expected = ["limit 63", *[printed] * 64, "LanewiseError", "limit 64", "LanewiseError", "limit 64", *[printed] * 64]
    assert (done.status, lines) == (1, expected)
    assert "too large" in done.out + done.err


@pytest.mark.thorough
def test_the_scripts_python_needs_only_triton_and_numpy(triton, script, tmp_path, monkeypatch):
    import numpy as np

    (packages := tmp_path / "packages").mkdir()
    for module in (triton, np):
        for part in Path(module.__file__).parents[1].glob(f"{module.__name__}*"):
            (packages / part.name).symlink_to(part)
    subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", "bare"])
    monkeypatch.setenv("PYTHONPATH", str(packages))
    done = script((EXAMPLES / "add.py").read_text(), "run", python=["bare/bin/python"])
    assert (done.status, done.out) == (0, "The sum matches NumPy's.\n"), done.err


@pytest.mark.thorough
def test_a_machine_that_triton_has_no_compiler_for_is_refused(triton, script):
    done = script((EXAMPLES / "add.py").read_text(), "run", "--machine", "hd7970")
    assert done.status == 1
    assert "Triton has no compiler for hd7970." in done.err


@pytest.mark.thorough
def test_the_debugger_stops_at_a_line_of_the_script(triton, tmp_path):
    (path := tmp_path / "script.py").write_text((EXAMPLES / "add.py").read_text().replace("100_000", "3000"))
    command = [sys.executable, "-m", "lanewise", "debug", "--", sys.executable, path]
    printed = subprocess.run(command, input="break 13\ncontinue\nquit\n", capture_output=True, text=True, check=True)
    assert "Breakpoint 1 hit at line 13" in printed.stdout + printed.stderr
