"""Builds the C programs beside this file, once for a test process."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

import ziglang

from tests import outside

SOURCES = Path(__file__).with_name("programs")
NATIVE = {
    "glibc": ["gcc"],
    "glibc-static": ["gcc", "-static"],
    "i386": ["gcc", "-m32"],
    "i386-static": ["gcc", "-m32", "-static"],
    "musl": ["musl-gcc"],
    "musl-static": ["musl-gcc", "-static"],
}
CROSS = {"arm": "arm-linux-gnueabihf", "mips": "mips-linux-gnu", "mipsel": "mipsel-linux-gnu"}

_folder = tempfile.TemporaryDirectory(prefix="lanewise-guests-")


@cache
def built(name, toolchain="musl-static", *flags):
    source, program = SOURCES / f"{name}.c", Path(_folder.name, toolchain, name)
    program.parent.mkdir(exist_ok=True)
    if toolchain in CROSS:
        _cross_compile(source, program, CROSS[toolchain])
    else:
        compiler, *options = NATIVE[toolchain]
        if "-m32" in options:
            outside.file("/usr/lib32/libc.a")
        subprocess.run([outside.program(compiler), *options, "-w", source, "-o", program, *flags], check=True)
    return program


def _cross_compile(source, program, triple):
    """With our own clang and lld, and Debian's libc6-dev-*-cross and libgcc-*-dev-*-cross."""
    zig, libc = Path(ziglang.__file__).with_name("zig"), outside.file(f"/usr/{triple}/lib/libc.a").parent
    gcc = max(outside.file(f"/usr/lib/gcc-cross/{triple}").iterdir())
    includes = [zig.parent / "lib/include", libc.parent / "include"]
    processor = "-march=armv7-a" if triple.startswith("arm") else "-march=mips32r2"
    compile_ = [
        "clang",
        "-target",
        triple,
        processor,
        "-nostdinc",
        *(f"-isystem{each}" for each in includes),
        "-w",
        "-c",
    ]
    subprocess.run([zig, *compile_, source, "-o", f"{program}.o"], check=True)
    libraries = ["--start-group", libc / "libc.a", gcc / "libgcc.a", gcc / "libgcc_eh.a", "--end-group"]
    objects = [libc / "crt1.o", libc / "crti.o", gcc / "crtbeginT.o", f"{program}.o", *libraries, gcc / "crtend.o"]
    link = ["ld.lld", "-static", "--eh-frame-hdr", "-zexecstack", *objects, libc / "crtn.o", "-o", program]
    subprocess.run([zig, *link], check=True)
