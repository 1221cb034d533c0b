"""Southern Islands as an `Architecture`: this module is the object."""

from lanewise.isa.si.abi import initial_registers
from lanewise.isa.si.decoder import decode
from lanewise.isa.si.registers import EXEC, LANES, SCALAR_REGISTERS, ZERO

__all__ = [
    "LANES",
    "MASK_REGISTER",
    "NAME",
    "SCALAR_REGISTERS",
    "WAVEFRONT_SIZE",
    "ZERO_REGISTER",
    "decode",
    "initial_registers",
]

NAME = "si"
MASK_REGISTER = EXEC
ZERO_REGISTER: int | None = ZERO
WAVEFRONT_SIZE = LANES
