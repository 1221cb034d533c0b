"""The file of --ctx-config, as programs."""

import os
import re
import shlex
from itertools import count, takewhile
from pathlib import Path

from lanewise.compat.m2s.ini import IniFile, Section
from lanewise.cpu.program import Program
from lanewise.report.phrases import printable


def read_contexts(file: IniFile) -> list[Program]:
    others = takewhile(lambda name: name in file.sections, (f"context {number}" for number in count(1)))
    contexts = [file.section(name) for name in ("Context 0", *others)]
    programs = list(map(_program, contexts))
    for section, _ in file.matching(r"Context \d+"):
        if not section.asked:
            section.ignore_all(f"contexts are numbered without gaps, and there is no [Context {len(contexts)}]")
    return programs


def native_command(program: Program) -> tuple[str, ...]:
    """One that starts the program on the host."""
    if program.folder is None:
        return tuple(program.arguments)
    variables = (program.environment or {}).items() - os.environ.items()
    steps = [["cd", str(program.folder)], *(["export", f"{name}={value}"] for name, value in sorted(variables))]
    script = " && ".join(map(shlex.join, [*steps, ["exec", *program.arguments]]))
    streams = ("<", program.stdin), (">", program.stdout)
    return "/bin/sh", "-c", script + "".join(f" {arrow} {shlex.quote(str(path))}" for arrow, path in streams if path)


def _program(context: Section) -> Program:
    """Paths are relative to Cwd, as in Multi2Sim."""
    folder = Path(context.text("Cwd", "")).absolute()
    executable = folder / context.text("Exe")
    stdin, stdout = (folder / name if (name := context.text(key, "")) else None for key in ("Stdin", "Stdout"))
    for key, path in (("Cwd", folder), ("Exe", executable), ("Stdin", stdin), ("Stdout", stdout and stdout.parent)):
        if path and ("\0" in context.text(key, "") or not os.path.exists(path)):  # noqa: PTH110 (never raises)
            raise context.error(key, f"needs {printable(str(path))}, which does not exist.")
    variables = _words(context, "Env")
    if not all(re.match(r"[A-Za-z_]\w*=", variable, re.ASCII) for variable in variables):
        raise context.error("Env", "must be a list such as A=1 'B=two words'.")
    environment = {**os.environ, **dict(variable.split("=", 1) for variable in variables)}
    return Program([str(executable), *_words(context, "Args")], environment, folder, stdin, stdout)


def _words(context: Section, key: str) -> list[str]:
    try:
        if "\0" in context.text(key, ""):
            raise ValueError("it has a null character")
        return shlex.split(context.text(key, ""))
    except ValueError as error:
        raise context.error(key, f"cannot be split into words: {error}.") from None
