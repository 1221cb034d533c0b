// A triangular loop again, but every work-item runs the same share of its iterations.
#include <lanewise.h>
kernel void wedge(global const float *in, global float *out)
{
    int i = get_global_id(0), n = get_global_size(0), sample = sampledIterations(SAMPLING_LOW, n);
    int mine = (i + 1) * sample / n;
    float sum = 0;
    setSamplingFactor("earlier", (float)n / sample);
    for (int j = 0; j < mine; j++)
        sum += sqrt(in[j] + i);
    out[i] = sum;
}
