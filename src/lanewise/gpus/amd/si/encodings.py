"""The encodings of Southern Islands. A field is its lowest bit and its width."""

from lanewise.gpus.amd import layouts
from lanewise.gpus.amd.encoding import Encoding

_SDST = {"sdst": (16, 7)}
_SCALAR_SOURCES = {"src0": (0, 8), "src1": (8, 8)}
_SIMM16 = {"simm16": (0, 16)}
_VECTOR_SOURCES = {"src0": (0, 9), "vsrc1": (9, 8)}
_SMRD = {"op": (22, 5), "sdst": (15, 7), "sbase": (9, 6), "imm": (8, 1), "offset": (0, 8)}
_VOP3 = {
    **{"op": (17, 9), "vdst": (0, 8), "sdst": (0, 7), "carry": (8, 7), "clamp": (11, 1), "omod": (59, 2)},
    **{f"src{n}": (32 + 9 * n, 9) for n in range(3)},
    **{f"abs{n}": (8 + n, 1) for n in range(3)},
    **{f"neg{n}": (61 + n, 1) for n in range(3)},
}
_DS = {
    **{"op": (18, 8), "gds": (17, 1), "offset": (0, 16), "offset0": (0, 8), "offset1": (8, 8)},
    **{"addr": (32, 8), "data0": (40, 8), "data1": (48, 8), "vdst": (56, 8)},
}
_BUFFER = {
    **{"offset": (0, 12), "offen": (12, 1), "idxen": (13, 1), "glc": (14, 1), "addr64": (15, 1)},
    **{"vaddr": (32, 8), "vdata": (40, 8), "srsrc": (48, 5), "slc": (54, 1), "tfe": (55, 1), "soffset": (56, 8)},
}

ENCODINGS = (  # a longer prefix comes before a shorter one that it starts with
    Encoding("SOP1", "101111101", 4, layouts.scalar_alu, {"op": (8, 8), **_SDST, "src0": (0, 8)}),
    Encoding("SOPC", "101111110", 4, layouts.scalar_alu, {"op": (16, 7), **_SCALAR_SOURCES}),
    Encoding("SOPP", "101111111", 4, layouts.program_control, {"op": (16, 7), **_SIMM16}),
    Encoding("SOPK", "1011", 4, layouts.scalar_constant, {"op": (23, 5), **_SDST, **_SIMM16}),
    Encoding("SOP2", "10", 4, layouts.scalar_alu, {"op": (23, 7), **_SDST, **_SCALAR_SOURCES}),
    Encoding("SMRD", "11000", 4, layouts.scalar_memory, _SMRD),
    Encoding("VOP1", "0111111", 4, layouts.vector_short, {"op": (9, 8), "vdst": (17, 8), "src0": (0, 9)}),
    Encoding("VOPC", "0111110", 4, layouts.vector_short, {"op": (17, 8), **_VECTOR_SOURCES}),
    Encoding("VOP2", "0", 4, layouts.vector_short, {"op": (25, 6), "vdst": (17, 8), **_VECTOR_SOURCES}),
    Encoding("VOP3", "110100", 8, layouts.vector_long, _VOP3),
    Encoding("DS", "110110", 8, layouts.local_memory, _DS),
    Encoding("MUBUF", "111000", 8, layouts.buffer_memory, {"op": (18, 7), "lds": (16, 1), **_BUFFER}),
    Encoding("MTBUF", "111010", 8, layouts.buffer_memory, {"op": (16, 3), "format": (19, 7), **_BUFFER}),
    Encoding("interpolation", "110010", 4),
    Encoding("image", "111100", 8),
    Encoding("export", "111110", 8),
)
