"""Fails unless Lanewise comes from this environment, with its compiled extensions."""

import sys

from lanewise import timing

if not timing.__file__.startswith(sys.prefix):
    sys.exit(f"Lanewise was imported from {timing.__file__}, which is outside {sys.prefix}.")
if not timing.is_compiled():
    sys.exit("The timing model is interpreted: the package lacks its mypyc extensions.")
print(f"On the compiled path: {timing.__file__}")
