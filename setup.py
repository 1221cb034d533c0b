"""Compiles the timing model's inner loops with mypyc. The same files also run as they are, only more slowly."""

from compileall import compile_dir
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

# These build a machine or report on it. Being interpreted, device.py is also where Ctrl-C arrives.
INTERPRETED = {"__init__.py", "device.py", "hierarchy.py", "launch.py", "occupancy.py", "policies.py"}
compiled = sorted(str(path) for path in Path("src/lanewise/timing").rglob("*.py") if path.name not in INTERPRETED)

# One library for all modules builds in a third of the time, and lets mypyc prove that attributes are always set.
# -O3 takes longer and runs no faster.
extensions = mypycify(
    ["--follow-imports=silent", *compiled], group_name="lanewise.timing.compiled", opt_level="2", debug_level="0"
)
# Installers byte-compile everything but an editable checkout, which would start slowly wherever Python may not do so.
compile_dir("src", quiet=1)
setup(ext_modules=extensions)
