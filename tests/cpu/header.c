#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "lanewise.h"

static Sleeper sleeper = SLEEPER_INITIALIZER;
static pthread_t threads[7];
static int cpus[7], message;

static void *note(void *place) {
    long task = (int *)place - cpus;
    cpus[task] = getCpuId();
    threads[task] = pthread_self();
    return NULL;
}

static void *answer(void *unused) {
    quiesce(&sleeper);
    message++;
    return unused;
}

static int nest(float factor) {
    setSamplingFactor("first", factor);
    for (int i = 0; i < 2; i++) {
        setSamplingFactor("inner", 3);
        if (i) break;
    }
    setSamplingFactor("second", 4);
    return 0;
}

int main(int argc, char **argv) {
    errno = 0;
    beginRegion("all");
    printf("errno %d, ", errno);
    printf("simulated %d, iterations %d\n", isSimulated(), sampledIterations(SAMPLING_MED, 100));
    nest(argc > 1 ? (float)atof(argv[1]) : 2.5f);
    endRegion("all");

    for (int i = 0; i < 6; i++) dispatchThread(note, &cpus[i]);
    joinThreadPool();
    dispatchThread(note, &cpus[6]);
    dispatchThread(answer, NULL);
    message = 41;
    wakeThread(&sleeper);
    joinThreadPool();
    printf("message %d, same thread %d\n", message, pthread_equal(threads[0], threads[6]) != 0);
    for (int i = 0; i < 7; i++) printf("%d ", cpus[i]);
    return 0;
}
