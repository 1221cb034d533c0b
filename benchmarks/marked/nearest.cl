// The nearest of many centres, with both loops marked.
#include <lanewise.h>
kernel void nearest(global const float *points, global const float *centres, global float *out, int count, int dimensions)
{
    int i = get_global_id(0), n = get_global_size(0);
    float best = INFINITY;
    int some = sampledIterations(SAMPLING_LOW, count);
    setSamplingFactor("centres", (float)count / some);
    for (int c = 0; c < some; c++) {
        float distance = 0;
        int sample = sampledIterations(SAMPLING_LOW, dimensions);
        setSamplingFactor("dimensions", (float)dimensions / sample);
        for (int d = 0; d < sample; d++) {
            float step = points[d * n + i] - centres[c * dimensions + d];
            distance += step * step;
        }
        best = fmin(best, distance);
    }
    out[i] = best;
}
