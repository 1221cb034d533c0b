// Slides a pattern over an image, with both loops marked.
#include <lanewise.h>
kernel void matching(global const float *image, global const float *pattern, global float *out, int pitch, int height, int width)
{
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    int rows = sampledIterations(SAMPLING_LOW, height);
    setSamplingFactor("rows", (float)height / rows);
    for (int j = 0; j < rows; j++) {
        int columns = sampledIterations(SAMPLING_LOW, width);
        setSamplingFactor("columns", (float)width / columns);
        for (int i = 0; i < columns; i++)
            sum += fabs(image[(y + j) * pitch + x + i] - pattern[j * width + i]);
    }
    out[y * get_global_size(0) + x] = sum;
}
