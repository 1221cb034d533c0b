"""Fails unless Lanewise comes from this environment, with its compiled extensions."""

import sys

from lanewise import timing
from lanewise.checks import reader

if not timing.__file__.startswith(sys.prefix):
    sys.exit(f"Lanewise was imported from {timing.__file__}, which is outside {sys.prefix}.")
if not timing.is_compiled() or reader.__file__.endswith(".py"):
    sys.exit("Timing or the checks are interpreted: the package lacks its mypyc extensions.")
print(f"On the compiled path: {timing.__file__}")
