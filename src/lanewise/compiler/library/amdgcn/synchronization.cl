// Barriers and fences. A work-group shares one L1 cache, so ordering within it only takes a wait for its accesses.

#define FENCE(order, flags)                                      \
    if ((flags) & ~CLK_LOCAL_MEM_FENCE)                          \
        __builtin_amdgcn_fence(order, "workgroup");              \
    else                                                         \
        __builtin_amdgcn_fence(order, "workgroup", "local")

BUILTIN void barrier(cl_mem_fence_flags flags)
{
    FENCE(__ATOMIC_RELEASE, flags);
    __builtin_amdgcn_s_barrier();
    FENCE(__ATOMIC_ACQUIRE, flags);
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

// Kernels use a global fence to hand data to other work-groups, so it reaches across the device.
#define DEVICE_FENCE(order, flags)                               \
    if ((flags) & ~CLK_LOCAL_MEM_FENCE)                          \
        __builtin_amdgcn_fence(order, "agent");                  \
    else                                                         \
        __builtin_amdgcn_fence(order, "workgroup", "local")

BUILTIN void mem_fence(cl_mem_fence_flags flags) { DEVICE_FENCE(__ATOMIC_ACQ_REL, flags); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { DEVICE_FENCE(__ATOMIC_ACQUIRE, flags); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { DEVICE_FENCE(__ATOMIC_RELEASE, flags); }
