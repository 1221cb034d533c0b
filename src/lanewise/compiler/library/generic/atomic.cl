// The atomic functions of OpenCL 1.2, and their older atom_ names. They order no other access.

#define RELAXED __ATOMIC_RELAXED
#define SCOPE_global __MEMORY_SCOPE_DEVICE
#define SCOPE_local __MEMORY_SCOPE_WRKGRP

#pragma each T in int uint long ulong, space in global local, operation in add sub and or xor min max
BUILTIN $T atom_$operation(volatile $space $T *p, $T value)
{
    return __scoped_atomic_fetch_$operation(p, value, RELAXED, SCOPE_$space);
}
#pragma end

#pragma each T in int uint long ulong, space in global local
BUILTIN $T atom_inc(volatile $space $T *p) { return atom_add(p, ($T)1); }
BUILTIN $T atom_dec(volatile $space $T *p) { return atom_sub(p, ($T)1); }
BUILTIN $T atom_xchg(volatile $space $T *p, $T value)
{
    return __scoped_atomic_exchange_n(p, value, RELAXED, SCOPE_$space);
}
BUILTIN $T atom_cmpxchg(volatile $space $T *p, $T expected, $T value)
{
    __scoped_atomic_compare_exchange_n(p, &expected, value, false, RELAXED, RELAXED, SCOPE_$space);
    return expected;
}
#pragma end

#pragma each T in int uint, space in global local, operation in add sub and or xor min max xchg
BUILTIN $T atomic_$operation(volatile $space $T *p, $T value) { return atom_$operation(p, value); }
#pragma end

#pragma each T in int uint, space in global local
BUILTIN $T atomic_inc(volatile $space $T *p) { return atom_inc(p); }
BUILTIN $T atomic_dec(volatile $space $T *p) { return atom_dec(p); }
BUILTIN $T atomic_cmpxchg(volatile $space $T *p, $T expected, $T value) { return atom_cmpxchg(p, expected, value); }
#pragma end

#pragma each space in global local
BUILTIN float atomic_xchg(volatile $space float *p, float value)
{
    return as_float(atom_xchg((volatile $space uint *)p, as_uint(value)));
}
#pragma end
