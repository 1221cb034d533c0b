// A running sum down each column, which writes as much as it reads.
#include <lanewise.h>
kernel void prefix(global const float *in, global float *out, int rows)
{
    int width = get_global_size(0), at = get_global_id(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, rows);
    setSamplingFactor("rows", (float)rows / sample);
    for (int row = 0; row < sample; row++, at += width)
        out[at] = sum += in[at];
}
