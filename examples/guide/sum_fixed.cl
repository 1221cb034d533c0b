// Each work-group adds up its part of `values`.
kernel void sum(global const int *values, int n, global int *totals, local int *partial)
{
    int i = get_global_id(0), me = get_local_id(0);
    partial[me] = i < n ? values[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        if (me < stride)
            partial[me] += partial[me + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0)
        totals[get_group_id(0)] = partial[0];
}
