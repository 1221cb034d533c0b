// Two threads count, first in one cache line and then in two. In one, the line goes back and forth between the cores.
#include <stdio.h>

#include "lanewise.h"

enum { STEPS = 20000, LINE = 64 / sizeof(long) };

static long counters[3 * LINE] __attribute__((aligned(64)));

static void *count(void *counter) {
    for (int step = 0; step < STEPS; step++) ++*(volatile long *)counter;
    return NULL;
}

static void count_both(const char *label, long *first, long *second) {
    beginRegion(label);
    dispatchThread(count, first);
    dispatchThread(count, second);
    joinThreadPool();
    endRegion(label);
    printf("%s: %ld\n", label, *first + *second);
}

int main(void) {
    initThreadPool(2);
    count_both("one line", &counters[0], &counters[1]);
    count_both("two lines", &counters[LINE], &counters[2 * LINE]);
    return 0;
}
