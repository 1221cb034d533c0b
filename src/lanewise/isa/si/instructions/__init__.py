"""Every instruction, declared once. `lanewise.isa.si.table` says how to read a declaration."""

from lanewise.isa.si.instructions import (  # noqa: F401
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
