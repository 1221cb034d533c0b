"""Southern Islands, as LLVM knows it."""

import re

from lanewise.gpus.amd.target import FAULTS, AmdTarget


class _Target(AmdTarget, frozen=True, kw_only=True):
    def for_assembler(self, assembly: bytes) -> bytes:
        """LLVM pads this count to match a low occupancy, past the 100 that its assembler takes. Both round to 104."""
        return re.sub(rb"(\.amdhsa_next_free_sgpr) 10[1-4]\b", rb"\1 100", assembly)


TARGET = _Target(
    title="Southern Islands",
    processor="gfx600",
    processor_family=("gfx600", "gfx601", "gfx602", "tahiti", "pitcairn", "verde", "oland", "hainan"),
    machines=(0x20, 0x21, 0x3A),
    extensions=(
        "cl_khr_3d_image_writes",
        "cl_khr_byte_addressable_store",
        "cl_khr_fp64",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_int64_base_atomics",
        "cl_khr_int64_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
        "cl_clang_storage_class_specifiers",
        "__opencl_c_3d_image_writes",
        "__opencl_c_atomic_order_acq_rel",
        "__opencl_c_atomic_order_seq_cst",
        "__opencl_c_fp64",
        "__opencl_c_images",
        "__opencl_c_int64",
    ),
    flags=("-fdenormal-fp-math-f32=preserve-sign,preserve-sign",),
    function_attributes=('"denormal-fp-math-f32"="preserve-sign,preserve-sign"',),
    faults=FAULTS._replace(generic_accesses=True),  # Later generations have flat instructions.
)
