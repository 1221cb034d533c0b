/* Ways to wait. Those on a clock print how many thousandths of the time that they asked for have passed. */
#include "tour.h"
#include <sys/times.h>

static int64_t nanoseconds(clockid_t clock) {
  struct timespec now;
  return clock_gettime(clock, &now), now.tv_sec * 1000000000ll + now.tv_nsec;
}

static int64_t monotonic(void) { return nanoseconds(CLOCK_MONOTONIC); }
static int64_t processor_time(void) { return nanoseconds(CLOCK_PROCESS_CPUTIME_ID); }
static int64_t whole_seconds(void) { return time(0) * 1000000000ll; }
static int64_t yielding(void) { return sched_yield(), monotonic(); }
#if defined __x86_64__ || defined __i386__
static int64_t cycles(void) { return __builtin_ia32_rdtsc(); }
#else
#define cycles monotonic
#endif

static volatile int is_done;
static void *watch(void *_) {
  for (int64_t end = cycles() + 10000000000; !is_done && cycles() < end;) continue;
  return (void *)(long)is_done;
}

int main(int count, char **words) {
  static const struct { const char *name; int64_t (*read)(void); } clocks[] = {
      {"monotonic", monotonic}, {"processor", processor_time}, {"seconds", whole_seconds}, {"yielding", yielding}, {"cycles", cycles}};
  for (unsigned each = 0; each < sizeof clocks / sizeof *clocks; each++)
    if (!strcmp(words[1], clocks[each].name)) {
      int64_t start = clocks[each].read(), wanted = 20000000000;
      while (clocks[each].read() < start + wanted) continue;
      printf("%d\n", (int)((clocks[each].read() - start) / (wanted / 1000)));
    }
  if (!strcmp(words[1], "counting")) {
    static volatile int passes;
    for (int64_t end = monotonic() + 5000000; monotonic() < end;) passes++;
    printf("%d\n", passes);
  }
  if (!strcmp(words[1], "watching")) {
    pthread_t thread;
    void *in_time;
    pthread_create(&thread, 0, watch, 0);
    for (volatile int work = 0; work < 3000000; work++) continue;
    is_done = 1, pthread_join(thread, &in_time), printf("%d\n", in_time != 0);
  }
  if (!strcmp(words[1], "locks")) {
    const char *names[] = {"first", "second"};
    int side = !fork();
    flock(open(names[side], O_RDWR | O_CREAT, 0600), LOCK_EX), sleep(1), flock(open(names[!side], O_RDWR), LOCK_EX);
  }
  if (!strcmp(words[1], "outside")) printf("%d\n", flock(open("first", O_RDWR), LOCK_EX));
  if (!strcmp(words[1], "limit")) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){1, 2}), sleep(5);
    while (monotonic()) continue;
  }
}
