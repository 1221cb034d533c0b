/* The flags and arguments of system calls that are easy to accept and then ignore. A native run is the truth. */
#include "tour.h"
#include <fenv.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <ucontext.h>

enum { PAGE = 4096, BOTH = PROT_READ | PROT_WRITE, FRESH = MAP_PRIVATE | MAP_ANONYMOUS, COMMON = MAP_SHARED | MAP_ANONYMOUS };
#define IN_CHILD(...) ({ pid_t child_ = fork(); if (!child_) _exit((__VA_ARGS__)); status_of(child_) & ~0x80; })

int status_of(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child ? status : -1;
}

static sigjmp_buf escape;
static void leave(int signal) { siglongjmp(escape, signal); }
static int signal_of_reading(volatile char *address) {
  int caught = sigsetjmp(escape, 1);
  signal(SIGBUS, leave), signal(SIGSEGV, leave);
  if (!caught) *address;
  return caught == SIGBUS ? 'B' : caught == SIGSEGV ? 'S' : 0;
}

static void mappings(void) {
  int file = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
  SHOW(pwrite(file, "A", 1, 0)), SHOW(pwrite(file, "Z", 1, PAGE));
  char *shared = mmap(0, PAGE, BOTH, MAP_SHARED, file, 0), *own = mmap(0, PAGE, BOTH, MAP_PRIVATE, file, 0);
  own[0] = 'B';
  shared = mremap(shared, PAGE, 4 * PAGE, MREMAP_MAYMOVE), own = mremap(own, PAGE, 4 * PAGE, MREMAP_MAYMOVE);
  SHOW(shared[PAGE]), SHOW(own[0]), SHOW(own[PAGE]), shared[PAGE] = 'Y', SHOW(own[PAGE]), SHOW(IN_CHILD(own[0] + own[PAGE]));
  SHOW(madvise(own, PAGE, MADV_DONTNEED)), SHOW(own[0]);
  SHOW(signal_of_reading(shared + 2 * PAGE)), SHOW(signal_of_reading(own + 3 * PAGE)), FAILS(write(file, own + 3 * PAGE, 1), EFAULT);
  SHOW(pwrite(file, "G", 1, 2 * PAGE)), SHOW(shared[2 * PAGE]), SHOW(own[2 * PAGE]);
  SHOW(IN_CHILD(ftruncate(file, 1))), SHOW(signal_of_reading(shared + PAGE)), SHOW(IN_CHILD(own[0]));
  FAILS(madvise(own, PAGE, MADV_WIPEONFORK), EINVAL), FAILS(msync(shared, PAGE, MS_SYNC | MS_ASYNC), EINVAL);
  FAILS(msync(shared + 1, 1, MS_SYNC), EINVAL), FAILS(mprotect(own, PAGE, 0x100), EINVAL), SHOW(unlink("mapped"));

  char *pages = mmap(0, 3 * PAGE, BOTH, FRESH, -1, 0), *common = mmap(0, PAGE, BOTH, COMMON, -1, 0);
  pages[0] = pages[PAGE] = pages[2 * PAGE] = common[0] = 1;
  SHOW(madvise(pages, PAGE, MADV_WIPEONFORK)), SHOW(madvise(pages + PAGE, PAGE, MADV_DONTFORK));
  SHOW(IN_CHILD(pages[0] + 2 * pages[2 * PAGE])), SHOW(IN_CHILD(signal_of_reading(pages + PAGE))), SHOW(pages[0]);
  SHOW(madvise(pages, PAGE, MADV_KEEPONFORK)), SHOW(IN_CHILD(pages[0])), FAILS(madvise(pages, PAGE, 12345), EINVAL);
  FAILS(madvise(pages, PAGE, MADV_REMOVE), EINVAL), SHOW(madvise(common, PAGE, MADV_REMOVE)), SHOW(common[0]);
  FAILS(mremap(pages, PAGE, PAGE, MREMAP_FIXED, pages + PAGE), EINVAL);
  static char zeroed[PAGE] __attribute__((aligned(PAGE))), filled[PAGE] __attribute__((aligned(PAGE))) = "i";
  zeroed[0] = filled[0] = 'x', SHOW(madvise(zeroed, PAGE, MADV_DONTNEED)), SHOW(madvise(filled, PAGE, MADV_DONTNEED));
  SHOW(*(volatile char *)zeroed), SHOW(*(volatile char *)filled);
}

