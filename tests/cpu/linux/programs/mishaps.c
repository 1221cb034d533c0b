/* Each way for a run to go wrong, and each thing that only a simulated machine can be expected to say. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
volatile long racy;

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

void store_through(int *volatile pointer) { *pointer = 1; }

int descend(int depth) { return depth < 0 ? 0 : descend(depth + 1) + *(volatile char[4000]){0}; }

static void *take_both(void *unused) {
  pthread_mutex_lock(&second), usleep(100), pthread_mutex_lock(&first);
  return unused;
}

static void *race(void *steps) {
  for (long step = 0; step < (long)steps; step++) racy++;
  return steps;
}

static void *spin(void *unused) {
  while (!racy) __builtin_ia32_pause();
  return unused;
}

static void run_threads(int count, void *(*work)(void *), long argument) {
  pthread_t threads[count];
  for (int each = 0; each < count; each++) pthread_create(&threads[each], 0, work, (void *)argument);
  for (int each = 0; each < count; each++) pthread_join(threads[each], 0);
}

static void say_goodbye(int signal) { exit(puts("goodbye") < 0); }

int main(int count, char **words) {
#define CASE(name) if (!strcmp(words[1], name))
  pthread_t thread;
  int ends[2];
  setvbuf(stdout, 0, _IOLBF, 0);
  CASE("exit") return atoi(words[2]);
  CASE("echo") for (int each = 2; each < count; each++) printf("[%s]", words[each]);
  CASE("copy") for (int byte; (byte = getchar()) != EOF;) putchar(byte);
  CASE("where") printf("%s %s", getcwd(0, 0), getenv("GIFT")), fputs("aside", stderr);
  CASE("null") store_through(0);
  CASE("wild") ((void (*volatile)(void))0x1230)();
  CASE("overflow") return descend(0);
  CASE("avx") __asm__ volatile("vaddps %xmm0, %xmm1, %xmm2");
  CASE("abort") abort();
  CASE("child-faults") return fork() ? wait(ends), WTERMSIG(ends[0]) : (store_through(0), 0);
  CASE("unknown") for (int each = 0; each < 3; each++) printf("%d", syscall(SYS_swapoff, 0) == -1 && errno == ENOSYS);
  CASE("polite") signal(SIGINT, say_goodbye);
  CASE("deaf") signal(SIGINT, SIG_IGN);
  if (strstr("forever polite deaf", words[1]))
    for (puts("started");;) racy++;
  CASE("mutexes") pthread_mutex_lock(&first), pthread_create(&thread, 0, take_both, 0), usleep(50), pthread_mutex_lock(&second);
  CASE("join") pthread_mutex_lock(&first), run_threads(1, take_both, 0);
  CASE("pipe") return pipe(ends), fork() ? wait(0) : (close(ends[1]), read(ends[0], ends, 1));
  CASE("orphan") return fork() ? 0 : pause();
  CASE("many") for (int each = atoi(words[2]); each--;) run_threads(1, race, 1);
  CASE("crowd") run_threads(atoi(words[2]), race, 1);
  CASE("spin") pthread_create(&thread, 0, spin, 0), usleep(10), racy = 1, pthread_join(thread, 0);
  CASE("race") run_threads(4, race, 100000);
  if (strstr("many crowd race", words[1])) printf("%ld\n", racy);
  CASE("sleep") {
    double before = seconds(CLOCK_MONOTONIC);
    sleep(86400);
    printf("%.3f %.3f", seconds(CLOCK_MONOTONIC) - before, seconds(CLOCK_PROCESS_CPUTIME_ID));
  }
  CASE("chance") {
    long drawn[2];
    getrandom(drawn, sizeof *drawn, 0), fread(drawn + 1, sizeof *drawn, 1, fopen("/dev/urandom", "r"));
    printf("%lx %lx %lx %llx ", drawn[0], drawn[1], *(long *)getauxval(AT_RANDOM), __builtin_ia32_rdtsc());
    printf("%d %p %p %.9f\n", getpid(), drawn, malloc(1), seconds(CLOCK_REALTIME));
  }
  CASE("pin") {
    cpu_set_t set = {0};
    CPU_SET(atoi(words[2]), &set);
    int failed = sched_setaffinity(0, sizeof set, &set);
    printf("%d %d", failed, sched_getcpu());
  }
  return 0;
}
