// Forces between bodies, a tile of local memory at a time.
#include <lanewise.h>
kernel void tiles(global const float2 *bodies, global float *out, int tiles)
{
    local float2 tile[128];
    int i = get_local_id(0);
    float2 mine = bodies[get_global_id(0)];
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, tiles);
    setSamplingFactor("tiles", (float)tiles / sample);
    for (int t = 0; t < sample; t++) {
        tile[i] = bodies[128 * t + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 128; j += 16)
            sum += rsqrt(1 + dot(tile[j] - mine, tile[j] - mine));
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
