"""Runs the clang and lld that the ziglang wheel bundles."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory

from lanewise.compiler.fingerprint import ZIG
from lanewise.model.errors import BuildError

MAX_SECONDS = 300
MAX_MEMORY_BYTES = 4 << 30
MAX_FILE_BYTES = 512 << 20
_MAX_LOG_CHARACTERS = 64 << 10
_NOISE = re.compile(
    r"^(PLEASE submit a bug report|Stack dump:)(?s:.*)"
    r"|^warning: Linking two modules of different target triples: .*\n+"  # libclc spells it otherwise
    r"| \(\) exceeds limit \(\) in ''$",  # clang fills its own template in a second time
    re.MULTILINE,
)
_OWN_MACROS = re.compile(r"^.*: note: expanded from macro '__LANEWISE_\w+'\n(?: +\d* \|.*\n)*", re.MULTILINE)
_PRINTED_MACHINE_IR = re.compile(r"^# \*\*\* IR Dump .*?^# End machine code[^\n]*\n\n", re.MULTILINE | re.DOTALL)
_PRINTED_IR = re.compile(r"^\*\*\* IR Dump .*?^\}\n", re.MULTILINE | re.DOTALL)
_OWN_FAULT = re.compile(r"error in backend|LLVM ERROR|illegal \w+ to \w+ copy|ran out of registers")
# The shell sets the limits because Python's own way, preexec_fn, is unsafe in a program with threads. Its standard
# input ends when Lanewise does, however that comes about, and it then ends the tool.
_SUPERVISOR = f"""
exec 3<&0 4>&2 2>/dev/null
ulimit -c 0; ulimit -v {MAX_MEMORY_BYTES >> 10}; ulimit -f {MAX_FILE_BYTES >> 9}
"$@" 2>&4 3<&- & tool=$!
{{ read -r _; rm -rf "$0"; kill -KILL $tool; }} <&3 4>&- & watcher=$!
wait $tool; status=$?
kill -KILL $watcher; wait
exit $status
"""
_KILLED = 128  # and a signal's number, as a shell's status


class CrashError(BuildError):
    """The fault is the compiler's, and not the program's."""


class Workshop:
    """The temporary files and the log of one build."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name
        self.log = ""
        self.notice = ""  # what the user must hear even if the build works
        self.printed_ir: list[str] = []  # of each function that the last tool was asked to print
        self.printed_machine_ir: list[str] = []
        self._shown_as: dict[str, str] = {}

    def file(self, name: str, content: bytes, shown_as: str = "") -> str:
        """The path of a new file. The log calls it by the program's name, unless told otherwise."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._shown_as[str(path)] = shown_as or self.name
        return str(path)

    def clang(self, *arguments: str, failure: str) -> bytes:
        """Calls the compiler proper: the driver would add defaults and files from the user's environment."""
        return self.run("clang", "-cc1", "-disable-free", "-ferror-limit", "20", *arguments, failure=failure)

    def run(self, *arguments: str, failure: str, working_folder: Path | None = None) -> bytes:
        """The file that the tool makes. `failure` completes a sentence that starts with the program's name."""
        output = self.folder / "output"
        command = ["/bin/sh", "-c", _SUPERVISOR, str(self.folder), str(ZIG), *arguments, "-o", str(output)]
        watched, held = os.pipe()
        try:
            done = subprocess.run(
                command, stdin=watched, stdout=DEVNULL, stderr=PIPE, cwd=working_folder, timeout=MAX_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise BuildError(f"{self.name}: takes over {MAX_SECONDS} s to build. Make it smaller.") from None
        finally:
            os.close(watched)
            os.close(held)
        said = done.stderr.decode(errors="replace")
        self.printed_machine_ir, said = _PRINTED_MACHINE_IR.findall(said), _PRINTED_MACHINE_IR.sub("", said)
        self.printed_ir, said = _PRINTED_IR.findall(said), _PRINTED_IR.sub("", said)
        log = _NOISE.sub("", _OWN_MACROS.sub("", said[: 16 * _MAX_LOG_CHARACTERS])[:_MAX_LOG_CHARACTERS])
        for path, shown in self._shown_as.items():
            log = log.replace(path, shown)
        self.log += log
        if done.returncode in (-signal.SIGKILL, _KILLED + signal.SIGKILL):  # A simpler build would stay in the cache.
            raise BuildError(f"{self.name}: the compiler was killed, perhaps for lack of free memory. Try again.")
        if not 0 <= done.returncode <= _KILLED or (done.returncode and _OWN_FAULT.search(log)):
            raise CrashError(
                f"{self.name}: {failure} The compiler crashed, or needed over {MAX_MEMORY_BYTES >> 30} GiB of memory"
                f" or {MAX_FILE_BYTES >> 20} MiB of output. Simplify the program.",
                self.log,
            )
        if done.returncode or not output.exists():
            raise BuildError(f"{self.name}: {failure}", self.log)
        made = output.read_bytes()
        output.unlink()
        return made


def llvm_options(*options: str) -> list[str]:
    """As clang takes them."""
    return [word for option in options for word in ("-mllvm", option)]


@contextmanager
def workshop(name: str) -> Iterator[Workshop]:
    try:
        with TemporaryDirectory(prefix="lanewise-") as folder:
            yield Workshop(Path(folder), name)
    except OSError as error:
        raise BuildError(f"{name}: cannot be built: {error.strerror}. Check the temporary folder (TMPDIR).") from None
