"""Builds the library that a program loads to reach the runtime."""

import platform
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from lanewise.compiler.sections import c_string
from lanewise.hosts.transport import protocol
from lanewise.model import cache
from lanewise.model.errors import InputError
from lanewise.model.text import an

SOCKET_VARIABLE = "LANEWISE_SOCKET"
_HERE = Path(__file__).parent
_SHARED = _HERE / "forwarding.h", _HERE / "watching.h"


def library_of(
    api: protocol.ApiName,
    title: str,
    source: Path,
    inputs: Iterable[Path],
    generate: Callable[[], Mapping[str, str]],
    soname: str = "",
) -> bytes:
    """`generate` makes the source's other files from the `inputs`, and one called `versions` for the linker."""
    if sys.platform != "linux" or sys.maxsize < 1 << 32:
        raise InputError(f"{title} programs run only on 64-bit Linux. Here, use a .sim file or the Python interface.")
    files = {path.name: path.read_text() for path in (source, *_SHARED)} | {"api.h": _constants(api, title)}
    key = cache.key(platform.machine(), soname, *files.values(), *map(Path.read_bytes, (Path(__file__), *inputs)))
    return cache.kept(key, lambda: _build(title, source.name, {**files, **generate()}, soname))


def link_to(library: Path, *aliases: str) -> None:
    for alias in map(library.with_name, aliases):
        with suppress(FileExistsError):
            alias.symlink_to(library.name)


def _build(title: str, source: str, files: Mapping[str, str], soname: str) -> bytes:
    from lanewise.compiler.toolchain import workshop

    with workshop(f"the {title} library") as shop:
        paths = {name: shop.file(name, text.encode(), name) for name, text in files.items()}

        def compiled(name: str, source: str) -> str:
            flags = "-triple", f"{platform.machine()}-linux-gnu", "-O1", "-mrelocation-model", "pic", "-pic-level", "2"
            made = shop.clang(*flags, "-funwind-tables=2", "-emit-obj", "-w", source, failure="does not compile.")
            return shop.file(name, made)

        def linked(*arguments: str) -> bytes:
            return shop.run("ld.lld", "-shared", "--threads=1", *arguments, failure="does not link.")

        # Linking to an empty stand-in records the dependency. Before glibc 2.34, threads are not in libc itself.
        threads = linked("-soname=libpthread.so.0", compiled("empty.o", shop.file("empty.c", b"")))
        return linked(
            *("-Bsymbolic", "-z", "nodelete", "--eh-frame-hdr", f"--version-script={paths['versions']}"),
            *[f"-soname={soname}"] * bool(soname),
            compiled("forwarder.o", paths[source]),
            shop.file("threads.so", threads),
        )


def _constants(api: protocol.ApiName, title: str) -> str:
    start = shlex.join([sys.executable, "-P", "-m", "lanewise", "icd", "--serve"])
    members = *protocol.Request, *protocol.Notice, *protocol.Operation, *protocol.Use
    names = "SYSTEM_CALL", "MAX_ARGUMENTS", "ENCLOSURES", "ENCLOSURE_BYTES", "ROOT_HANDLES"
    constants = {
        **{member.name: member.value for member in members},
        **{name: getattr(protocol, name) for name in names},
        "API": api.value,
        "TITLE": f'"{title}"',
        "A_TITLE": f'"{an(title)}"',
        "SOCKET_VARIABLE": c_string(SOCKET_VARIABLE.encode()),
        "START_COMMAND": c_string(f"unset PYTHONHOME PYTHONPATH; {start}".encode(errors="surrogateescape")),
    }
    return "".join(f"#define {name} {value}\n" for name, value in constants.items())
