// A branch that is taken less often as the loop goes on.
#include <lanewise.h>
kernel void annealing(global float *out, int steps)
{
    uint state = get_group_id(0) * 2654435761u;
    float x = get_global_id(0);
    int sample = sampledIterations(SAMPLING_LOW, steps);
    setSamplingFactor("steps", (float)steps / sample);
    for (int step = 0; step < sample; step++) {
        state = state * 1664525u + 1013904223u;
        if ((state >> 16) * steps > (uint)step << 16)
            x = sin(x * 0.001f) + 1;
        x = x * 0.99f + 0.5f;
    }
    out[get_global_id(0)] = x;
}