static int events_of(int file) {
  struct pollfd asked = {file, POLLIN | POLLOUT | POLLRDNORM | POLLRDHUP};
  return poll(&asked, 1, 0), asked.revents;
}

static void sockets(void) {
  int ends[2], passed[2], value;
  char text[64] = "";
  SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)), SHOW(write(ends[0], "abcd", 4));
  SHOW(recv(ends[1], text, 2, MSG_PEEK)), SHOW(recv(ends[1], text, 3, 0)), puts(text);
  if (!fork()) usleep(20000), _exit(write(ends[0], "efg", 3));
  SHOW(recv(ends[1], text, 4, MSG_WAITALL)), puts(text), wait(0), FAILS(recv(ends[1], text, 1, MSG_DONTWAIT), EAGAIN);
  SHOW(getsockopt(ends[0], SOL_SOCKET, SO_TYPE, &value, &(socklen_t){4})), SHOW(value == SOCK_STREAM);

  union { struct cmsghdr header; char room[CMSG_SPACE(4)]; } control = {{CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS}};
  struct msghdr message = {0, 0, &(struct iovec){text, 2}, 1, &control, sizeof control};
  SHOW(pipe(passed)), memcpy(CMSG_DATA(&control.header), passed + 1, 4);
  SHOW(sendmsg(ends[0], &message, 0)), close(passed[1]), memset(&control, 0, sizeof control);
  SHOW(recvmsg(ends[1], &message, 0)), memcpy(&value, CMSG_DATA(CMSG_FIRSTHDR(&message)), 4), SHOW(write(value, "p", 1));
  close(value), SHOW(read(passed[0], text, 9)), SHOW(read(passed[0], text, 9)), FAILS(recv(passed[0], text, 1, 0), ENOTSOCK);
  SHOW(shutdown(ends[0], SHUT_WR)), SHOW(events_of(ends[1])), close(ends[0]), SHOW(events_of(ends[1]));

  for (int round = 0; round < 2; round++) {
    SHOW(socketpair(AF_UNIX, round ? SOCK_DGRAM : SOCK_SEQPACKET, 0, ends));
    SHOW(write(ends[0], "ab", 2)), SHOW(send(ends[0], "", 0, 0)), SHOW(write(ends[0], "cdef", 4)), SHOW(write(ends[0], "ghi", 3));
    SHOW(read(ends[1], text, 64)), SHOW(read(ends[1], text, 64)), SHOW(recv(ends[1], text, 1, MSG_TRUNC));
    message.msg_controllen = 0, SHOW(recvmsg(ends[1], &message, 0)), SHOW(message.msg_flags == MSG_TRUNC), SHOW(text[0]);
  }
}

static void descriptors(void) {
  static char block[1 << 18];
  int ends[2];
  SHOW(pipe2(ends, O_NONBLOCK)), SHOW(fcntl(ends[1], F_SETPIPE_SZ, 100000)), SHOW(write(ends[1], block, sizeof block));
  FAILS(fcntl(ends[1], F_SETPIPE_SZ, PAGE), EBUSY), FAILS(read(ends[0], 0, 1), EFAULT), SHOW(read(ends[0], block, sizeof block));
  SHOW(pipe2(ends, O_DIRECT)), SHOW(write(ends[1], "ab", 2)), SHOW(write(ends[1], "c", 1)), SHOW(read(ends[0], block, 9));
  FAILS(pipe2(ends, O_APPEND), EINVAL), FAILS(dup3(0, 99, O_APPEND), EINVAL), FAILS(unlinkat(AT_FDCWD, "x", 1), EINVAL);
  int file = open("flags", O_WRONLY | O_CREAT | O_TRUNC | O_DSYNC, 0600), sealed = memfd_create("", MFD_ALLOW_SEALING);
  SHOW((fcntl(file, F_GETFL) & (O_CREAT | O_TRUNC | O_DSYNC)) == O_DSYNC), SHOW(unlink("flags"));
  SHOW(fcntl(sealed, F_ADD_SEALS, F_SEAL_WRITE)), FAILS(write(sealed, "x", 1), EPERM);

  uint64_t count;
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  SHOW(events_of(timer)), SHOW(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, 0));
  SHOW(read(timer, &count, 8)), SHOW(count);
}

