// Sums the earlier values that are near, so the last work-items have most to do.
#include <lanewise.h>
kernel void earlier(global const float *values, global float *out)
{
    int i = get_global_id(0), count = i + 1;
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, count);
    setSamplingFactor("earlier", (float)count / sample);
    for (int j = 0; j < sample; j++)
        sum += fabs(values[j] - values[i]) < 100 ? values[j] : 0;
    out[i] = sum;
}
