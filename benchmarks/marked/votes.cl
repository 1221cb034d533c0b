// Global atomics on scattered counters.
#include <lanewise.h>
kernel void votes(global int *bins, uint mask, int n)
{
    uint state = get_group_id(0);
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("votes", (float)n / sample);
    for (int j = 0; j < sample; j++) {
        state = state * 1664525u + 1013904223u;
        atomic_inc(&bins[((state >> 12) * 64 + get_local_id(0)) & mask]);
    }
}
