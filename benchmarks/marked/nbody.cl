// Arithmetic-bound, with every wavefront resident from the start.
#include <lanewise.h>
kernel void nbody(global const float4 *body, global float4 *force, int n, global float *probe)
{
    size_t i = get_global_id(0);
    float4 mine = body[i], sum = 0;
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("bodies", (float)n / sample);
    for (int j = 0; j < sample; j++) {
        float4 d = body[j] - mine;
        float r = rsqrt(dot(d, d) + 1.0f);
        sum += fabs(d) * (r * r * r) * exp(-r);
    }
    force[i] = sum;
    if (i % 64 == 0)
        probe[i / 64] = sum.x;
}
