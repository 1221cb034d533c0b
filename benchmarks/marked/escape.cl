// A loop that most work-items leave early.
#include <lanewise.h>
kernel void escape(global float *out, int most)
{
    float c = 0.25f + 1e-8f * (get_global_id(0) + 1), z = 0;
    int sample = sampledIterations(SAMPLING_LOW, most);
    setSamplingFactor("steps", (float)most / sample);
    for (int step = 0; step < sample; step++) {
        z = z * z + c;
        if (z > 2)
            break;
    }
    out[get_global_id(0)] = z;
}
