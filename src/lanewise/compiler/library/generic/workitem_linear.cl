// The work-item functions that follow from the others.

HELPER size_t position(uint d) { return get_global_id(d) - get_global_offset(d); }

BUILTIN size_t get_global_linear_id(void)
{
    return (position(2) * get_global_size(1) + position(1)) * get_global_size(0) + position(0);
}

BUILTIN size_t get_local_linear_id(void)
{
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

BUILTIN size_t __local_linear_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// For HIP, whose programs may have functions of their own with OpenCL's names.
BUILTIN uint __thread_index(uint d) { return get_local_id(d); }
BUILTIN uint __block_index(uint d) { return get_group_id(d); }
BUILTIN uint __block_size(uint d) { return get_local_size(d); }
BUILTIN uint __grid_size(uint d) { return get_num_groups(d); }
