// Dependent loads scattered over 16 MiB. The number of hops is an argument, so that the loop can be long.
#include <lanewise.h>
kernel void gather(global const uint *table, uint mask, global uint *probe, int hops)
{
    uint at = get_global_id(0);
    int sample = sampledIterations(SAMPLING_LOW, hops);
    setSamplingFactor("hops", (float)hops / sample);
    for (int hop = 0; hop < sample; hop++)
        at = table[(at * 2654435761u + 12345u) & mask];
    atomic_xor(&probe[get_group_id(0) % 16], at);
}
