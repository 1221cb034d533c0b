// Two passes over each column.
#include <lanewise.h>
kernel void softmax(global const float *in, global float *out, int rows)
{
    int x = get_global_id(0), width = get_global_size(0);
    float most = 0, sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, rows);
    setSamplingFactor("most", (float)rows / sample);
    for (int row = 0; row < sample; row++)
        most = fmax(most, in[row * width + x]);
    setSamplingFactor("sum", (float)rows / sample);
    for (int row = 0; row < sample; row++)
        sum += exp(in[row * width + x] - most);
    out[x] = sum;
}
