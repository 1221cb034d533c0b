"""Measures the CPU on a sort and a matrix product, checks every output, and compares with the targets.

    uv run python benchmarks/cpu.py

Bare Unicorn runs the same machine code with no hooks, and the truth is the native run. Each speed is the best of
several, unless one run takes long. It needs gcc on x86-64.
The exit status is 1 if an output is wrong or a target is missed.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import unicorn
from elftools.elf.elffile import ELFFile
from speed import HERE, LANEWISE, MEMORY_NOISE_MIB, MIB, REPEAT_SECONDS, Benchmark, measure, parser_for, row
from unicorn import x86_const

PROGRAMS = ("sort", "matrix")
ROUNDS = {"run": 60, "time": 10}  # A round is some millions of instructions.
PAGE = 4096
STACK = 1 << 32


def build(name, folder):
    sources = [HERE / "cpu" / "main.c", HERE / "cpu" / f"{name}.c"]
    measure(["gcc", "-O2", "-static", "-fno-stack-protector", *sources, "-o", name], folder)
    return folder / name


def check(who, program, rounds, output):
    if output != (native := measure([program, str(rounds)], program.parent).stdout):
        sys.exit(f"{who} printed {output!r} for {program.name}, and the host {native!r}.")


def bare_seconds(program, rounds):
    engine = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
    with program.open("rb") as file:
        elf = ELFFile(file)
        for segment in elf.iter_segments("PT_LOAD"):
            start, end = segment["p_vaddr"] & -PAGE, segment["p_vaddr"] + segment["p_memsz"] + PAGE - 1 & -PAGE
            protection = unicorn.UC_PROT_EXEC if segment["p_flags"] & 1 else unicorn.UC_PROT_WRITE
            engine.mem_map(start, end - start, unicorn.UC_PROT_READ | protection)
            engine.mem_write(segment["p_vaddr"], segment.data())
        work, done = elf.get_section_by_name(".symtab").get_symbol_by_name("work")[0]["st_value"], elf["e_entry"]
    engine.mem_map(STACK - MIB, MIB, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
    engine.mem_write(STACK - 8, done.to_bytes(8, "little"))
    engine.reg_write(x86_const.UC_X86_REG_RSP, STACK - 8)
    engine.reg_write(x86_const.UC_X86_REG_RDI, rounds)
    started = time.perf_counter()
    engine.emu_start(work, done)
    seconds = time.perf_counter() - started
    check("Bare Unicorn", program, rounds, f"{engine.reg_read(x86_const.UC_X86_REG_EAX)}\n")
    return seconds


def lanewise(command, program, rounds):
    report = program.with_suffix(".json")
    arguments = [command, "--cpu", "--json", report, "--", program, str(rounds)]
    measurement = measure([*LANEWISE, *arguments], program.parent)
    check(f"lanewise {command}", program, rounds, measurement.stdout)
    cpu = json.loads(report.read_text())["cpu"]
    measurement.instructions, measurement.host_seconds = cpu["instructions"], cpu["host_seconds"]
    return measurement


def rate(measurement):
    return measurement.instructions / measurement.host_seconds / 1e6


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--commands", nargs="+", choices=ROUNDS, default=list(ROUNDS))
    parser.add_argument("--repeats", type=int, default=2, help="runs to take the best of (default: 2)")
    options = parser.parse_args()
    repeats, benchmark = max(1, options.repeats), Benchmark()

    row("", "M instructions", "M/s", "bare, M/s", "MiB, a tenth", "MiB")
    with tempfile.TemporaryDirectory() as folder:
        for program in (build(name, Path(folder)) for name in PROGRAMS):
            for command in options.commands:
                rounds, what = ROUNDS[command], f"{command} {program.name}"
                lanewise(command, program, 0)  # It fills the disk cache, which takes memory of its own.
                short, runs = lanewise(command, program, rounds // 10), [lanewise(command, program, rounds)]
                while len(runs) < repeats and runs[0].seconds < REPEAT_SECONDS:
                    runs.append(lanewise(command, program, rounds))
                long = max(runs, key=rate)
                if command == "run":
                    bare = long.instructions / min(bare_seconds(program, rounds) for _ in range(repeats)) / 1e6
                    benchmark.at_least(f"{what}: speed", rate(long), min(40, round(0.7 * bare, 1)), " M/s")
                else:
                    bare = None
                    benchmark.at_least(f"{what}: speed", rate(long), 1.5, " M/s")
                peaks = short.peak_bytes / MIB, long.peak_bytes / MIB
                benchmark.at_most(f"{what}: growth of memory", peaks[1] - peaks[0], MEMORY_NOISE_MIB, " MiB")
                speeds = f"{rate(long):.1f}", f"{bare:.1f}" if bare else ""
                row(what, f"{long.instructions / 1e6:.0f}", *speeds, *(f"{peak:.0f}" for peak in peaks))

    return benchmark.conclude()


if __name__ == "__main__":
    sys.exit(main())
