// Counts the later keys that are smaller, so the first work-items have most to do.
#include <lanewise.h>
kernel void ranks(global const float *keys, global float *out)
{
    int i = get_global_id(0), later = get_global_size(0) - i, smaller = 0;
    int sample = sampledIterations(SAMPLING_LOW, later);
    setSamplingFactor("later", (float)later / sample);
    for (int j = 0; j < sample; j++)
        smaller += keys[i + j] < keys[i];
    out[i] = smaller;
}
