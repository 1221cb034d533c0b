"""Times small programs on a CPU alone. Those in assembly have no C library, so they start at once."""

import subprocess
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lanewise.compiler.target import HEADER
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.program import Program
from lanewise.machines import load_machine
from lanewise.model.cpu_counters import CpuCounters
from lanewise.model.limits import Limits
from lanewise.timing.cpu.device import Cpu
from lanewise.timing.cpu.readings import between
from tests import outside

PASSES = 256
_folder = tempfile.TemporaryDirectory(prefix="lanewise-cores-")

# The loop makes PASSES passes for each word of the command line.
_LOOP = """
    .intel_syntax noprefix
    .globl _start
_start:
    imul r15, [rsp], {passes}
    lea rbx, data
    {setup}
    .p2align 6
again:
    {body}
    sub r15, 1
    jnz again
    mov eax, 60
    xor edi, edi
    syscall
    {functions}
    .bss
    .p2align 12
data:
    .skip 1 << 20
"""


@cache
def _built(text, suffix, compiler, *flags):
    source = Path(tempfile.mkdtemp(dir=_folder.name), f"program{suffix}")
    source.write_text(text)
    subprocess.run([outside.program(compiler), source, *flags, "-static", "-o", source.with_suffix("")], check=True)
    return source.with_suffix("")


def loop(body, setup="", functions="", passes=PASSES):
    return _built(_LOOP.format(body=body, setup=setup, functions=functions, passes=passes), ".s", "gcc", "-nostdlib")


def compiled(text, *flags):
    return _built(text, ".c", "musl-gcc", "-O2", f"-I{HEADER.parent}", *flags)


def cpu_after(commands, settings=None, prepare=lambda cpu: None, clock=None, output=None):
    """The keys of `settings` leave out "cpu."."""
    machine = load_machine("hd7970", {f"cpu.{key}": value for key, value in (settings or {}).items()})
    shape = machine.cpu
    with closing(Linux(shape.hardware_threads, shape.clock_mhz, Limits(seconds=120), shape.threads)) as linux:
        for command in commands:
            linux.spawn(Program([*map(str, command)], {}, Path(_folder.name), stdout=output))
        cpu = Cpu(machine, linux, clock)
        prepare(cpu)
        cpu.start()
        cpu.run()
        assert linux.stop is None
        assert {program.exit_status for program in linux.result().programs} == {0}
        return cpu


class Steady(NamedTuple):
    """What further passes of a loop add, once everything is warm."""

    counters: CpuCounters
    passes: int

    @property
    def cycles(self):
        return self.counters.cycles / self.passes

    def share(self, cause):
        slots = self.counters.slots
        return slots[cause] / (sum(slots.values()) - slots["idle"])

    def count(self, field):
        return getattr(self.counters.hardware_threads[0], field) / self.passes


def steady(body, settings=None, copies=1, passes=PASSES, **parts):
    program = loop(body, passes=passes, **parts)
    short, long = (cpu_after([[program, *words]] * copies, settings).counters() for words in ("a", "ab"))
    return Steady(between(short, long), passes)
