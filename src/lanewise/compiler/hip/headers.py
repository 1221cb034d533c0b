"""Where HIP's headers lie, and whose a header is."""

import os
from functools import cache as once
from pathlib import Path

from lanewise.compiler.fingerprint import ZIG
from lanewise.compiler.target import HEADER, HIP_INCLUDE

RESOURCES = ZIG.with_name("lib")  # Clang's own headers are in its include folder.
SEARCHED = (HIP_INCLUDE / "wrappers", HIP_INCLUDE, HEADER.parent)


@once
def is_ours(path: str) -> bool:
    """Or clang's. A build may have reached it through a link."""
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in (*SEARCHED, RESOURCES))
