"""What a kernel's descriptor may ask to start with, beyond what our own compiler does."""

import numpy as np
import pytest

import lanewise

# Older compilers start such a kernel with a trap, for firmware that cannot preload.
KERNEL = """
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.p2align 8
.type k,@function
k:
  s_trap 2
  .fill 63, 4, 0xbf800000
  s_load_dwordx2 s[8:9], s[0:1], 0x40
  s_waitcnt 0
  v_mov_b32 v4, 0
  v_mov_b32 v0, s6
  v_mov_b32 v1, s7
  v_mov_b32 v2, s8
  v_mov_b32 v3, s9
  global_store_dwordx4 v4, v[0:3], s[4:5]
  s_mov_b64 s[8:9], src_shared_base
  s_mov_b64 s[10:11], src_private_base
  v_mov_b32 v0, s9
  v_mov_b32 v1, s11
  global_store_dwordx2 v4, v[0:1], s[4:5] offset:16
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_queue_ptr 1
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_user_sgpr_kernarg_preload_length 3
  .amdhsa_user_sgpr_kernarg_preload_offset 2
  .amdhsa_kernarg_size 20
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .kernarg_segment_size: 20, .kernarg_segment_align: 8, .group_segment_fixed_size: 0,
     .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 16, .vgpr_count: 8,
     .max_flat_workgroup_size: 64,
     .args: [{.value_kind: by_value, .offset: 0, .size: 4}, {.value_kind: global_buffer, .offset: 8, .size: 8},
             {.value_kind: by_value, .offset: 16, .size: 4}]}
.end_amdgpu_metadata
"""


@pytest.mark.parametrize("launch", [lanewise.run, lanewise.time])
def test_arguments_are_preloaded_and_the_queue_has_the_apertures(launch, tmp_path):
    (path := tmp_path / "k.s").write_text(KERNEL)
    launch(lanewise.compile(path)["k"], 1, 1, np.int32(5), out := np.zeros(6, np.int32), np.int32(77))
    preloaded, group, *apertures = out.tolist()
    assert (preloaded, group) == (77, 0)
    assert apertures[:2] == apertures[2:] and all(apertures)
