"""An `Architecture` from a generation's decoder."""

from functools import partial
from pathlib import Path

from lanewise.gpus.amd import probes, registers
from lanewise.gpus.amd.decoder import Decoder
from lanewise.gpus.amd.start import initial_registers
from lanewise.gpus.architecture import Architecture, Register, RegisterNames


def architecture_of(decoder: Decoder) -> Architecture:
    generation = decoder.generation
    special = {
        "exec": Register(registers.EXEC, size=4 * generation.mask_words, is_mask=True),
        "vcc": Register(registers.VCC, size=4 * generation.mask_words, is_mask=True),
        "scc": Register(registers.SCC),
        "m0": Register(registers.M0),
    }
    store_wait = "s_waitcnt_vscnt" if generation.is_rdna else "s_waitcnt" if generation.is_first else ""
    return Architecture(
        name=f"{generation.title} {generation.lanes}",
        folder=Path(__file__).parent,
        lanes=generation.lanes,
        wavefront_size=generation.lanes,
        scalar_registers=registers.SCALAR_REGISTERS,
        mask_register=registers.EXEC,
        zero_register=registers.ZERO,
        decode=decoder.decode,
        initial_registers=partial(initial_registers, generation),
        register_names=RegisterNames(
            special, "v", "s", generation.general_scalars, second_file=("a", registers.FIRST_ACCUMULATOR)
        ),
        probe_in=probes.probe_in,
        assertion_at=probes.assertion_at,
        starts_statement=probes.starts_statement,
        awaits_stores=(lambda operation: operation.mnemonic == store_wait) if store_wait else None,
    )
