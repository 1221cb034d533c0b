"""Every instruction, declared once. `lanewise.gpus.amd.si.table` says how to read a declaration."""

from lanewise.gpus.amd.si.instructions import (  # noqa: F401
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
