"""`lanewise disasm`: a program's machine code as text."""

from pathlib import Path
from typing import Annotated

import typer

from lanewise.cli import options


def disasm(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A code object, or anything that `cc` builds.")],
    source: Annotated[bool, typer.Option("--source", "-S", help="Interleave the source lines.")] = False,
    kernel: Annotated[str | None, typer.Option(metavar="NAME", help="Show only this kernel.")] = None,
    build_options: options.BuildOptions = "",
    builtins: options.Builtins = None,
) -> None:
    """Print a program's machine code, as text that assembles back to the same bytes."""
    from lanewise.compiler import load_program
    from lanewise.isa.disassembler import disassemble
    from lanewise.isa.si import architecture

    program = load_program(file, build_options, builtins=builtins)
    entry = None if kernel is None else program[kernel].info.entry
    print(".text")
    for function in program.code.functions:
        if entry in (None, function.address):
            print("", *disassemble(architecture, program.code, function, source), sep="\n")
