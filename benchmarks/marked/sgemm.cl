// A loop with barriers and a step, in several rounds of work-groups.
#include <lanewise.h>
#define TILE 16
kernel void sgemm(global float *c, global const int *seed, int n, global float *probe)
{
    local float a[TILE][TILE], b[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    int tiles = n / TILE, sample = sampledIterations(SAMPLING_LOW, tiles);
    setSamplingFactor("tiles", (float)tiles / sample);
    for (int t = 0; t < sample * TILE; t += TILE) {
        a[y][x] = seed[row * n + t + x] % 7;
        b[y][x] = seed[(t + y) * n + col] % 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += a[y][k] * b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + col] = sum;
    if (row == col && row % 17 == 0)
        probe[row / 17] = sum;
}