static int lock(int file, int command, int kind, int start, int size) {
  return fcntl(file, command, &(struct flock){.l_type = kind, .l_start = start, .l_len = size});
}

static void locks(void) {
  int file = open("locked", O_RDWR | O_CREAT, 0600), ends[2];
  char token;
  SHOW(lock(file, F_SETLK, F_WRLCK, 0, 10)), SHOW(lock(file, F_SETLK, F_UNLCK, 4, 2)), pipe(ends);
  SHOW(IN_CHILD(lock(file, F_SETLK, F_RDLCK, 4, 2))), SHOW(IN_CHILD(lock(file, F_SETLK, F_RDLCK, 5, 2)));
  pid_t other = fork();
  if (!other) lock(file, F_SETLK, F_WRLCK, 20, 1), write(ends[1], "", 1), _exit(lock(file, F_SETLKW, F_WRLCK, 0, 1));
  struct flock found = {.l_type = F_RDLCK, .l_start = 15};
  read(ends[0], &token, 1), usleep(300000), SHOW(fcntl(file, F_GETLK, &found)), SHOW(found.l_pid == other), SHOW(found.l_start);
  FAILS(lock(file, F_SETLKW, F_WRLCK, 20, 1), EDEADLK), close(file), SHOW(status_of(other));
  file = open("locked", O_RDONLY), FAILS(lock(file, F_SETLK, F_WRLCK, 0, 1), EBADF), SHOW(flock(file, LOCK_EX));
  if (!(other = fork())) close(file), _exit(flock(open("locked", O_RDONLY), LOCK_SH));
  usleep(1000), close(file), SHOW(status_of(other)), SHOW(unlink("locked"));
}

static pthread_mutex_t *mutex;
static void *contend(void *count) {
  for (int n = 0; n < 20; n++) pthread_mutex_lock(mutex), usleep(10), ++*(int *)count, pthread_mutex_unlock(mutex);
  return 0;
}

static void mutexes(void) {
  for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
    pthread_mutexattr_t kind;
    pthread_t thread;
    int count = 0;
    pthread_mutexattr_init(&kind), pthread_mutexattr_setpshared(&kind, 1), pthread_mutexattr_setrobust(&kind, 1);
    pthread_mutexattr_setprotocol(&kind, protocol), SHOW(pthread_mutex_init(mutex = mmap(0, PAGE, BOTH, COMMON, -1, 0), &kind));
    pthread_create(&thread, 0, contend, &count), contend(&count), pthread_join(thread, 0), SHOW(count);
    SHOW(IN_CHILD(pthread_mutex_lock(mutex), raise(SIGKILL))), SHOW(pthread_mutex_trylock(mutex) == EOWNERDEAD);
    SHOW(pthread_mutex_consistent(mutex)), SHOW(pthread_mutex_unlock(mutex));
    if (!fork()) pthread_mutex_lock(mutex), usleep(20000), raise(SIGTERM);
    while (!*(volatile int *)mutex) usleep(100);
    SHOW(pthread_mutex_lock(mutex) == EOWNERDEAD), wait(0);
  }
}

static volatile int seen;
static void note(int signal) { seen = signal; }
static int limit(int resource, long soft) { return setrlimit(resource, &(struct rlimit){soft, 2 * soft}); }

