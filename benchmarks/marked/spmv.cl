// A sparse product whose rows' lengths follow a power law. Only the long rows are sampled.
#include <lanewise.h>
kernel void spmv(global const int *starts, global const int *columns, global const float *values,
                 global const float *x, global float *y)
{
    int row = get_global_id(0), first = starts[row], length = starts[row + 1] - first;
    int sample = sampledIterations(SAMPLING_LOW, length);
    float sum = 0;
    setSamplingFactor("row", (float)length / sample);
    for (int at = first; at < first + sample; at++)
        sum += values[at] * x[columns[at]];
    y[row] = sum;
}
