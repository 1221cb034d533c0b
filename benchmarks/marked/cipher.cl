// Rounds of a cipher that looks up a table.
#include <lanewise.h>
kernel void cipher(global const uint *table, global uint *out, uint mask, int rounds)
{
    uint left = get_global_id(0), right = ~left, round = 0;
    int sample = sampledIterations(SAMPLING_LOW, rounds);
    setSamplingFactor("rounds", (float)rounds / sample);
    while (round != sample) {
        uint mixed = left ^ table[(right >> 7) & mask] * 0x9E3779B9u;
        left = right;
        right = rotate(mixed + round++, 5u);
    }
    out[get_global_id(0)] = left;
}
