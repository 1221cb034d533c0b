// Barriers and fences.
#pragma once

#include <hip/device/amd.h>

__LANEWISE_DEVICE void __syncthreads() { __lanewise::block_barrier(__lanewise::all_fences); }
