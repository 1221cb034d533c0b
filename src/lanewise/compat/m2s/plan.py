"""What `lanewise m2s` is to run, and on what: its flags and files, read and checked against each other."""

from pathlib import Path
from typing import NamedTuple

from lanewise.compat.m2s.contexts import read_contexts
from lanewise.compat.m2s.flags import CPUS
from lanewise.compat.m2s.given import Flags, warn
from lanewise.compat.m2s.hierarchy import CPU, GPU
from lanewise.compat.m2s.ini import IniFile, Sections
from lanewise.compat.m2s.machine import Translation, translate
from lanewise.cpu.kinds import X86_64, cpu_of_file
from lanewise.cpu.program import Program

_LOGS = (
    "--x86-debug-isa",
    "--x86-debug-call",
    *(f"--{cpu}-debug-{log}" for cpu in CPUS for log in ("syscall", "loader")),
)
_NEED_THE_CPU = "--x86-sim", "--x86-report", "--x86-max-inst", "--x86-max-cycles", *_LOGS
_MEMORY_REPORTS = "--mem-report", "--net-report"
_OUTPUTS = "--si-report", "--x86-report", *_MEMORY_REPORTS, "--net-dump-routes", "--si-debug-isa", *_LOGS, "--json"
_DETAILED = {GPU: "--si-sim detailed", CPU: "--x86-sim detailed"}


class Plan(NamedTuple):
    programs: list[Program]  # none for a .sim file
    on_cpu: bool  # whether they run on the simulated CPU, and not on the host
    timed: set[str]  # the devices
    translation: Translation
    outputs: dict[str, Path]  # by flag
    routes: Sections


def make_plan(flags: Flags, target: Path | None, command: tuple[str, ...]) -> Plan:
    programs = [Program(command)] if command else []
    if target:
        flags.ignore("a .sim file runs no program on the CPU", "--ctx-config", *_NEED_THE_CPU)
    elif path := flags.take("--ctx-config"):
        programs += read_contexts(contexts := IniFile.read(path))
        warn(contexts.warnings())
    on_cpu = not target and (any(map(flags.has, ("--x86-config", *_NEED_THE_CPU))) or not _suit_the_host(programs))
    timed = {device for device, flag in _DETAILED.items() if flags.take(flag.split()[0]) == "detailed"}
    _warn_of_untimed(flags, timed)
    paths = [flags.take(f"--{kind}-config") for kind in ("si", "mem", "net", "x86")]
    si, mem, net, x86 = (IniFile.read(path) if path else None for path in paths)
    translation = translate(si, mem, net, x86, timed | {CPU} if on_cpu else timed)
    warn(translation.warnings)
    if x86 and CPU not in timed:
        used = "only its Cores, Threads and Frequency have an effect" if on_cpu else "has no effect"
        warn([f"--x86-config is checked, but {used}: it needs a program and {_DETAILED[CPU]}."])
    for device in sorted(translation.entered - timed) if timed else ():
        warn([f"each [Entry] for {device} is checked, but has no effect: it needs {_DETAILED[device]}."])
    if net is None:
        flags.ignore("it needs a --net-config", "--net-dump-routes")
    outputs = flags.take_outputs(*_OUTPUTS)
    routes = _routes(net) if net and "--net-dump-routes" in outputs else {}
    return Plan(programs, on_cpu, timed, translation, outputs, routes)


def _suit_the_host(programs: list[Program]) -> bool:
    return len(programs) == 1 and cpu_of_file(Path(programs[0].arguments[0])) in (None, X86_64)


def _warn_of_untimed(flags: Flags, timed: set[str]) -> None:
    if GPU in timed:
        flags.ignore("instructions are listed only with --si-sim functional", "--si-debug-isa")
    else:
        flags.ignore(f"it needs {_DETAILED[GPU]}", "--si-report", "--si-max-cycles")
    if CPU not in timed:
        flags.ignore(f"it needs {_DETAILED[CPU]}", "--x86-report", "--x86-max-cycles")
    if not timed:
        reason = f"it needs {' or '.join(_DETAILED.values())}"
        flags.ignore(reason, *_MEMORY_REPORTS)
        given = filter(flags.has, ("--mem-config", "--net-config"))
        warn(f"{flag} is checked, but has no effect: {reason}." for flag in given)


def _routes(file: IniFile) -> Sections:
    from lanewise.compat.m2s.standalone import routing_tables

    return routing_tables(file)
