// The same along each row.
#include <lanewise.h>
kernel void across(global const float *in, global float *out, int width)
{
    int first = get_global_id(0) * width;
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, width);
    setSamplingFactor("columns", (float)width / sample);
    for (int column = 0; column < sample; column++)
        out[first + column] = sum += in[first + column];
}
