"""Oclgrind's options. Each only sets a variable, so the environment can say the same."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

WRAPPER, KERNEL = "oclgrind", "oclgrind-kernel"
FAILED = 1
ABORTED = 134  # as shells report SIGABRT


class EarlyExit(Exception):
    """Usage and the version go to standard output, and complaints to standard error."""

    def __init__(self, status: int, output: str = "", complaint: str = "") -> None:
        self.status = status
        self.output = output
        self.complaint = complaint


class Option(NamedTuple):
    value: str  # what the usage calls it; empty for a switch
    help: str
    short: str = ""
    only: str = ""  # the command that has it, if not both


_OPTIONS = {
    "build-options": Option("OPTIONS", "Add these to every build"),
    "check-api": Option("", "Report API calls that fail", only=WRAPPER),
    "compute-units": Option("UNITS", "Compute units that a program is told of (1)"),
    "constant-mem-size": Option("BYTES", "Constant memory that a program's launch may use (65536)"),
    "data-races": Option("", "Report data races"),
    "disable-pch": Option("", "Always so: there are no precompiled headers"),
    "dump-spir": Option("", "Not possible: use `lanewise cc --emit-llvm`"),
    "global-mem": Option("", "Print every buffer at the end", "-g", KERNEL),
    "global-mem-size": Option("BYTES", "Global memory that a program is told of (134217728)"),
    "help": Option("", "Print this", "-h"),
    "inst-counts": Option("", "Print how often each machine instruction ran"),
    "interactive": Option("", "Run in the debugger", "-i"),
    "local-mem-size": Option("BYTES", "Local memory that a program's work-group may use (32768)"),
    "log": Option("LOGFILE", "Write diagnostics there"),
    "max-errors": Option("NUM", "Print at most so many diagnostics (1000)"),
    "max-wgsize": Option("WGSIZE", "A program's largest work-group (1024)"),
    "num-threads": Option("NUM", "No effect: checks use one thread"),
    "pch-dir": Option("DIR", "No effect: there are no precompiled headers"),
    "plugins": Option("PLUGINS", "Load these Python plugins, with colons between them"),
    "quick": Option("", "Run only the first and the last work-group", "-q"),
    "uniform-writes": Option("", "With --data-races, also report writes of equal values"),
    "uninitialized": Option("", "Report uses of uninitialised values"),
    "version": Option("", "Print the version", "-v"),
}
DEVICE_LIMITS = {
    "compute-units": 1,
    "constant-mem-size": 64 << 10,
    "global-mem-size": 128 << 20,
    "local-mem-size": 32 << 10,
    "max-wgsize": 1024,
}
_NUMBERS = {"max-errors": 1000, "num-threads": 1, **DEVICE_LIMITS}
_WITHOUT_VARIABLE = ("global-mem", "help", "version")


def variable_of(name: str) -> str:
    return f"OCLGRIND_{name.upper().replace('-', '_')}"


class Settings:
    """What one command line and its environment ask for, by the options' long names."""

    def __init__(self, command: str, words: Sequence[str], environment: Mapping[str, str]) -> None:
        self.command = command
        self.target: list[str] = []  # the .sim file, or the program and its arguments
        self._options = {name: option for name, option in _OPTIONS.items() if option.only in ("", command)}
        self._flags: dict[str, str] = {}
        self._read(iter(words))
        variables = {name: variable_of(name) for name in self._options if name not in _WITHOUT_VARIABLE}
        self._values = {name: environment[each] for name, each in variables.items() if each in environment}
        self._values |= self._flags

    def is_on(self, name: str) -> bool:
        return self._values.get(name) == "1"

    def text(self, name: str) -> str:
        return self._values.get(name, "")

    def number(self, name: str) -> int:
        text = self._values.get(name, str(_NUMBERS[name])).strip()
        least = int(name != "max-errors")
        if not re.fullmatch(r"\+?[0-9]{1,18}", text) or int(text) < least:
            advice = f"Give --{name} a whole number of at least {least}, not {text[:100]!r}."
            raise EarlyExit(ABORTED, complaint=f"\nOclgrind: Invalid value for {variable_of(name)}\n{advice}")
        return int(text)

    def notices(self) -> Iterator[str]:
        """On what cannot take effect. A variable that would not change the output draws none."""
        if self.number("num-threads") > 1 and "num-threads" in self._flags:
            yield "--num-threads has no effect: checks use one thread, so that they repeat exactly."
        if "pch-dir" in self._flags:
            yield "--pch-dir has no effect: there are no precompiled headers."
        if self.is_on("dump-spir"):
            yield "--dump-spir has no effect: kernels never become SPIR. `lanewise cc --emit-llvm` writes their IR."
        for name in DEVICE_LIMITS if self.command == KERNEL else ():
            if name in self._flags:
                yield f"--{name} has no effect on a .sim file, as in Oclgrind."

    def _read(self, words: Iterator[str]) -> None:
        names = {flag: name for name, each in self._options.items() for flag in (f"--{name}", each.short) if flag}
        for word in words:
            name = names.get(word)
            if name == "help":
                raise EarlyExit(0, self._usage())
            if name == "version":
                raise EarlyExit(0, _version())
            if name:
                if (value := next(words, None) if self._options[name].value else "1") is None:
                    raise EarlyExit(FAILED, complaint=f"Missing argument to {word}")
                self._flags[name] = value
            elif word.startswith("-") and (word != "--" or self.command == KERNEL):
                raise EarlyExit(FAILED, complaint=f"Unrecognised option '{word}'")
            elif self.command == WRAPPER:
                self.target = [*[word] * (word != "--"), *words]
            elif self.target:
                raise EarlyExit(FAILED, complaint=f"Unexpected positional argument '{word}'")
            else:
                self.target = [word]
        if not self.target:
            raise EarlyExit(FAILED, self._usage())

    def _usage(self) -> str:
        rows = [
            f"  {' '.join(filter(None, [f'--{name}', each.short and f'[{each.short}]', each.value])):28} {each.help}"
            for name, each in self._options.items()
        ]
        usage = f"Usage: lanewise {self.command} [OPTIONS] {'simfile' if self.command == KERNEL else 'COMMAND'}"
        variables = f"Variables such as {variable_of('data-races')}=1 set options too."
        return "\n".join([usage, "", "Options:", *rows, "", variables])


def _version() -> str:
    from lanewise.report.document import installed_version

    return f"\nLanewise {installed_version()}, in place of Oclgrind 21.10\n"
