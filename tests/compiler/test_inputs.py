"""What a build reads besides its source, and what it leaves behind."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

import lanewise
from lanewise.compiler import units
from lanewise.compiler.includes import has_unwatched_input
from lanewise.emulator.executable import Executable
from lanewise.gpus.amd.si.family import ARCHITECTURE


def value_of(program):
    out = np.zeros(1, np.int32)
    lanewise.run(program["k"], 1, 1, out)
    return out[0]


@pytest.mark.parametrize(
    ("probe", "options"),
    [
        ('#define CONFIG "config.h"\n#if __has_include(CONFIG)', ""),
        ('#define HAS __has_include\n#if HAS("config.h")', ""),
        ('#if __has_\\\ninclude("config.h")', ""),
        ("#if FOUND", '-DFOUND=__has_include("config.h")'),
    ],
)
def test_a_header_that_was_looked_for_in_vain_is_found_once_it_exists(tmp_path, probe, options):
    path = tmp_path / "k.cl"
    path.write_text(
        f'{probe}\n#include "config.h"\n#else\n#define V 1\n#endif\nkernel void k(global int *a) {{ *a = V; }}'
    )
    assert value_of(lanewise.compile(path, options)) == 1
    (tmp_path / "config.h").write_text("#define V 2")
    assert value_of(lanewise.compile(path, options)) == 2


def test_the_time_of_a_build_is_not_frozen():
    source = "kernel void k(global int *a) { *a = __TIME__[6] * 256 + __TIME__[7]; }"
    first = value_of(lanewise.compile(source))
    time.sleep(1)
    assert value_of(lanewise.compile(source)) != first


def test_a_plain_probe_leaves_a_program_cacheable():
    assert not has_unwatched_input('#if defined(__has_include) && __has_include("a.h")\n#ifdef __has_include')


def test_a_given_header_may_lie_in_a_folder_above(tmp_path):
    headers = {"../x.h": "#define A 1", "x.h": "#define B 20", "a/../../../y.h": "#define C 300"}
    source = "".join(f'#include "{name}"\n' for name in headers) + "kernel void k(global int *a) { *a = A + B + C; }"
    settings = units.Settings("", tmp_path, None)
    assert value_of(units.build(units.compile_object(source, headers, settings).unit, settings).executable) == 321
    for name in ("../" * 17 + "x.h", "/x.h", ".."):
        with pytest.raises(lanewise.BuildError, match="at most 16 folders up"):
            units.compile_object(source, {name: ""}, settings)


def test_an_include_never_finds_a_file_of_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "strangers.h").write_text("")
    with pytest.raises(lanewise.BuildError, match="file not found"):
        lanewise.compile('#include "../strangers.h"')


def test_a_killed_build_leaves_no_compiler_and_no_files(tmp_path):
    os.mkfifo(never := tmp_path / "never.h")  # The compiler waits at this for as long as it lives.
    (temporary := tmp_path / "temporary").mkdir()
    script = f"import lanewise; lanewise.compile('#include \"{never}\"')"
    build = subprocess.Popen([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(temporary)})
    with build, never.open("wb", buffering=0) as header:
        build.kill()
        deadline = time.monotonic() + 20
        while list(temporary.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not list(temporary.iterdir())
        with pytest.raises(BrokenPipeError):
            while time.monotonic() < deadline:
                header.write(b" ")
                time.sleep(0.02)


def test_a_kernel_is_loaded_without_the_functions_of_the_others():
    def instructions(count):
        kernels = "".join(f"kernel void k{n}(global int *a) {{ *a = f(*a) + {n}; }}\n" for n in range(count))
        program = lanewise.compile("int f(int x) { return x ^ x >> 3; }\n" + kernels, "-cl-opt-disable")
        return len(Executable(ARCHITECTURE, program.family, program.code, program["k0"].info).operations)

    assert instructions(8) == instructions(1)
