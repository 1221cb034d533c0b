// The potential of many charges, four words to each.
#include <lanewise.h>
kernel void potential(global const float4 *atoms, global float *out, int n)
{
    float2 here = (float2)(get_global_id(0) % 64, get_global_id(0) / 64);
    float sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("atoms", (float)n / sample);
    for (int at = 0; at < sample; at++) {
        float2 d = atoms[at].xy - here;
        sum += atoms[at].w * native_rsqrt(d.x * d.x + d.y * d.y + atoms[at].z);
    }
    out[get_global_id(0)] = sum;
}
