"""`lanewise m2s`: the same engine behind Multi2Sim's flags and files."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import IntRange, option

from lanewise.cli import options, startup
from lanewise.compat.m2s.flags import CPUS, HELP, IGNORED_OPTIONS, IGNORED_SWITCHES
from lanewise.compat.m2s.given import Flags

_COUNT = IntRange(0, 2**62 - 1)
_KINDS = click.Choice(["functional", "detailed"], False)
_HELP_FLAGS = "--si-help", "--x86-help", *HELP


class _Command(click.Command):
    """As in Multi2Sim, all that follows a program's name is the program's. A .sim file has no arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.allow_interspersed_args = False
        _, rest, _ = click.Command(self.name, params=self.params[1:]).make_parser(ctx).parse_args(list(args))
        ctx.allow_interspersed_args = bool(rest) and _is_sim_file(rest[0])
        return super().parse_args(ctx, args)


def _is_sim_file(word: str) -> bool:
    return word.lower().endswith(".sim")


def _ignored_flags(command: options.Command) -> options.Command:
    for flag in (*IGNORED_OPTIONS, *IGNORED_SWITCHES):
        command = option(flag, is_flag=flag in IGNORED_SWITCHES, hidden=True)(command)
    return command


def _help_flags(command: options.Command) -> options.Command:
    for flag in reversed(_HELP_FLAGS):
        file = f"--{flag.split('-')[2]}-config"
        command = option(flag, is_flag=True, help=f"List the keys of {file} that take effect.")(command)
    return command


def _file(flag: str, meaning: str) -> Callable[[options.Command], options.Command]:
    return option(flag, type=options.FILE, metavar="FILE", help=meaning)


def _other_cpus_flags(command: options.Command) -> options.Command:
    for cpu in CPUS[:0:-1]:
        for job in ("disasm", "debug-loader", "debug-syscall"):
            command = _file(f"--{cpu}-{job}", f"As --x86-{job}.")(command)
    return command


@click.command(cls=_Command)
@click.argument("command", nargs=-1, metavar="[FILE.sim | PROGRAM [ARGS]...]")
@option("--si-sim", type=_KINDS, help="Emulate the GPU (the default), or time it.")
@_file("--si-config", "The GPU.")
@option("--x86-sim", type=_KINDS, help="Put the program on the simulated CPU, and emulate or time it.")
@_file("--x86-config", "The CPU.")
@_file("--mem-config", "Their memory hierarchy.")
@_file("--net-config", "Networks for that hierarchy, or for --net-sim.")
@_file("--ctx-config", "Programs to run.")
@_file("--si-report", "Write what each compute unit did.")
@_file("--x86-report", "Write what each core and hardware thread did.")
@_file("--mem-report", "Write what each cache, memory and network did.")
@_file("--net-report", "Write what each network did.")
@option("--max-time", type=click.FloatRange(0, 1e9), metavar="S", help="Stop after this long.")
@option("--si-max-cycles", type=_COUNT, metavar="N", help="Stop after this many cycles, over all launches.")
@option("--si-max-inst", type=_COUNT, metavar="N", help="Stop after this many wavefront instructions.")
@option("--si-max-kernels", type=_COUNT, metavar="N", help="End the program after this many launches.")
@option("--x86-max-cycles", type=_COUNT, metavar="N", help="Stop after this many of the CPU's cycles.")
@option("--x86-max-inst", type=_COUNT, metavar="N", help="Stop after this many of its instructions.")
@_file("--x86-debug-isa", "List each of its instructions in this file.")
@_file("--x86-debug-call", "List its calls of functions, and their returns.")
@_file("--x86-debug-syscall", "List its system calls.")
@_file("--x86-debug-loader", "List what each program has in memory as it starts.")
@_file("--x86-disasm", "Print an ELF file's machine code, and exit.")
@_other_cpus_flags
@_file("--si-debug-isa", "List each instruction of a functional run in this file.")
@_file("--si-disasm", "Print a program's machine code, and exit.")
@_file("--si-dump-default-config", "Write the default --si-config, and exit.")
@option("--net-sim", metavar="NAME", help="Simulate this network alone, under random traffic.")
@option("--net-injection-rate", type=float, metavar="R", help="Messages a cycle from each end node (0.001).")
@option("--net-msg-size", type=IntRange(1, 1 << 16), metavar="N", help="Bytes in a message (1).")
@option("--net-max-cycles", type=IntRange(1, 10**12), metavar="N", help="Cycles to simulate it for (1000000).")
@option("--net-traffic-pattern", metavar="NAME", help="uniform, or another of `lanewise network`.")
@_file("--net-dump-routes", "Write the routes of the networks of --net-config.")
@_help_flags
@options.settings
@options.build_options
@_file("--json", "Also write the result as JSON.")
@_ignored_flags
@click.pass_context
def m2s(ctx: click.Context, /, command: tuple[str, ...], **values: Any) -> None:
    """Simulate with Multi2Sim's flags, files and reports.

    The target is a .sim file, a program or a network.
    Multi2Sim's other flags are accepted, and draw a warning that they have no effect.
    """
    flags = Flags({"set": values.pop("settings"), **values})
    for flag, reason in (IGNORED_OPTIONS | IGNORED_SWITCHES).items():
        flags.ignore(reason, flag)
    if _answer_question(ctx, flags):
        flags.ignore_rest("nothing is simulated", command)
        return
    if flags.has("--net-sim"):
        from lanewise.compat.m2s.network_command import simulate_network

        sys.exit(simulate_network(flags, command))
    if not command and not flags.has("--ctx-config"):
        ctx.fail(f"Give a .sim file, a program or --net-sim: {ctx.command_path} --si-sim detailed examples/vecadd.sim")
    if command and _is_sim_file(command[0]) and len(command) > 1:
        ctx.fail(f"A .sim file takes no arguments, but {command[1]!r} follows it.")
    startup.import_numpy()
    from lanewise.compat.m2s.session import simulate_target

    if command and _is_sim_file(command[0]):
        simulate_target(flags, Path(command[0]), ())
    if command and "/" not in command[0] and os.path.isfile(command[0]):  # noqa: PTH113 (never raises)
        command = (f"./{command[0]}", *command[1:])  # Multi2Sim looks here, and not along PATH.
    simulate_target(flags, None, command)


def _answer_question(ctx: click.Context, flags: Flags) -> bool:
    from lanewise.cli.disasm import disasm
    from lanewise.compat.m2s.cpu import default_cpu_config
    from lanewise.compat.m2s.gpu import default_config
    from lanewise.model.files import write_atomically

    defaults = {"--si-help": default_config, "--x86-help": default_cpu_config}
    texts = [HELP.get(flag) or defaults[flag]() for flag in _HELP_FLAGS if flags.take(flag)]
    sys.stdout.write("\n".join(texts))
    if config := flags.take("--si-dump-default-config"):
        write_atomically(config, default_config().encode())
    programs = list(filter(None, (flags.take(f"--{kind}-disasm") for kind in ("si", *CPUS))))
    for program in programs:
        ctx.invoke(disasm, file=program, build_options=flags.take("--build-options", ""))
    return bool(texts or config or programs)
