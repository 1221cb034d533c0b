// The Manhattan distance from each row of one matrix to each column of another.
#include <lanewise.h>
kernel void distances(global const float *a, global const float *b, global float *out, int depth)
{
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, depth);
    setSamplingFactor("distances", (float)depth / sample);
    for (int j = 0; j < sample; j++)
        sum += fabs(a[y * depth + j] - b[j * width + x]);
    out[y * width + x] = sum;
}
