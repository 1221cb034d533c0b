// An unmarked loop sweeps a marked one over the same data, in doubles.
#include <lanewise.h>
kernel void sweeps(global const double *in, global double *out, int sweeps, int n)
{
    double sum = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        int sample = sampledIterations(SAMPLING_LOW, n);
        setSamplingFactor("cells", (float)n / sample);
        for (int j = 0; j < sample; j++)
            sum = sum * 0.5 + in[j * 64 + get_local_id(0)];
    }
    out[get_global_id(0)] = sum;
}
