// A naive product with the first matrix transposed.
#include <lanewise.h>
kernel void gram(global const float *a, global const float *b, global float *out, int depth)
{
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, depth);
    setSamplingFactor("depth", (float)depth / sample);
    for (int k = 0; k < sample; k++)
        sum += a[k * height + y] * b[k * width + x];
    out[y * width + x] = sum;
}
