"""Southern Islands as an `Architecture`: this module is the object."""

from lanewise.gpus.amd.si.start import initial_registers
from lanewise.gpus.amd.decoder import decode
from lanewise.gpus.amd.registers import EXEC, LANES, SCALAR_REGISTERS

__all__ = ["LANES", "MASK_REGISTER", "NAME", "SCALAR_REGISTERS", "WAVEFRONT_SIZE", "decode", "initial_registers"]

NAME = "si"
MASK_REGISTER = EXEC
ZERO_REGISTER: int | None = ZERO
WAVEFRONT_SIZE = LANES
