// Sums the forces on each body. Under --sample-level, the loop runs only --sample-num of its iterations.
#include <lanewise.h>

kernel void forces(global const float *position, global float *force, int n, global float *first)
{
    int i = get_global_id(0);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("bodies", (float)n / sample);
    for (int j = 0; j < sample; j++) {
        float distance = position[j] - position[i];
        sum += 1 / (1 + distance * distance);
    }
    force[i] = sum;
    if (i == 0)
        *first = sum;
}
