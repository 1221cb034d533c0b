// Barriers and fences. A work-group shares one L1 cache, so a barrier need not reach further.

#define FENCE(order, global_scope, flags)            \
    if ((flags) & ~CLK_LOCAL_MEM_FENCE)              \
        __builtin_amdgcn_fence(order, global_scope); \
    else                                             \
        __builtin_amdgcn_fence(order, "workgroup", "local")

BUILTIN void barrier(cl_mem_fence_flags flags)
{
    FENCE(__ATOMIC_RELEASE, "workgroup", flags);
    __builtin_amdgcn_s_barrier();
    FENCE(__ATOMIC_ACQUIRE, "workgroup", flags);
}

// Kernels use a global fence to hand data to other work-groups, so it reaches across the device.
BUILTIN void mem_fence(cl_mem_fence_flags flags) { FENCE(__ATOMIC_ACQ_REL, "agent", flags); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { FENCE(__ATOMIC_ACQUIRE, "agent", flags); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { FENCE(__ATOMIC_RELEASE, "agent", flags); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope)
{
    if (scope == memory_scope_device)
        write_mem_fence(flags);
    barrier(flags);
    if (scope == memory_scope_device)
        read_mem_fence(flags);
}
