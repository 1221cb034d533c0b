// A convolution, with both of its loops marked.
#include <lanewise.h>
kernel void nested(global const float *in, global const float *filter, global float *out, int pitch, int size)
{
    int x = get_global_id(0), y = get_global_id(1), sample = sampledIterations(SAMPLING_LOW, size);
    float sum = 0;
    setSamplingFactor("rows", (float)size / sample);
    for (int row = 0; row < sample; row++) {
        setSamplingFactor("columns", (float)size / sample);
        for (int column = 0; column < sample; column++)
            sum += in[(y + row) * pitch + x + column] * filter[row * size + column];
    }
    out[y * pitch + x] = sum;
}
