// The inner loop grows with the outer one.
#include <lanewise.h>
kernel void pairs(global const float *in, global float *out, int n)
{
    float sum = get_global_id(0);
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("first", (float)n / sample);
    for (int i = 0; i < sample; i++)
        for (int j = 0; j < i; j++)
            sum = 0.5f * sum + in[i] * in[j];
    out[get_global_id(0)] = sum;
}
