// Averages neighbours in one row after another, through local memory.
#include <lanewise.h>
kernel void averages(global const float *rows, global float *out, int count)
{
    local float row[256];
    int i = get_local_id(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, count);
    setSamplingFactor("averages", (float)count / sample);
    for (int j = 0; j < sample; j++) {
        row[i] = rows[256 * j + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += row[(i + 1) & 255] + row[(i + 255) & 255];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
