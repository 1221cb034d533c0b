// A scaled copy, in steps of the launch's size.
#include <lanewise.h>
kernel void strided(global const float *in, global float *out, int each)
{
    int n = get_global_size(0);
    int sample = sampledIterations(SAMPLING_LOW, each);
    setSamplingFactor("elements", (float)each / sample);
    for (int i = get_global_id(0); i < sample * n; i += n)
        out[i] = 3 * in[i];
}
