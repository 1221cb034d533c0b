// A wavefront sums each segment, and their lengths differ.
#include <lanewise.h>
kernel void segments(global const int *starts, global const float *values, global float *out)
{
    int first = starts[get_group_id(0)], length = starts[get_group_id(0) + 1] - first;
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, length);
    setSamplingFactor("segment", (float)length / sample);
    for (int j = 0; j < sample; j++)
        sum += native_sqrt(values[(first + j) % 2048 * 64 + get_local_id(0)]);
    out[get_global_id(0)] = sum;
}
