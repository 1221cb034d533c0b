// The same instructions throughout, but the second half of the loop reads a line for each lane.
#include <lanewise.h>
kernel void scattering(global const float *in, global float *out, int n)
{
    int i = get_global_id(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("steps", (float)n / sample);
    for (int j = 0; j < sample; j++)
        sum += in[(i * (2 * j < n ? 1 : 16) + j) & 4095];
    out[i] = sum;
}
