// Streaming loads and local atomics. The number of keys for each work-item is an argument.
#include <lanewise.h>
kernel void histogram(global const uint *keys, global uint *bins, uint each)
{
    local uint mine[64];
    uint i = get_local_id(0);
    if (i < 64)
        mine[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sample = sampledIterations(SAMPLING_LOW, each);
    setSamplingFactor("keys", (float)each / sample);
    for (uint k = 0; k < sample; k++) {
        uint key = keys[get_global_id(0) + k * get_global_size(0)];
        atomic_inc(&mine[(key * key * 2654435761u) >> 26]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 64)
        atomic_add(&bins[i], mine[i]);
}
