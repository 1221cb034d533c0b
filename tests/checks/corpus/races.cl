#include "corpus.h"

void publish(global int *place, int value)
{
    *place = value;
}

int fetch(global int *place)
{
    return *place;
}

CASES
{
    local int flag;
    local long wide;
    switch (which) {
    case __LINE__: // lanes of one wavefront
        if (i == 1)
            shared[5] = 7; // <- other side
        if (!faulty)
            barrier(LOCAL);
        if (i == 2)
            b[i] = shared[5]; // <- read-write
        break;
    case __LINE__: // write after read
        if (i == 1)
            b[i] = a[5]; // <- other side
        if (!faulty)
            barrier(GLOBAL);
        if (i == 2)
            a[5] = 7; // <- read-write
        break;
    case __LINE__: // wavefronts in local memory
        if (i == 1)
            flag = 1; // <- other side
        if (!faulty)
            barrier(LOCAL);
        if (i == 100)
            flag = 2; // <- write-write
        break;
    case __LINE__: // work-groups that both write
        if (i == 1)
            b[5] = 1; // <- other side
        barrier(LOCAL | GLOBAL);
        if (i == (faulty ? 200 : 100))
            b[5] = 2; // <- write-write
        break;
    case __LINE__: // work-groups, through helpers
        if (i == 1)
            publish(a + 5, 7); // <- other side
        barrier(GLOBAL);
        if (i == (faulty ? 200 : 100))
            b[i] = fetch(a + 5); // <- read-write
        break;
    case __LINE__: // local fence for global memory
        if (i == 1)
            a[5] = 7; // <- other side
        barrier(faulty ? LOCAL : GLOBAL);
        if (i == 100)
            b[i] = a[5]; // <- read-write
        break;
    case __LINE__: // global fence for local memory
        if (i == 1)
            flag = 7; // <- other side
        barrier(faulty ? GLOBAL : LOCAL);
        if (i == 100)
            b[i] = flag; // <- read-write
        break;
    case __LINE__: // mem_fence is no barrier
        if (i == 1)
            a[5] = 7; // <- other side
        mem_fence(GLOBAL);
        if (i == (faulty ? 100 : 1))
            b[i] = a[5]; // <- read-write
        break;
    case __LINE__: // atomic and read
        if (i == 1)
            atomic_inc(a + 5); // <- other side
        if (i == 2 && faulty)
            b[i] = a[5]; // <- read-write
        else if (i == 2)
            atomic_add(a + 5, 3);
        break;
    case __LINE__: // write and atomic
        if (i == 1)
            flag = 0; // <- other side
        if (!faulty)
            barrier(LOCAL);
        if (i == 2)
            atomic_inc(&flag); // <- write-write
        break;
    case __LINE__: // exchange that succeeds
        if (i == 1)
            b[i] = a[5]; // <- other side
        if (i == 2)
            atomic_cmpxchg(a + 5, faulty ? 5 : -1, 7); // <- read-write
        break;
    case __LINE__: // flag that one clears and all set
        if (i == 1)
            b[5] = 0; // <- other side
        if (!faulty)
            barrier(GLOBAL);
        if (i == 1 || i == 100)
            b[5] = 1; // <- write-write
        break;
    case __LINE__: // bytes of one word
        if (i == 1)
            ((global short *)b)[10] = 0x101; // <- other side
        if (i == 100)
            ((global char *)b)[22 - faulty] = 2; // <- write-write
        break;
    case __LINE__: // elements of one vector
        if (i == 1)
            ((global int4 *)b)->xy = 1; // <- other side
        if (i == (faulty ? 2 : 1))
            ((global int4 *)b)->zw = 2; // <- write-write
        break;
    case __LINE__: // reduction without its last barriers
        shared[t] = a[i];
        barrier(LOCAL);
        for (int step = GROUP / 2; step > 0; step /= 2) {
            if (t < step)
                shared[t] += shared[t + step]; // <- read-write
            if (!faulty || step > 32)
                barrier(LOCAL);
        }
        if (t == 0)
            b[i] = shared[0];
        break;
    case __LINE__: // wide atomics in local memory
        if (t == 0)
            wide = 0;
        barrier(LOCAL);
        atom_cmpxchg(&wide, 0, 1L << 40);
        barrier(LOCAL);
        b[i] = wide >> 32;
        break;
    case __LINE__: // equal values
        b[5] = 7;
        break;
    }
}
