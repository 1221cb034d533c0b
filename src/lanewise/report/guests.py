"""What programs did on the CPU, as text."""

import signal
from pathlib import PurePath

from lanewise.cpu.result import CpuResult, ProgramResult
from lanewise.report.phrases import counted, printable, scaled, table

_CALLS_SHOWN = 5


def guests_report(result: CpuResult) -> str:
    calls = [f"{count:,} {name}" for name, count in result.system_calls.items()]
    commonest = ", ".join(calls[:_CALLS_SHOWN] + ["..."] * (len(calls) > _CALLS_SHOWN))
    processes, speed = counted(result.processes, "process", "processes"), result.instructions / result.host_seconds
    rows = [
        ["Threads", f"{result.threads:,} in {processes}, on {counted(result.cpus, 'CPU')}"],
        ["System calls", f"{sum(result.system_calls.values()):,}" + f": {commonest}" * bool(calls)],
        ["Simulated time", f"{scaled(result.simulated_seconds, 's')}, at one instruction a cycle"],
        ["Emulated in", f"{result.host_seconds:.2f} s, at {speed / 1e6:.1f} M instructions a second"],
    ]
    return "\n".join([*endings(result), *table(rows, "<<"), *stop_lines(result)])


def endings(result: CpuResult) -> list[str]:
    """A line for each program."""
    return [
        f"{printable(PurePath(program.command[0]).name)}: {_ending(program)} after "
        f"{counted(program.instructions, f'{program.isa} instruction')}."
        for program in result.programs
    ]


def stop_lines(result: CpuResult) -> list[str]:
    return ["", f"lanewise: {result.stop}"] if result.stop else []


def _ending(program: ProgramResult) -> str:
    if program.signal:
        return f"ended by signal {program.signal} ({signal.strsignal(program.signal)})"
    return "stopped" if program.exit_status is None else f"exited with status {program.exit_status}"
