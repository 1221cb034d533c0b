import re
from contextlib import closing, suppress
from pathlib import Path

import pytest
import ziglang
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise.cpu import kinds as cpus
from lanewise.cpu.linux import loader
from lanewise.cpu.linux.abis import ABIS
from lanewise.cpu.linux.calls import CALLS
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.turns import Turns
from lanewise.cpu.program import Program
from lanewise.model.errors import InputError
from tests.cpu.linux.running import simulated
from tests.cpu.linux.toolchains import built

HEADERS = {
    cpus.X86_64: ("x86-linux-any/asm/unistd_64.h", 0),
    cpus.I386: ("x86-linux-any/asm/unistd_32.h", 0),
    cpus.ARM: ("arm-linux-any/asm/unistd-eabi.h", 0),
    cpus.MIPS: ("mips-linux-any/asm/unistd_o32.h", 4000),
}


def executable(path, content):
    path.write_bytes(content)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("cpu", HEADERS, ids=lambda cpu: cpu.name)
def test_calls_have_the_numbers_in_the_kernels_headers(cpu):
    name, first = HEADERS[cpu]
    header = Path(ziglang.__file__).with_name("lib").joinpath("libc/include", name).read_text()
    numbers = {first + int(number): call for call, number in re.findall(r"#define __NR_(\w+)\s+\D*(\d+)", header)}
    served = {number: call for number, call in numbers.items() if call in CALLS}
    assert len(served) > 150
    assert served.items() <= ABIS[cpu].calls.items()


def test_every_declared_call_exists_somewhere():
    assert CALLS.keys() <= {name for abi in ABIS.values() for name in abi.calls.values()}


def test_a_script_is_given_to_its_interpreter_which_may_be_a_script(tmp_path):
    executable(tmp_path / "inner", b"#! %s\techo \n" % bytes(built("mishaps")))
    executable(tmp_path / "outer", b"#!inner one two\n")
    assert simulated(tmp_path, "./outer", "x").out == b"[inner][one two][./outer][x]"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda elf: b"int main() {}", "neither an ELF program nor a script"),
        (lambda elf: b"#!/bin/sh\r\n", "Unix line ends"),
        (lambda elf: b"#!program\n", "too many scripts"),
        (lambda elf: elf[:5000], "cut short"),
        (lambda elf: elf[:16] + b"\1" + elf[17:], "not a linked program"),
        (lambda elf: elf[:18] + b"\xb7" + elf[19:], "not for x86-64"),
    ],
)
def test_what_cannot_be_run_is_refused_with_the_cause(tmp_path, change, cause):
    executable(tmp_path / "program", change(built("mishaps").read_bytes()))
    with pytest.raises(InputError, match=f"./program: cannot be run: .*{cause}"):
        Linux(1, 1000).spawn(Program(["./program"], folder=tmp_path))


def test_a_program_has_the_environment_folder_and_streams_that_it_is_given(tmp_path):
    with closing(Linux(1, 1000)) as linux:
        linux.spawn(Program([str(built("mishaps")), "where"], {"GIFT": "g"}, tmp_path, None, Path("out"), Path("err")))
        Turns(linux).run()
    assert [(tmp_path / name).read_text() for name in ("out", "err")] == [f"{tmp_path} g", "aside"]


@settings(max_examples=200)
@given(st.dictionaries(st.integers(0, 450), st.integers(0, 255), max_size=6))
def test_damaged_headers_load_or_are_refused(changes):
    content = bytearray(built("mishaps").read_bytes())
    for offset, byte in changes.items():
        content[offset] = byte
    path = bytes(executable(built("mishaps").with_name("damaged"), content))
    with suppress(OSError):
        start = loader.load(loader.Request(path, path, [b"name"], [], b"/", 1 << 23), 0, bytes(16))
        assert start.image.space.read(start.sp, 8) == (1).to_bytes(8, "little")
