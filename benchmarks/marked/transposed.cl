// A naive product with the second matrix transposed.
#include <lanewise.h>
kernel void transposed(global const float *a, global const float *b, global float *out, int depth)
{
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, depth);
    setSamplingFactor("depth", (float)depth / sample);
    for (int k = 0; k < sample; k++)
        sum += a[y * depth + k] * b[x * depth + k];
    out[y * get_global_size(0) + x] = sum;
}
