// The midpoint rule over a function with a sine and an exponential.
#include <lanewise.h>
kernel void integral(global float *out, int steps)
{
    float start = get_global_id(0) * 0.01f, sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, steps);
    setSamplingFactor("integral", (float)steps / sample);
    for (int j = 0; j < sample; j++) {
        float x = start + (j + 0.5f) / steps;
        sum += native_sin(x) * native_exp(-x);
    }
    out[get_global_id(0)] = sum / steps;
}
