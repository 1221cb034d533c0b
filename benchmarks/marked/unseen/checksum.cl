// A table-driven checksum, each of whose look-ups waits for the one before.
#include <lanewise.h>
kernel void checksum(global const uint *table, global uint *out, uint mask, int length)
{
    uint sum = get_global_id(0);
    int sample = sampledIterations(SAMPLING_LOW, length);
    setSamplingFactor("checksum", (float)length / sample);
    for (int j = 0; j < sample; j++)
        sum = (sum >> 8) ^ table[(sum + j) & mask] * 2246822519u;
    out[get_global_id(0)] = sum;
}
