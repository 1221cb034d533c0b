// Monte Carlo paths, with a branch on a random number.
#include <lanewise.h>
kernel void paths(global float *out, int steps)
{
    uint state = get_global_id(0) * 747796405u + 1;
    float price = 1;
    int sample = sampledIterations(SAMPLING_LOW, steps);
    setSamplingFactor("steps", (float)steps / sample);
    for (int step = 0; step < sample; step++) {
        state = state * 1664525u + 1013904223u;
        price *= native_exp(((state >> 8) * 0x1p-24f - 0.5f) * 0.01f);
        if (state >> 25 == 0)
            price = sqrt(price) + native_log(price + 2);
    }
    out[get_global_id(0)] = price;
}
