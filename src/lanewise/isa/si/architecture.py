"""Southern Islands as an `Architecture`: this module is the object."""

from lanewise.isa.si.abi import initial_registers
from lanewise.isa.si.decoder import decode
from lanewise.isa.si.registers import EXEC, LANES, SCALAR_REGISTERS

__all__ = ["LANES", "MASK_REGISTER", "NAME", "SCALAR_REGISTERS", "WAVEFRONT_SIZE", "decode", "initial_registers"]

NAME = "si"
MASK_REGISTER = EXEC
WAVEFRONT_SIZE = LANES
