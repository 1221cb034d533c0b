static volatile int caught, value, was_on_stack;
static char other_stack[1 << 16], *volatile blamed;
static sigjmp_buf escape;
static int relief[2];

static void count(int signal) { caught++; }

static void relieve(int signal) { write(relief[1], "r", 1); }

static void note(int signal, siginfo_t *info, void *context) {
  char here;
  volatile double clobbered = signal * 0.37;
  value = info->si_value.sival_int + (clobbered < 0), caught = info->si_pid == getpid() && info->si_signo == SIGUSR2;
  was_on_stack = &here >= other_stack && &here < other_stack + sizeof other_stack;
}

static void leave(int signal, siginfo_t *info, void *context) { blamed = info->si_addr, siglongjmp(escape, 1); }

static void mend(int signal, siginfo_t *info, void *context) { mprotect(blamed, 4096, PROT_READ | PROT_WRITE); }

static void handle(int signal, void *handler, int flags) {
  sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, 0);
}

static void ring_in(int microseconds) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, microseconds}}, 0); }

/* For a call that must be interrupted: on a busy host, a single ring could come before the call has begun. */
static void ring_every(int microseconds) {
  setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, 0);
}

static void signals(void) {
  sigset_t set, none, pending;
  char byte;
  sigemptyset(&none), sigemptyset(&set), sigaddset(&set, SIGUSR1);
  handle(SIGUSR1, count, 0), SHOW(raise(SIGUSR1)), SHOW(caught);
  sigprocmask(SIG_BLOCK, &set, 0), raise(SIGUSR1), raise(SIGUSR1), sigpending(&pending);
  SHOW(caught), SHOW(sigismember(&pending, SIGUSR1)), FAILS(sigsuspend(&none), EINTR), SHOW(caught);
  kill(getpid(), SIGUSR1), SHOW(caught), SHOW(sigwaitinfo(&set, 0) == SIGUSR1);
  FAILS(sigtimedwait(&set, 0, &(struct timespec){0, 1000}), EAGAIN), sigprocmask(SIG_UNBLOCK, &set, 0);

  sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, 0);
  handle(SIGUSR2, note, SA_SIGINFO | SA_ONSTACK | SA_RESETHAND), sigqueue(getpid(), SIGUSR2, (union sigval){42});
  SHOW(caught), SHOW(value), SHOW(was_on_stack), SHOW(signal(SIGUSR2, SIG_DFL) == SIG_DFL);

  volatile char *page = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  handle(SIGSEGV, leave, SA_SIGINFO);
  if (!sigsetjmp(escape, 1)) page[5] = 1;
  SHOW(blamed - page), blamed = (char *)page;
  handle(SIGSEGV, mend, SA_SIGINFO), page[9] = 3, SHOW(page[9]), signal(SIGSEGV, SIG_DFL);

  pipe(relief);
  handle(SIGALRM, count, 0), ring_every(20000), FAILS(read(relief[0], &byte, 1), EINTR), ring_in(0);
  handle(SIGALRM, relieve, SA_RESTART), ring_in(20000), SHOW(read(relief[0], &byte, 1));

  double sum = 0;
  long steps = 0;
  handle(SIGALRM, note, SA_SIGINFO), was_on_stack = 1, ring_in(50);
  for (; was_on_stack; steps++) sum += 0.5;
  SHOW(sum * 2 == steps);

  handle(SIGCHLD, count, SA_RESTART), caught = 0;
  pid_t other = fork();
  if (!other) setrlimit(RLIMIT_CORE, &(struct rlimit){0}), abort();
  SHOW(WTERMSIG(status_of(other))), SHOW(caught), signal(SIGCHLD, SIG_DFL);
}

static long long microseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void clocks(void) {
  long long before = microseconds(CLOCK_MONOTONIC), busy = microseconds(CLOCK_PROCESS_CPUTIME_ID);
  struct timeval day;
  struct timespec left;
  SHOW(usleep(30000)), SHOW(microseconds(CLOCK_MONOTONIC) - before >= 30000);
  SHOW(microseconds(CLOCK_PROCESS_CPUTIME_ID) - busy < 20000);
  SHOW(gettimeofday(&day, 0)), SHOW(llabs(day.tv_sec - time(0)) < 2), SHOW(day.tv_sec > 1700000000);
  handle(SIGALRM, count, SA_RESTART), ring_every(20000);
  FAILS(nanosleep(&(struct timespec){100}, &left), EINTR), ring_in(0), SHOW(left.tv_sec > 90);
  SHOW(alarm(50)), SHOW(alarm(0));
  timer_t timer;
  SHOW(timer_create(CLOCK_MONOTONIC, 0, &timer));
  SHOW(timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, 0));
  for (caught = 0; caught < 3;) pause();
  SHOW(timer_delete(timer));
}