static void processes(void) {
  int status, ends[2];
  char token;
  pid_t other = fork();
  if (!other) raise(SIGSTOP), pause();
  SHOW(waitpid(other, &status, WUNTRACED) == other), SHOW(WSTOPSIG(status) == SIGSTOP), SHOW(waitpid(other, 0, WUNTRACED | WNOHANG));
  kill(other, SIGCONT), SHOW(waitpid(other, &status, WCONTINUED) == other), SHOW(WIFCONTINUED(status));
  kill(other, SIGSTOP), waitpid(other, 0, WUNTRACED), kill(other, SIGTERM), usleep(1000), SHOW(waitpid(other, 0, WNOHANG));
  FAILS(waitpid(other, 0, 0x100), EINVAL), FAILS(waitid(P_ALL, 0, 0, 0), EINVAL), kill(other, SIGCONT), SHOW(status_of(other));

  pipe(ends);
  if (!(other = fork())) {
    if (fork()) _exit(read(ends[0], &token, 1));
    prctl(PR_SET_PDEATHSIG, SIGKILL), write(ends[1], "", 1), pause();
  }
  close(ends[1]), SHOW(status_of(other)), SHOW(read(ends[0], &token, 1));

  SHOW(IN_CHILD(limit(RLIMIT_NOFILE, 2040), dup2(1, 2000) == 2000)), SHOW(IN_CHILD(limit(RLIMIT_NOFILE, 3), dup(1)));
  SHOW(IN_CHILD(limit(RLIMIT_AS, 1 << 28), mmap(0, 1 << 29, PROT_NONE, FRESH, -1, 0) == MAP_FAILED));
  SHOW(IN_CHILD(limit(RLIMIT_DATA, 1 << 26), !malloc(1 << 27) + 2 * !malloc(1 << 20)));
  int file = memfd_create("", 0);
  SHOW(IN_CHILD(limit(RLIMIT_FSIZE, 3), write(file, "abcde", 5))), SHOW(IN_CHILD(limit(RLIMIT_FSIZE, 3), write(file, "a", 1)) == SIGXFSZ);
  SHOW(IN_CHILD(setpriority(PRIO_PROCESS, 0, 19), getpriority(PRIO_PROCESS, 0))), SHOW(sched_get_priority_max(SCHED_FIFO));

  signal(SIGPROF, note), setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 20000}, 0), usleep(50000), SHOW(seen);
  while (!seen) continue;
  SHOW(seen == SIGPROF);
}

#if defined __x86_64__ || defined __i386__
static void note_rounding(int signal) { seen = fegetround(), fesetround(FE_DOWNWARD); }
#ifdef __x86_64__
static void mask_traps(int signal, siginfo_t *info, void *context) {
  seen = info->si_code, ((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr |= 0x1F80;
}
#endif

static void handlers(void) {
  fesetround(FE_UPWARD), signal(SIGUSR1, note_rounding), raise(SIGUSR1), SHOW(seen), SHOW(fegetround());
#ifdef __x86_64__
  volatile double zero = 0;
  sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = mask_traps, .sa_flags = SA_SIGINFO}, 0), feenableexcept(FE_DIVBYZERO);
  printf("%g\n", 1 / zero), SHOW(seen), SHOW(fetestexcept(FE_ALL_EXCEPT));
#endif
}
#else
static void handlers(void) {}
#endif

int main(int count, char **words) {
  static const struct { const char *name; void (*visit)(void); } topics[] = {
      {"mappings", mappings}, {"sockets", sockets},     {"descriptors", descriptors}, {"locks", locks},
      {"mutexes", mutexes},   {"processes", processes}, {"handlers", handlers}};
  setvbuf(stdout, 0, _IOLBF, 0);
  for (int word = 1; word < count; word++)
    for (unsigned each = 0; each < sizeof topics / sizeof *topics; each++)
      if (!strcmp(words[word], topics[each].name)) topics[each].visit();
}
