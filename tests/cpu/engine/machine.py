"""A processor with a few lines of assembly in it, and no operating system."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

import ziglang

from lanewise.cpu.elf import Executable
from lanewise.cpu.engine.memory import EXECUTE, READ, WRITE, AddressSpace
from lanewise.cpu.engine.processor import Processor
from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.engine.trace import END
from lanewise.cpu.kinds import ARM, I386, MIPS, MIPSEL, X86_64

CODE, DATA, STACK = 0x10000, 0x200000, 0x204000

TARGETS = {
    X86_64: ("x86_64-linux", ".intel_syntax noprefix"),
    I386: ("i386-linux", ".intel_syntax noprefix"),
    ARM: ("armv7a-linux-gnueabihf", ".syntax unified"),
    MIPS: ("mips-linux", ".set noreorder"),
    MIPSEL: ("mipsel-linux", ".set noreorder"),
}


def write_object(path, text, cpu=X86_64):
    target, preamble = TARGETS[cpu]
    zig = Path(ziglang.__file__).with_name("zig")
    command = [zig, "clang", "-target", target, "-c", "-x", "assembler", "-", "-o", path]
    subprocess.run(command, input=f"{preamble}\n{text}\n", text=True, check=True)
    return path


@cache
def assemble(text, cpu=X86_64):
    with tempfile.TemporaryDirectory() as folder:
        return Executable(write_object(Path(folder, "code.o"), text, cpu)).sections[0].code


def start(code, cpu=X86_64, traced=False, protection=READ | EXECUTE):
    space = AddressSpace()
    space.map(CODE, 0x4000, protection)
    space.write(CODE, assemble(code, cpu) if isinstance(code, str) else code, need=0)
    space.map(DATA, STACK - DATA, READ | WRITE)
    context = Processor(cpu, space, traced).context()
    context.pc, context.sp = CODE, STACK
    return context


def finish(context, quantum=1000):
    """Runs to a system call or a fault, and returns that stop and the count of instructions."""
    total = 0
    while True:
        stop = context.run(quantum)
        total += context.executed
        if stop in (Stop.SYSTEM_CALL, Stop.FAULT):
            return stop, total


def records(context):
    """The latest batch: each instruction's text and addresses, and where the thread goes next."""
    words, found = iter(context.trace), []
    while (number := next(words)) != END:
        for instruction in context.processor.code.blocks[number].instructions:
            found.append((instruction.text, *(next(words) for uop in instruction.uops if uop.size)))
    return found, next(words)
