// A filter with many taps.
#include <lanewise.h>
kernel void fir(global const float *signal, global const float *taps, global float *out, int n)
{
    int i = get_global_id(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("taps", (float)n / sample);
    for (int k = 0; k < sample; k++)
        sum += signal[i + k] * taps[k];
    out[i] = sum;
}
