// A signal times itself, at one lag for each work-item.
#include <lanewise.h>
kernel void correlation(global const float *signal, global float *out, int length)
{
    int lag = get_global_id(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, length);
    setSamplingFactor("correlation", (float)length / sample);
    for (int j = 0; j < sample; j++)
        sum += signal[j] * signal[j + lag];
    out[lag] = sum;
}
