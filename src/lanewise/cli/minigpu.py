"""`lanewise minigpu`: runs a program on the Mini core."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource
from msgspec.structs import asdict, replace

from lanewise.cli import options, startup
from lanewise.gpus.mini.fields import (
    CLOCK_MHZ,
    FIELDS,
    MAX_MEMORY_WORDS,
    MAX_WARPS,
    Grid,
    MiniCore,
    configured,
    machine_of,
)
from lanewise.hosts.sessions.exits import FAILED, INTERRUPTED
from lanewise.hosts.sessions.options import Shared
from lanewise.machines.rules import MIB
from lanewise.model.errors import InputError
from lanewise.model.files import decode_text, read_bytes, write_atomically

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lanewise.gpus.mini.program import Program
    from lanewise.mini.launching import MiniLaunch, MiniResult
    from lanewise.model.limits import Limits
    from lanewise.model.result import Finding, Stop
    from lanewise.timing.recorder.recorder import Recorder

_MAX_PROGRAM_BYTES = 4 * MIB
_MAX_MEMORY_FILE_BYTES = 256 * MIB
_MEMORY_WORDS = 1 << 16
_SWEPT_CTAS = 64
_UNSAID = "all"  # the value of an option that is given without one
_NUMBER = r"(0x[0-9a-f]{1,8}|[0-9]{1,10})"
_FOR_TIMING = ("trace", "sweep", "html", "window", "perfetto", "max_cycles")

Dump = Callable[["NDArray[np.int32]"], None]


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def _field_options(command: options.Command) -> options.Command:
    for name, default in reversed((asdict(Grid()) | asdict(MiniCore())).items()):
        meaning, metavar = FIELDS[name].rule.meaning, "N" if isinstance(default, int) else "NAME"
        described = f"{meaning[0].upper()}{meaning[1:]} ({default})."
        command = click.option(_flag(name), metavar=metavar, help=described)(command)
    return command


@click.command()
@click.option("--prog", type=options.FILE, required=True, metavar="FILE", help="Assembly text, or a .hex file.")
@click.option("--in", "data", type=options.FILE, metavar="FILE.hex", help="Global memory, from address 0 on.")
@click.option(
    "--memory-words",
    type=click.IntRange(1, MAX_MEMORY_WORDS),
    metavar="N",
    help=f"Global memory's size ({_MEMORY_WORDS}, or as --in needs).",
)
@_field_options
@click.option("--disasm", is_flag=True, help="Print the program. With only --prog, do not run it.")
@click.option("--trace", is_flag=True, help="Print each instruction's way through the pipeline.")
@click.option("--dump", is_flag=False, flag_value=_UNSAID, metavar="[START:COUNT]", help="Print global memory.")
@click.option("--sweep", is_flag=False, flag_value=_UNSAID, metavar="[N,N,...]", help="Try several --warps.")
@click.option("--json", type=options.FILE, is_flag=False, flag_value="-", metavar="[FILE]", help="Also write JSON.")
@options.viewer
@click.option("--check", is_flag=True, help="Look for races and bad addresses, instead of timing.")
@click.option("--debug", is_flag=True, help="Step through it, with the checks on. Commands come from standard input.")
@click.option("--max-instructions", type=int, metavar="N", help="Stop after this many warp instructions.")
@click.option("--max-cycles", type=int, metavar="N", help="Stop after this many cycles.")
@click.option("--max-seconds", type=float, metavar="S", help="Stop after simulating for this long.")
@click.pass_context
def minigpu(ctx: click.Context, /, prog: Path, data: Path | None, json: Path | None, **values: Any) -> None:
    """Run a program on Mini, the teaching GPU.

    It is small enough to learn in an afternoon.
    """
    startup.import_numpy()
    grid, core = configured({name: values[name] for name in FIELDS if values[name] is not None}, _flag)
    program = _load_program(prog)
    if values["disasm"]:
        from lanewise.gpus.mini.program import disassemble

        print(disassemble(program), end="")
        if sum(ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in ctx.params) == 2:
            return

    shared = Shared(**{name: value for name, value in values.items() if name.startswith("max_")})
    shared.check_outputs([json, values["html"], values["perfetto"]], [prog, *filter(None, [data])])
    initial, given = _load_memory(data, values["memory_words"])
    dumped = _dumped(values["dump"], len(initial))

    def dump(memory: "NDArray[np.int32]") -> None:
        if values["dump"] is not None:
            _dump(memory, dumped or range(max(given, int(memory.nonzero()[0].max(initial=0)) + 1)))
        sys.stdout.flush()

    if values["check"] or values["debug"]:
        for name in (name for name in _FOR_TIMING if values[name] not in (None, False)):
            raise InputError(f"{_flag(name)} is for a timed run, and --check and --debug count no cycles. Drop one.")
        shared = shared._replace(target=prog, machine=machine_of(core), json=json)
        sys.exit(_check(program, initial, grid, shared, values["debug"], dump))
    _time(program, initial, grid, core, shared._replace(target=prog, json=json), values, dump)


def _check(
    program: "Program", memory: "NDArray[np.int32]", grid: Grid, shared: Shared, debugs: bool, dump: Dump
) -> int:
    """Returns the exit status."""
    from lanewise.hosts.sessions.checking import CheckSession
    from lanewise.hosts.sessions.debugging import DebugSession
    from lanewise.mini.launching import launch_of
    from lanewise.report.review import Review

    review = Review((), ())
    session = (DebugSession if debugs else CheckSession)(shared, review, review.checks(False, False))
    session.device.progress = session.progress
    result = session.launch(*launch_of(program, memory, grid), "gpu")
    try:
        if not result.stop:
            dump(memory)
    finally:
        session.finish()
    return session.exit_status()


def _time(
    program: "Program",
    initial: "NDArray[np.int32]",
    grid: Grid,
    core: MiniCore,
    shared: Shared,
    values: dict[str, Any],
    dump: Dump,
) -> None:
    from lanewise.mini.launching import launch_of
    from lanewise.mini.reports import mini_report, sweep_report
    from lanewise.report.document import to_json
    from lanewise.report.stop import stop_text
    from lanewise.report.viewer import viewer_for
    from lanewise.system.launcher import identity_of

    if values["sweep"] is not None and (values["html"] or values["perfetto"]):
        raise InputError("--html and --perfetto show one run. Leave out --sweep, and give --warps.")
    viewer = viewer_for(values["html"], values["window"], values["perfetto"], CLOCK_MHZ)
    recorder = viewer.recorder if viewer else None
    results = []
    for each in _swept(values["sweep"], grid, core):
        launch = launch_of(program, memory := initial.copy(), grid)
        results.append(result := _run(program, launch, each, shared.limits, values["trace"], recorder))
        if result.stop:
            break
    try:
        if not result.stop:
            dump(memory)
    finally:
        if shared.json is not None:
            write_atomically(shared.json, to_json(core, results))
        launches = {identity_of(launch.kernel): (1, result)}
        for warning in viewer.write(Path(program.name).name, "Mini", launches) if viewer else ():
            print(f"lanewise: warning: {warning}", file=sys.stderr)
    if result.stop is None:
        print(mini_report(result) if values["sweep"] is None else sweep_report(results), file=sys.stderr)
        return
    if result.outcome not in ("fault", "deadlock"):
        print(f"Until it stopped:\n{mini_report(result)}\n", file=sys.stderr)
    print(stop_text(result.stop), file=sys.stderr)
    sys.exit(INTERRUPTED if result.outcome == "interrupted" else FAILED)


def _load_program(path: Path) -> "Program":
    from lanewise.gpus.mini.assembler import assemble
    from lanewise.gpus.mini.hexfile import hex_program

    text = decode_text(read_bytes(path, _MAX_PROGRAM_BYTES), path)
    return hex_program(text, str(path)) if path.suffix.lower() == ".hex" else assemble(text, str(path))


def _load_memory(path: Path | None, size: int | None) -> tuple["NDArray[np.int32]", int]:
    """And how many of its words the file gives."""
    from itertools import islice

    import numpy as np

    from lanewise.gpus.mini.hexfile import hex_words

    text = decode_text(read_bytes(path, _MAX_MEMORY_FILE_BYTES), path) if path else ""
    most = size or MAX_MEMORY_WORDS
    words = np.fromiter((word for _, word in islice(hex_words(text, str(path)), most + 1)), np.uint32)
    if len(words) > most:
        way_out = "Raise --memory-words." if most < MAX_MEMORY_WORDS else "That is the most."
        raise InputError(f"{path}: has more words than the {most} of global memory. {way_out}")
    return np.pad(words, (0, (size or max(len(words), _MEMORY_WORDS)) - len(words))).view(np.int32), len(words)


def _dumped(text: str | None, size: int) -> range | None:
    if text in (None, _UNSAID):
        return None
    found = re.fullmatch(f"{_NUMBER}:{_NUMBER}", str(text).lower())
    start, count = (int(number, 16 if "x" in number else 10) for number in found.groups()) if found else (0, 0)
    if not count or start + count > size:
        raise InputError(f"--dump cannot be {text!r:.40}. Give START:COUNT, as in 256:128, within the {size} words.")
    return range(start, start + count)


def _dump(memory: "NDArray[np.int32]", addresses: range) -> None:
    """As a .hex file."""
    rows = (f"{(word := int(memory[address])) % 2**32:08x}  # [{address}] = {word}\n" for address in addresses)
    sys.stdout.writelines(rows)


def _swept(text: str | None, grid: Grid, core: MiniCore) -> list[MiniCore]:
    """Unless told, the resident CTAs double until the whole grid is."""
    if text is None:
        return [core]
    if text == _UNSAID:
        per_cta = -(-grid.block // core.warp_size)
        most = min(grid.grid, _SWEPT_CTAS, MAX_WARPS // per_cta)
        counts = [min(1 << power, most) * per_cta for power in range((most - 1).bit_length() + 1)]
    else:
        counts = [configured({"warps": count}, lambda _: "A value of --sweep")[1].warps for count in text.split(",")]
    return [replace(core, warps=count) for count in counts]


def _run(
    program: "Program",
    launch: "MiniLaunch",
    core: MiniCore,
    limits: "Limits",
    trace: bool,
    recorder: "Recorder | None",
) -> "MiniResult":
    from lanewise.gpus.mini.program import spell
    from lanewise.hosts.sessions.progress_bar import ProgressBar
    from lanewise.mini.launching import timed
    from lanewise.mini.reports import trace_heading, trace_row
    from lanewise.report.stop import problem_text
    from lanewise.system.device import Device

    def tell(news: "Finding | Stop") -> None:
        bar.close()
        print(problem_text(news), file=sys.stderr, flush=True)

    bar, device = ProgressBar(launch.kernel.name), Device(machine_of(core), limits)
    device.recorder, device.tell = recorder, tell
    if trace:
        texts = [spell(program.words, pc) for pc in range(len(program.words))]
        print(trace_heading(core))
        return timed(device, launch, lambda issue: print(trace_row(core, issue, texts[issue.pc])))
    with bar:
        device.progress = bar.update
        return timed(device, launch)
