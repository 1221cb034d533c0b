// Steps of a stencil in local memory.
#include <lanewise.h>
kernel void diffusion(global float *out, int steps)
{
    local float cells[258];
    int i = get_local_id(0) + 1;
    float mine = cells[i] = cells[i + 1] = cells[i - 1] = 1;
    int sample = sampledIterations(SAMPLING_LOW, steps);
    setSamplingFactor("steps", (float)steps / sample);
    for (int step = 0; step < sample; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        mine = 0.5f * mine + 0.25f * (cells[i - 1] + cells[i + 1]);
        barrier(CLK_LOCAL_MEM_FENCE);
        cells[i] = mine;
    }
    out[get_global_id(0)] = mine;
}
