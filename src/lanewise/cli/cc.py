"""`lanewise cc`: the compiler driver."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from lanewise.errors import InputError
from lanewise.files import write_atomically

# Typer must know no one-letter option here. It would find -o inside -cl-opt-disable, and -S inside -DSIZE=4.
CC_SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}

_SUFFIXES = {"code object": ".hsaco", "assembly": ".s", "bitcode": ".bc", "textual IR": ".ll"}


def cc(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE [BUILD OPTIONS]",
            help="OpenCL C, assembly (.s) or LLVM IR, and OpenCL's build options, such as -D, -I and -cl-std=CL1.2.",
            show_default=False,
        ),
    ],
    output: Annotated[
        str | None, typer.Option(metavar="FILE", help="Or -o. Where to write; - is standard output.")
    ] = None,
    assembly: Annotated[bool, typer.Option("--assembly", help="Or -S. Write assembly.")] = False,
    emit_llvm: Annotated[bool, typer.Option("--emit-llvm", help="Write LLVM bitcode, or with -S textual IR.")] = False,
    builtins: Annotated[Path | None, typer.Option(metavar="FILE.bc", help="Link this builtin library instead.")] = None,
    build_options: Annotated[str, typer.Option(help="More build options, as one string.")] = "",
) -> None:
    """Compile a program to a Southern Islands code object, by default NAME.hsaco in the current folder."""
    from lanewise.compiler import Program
    from lanewise.compiler.job import from_file
    from lanewise.compiler.options import VALUED

    files, options = [], []
    words = iter(arguments)
    for word in words:
        if word == "-h":
            raise InputError("-h is not a build option. For help, use `lanewise cc --help`.")
        if word.startswith("-o"):
            output = word[2:] or next(words, "")
        elif word == "-S":
            assembly = True
        elif word == "-emit-llvm":
            emit_llvm = True
        elif word in VALUED:
            options += [word, next(words, "")]
        elif word.startswith("-"):
            options.append(word)
        else:
            files.append(Path(word))
    if len(files) != 1:
        raise InputError(f"cc builds one file at a time, but {len(files)} are given. Name exactly one.")
    if output == "":
        raise InputError("-o needs a file name after it.")

    job = from_file(files[0], f"{shlex.join(options)} {build_options}".strip(), builtins)
    if assembly or emit_llvm:
        from lanewise.compiler.pipeline import Product, translate

        product: Product = "bitcode" if not assembly else "textual IR" if emit_llvm else "assembly"
        content, log, _ = translate(job, product)
    else:
        program = Program(job)
        product, content, log = "code object", program.binary, program.log
    sys.stderr.write(log)
    _write(content, output or files[0].stem + _SUFFIXES[product], files[0])


def _write(content: bytes, output: str, source: Path) -> None:
    if output == "-":
        sys.stdout.buffer.write(content)
    elif Path(output).resolve() == source.resolve():
        raise InputError(f"{source}: would be overwritten by its own output. Choose another name with -o.")
    else:
        write_atomically(Path(output), content)
