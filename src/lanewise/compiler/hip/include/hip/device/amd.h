// All that the device headers ask of the processor.
#pragma once

#include <hip/host_defines.h>

namespace __lanewise {

constexpr int warp_size = __AMDGCN_WAVEFRONT_SIZE__;

#ifdef __GFX6__
#define __LANEWISE_ACROSS_LANES \
    __attribute__((error("shuffles, reductions and barriers that count need a later GPU, such as --machine mi300x")))
#else
#define __LANEWISE_ACROSS_LANES
#endif

typedef unsigned long long Lanes; // a bit for each thread of a warp

__LANEWISE_DEVICE unsigned lane()
{
    unsigned low = __builtin_amdgcn_mbcnt_lo(-1, 0);
    return warp_size == 32 ? low : __builtin_amdgcn_mbcnt_hi(-1, low);
}

__LANEWISE_DEVICE Lanes ballot(bool holds) { return __builtin_amdgcn_ballot_w64(holds); }

// Every thread names the same lane.
__LANEWISE_DEVICE unsigned word_of_one_lane(unsigned word, unsigned lane)
{
    return __builtin_amdgcn_readlane(word, lane);
}

__LANEWISE_DEVICE void warp_barrier()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__LANEWISE_DEVICE void fence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__LANEWISE_DEVICE void fence_device() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__LANEWISE_DEVICE void fence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

__LANEWISE_DEVICE void pause() { __builtin_amdgcn_s_sleep(1); }

#define __LANEWISE_WRAPPING_STEP(direction, address, limit, scope) \
    __builtin_amdgcn_atomic_##direction##32(address, limit, __ATOMIC_RELAXED, scope)
#define __LANEWISE_DEVICE_SCOPE_NAME "agent"
#define __LANEWISE_SYSTEM_SCOPE_NAME ""

// Before a block whose atomics must work on any memory, even if that takes a loop of compare-and-swap.
#define __LANEWISE_ON_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#define __LANEWISE_BY_HARDWARE [[clang::atomic(no_fine_grained_memory, no_remote_memory, ignore_denormal_mode)]]
#ifdef __AMDGCN_UNSAFE_FP_ATOMICS__
#define __LANEWISE_AS_FLOATS_NEED __LANEWISE_BY_HARDWARE
#else
#define __LANEWISE_AS_FLOATS_NEED __LANEWISE_ON_ANY_MEMORY
#endif

// The simulated real-time counter runs at the shader's clock. RDNA3's cycle counter has only 20 bits.
__LANEWISE_DEVICE long long cycles()
{
#ifdef __GFX11__
    return __builtin_readsteadycounter();
#else
    return __builtin_readcyclecounter();
#endif
}

// gpus/amd/probes.py reads these registers. So an assertion costs its kernel neither a call nor a buffer.
[[noreturn]] __LANEWISE_DEVICE void fail(const char *assertion, const char *file, unsigned line, const char *function)
{
#ifdef __HIP_DEVICE_COMPILE__
    // The assembly itself reads the first lane, because unoptimised code has every variable in a vector register.
#define __LANEWISE_HALVES(pointer) "v"((unsigned)(size_t)pointer), "v"((unsigned)((size_t)pointer >> 32))
    __asm__ volatile("v_readfirstlane_b32 s8, %0\nv_readfirstlane_b32 s9, %1\nv_readfirstlane_b32 s10, %2\n"
                     "v_readfirstlane_b32 s11, %3\nv_readfirstlane_b32 s12, %4\nv_readfirstlane_b32 s13, %5\n"
                     "v_readfirstlane_b32 s14, %6\ns_trap 4" ::__LANEWISE_HALVES(assertion),
                     __LANEWISE_HALVES(file), __LANEWISE_HALVES(function), "v"(line)
                     : "s8", "s9", "s10", "s11", "s12", "s13", "s14");
#undef __LANEWISE_HALVES
#endif
    __builtin_trap();
}

} // namespace __lanewise
