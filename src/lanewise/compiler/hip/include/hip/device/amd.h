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

__LANEWISE_DEVICE unsigned long long of_first_thread(const void *pointer)
{
    unsigned long long address = (unsigned long long)pointer;
    unsigned low = __builtin_amdgcn_readfirstlane((unsigned)address);
    return low | (unsigned long long)__builtin_amdgcn_readfirstlane((unsigned)(address >> 32)) << 32;
}

// gpus/amd/probes.py reads these registers. So an assertion costs its kernel neither a call nor a buffer.
[[noreturn]] __LANEWISE_DEVICE void fail(const char *assertion, const char *file, unsigned line, const char *function)
{
#ifdef __HIP_DEVICE_COMPILE__
    __asm__ volatile("s_trap 4" ::"{s[8:9]}"(of_first_thread(assertion)), "{s[10:11]}"(of_first_thread(file)),
                     "{s[12:13]}"(of_first_thread(function)), "{s14}"(__builtin_amdgcn_readfirstlane(line)));
#endif
    __builtin_trap();
}

} // namespace __lanewise
