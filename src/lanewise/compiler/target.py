"""What the compiler needs to know about a device."""

from pathlib import Path

LIBRARY = Path(__file__).parent / "library"
HEADER = Path(__file__).parent / "include" / "lanewise.h"
HIP_INCLUDE = Path(__file__).parent / "hip" / "include"
DEFAULT_GROUP_SIZE = 256  # clang's bound
MAX_GROUP_SIZE = 1024
