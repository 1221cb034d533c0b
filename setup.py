"""Compiles the timing model's inner loops with mypyc. The same files also run as they are, only more slowly."""

import os
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

# These build a machine or report on it. Being interpreted, device.py is also where Ctrl-C arrives.
INTERPRETED = {"__init__.py", "device.py", "hierarchy.py", "launch.py", "occupancy.py", "policies.py"}
compiled = sorted(str(path) for path in Path("src/lanewise/timing").rglob("*.py") if path.name not in INTERPRETED)

setup(
    ext_modules=mypycify(["--follow-imports=silent", *compiled], separate=True, debug_level="0"),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
