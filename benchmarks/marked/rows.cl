// A matrix times a vector, with a row for each work-item.
#include <lanewise.h>
kernel void rows(global const float *matrix, global const float *vector, global float *out, int width)
{
    int row = get_global_id(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, width);
    setSamplingFactor("columns", (float)width / sample);
    for (int column = 0; column < sample; column++)
        sum += matrix[row * width + column] * vector[column];
    out[row] = sum;
}
