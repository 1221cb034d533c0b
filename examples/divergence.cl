// Half of the work-items step one random number generator, and half another. They alternate every `run` work-items.
// A wavefront whose lanes disagree runs both loops, each with half of its lanes idle.
kernel void generate(global uint *states, uint run, int steps)
{
    uint i = get_global_id(0), state = states[i];
    if (i / run % 2) {
        for (int step = 0; step < steps; step++)
            state = (state ^ state >> 15) * 0x2c1b3c6d;
    } else {
        for (int step = 0; step < steps; step++) {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
        }
    }
    states[i] = state;
}
