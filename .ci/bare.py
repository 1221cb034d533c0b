"""Runs a command as on a Debian that has only what the README asks for: `uv run python .ci/bare.py pytest`.

The files of every other package are hidden, in a mount namespace that only the command sees. Nothing is removed.
It needs root, or user namespaces.
"""

import os
import stat
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

PREREQUISITES = "gcc", "libc6-dev", "python3-dev"

# $1 is a folder that holds a whiteout for each file of /usr to hide. $2 lists folders of /etc to empty.
ENTER = """
mount -t overlay bare -o "lowerdir=$1:/usr" /usr
for folder in $2; do mount -t tmpfs bare "$folder"; done
shift 2
exec "$@"
"""


def lines_of(*command: str) -> list[str]:
    return subprocess.check_output(command, text=True, errors="surrogateescape").splitlines()


def packages() -> tuple[set[str], set[str]]:
    """Those that a bare machine has, and all that this one has."""
    rows = lines_of("dpkg-query", "--show", "--showformat=${db:Status-Status} ${binary:Package} ${Priority}\n")
    installed = [row.split()[1:] for row in rows if row.startswith("installed ")]
    wanted = [*PREREQUISITES, *(name for name, *priority in installed if priority == ["required"])]
    needed = lines_of("apt-cache", "depends", "--recurse", "--installed", "--important", *wanted)
    native = lines_of("dpkg", "--print-architecture")[0]
    every = {name for name, *_ in installed}
    return {name for name in every if name.removesuffix(f":{native}") in needed}, every


def files_of(names: set[str]) -> set[str]:
    """With their folders. Debian lists some under /lib or /bin, which are links into /usr."""
    resolved = cache(os.path.realpath)
    listed = (line.rpartition("/") for line in lines_of("dpkg-query", "--listfiles", *names) if line.startswith("/"))
    return {f"{resolved(folder or '/').rstrip('/')}/{name}" for folder, _, name in listed}


def to_hide() -> list[Path]:
    """The outermost files and folders that only other packages have."""
    bare, every = packages()
    hidden = files_of(every) - files_of(bare)
    return [Path(path) for path in hidden if path.rpartition("/")[0] not in hidden]


def main(command: list[str]) -> int:
    hidden = to_hide()
    with TemporaryDirectory() as scratch:
        (mask := Path(scratch, "usr")).mkdir()
        for whiteout in (mask / path.relative_to("/usr") for path in hidden if path.is_relative_to("/usr")):
            whiteout.parent.mkdir(parents=True, exist_ok=True)
            os.mknod(whiteout, stat.S_IFCHR, os.makedev(0, 0))
        settings = " ".join(str(path) for path in hidden if path.parent == Path("/etc") and path.is_dir())
        environment = {name: value for name, value in os.environ.items() if name != "CI"}
        environment["PATH"] = f"{sys.prefix}/bin:/usr/bin:/bin"
        unshare = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
        return subprocess.call([*unshare, "sh", "-ec", ENTER, "sh", mask, settings, *command], env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
