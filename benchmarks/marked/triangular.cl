// Every work-item has a factor of its own.
#include <lanewise.h>
kernel void triangular(global const float *in, global float *out)
{
    int i = get_global_id(0), sample = sampledIterations(SAMPLING_LOW, i + 1);
    float sum = 0;
    setSamplingFactor("earlier", (i + 1.0f) / sample);
    for (int j = 0; j < sample; j++)
        sum += sqrt(in[j] + i);
    out[i] = sum;
}
