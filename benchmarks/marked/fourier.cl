// A discrete Fourier transform by its definition.
#include <lanewise.h>
kernel void fourier(global const float *signal, global float *out, int n)
{
    float step = 6.2831853f * get_global_id(0) / n, re = 0, im = 0;
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("times", (float)n / sample);
    for (int t = 0; t < sample; t++) {
        re += signal[t] * native_cos(step * t);
        im -= signal[t] * native_sin(step * t);
    }
    out[get_global_id(0)] = re * re + im * im;
}
