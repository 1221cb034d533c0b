// Sums an array on the thread pool, in a marked region, with a loop that can be sampled.
//
//     lanewise cc --header > lanewise.h
//     gcc -O2 -pthread pool.c -o pool
//     lanewise time --cpu --sample-level low --sample-num 4 -- ./pool
#include <stdio.h>

#include "lanewise.h"

enum { PARTS = 4, LENGTH = 4096, PASSES = 64 };

static struct part {
    unsigned values[LENGTH], sum;
    int cpu;
} parts[PARTS];

static void *sum_part(void *argument) {
    struct part *part = argument;
    int passes = sampledIterations(SAMPLING_LOW, PASSES);
    part->cpu = getCpuId();
    for (int i = 0; i < LENGTH; i++) part->values[i] = i;

    setSamplingFactor("passes", (float)PASSES / passes);
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < LENGTH; i++) part->sum += part->values[i] ^ pass;
    return NULL;
}

int main(void) {
    initThreadPool(PARTS);
    beginRegion("sum");
    for (int i = 0; i < PARTS; i++) dispatchThread(sum_part, &parts[i]);
    joinThreadPool();
    endRegion("sum");
    for (int i = 0; i < PARTS; i++) printf("part %d: %u, on CPU %d\n", i, parts[i].sum, parts[i].cpu);
    return 0;
}
