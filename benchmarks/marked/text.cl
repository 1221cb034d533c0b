// Counts matches in bytes, downwards.
#include <lanewise.h>
kernel void text(global const uchar *letters, global int *out, int length)
{
    int i = get_global_id(0), matches = 0;
    int sample = sampledIterations(SAMPLING_LOW, length);
    setSamplingFactor("letters", (float)length / sample);
    for (int at = sample - 1; at >= 0; at--)
        matches += letters[at + i] == (uchar)(i * 7);
    out[i] = matches;
}
