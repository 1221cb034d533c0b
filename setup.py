"""Compiles the inner loops of timing and checks with mypyc. The same files also run as they are, only more slowly."""

import os
import re
from compileall import compile_dir
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

MORE_INLINING = (
    "--param=max-inline-insns-auto=200",
    "--param=inline-unit-growth=100",
    "--param=large-function-growth=400",
)


def hot_modules(*packages: str) -> list[str]:
    """Those that declare native integers. The others build a machine or report on it, and are where Ctrl-C arrives."""
    paths = sorted(path for package in packages for path in Path("src/lanewise", package).rglob("*.py"))
    return [str(path) for path in paths if re.search(r": i64\b|\bmypyc_attr\b", path.read_text(encoding="utf-8"))]


# One library for a package builds in a third of the time, and lets mypyc prove that attributes are always set.
# -O3 takes longer and runs no faster. MYPYC_OPT_LEVEL=0 builds in a third of the time, where speed does not matter.
extensions = [
    extension
    for package, *others in (("timing", "sampling"), ("checks",))
    for extension in mypycify(
        ["--config-file=mypyc.ini", *hot_modules(package, *others)],
        group_name=f"lanewise.{package}.compiled",
        target_dir=f"build/{package}",
        opt_level=os.environ.get("MYPYC_OPT_LEVEL", "2"),
        debug_level="0",
    )
]
# Error paths make mypyc's small functions look too large for gcc to inline. Doing so takes a sixth off timing the CPU.
for extension in extensions:
    if extension.name.startswith("lanewise.timing."):
        extension.extra_compile_args = [*extension.extra_compile_args, *MORE_INLINING]
# Installers byte-compile everything but an editable checkout, which would start slowly wherever Python may not do so.
compile_dir("src", quiet=1)
setup(ext_modules=extensions, options={"build_ext": {"parallel": 2}})
