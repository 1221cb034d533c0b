// The atomic types of OpenCL C 2.0 and 3.0. An operation is relaxed and device-wide, and fences give it order.

#define RELEASING(order) if (order >= memory_order_release) write_mem_fence(CLK_GLOBAL_MEM_FENCE)
#define ACQUIRING(order) \
    if (order != memory_order_relaxed && order != memory_order_release) read_mem_fence(CLK_GLOBAL_MEM_FENCE)
// A store may otherwise pass a later load.
#define SEPARATING(order) if (order == memory_order_seq_cst) mem_fence(CLK_GLOBAL_MEM_FENCE)
#define ORDERED(T, order, operation) ({ RELEASING(order); T old = operation; ACQUIRING(order); old; })
#define DEFAULT_ORDER memory_order_seq_cst
#define DEFAULT_SCOPE memory_scope_device

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope)
{
    if (order != memory_order_relaxed && scope != memory_scope_work_item)
        mem_fence(flags);
}

#pragma each T in int uint long ulong float double, space in global local
#define BITS (volatile $space $T_unsigned *)p
BUILTIN void atomic_init(volatile $space atomic_$T *p, $T value) { *($space $T *)p = value; }

BUILTIN $T atomic_load_explicit(volatile $space atomic_$T *p, memory_order order, memory_scope scope)
{
    $T_unsigned bits = __scoped_atomic_load_n(BITS, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    ACQUIRING(order);
    return as_$T(bits);
}
BUILTIN $T atomic_load_explicit(volatile $space atomic_$T *p, memory_order order)
{
    return atomic_load_explicit(p, order, DEFAULT_SCOPE);
}
BUILTIN $T atomic_load(volatile $space atomic_$T *p) { return atomic_load_explicit(p, DEFAULT_ORDER); }

BUILTIN void atomic_store_explicit(volatile $space atomic_$T *p, $T value, memory_order order, memory_scope scope)
{
    RELEASING(order);
    __scoped_atomic_store_n(BITS, as_$T_unsigned(value), __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    SEPARATING(order);
}
BUILTIN void atomic_store_explicit(volatile $space atomic_$T *p, $T x, memory_order order)
{
    atomic_store_explicit(p, x, order, DEFAULT_SCOPE);
}
BUILTIN void atomic_store(volatile $space atomic_$T *p, $T value) { atomic_store_explicit(p, value, DEFAULT_ORDER); }

BUILTIN $T atomic_exchange_explicit(volatile $space atomic_$T *p, $T value, memory_order order, memory_scope scope)
{
    return ORDERED($T, order, as_$T(atom_xchg(BITS, as_$T_unsigned(value))));
}
BUILTIN $T atomic_exchange_explicit(volatile $space atomic_$T *p, $T value, memory_order order)
{
    return atomic_exchange_explicit(p, value, order, DEFAULT_SCOPE);
}
BUILTIN $T atomic_exchange(volatile $space atomic_$T *p, $T value)
{
    return atomic_exchange_explicit(p, value, DEFAULT_ORDER);
}
#undef BITS
#pragma end

#pragma each T in int uint long ulong float double, space in global local, other in spaces, strength in strong weak
BUILTIN bool atomic_compare_exchange_${strength}_explicit(volatile $space atomic_$T *p, $other $T *expected, $T value,
    memory_order success, memory_order failure, memory_scope scope)
{
    $T_unsigned wanted = as_$T_unsigned(*expected);
    $T_unsigned found =
        ORDERED($T_unsigned, success, atom_cmpxchg((volatile $space $T_unsigned *)p, wanted, as_$T_unsigned(value)));
    if (found != wanted)
        *expected = as_$T(found);
    return found == wanted;
}
BUILTIN bool atomic_compare_exchange_${strength}_explicit(volatile $space atomic_$T *p, $other $T *expected, $T value,
    memory_order success, memory_order failure)
{
    return atomic_compare_exchange_${strength}_explicit(p, expected, value, success, failure, DEFAULT_SCOPE);
}
BUILTIN bool atomic_compare_exchange_$strength(volatile $space atomic_$T *p, $other $T *expected, $T value)
{
    return atomic_compare_exchange_${strength}_explicit(p, expected, value, DEFAULT_ORDER, DEFAULT_ORDER);
}
#pragma end

#pragma each T in int uint long ulong, space in global local, operation in add sub and or xor min max
BUILTIN $T atomic_fetch_${operation}_explicit(volatile $space atomic_$T *p, $T x,
    memory_order order, memory_scope scope)
{
    return ORDERED($T, order, atom_$operation((volatile $space $T *)p, x));
}
BUILTIN $T atomic_fetch_${operation}_explicit(volatile $space atomic_$T *p, $T value, memory_order order)
{
    return atomic_fetch_${operation}_explicit(p, value, order, DEFAULT_SCOPE);
}
BUILTIN $T atomic_fetch_$operation(volatile $space atomic_$T *p, $T value)
{
    return atomic_fetch_${operation}_explicit(p, value, DEFAULT_ORDER);
}
#pragma end

// An atomic_uintptr_t takes a ptrdiff_t.
#pragma each space in global local, operation in add sub
BUILTIN ulong atomic_fetch_${operation}_explicit(volatile $space atomic_ulong *p, long value,
    memory_order order, memory_scope scope)
{
    return atomic_fetch_${operation}_explicit(p, (ulong)value, order, scope);
}
BUILTIN ulong atomic_fetch_${operation}_explicit(volatile $space atomic_ulong *p, long value, memory_order order)
{
    return atomic_fetch_${operation}_explicit(p, (ulong)value, order);
}
BUILTIN ulong atomic_fetch_$operation(volatile $space atomic_ulong *p, long value)
{
    return atomic_fetch_$operation(p, (ulong)value);
}
#pragma end

#pragma each space in global local
BUILTIN bool atomic_flag_test_and_set_explicit(volatile $space atomic_flag *p, memory_order order, memory_scope scope)
{
    return atomic_exchange_explicit(p, 1, order, scope);
}
BUILTIN bool atomic_flag_test_and_set_explicit(volatile $space atomic_flag *p, memory_order order)
{
    return atomic_exchange_explicit(p, 1, order);
}
BUILTIN bool atomic_flag_test_and_set(volatile $space atomic_flag *p) { return atomic_exchange(p, 1); }
BUILTIN void atomic_flag_clear_explicit(volatile $space atomic_flag *p, memory_order order, memory_scope scope)
{
    atomic_store_explicit(p, 0, order, scope);
}
BUILTIN void atomic_flag_clear_explicit(volatile $space atomic_flag *p, memory_order order)
{
    atomic_store_explicit(p, 0, order);
}
BUILTIN void atomic_flag_clear(volatile $space atomic_flag *p) { atomic_store(p, 0); }
#pragma end
