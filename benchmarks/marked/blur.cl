// A box filter over a volume, with three marked loops.
#include <lanewise.h>
kernel void blur(global const float *in, global float *out, int pitch, int size)
{
    int x = get_global_id(0), y = get_global_id(1), sample = sampledIterations(SAMPLING_LOW, size);
    float sum = 0;
    setSamplingFactor("planes", (float)size / sample);
    for (int k = 0; k < sample; k++) {
        int rows = sampledIterations(SAMPLING_LOW, 6);
        setSamplingFactor("rows", (float)6 / rows);
        for (int j = 0; j < rows; j++) {
            setSamplingFactor("columns", (float)size / sample);
            for (int i = 0; i < sample; i++)
                sum += in[(k * 32 + y + j) * pitch + x + i];
        }
    }
    out[y * pitch + x] = sum;
}
