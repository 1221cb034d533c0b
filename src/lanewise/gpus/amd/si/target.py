"""Southern Islands, as LLVM knows it."""

from pathlib import Path

from lanewise.gpus.target import Target

TAHITI = Target(
    library=Path(__file__).parents[1] / "library",
    triple="amdgcn-amd-amdhsa",
    processor="gfx600",
    processor_family=("gfx600", "gfx601", "gfx602", "tahiti", "pitcairn", "verde", "oland", "hainan"),
    data_layout=(
        "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48"
        "-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
        "-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
    ),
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
    flags=(
        "-mcode-object-version=5",
        "-fdenormal-fp-math-f32=preserve-sign,preserve-sign",
        *(
            "-mrelocation-model",
            "pic",
            "-pic-level",
            "2",
            "-fvisibility=hidden",
            "-fapply-global-visibility-to-externs",
        ),
    ),
)
