"""Southern Islands, put together."""

from pathlib import Path

from lanewise.gpus.amd import probes, registers
from lanewise.gpus.amd.decoder import Decoder
from lanewise.gpus.amd.hsa import Hsa
from lanewise.gpus.amd.meanings import MEANINGS
from lanewise.gpus.amd.si.core import core_of
from lanewise.gpus.amd.si.encodings import ENCODINGS
from lanewise.gpus.amd.si.opcodes import GDS_ONLY, NUMBERS, PROMOTED
from lanewise.gpus.amd.si.start import initial_registers
from lanewise.gpus.amd.si.target import TARGET
from lanewise.gpus.architecture import Architecture, Register, RegisterNames
from lanewise.gpus.family import Family
from lanewise.gpus.vocabulary import Vocabulary

_TITLE = "Southern Islands"
_SPECIAL_REGISTERS = {
    "exec": Register(registers.EXEC, size=8),
    "vcc": Register(registers.VCC, size=8),
    "scc": Register(registers.SCC),
    "m0": Register(registers.M0),
}

DECODER = Decoder(_TITLE, ENCODINGS, NUMBERS, PROMOTED, GDS_ONLY, MEANINGS)
ARCHITECTURE = Architecture(
    name="si",
    folder=Path(__file__).parents[1],
    lanes=registers.LANES,
    wavefront_size=registers.LANES,
    scalar_registers=registers.SCALAR_REGISTERS,
    mask_register=registers.EXEC,
    zero_register=registers.ZERO,
    decode=DECODER.decode,
    initial_registers=initial_registers,
    register_names=RegisterNames(_SPECIAL_REGISTERS, "v", "s", registers.GENERAL_SCALARS),
    probe_in=probes.probe_in,
    starts_statement=probes.starts_statement,
)
FAMILY = Family(_TITLE, DECODER.decode, lambda _: ARCHITECTURE, Hsa, core_of, Vocabulary(), TARGET)
