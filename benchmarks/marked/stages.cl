// Two loops that follow each other, of which one streams and one computes.
#include <lanewise.h>
kernel void stages(global const float *in, global float *out, int reads, int steps)
{
    int i = get_global_id(0);
    float x = 0;
    int some = sampledIterations(SAMPLING_LOW, reads);
    setSamplingFactor("reads", (float)reads / some);
    for (int j = 0; j < some; j++)
        x += in[j * get_global_size(0) + i];
    int sample = sampledIterations(SAMPLING_LOW, steps);
    setSamplingFactor("steps", (float)steps / sample);
    for (int j = 0; j < sample; j++)
        x = native_sin(x) + 0.25f * x;
    out[i] = x;
}
