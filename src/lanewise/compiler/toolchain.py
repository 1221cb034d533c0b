"""Runs the clang and lld that the ziglang wheel bundles."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lanewise.compiler.fingerprint import ZIG
from lanewise.errors import BuildError

MAX_SECONDS = 300
MAX_MEMORY_BYTES = 4 << 30
MAX_FILE_BYTES = 512 << 20
_MAX_LOG_CHARACTERS = 64 << 10
_NOISE = re.compile(
    r"^(PLEASE submit a bug report|Stack dump:)(?s:.*)"
    r"|^warning: Linking two modules of different target triples: .* is 'amdgcn-.*\n+"  # libclc spells it otherwise
    r"| \(\) exceeds limit \(\) in ''$",  # clang fills its own template in a second time
    re.MULTILINE,
)
_MACHINE_IR = re.compile(rb"^# \*\*\* IR Dump .*?^# End machine code[^\n]*\n\n", re.MULTILINE | re.DOTALL)


class Workshop:
    """The temporary files and the log of one build."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name
        self.log = ""
        self.machine_ir: list[bytes] = []  # of each function that the last tool was asked to print
        self._shown_as: dict[str, str] = {}

    def file(self, name: str, content: bytes, shown_as: str = "") -> str:
        """The path of a new file. The log calls it by the program's name, unless told otherwise."""
        path = self.folder / name
        path.write_bytes(content)
        self._shown_as[str(path)] = shown_as or self.name
        return str(path)

    def clang(self, *arguments: str, failure: str) -> bytes:
        """Calls the compiler proper: the driver would add defaults and files from the user's environment."""
        return self.run("clang", "-cc1", "-disable-free", "-ferror-limit", "20", *arguments, failure=failure)

    def run(self, *arguments: str, failure: str) -> bytes:
        """The file that the tool makes. `failure` completes a sentence that starts with the program's name."""
        output = self.folder / "output"
        # The shell sets the limits because Python's own way, preexec_fn, is unsafe in a program with threads.
        limits = f"ulimit -c 0; ulimit -v {MAX_MEMORY_BYTES >> 10}; ulimit -f {MAX_FILE_BYTES >> 9}"
        command = [
            "/bin/sh",
            "-c",
            f'{{ {limits}; }} 2>/dev/null; exec "$@"',
            "sh",
            str(ZIG),
            *arguments,
            "-o",
            str(output),
        ]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=MAX_SECONDS)
        except subprocess.TimeoutExpired:
            raise BuildError(f"{self.name}: takes over {MAX_SECONDS} s to build. Make it smaller.") from None
        self.machine_ir = _MACHINE_IR.findall(done.stderr)
        log = _NOISE.sub("", _MACHINE_IR.sub(b"", done.stderr)[:_MAX_LOG_CHARACTERS].decode(errors="replace"))
        for path, shown in self._shown_as.items():
            log = log.replace(path, shown)
        self.log += log
        if done.returncode < 0:
            failure += (
                f" The compiler crashed, or needed over {MAX_MEMORY_BYTES >> 30} GiB of memory"
                f" or {MAX_FILE_BYTES >> 20} MiB of output. Simplify the program, or try another -O level."
            )
        if done.returncode or not output.exists():
            raise BuildError(f"{self.name}: {failure}", self.log)
        made = output.read_bytes()
        output.unlink()
        return made


@contextmanager
def workshop(name: str) -> Iterator[Workshop]:
    try:
        with TemporaryDirectory(prefix="lanewise-") as folder:
            yield Workshop(Path(folder), name)
    except OSError as error:
        raise BuildError(f"{name}: cannot be built: {error.strerror}. Check the temporary folder (TMPDIR).") from None
