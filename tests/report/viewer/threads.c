// Two threads that count, with a branch that cannot be predicted.
#include <pthread.h>

static volatile unsigned counts[2];

static void *count_odd(void *own)
{
    for (unsigned i = 0, x = 1; i < 300; i++, x = x * 1103515245 + 12345)
        if (x >> 16 & 1)
            counts[(long)own]++;
    return 0;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, 0, count_odd, (void *)1);
    count_odd(0);
    return pthread_join(other, 0);
}
