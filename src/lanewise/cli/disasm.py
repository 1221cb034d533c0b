"""`lanewise disasm`: a program's machine code as text."""

from pathlib import Path

import click

from lanewise.cli import options


@click.command()
@click.argument("file", type=options.FILE)
@click.option("--source", "-S", is_flag=True, help="Interleave the source lines.")
@click.option("--kernel", metavar="NAME", help="Show only this kernel.")
@options.build_options
@options.builtins
def disasm(file: Path, source: bool, kernel: str | None, build_options: str, builtins: Path | None) -> None:
    """Print a program's machine code.

    FILE is a code object, or anything that `cc` builds. The text assembles back to the same bytes.
    """
    from lanewise.compiler import load_program
    from lanewise.isa.disassembler import disassemble
    from lanewise.isa.si import architecture

    program = load_program(file, build_options, builtins=builtins)
    entry = None if kernel is None else program[kernel].info.entry
    print(".text")
    for function in program.code.functions:
        if entry in (None, function.address):
            print("", *disassemble(architecture, program.code, function, source), sep="\n")
