// Atomics, all relaxed. The overloads are HIP's and no more, since programs define those that it lacks.
#pragma once

#include <hip/device/amd.h>

#define __LANEWISE_ATOMIC(name, T, builtin, memory, scope) \
    __LANEWISE_DEVICE T name(T *address, T value)          \
    {                                                      \
        memory { return __hip_atomic_##builtin(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_##scope); } \
    }

#define __LANEWISE_IN_BOTH_SCOPES(name, T, builtin, memory) \
    __LANEWISE_ATOMIC(name, T, builtin, memory, AGENT)      \
    __LANEWISE_ATOMIC(name##_system, T, builtin, __LANEWISE_ON_ANY_MEMORY, SYSTEM)

// The hardware has no instruction to subtract floats.
#define __LANEWISE_SUBTRACTION(T)                                                            \
    __LANEWISE_DEVICE T atomicSub(T *address, T value) { return atomicAdd(address, -value); } \
    __LANEWISE_DEVICE T atomicSub_system(T *address, T value) { return atomicAdd_system(address, -value); }

#define __LANEWISE_SWAP(name, T, scope)                                                                        \
    __LANEWISE_DEVICE T name(T *address, T expected, T value)                                                  \
    {                                                                                                          \
        __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,    \
                                             __HIP_MEMORY_SCOPE_##scope);                                      \
        return expected;                                                                                       \
    }
#define __LANEWISE_SWAPS(T) __LANEWISE_SWAP(atomicCAS, T, AGENT) __LANEWISE_SWAP(atomicCAS_system, T, SYSTEM)

#define __LANEWISE_EXTREMES(T, memory)                         \
    __LANEWISE_IN_BOTH_SCOPES(atomicMin, T, fetch_min, memory) \
    __LANEWISE_IN_BOTH_SCOPES(atomicMax, T, fetch_max, memory)

#define __LANEWISE_OF_NUMBERS(T, memory)                       \
    __LANEWISE_IN_BOTH_SCOPES(atomicAdd, T, fetch_add, memory) \
    __LANEWISE_IN_BOTH_SCOPES(atomicExch, T, exchange, )       \
    __LANEWISE_SUBTRACTION(T) __LANEWISE_SWAPS(T) __LANEWISE_EXTREMES(T, memory)

#define __LANEWISE_OF_INTEGERS(T)                        \
    __LANEWISE_OF_NUMBERS(T, )                           \
    __LANEWISE_IN_BOTH_SCOPES(atomicAnd, T, fetch_and, ) \
    __LANEWISE_IN_BOTH_SCOPES(atomicOr, T, fetch_or, )   \
    __LANEWISE_IN_BOTH_SCOPES(atomicXor, T, fetch_xor, )

#define __LANEWISE_SAFE_AND_UNSAFE(name, T, builtin)                                 \
    __LANEWISE_ATOMIC(safeAtomic##name, T, builtin, __LANEWISE_ON_ANY_MEMORY, AGENT) \
    __LANEWISE_ATOMIC(unsafeAtomic##name, T, builtin, __LANEWISE_BY_HARDWARE, AGENT)

#define __LANEWISE_OF_FLOATS(T)                         \
    __LANEWISE_OF_NUMBERS(T, __LANEWISE_AS_FLOATS_NEED) \
    __LANEWISE_SAFE_AND_UNSAFE(Add, T, fetch_add)       \
    __LANEWISE_SAFE_AND_UNSAFE(Min, T, fetch_min)       \
    __LANEWISE_SAFE_AND_UNSAFE(Max, T, fetch_max)

#define __LANEWISE_STEP(name, direction, scope)                                                   \
    __LANEWISE_DEVICE unsigned name(unsigned *address, unsigned limit)                            \
    {                                                                                             \
        return __LANEWISE_WRAPPING_STEP(direction, address, limit, __LANEWISE_##scope##_SCOPE_NAME); \
    }

__LANEWISE_OF_INTEGERS(int)
__LANEWISE_OF_INTEGERS(unsigned)
__LANEWISE_OF_INTEGERS(unsigned long)
__LANEWISE_OF_INTEGERS(unsigned long long)
__LANEWISE_OF_FLOATS(float)
__LANEWISE_OF_FLOATS(double)
__LANEWISE_EXTREMES(long long, )
__LANEWISE_SWAPS(unsigned short)
__LANEWISE_STEP(atomicInc, inc, DEVICE)
__LANEWISE_STEP(atomicDec, dec, DEVICE)
__LANEWISE_STEP(atomicInc_system, inc, SYSTEM)
__LANEWISE_STEP(atomicDec_system, dec, SYSTEM)

__LANEWISE_DEVICE void atomicAddNoRet(float *address, float value) { unsafeAtomicAdd(address, value); }

#undef __LANEWISE_OF_NUMBERS
#undef __LANEWISE_OF_INTEGERS
#undef __LANEWISE_OF_FLOATS
#undef __LANEWISE_EXTREMES
#undef __LANEWISE_STEP
