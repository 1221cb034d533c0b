// Copies between global and local memory. The work-items share out the elements, and waiting is a barrier.

HELPER size_t work_group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// A vector of three is copied as one of four.
#pragma each T in types
typedef $T copied_$T;
typedef ${T}4 copied_${T}3;
#pragma end
#pragma each T in types, n in 2 4 8 16
typedef $T$n copied_$T$n;
#pragma end

#pragma each T in types, n in widths
BUILTIN event_t async_work_group_strided_copy(local $T$n *to, const global $T$n *from, size_t count, size_t stride,
                                              event_t event)
{
    for (uint i = get_local_linear_id(); i < count; i += work_group_size())
        ((local copied_$T$n *)to)[i] = ((const global copied_$T$n *)from)[i * stride];
    return event;
}

BUILTIN event_t async_work_group_strided_copy(global $T$n *to, const local $T$n *from, size_t count, size_t stride,
                                              event_t event)
{
    for (uint i = get_local_linear_id(); i < count; i += work_group_size())
        ((global copied_$T$n *)to)[i * stride] = ((const local copied_$T$n *)from)[i];
    return event;
}

BUILTIN event_t async_work_group_copy(local $T$n *to, const global $T$n *from, size_t count, event_t event)
{
    return async_work_group_strided_copy(to, from, count, 1, event);
}

BUILTIN event_t async_work_group_copy(global $T$n *to, const local $T$n *from, size_t count, event_t event)
{
    return async_work_group_strided_copy(to, from, count, 1, event);
}

BUILTIN void prefetch(const global $T$n *p, size_t count) {}
#pragma end

BUILTIN void wait_group_events(int count, private event_t *events)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
