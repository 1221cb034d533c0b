"""Which machine a program runs on when the user names none, and which family it is built for when the user does."""

import os
from pathlib import Path

from lanewise.compiler import Program, load_program
from lanewise.compiler.job import from_file
from lanewise.machines.catalogue import first_preset
from lanewise.model.defaults import DEFAULT_MACHINE


def own_machine(program: Program) -> str:
    """OpenCL C is tied to no family, whichever it was built for first."""
    return DEFAULT_MACHINE if program.origin.module and not program.code.language else first_preset(program.family)


def own_machine_of_file(path: Path, options: str, builtins: Path | None) -> str:
    job = from_file(path, options, builtins)
    return first_preset(Program(job).family if job.language == "LLVM IR" else job.family)


def own_machine_of_executable(path: Path) -> str:
    """For a sweep, which must know before the program runs. Only device code inside it can tell that it is HIP."""
    from lanewise.compiler.hip.embedded import images_in

    images = images_in(path) if os.access(path, os.R_OK) else []
    return first_preset(images[0].family) if images else DEFAULT_MACHINE


def built_for(family: str | None, path: Path, options: str, builtins: Path | None) -> Program:
    """Or else for its own family."""
    program = load_program(path, options, builtins=builtins, family=family)
    return program.for_family(family) if family else program
