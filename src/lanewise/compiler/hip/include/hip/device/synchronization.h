// Barriers and fences.
#pragma once

#include <hip/device/indices.h>

__LANEWISE_DEVICE void __syncthreads() { __lanewise::block_barrier(__lanewise::all_fences); }

__LANEWISE_DEVICE int __syncthreads_count(int predicate)
{
    __syncthreads(); // The sum's own barriers order only shared memory.
    return __lanewise::block_sum(predicate != 0);
}

__LANEWISE_DEVICE int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
__LANEWISE_DEVICE int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }

__LANEWISE_DEVICE void __threadfence_block() { __lanewise::fence_block(); }
__LANEWISE_DEVICE void __threadfence() { __lanewise::fence_device(); }
__LANEWISE_DEVICE void __threadfence_system() { __lanewise::fence_system(); }
