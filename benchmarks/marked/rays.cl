// Marches along rays that fan out through a grid.
#include <lanewise.h>
kernel void rays(global const float *grid, global float *out, int steps)
{
    float slope = (float)get_global_id(0) / get_global_size(0), light = 0;
    int sample = sampledIterations(SAMPLING_LOW, steps);
    setSamplingFactor("steps", (float)steps / sample);
    for (int step = 0; step < sample; step++)
        light += grid[step % 256 * 1024 + (int)(slope * step) % 1024];
    out[get_global_id(0)] = light;
}
