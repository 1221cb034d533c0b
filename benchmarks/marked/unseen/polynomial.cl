// Horner's rule, with coefficients that all work-items share.
#include <lanewise.h>
kernel void polynomial(global const float *terms, global float *out, int degree)
{
    float x = get_global_id(0) * 1e-5f, sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, degree);
    setSamplingFactor("polynomial", (float)degree / sample);
    for (int j = 0; j < sample; j++)
        sum = sum * x + terms[j];
    out[get_global_id(0)] = sum;
}
