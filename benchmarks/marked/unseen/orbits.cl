// A map of the plane, with a branch on which lanes disagree.
#include <lanewise.h>
kernel void orbits(global float *out, int steps)
{
    float x = get_global_id(0) * 1e-4f, y = 0.1f;
    int sample = sampledIterations(SAMPLING_LOW, steps);
    setSamplingFactor("orbits", (float)steps / sample);
    for (int j = 0; j < sample; j++) {
        float next = 1 - 1.4f * x * x + y;
        y = 0.3f * x;
        if (fabs(next) > 1)
            next = native_recip(next + native_sin(y) * 0.1f);
        x = next;
    }
    out[get_global_id(0)] = x;
}
