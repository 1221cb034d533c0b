"""What AMD's instructions do, whichever numbers a generation gives them. `meaning.py` says how to read one."""

from lanewise.gpus.amd.meaning import MEANINGS
from lanewise.gpus.amd.meanings import (  # noqa: F401  (These fill the table.)
    buffer,
    compare,
    control,
    convert,
    division,
    local,
    scalar,
    scalar_bits,
    scalar_memory,
    vector_float,
    vector_integer,
)

__all__ = ["MEANINGS"]
