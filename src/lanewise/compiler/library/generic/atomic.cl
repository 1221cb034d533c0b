// The atomic functions of OpenCL 1.2, and their older atom_ names. They order no other access.

#define RELAXED __ATOMIC_RELAXED
#define SCOPE_global __MEMORY_SCOPE_DEVICE
#define SCOPE_local __MEMORY_SCOPE_WRKGRP

// Where the work-items of a group take turns on one thread, nothing can come between a load and a store of local memory.
#define IS_ALONE_global false
#define IS_ALONE_local WORK_ITEMS_TAKE_TURNS
#define REPLACE(T, p, new) ({ T old = *p; *p = new; old; })
#define NEW_add (ulong)old + value
#define NEW_sub (ulong)old - value
#define NEW_and old & value
#define NEW_or old | value
#define NEW_xor old ^ value
#define NEW_min min(old, value)
#define NEW_max max(old, value)

#pragma each T in int uint long ulong, space in global local, operation in add sub and or xor min max
BUILTIN $T atom_$operation(volatile $space $T *p, $T value)
{
    if (IS_ALONE_$space)
        return REPLACE($T, p, NEW_$operation);
    return __scoped_atomic_fetch_$operation(p, value, RELAXED, SCOPE_$space);
}
#pragma end

#pragma each T in int uint long ulong, space in global local
BUILTIN $T atom_inc(volatile $space $T *p) { return atom_add(p, ($T)1); }
BUILTIN $T atom_dec(volatile $space $T *p) { return atom_sub(p, ($T)1); }
BUILTIN $T atom_xchg(volatile $space $T *p, $T value)
{
    if (IS_ALONE_$space)
        return REPLACE($T, p, value);
    return __scoped_atomic_exchange_n(p, value, RELAXED, SCOPE_$space);
}
BUILTIN $T atom_cmpxchg(volatile $space $T *p, $T expected, $T value)
{
    if (IS_ALONE_$space)
        return REPLACE($T, p, old == expected ? value : old);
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
