// A recursive filter down each column.
#include <lanewise.h>
kernel void decay(global const float *in, global float *out, int rows)
{
    int width = get_global_size(0), x = get_global_id(0);
    float level = 0;
    int sample = sampledIterations(SAMPLING_LOW, rows);
    setSamplingFactor("decay", (float)rows / sample);
    for (int j = 0; j < sample; j++) {
        level = 0.9f * level + 0.1f * sqrt(in[j * width + x]);
        out[j * width + x] = level;
    }
}
