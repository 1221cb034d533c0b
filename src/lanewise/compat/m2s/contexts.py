"""The file of --ctx-config, as a command."""

import os
import re
import shlex
from pathlib import Path

from lanewise.compat.m2s.ini import IniFile, Section
from lanewise.report.words import printable


def command_of(file: IniFile) -> tuple[str, ...]:
    """Paths are relative to Cwd, as in Multi2Sim."""
    context = file.section("Context 0")
    for other, _ in file.matching(r"Context [1-9]\d*"):
        other.ignore_all("one program runs at a time")
    folder = Path(context.text("Cwd", "")).absolute()
    program = folder / context.text("Exe")
    stdin, stdout = context.text("Stdin", ""), context.text("Stdout", "")
    for key, path in (
        ("Cwd", folder),
        ("Exe", program),
        ("Stdin", folder / stdin),
        ("Stdout", (folder / stdout).parent),
    ):
        if "\0" in context.text(key, "") or not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise context.error(key, f"needs {printable(str(path))}, which does not exist.")
    variables = _words(context, "Env")
    if not all(re.match(r"[A-Za-z_]\w*=", variable, re.ASCII) for variable in variables):
        raise context.error("Env", "must be a list such as A=1 'B=two words'.")
    steps = [["cd", str(folder)], *(["export", variable] for variable in variables)]
    script = " && ".join(map(shlex.join, [*steps, ["exec", str(program), *_words(context, "Args")]]))
    redirections = [f" {arrow} {shlex.quote(path)}" for arrow, path in (("<", stdin), (">", stdout)) if path]
    return "/bin/sh", "-c", script + "".join(redirections)


def _words(context: Section, key: str) -> list[str]:
    try:
        if "\0" in context.text(key, ""):
            raise ValueError("it has a null character")
        return shlex.split(context.text(key, ""))
    except ValueError as error:
        raise context.error(key, f"cannot be split into words: {error}.") from None
