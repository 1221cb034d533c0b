/* What the libraries that programs load share. Each forwards a call's raw arguments to the runtime, and reads, writes,
 * allocates and calls back as the runtime requests. transport/protocol.py describes the messages.
 *
 * library.py generates api.h. No header of the system is used, so none has to be installed. */

typedef unsigned long word;
#include "api.h"

/* What is used of libc, with Linux's constants. */
enum { AF_UNIX = 1, SOCK_STREAM = 1, SOCK_CLOEXEC = 02000000, MSG_NOSIGNAL = 0x4000, EINTR = 4, EFAULT = 14, SIG_BLOCK = 0 };
enum { EMFILE = 24, RLIMIT_NOFILE = 7 };
enum { F_DUPFD_CLOEXEC = 1030, FIRST_OWN_DESCRIPTOR = 3, PTHREAD_CANCEL_DISABLE = 1 };
struct sockaddr_un { unsigned short family; char path[108]; };
struct utsname { char system[65], node[65], release[65], version[65], machine[65], domain[65]; };
extern void *stdout;
int *__errno_location(void);
__attribute__((weak)) int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *); /* glibc */
__attribute__((weak)) int pthread_atfork(void (*)(void), void (*)(void), void (*)(void));             /* musl */
int uname(struct utsname *), getrlimit(int, word[2]), access(const char *, int);
int socket(int, int, int), connect(int, const struct sockaddr_un *, unsigned), close(int), fcntl(int, int, ...);
long send(int, const void *, word, int), recv(int, void *, word, int), syscall(long, ...);
int dprintf(int, const char *, ...), snprintf(char *, word, const char *, ...), fflush(void *), pclose(void *);
word fwrite(const void *, word, word, void *), fread(void *, word, word, void *), strlen(const char *);
void *popen(const char *, const char *), *pthread_getspecific(unsigned), free(void *), abort(void);
char *getenv(const char *), *getcwd(char *, word);
int strcmp(const char *, const char *), posix_memalign(void **, word, word), getpid(void);
int pthread_mutex_lock(void *), pthread_mutex_unlock(void *), pthread_sigmask(int, const void *, void *);
int pthread_key_create(unsigned *, void (*)(void *)), pthread_setspecific(unsigned, const void *);
int pthread_create(word *, const void *, void *(*)(void *), void *), pthread_detach(word);
int pthread_setcancelstate(int, int *);
void pthread_testcancel(void);
#define errno (*__errno_location())

enum { PAGE = 4096, TRACKED_SOCKETS = 1 << 16 };
struct enclosure { word address, size; char content[ENCLOSURE_BYTES]; };
struct call { word number, arguments[MAX_ARGUMENTS]; struct enclosure enclosures[ENCLOSURES]; };
struct request { word kind, first, size, rows, pitch; };
struct mutex { word opaque[8]; };

static struct sockaddr_un runtime = {AF_UNIX};
static struct mutex joining;
static unsigned socket_of_thread; /* a key to the descriptor plus one */
static unsigned in_call;          /* a key, set while the thread is in a call and not in its callback */
static char is_our_socket[TRACKED_SOCKETS];
static int socket_bits; /* of all that there have been, so none is higher */
static word token;  /* names this process to the runtime */
static int lifeline = -1; /* the connection that lasts as long as this process */
static int starter; /* the process that started the runtime, if none was given */
static int lost, exiting;
static int drains; /* at exit: the runtime has watched some memory of this process, or has put off its commands */
static int simulated; /* The program is on the simulated CPU, where a system call stands in for the socket. */

static int forward(const struct call *call, word *result);

/* Each library has its own. */
static struct call introduction(void);
static void forget_runtime(void); /* in a forked child */

#include "watching.h"

/* Sockets */

static int moved(long count) {
  if (count < 0 && errno == EFAULT) {
    /* A driver in the program's own process would have crashed here too. */
    dprintf(2, "lanewise: " TITLE " was given a pointer to memory that is not there, is too small or is read-only.\n");
    abort();
  }
  return count > 0 || (count < 0 && errno == EINTR);
}

static int put(int socket, const void *bytes, word size) {
  for (long count; size; count = count < 0 ? 0 : count, bytes = (const char *)bytes + count, size -= count) {
    count = simulated ? syscall(SYSTEM_CALL, SEND, socket, bytes, size) : send(socket, bytes, size, MSG_NOSIGNAL);
    if (!moved(count)) return 0;
  }
  return 1;
}

static int get(int socket, void *bytes, word size) {
  for (long count; size; count = count < 0 ? 0 : count, bytes = (char *)bytes + count, size -= count) {
    count = simulated ? syscall(SYSTEM_CALL, RECEIVE, socket, bytes, size) : recv(socket, bytes, size, 0);
    if (!moved(count)) return 0;
  }
  return 1;
}

static int put_word(int socket, word value) { return put(socket, &value, sizeof value); }

static int put_string(int socket, const char *text) {
  word length = strlen(text);
  return put_word(socket, length) && put(socket, text, length);
}

/* Never in the place of a standard stream that is closed, or the program would print into it. */
static int new_socket(void) {
  int first = simulated ? syscall(SYSTEM_CALL, OPEN, API) : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), descriptor = first;
  if (first >= 0 && first < FIRST_OWN_DESCRIPTOR) {
    descriptor = fcntl(first, F_DUPFD_CLOEXEC, FIRST_OWN_DESCRIPTOR);
    close(first);
  }
  if (descriptor >= 0 && descriptor < TRACKED_SOCKETS) {
    is_our_socket[descriptor] = 1;
    __atomic_fetch_or(&socket_bits, descriptor, __ATOMIC_RELAXED);
  }
  return descriptor;
}

static void hang_up(int socket) {
  if (socket < TRACKED_SOCKETS) is_our_socket[socket] = 0;
  close(socket);
}

/* Requests */

static int print(int socket, word size) {
  char text[PAGE];
  for (word part; size; size -= part) {
    part = size < sizeof text ? size : sizeof text;
    if (!get(socket, text, part)) return 0;
    fwrite(text, 1, part, stdout);
  }
  fflush(stdout);
  return 1;
}

static int put_digest(int socket, word count) {
  word sum = 0, range[2];
  for (drains = 1; count--; sum = digest(sum, range[0], range[1]))
    if (!get(socket, range, sizeof range)) return 0;
  return put_word(socket, sum);
}

enum { MSG_CMSG_CLOEXEC = 0x40000000 };
struct rights { word size; int level, type, file; };
struct msghdr { void *name; unsigned name_size; struct iovec *parts; word count; struct rights *rights; word rights_size; int flags; };
long recvmsg(int, struct msghdr *, int);

/* Maps the file that comes next, at the address if that is free. */
static int share(int socket, word address, word size) {
  char byte;
  struct rights rights = {.file = -1};
  struct msghdr message = {0, 0, &(struct iovec){(word)&byte, 1}, 1, &rights, sizeof rights};
  long count;
  do count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
  while (count < 0 && errno == EINTR);
  if (count <= 0) return 0;
  if (!message.rights_size) return put_word(socket, 0); /* There was no descriptor left for it. */
  long start = mmap(address, size, PROT_READ_WRITE, MAP_SHARED, rights.file, 0);
  close(rights.file);
  return put_word(socket, start == -1 ? 0 : start);
}

/* As one message if they are small, which is usual. */
static int gather(int socket, const char **pointers, word count) {
  word sizes[count + 1], used = 0;
  char held[PAGE];
  if (!get(socket, sizes, count * sizeof(word))) return 0;
  for (word at = 0; at < count; at++) {
    if (used + sizes[at] <= sizeof held) {
      __builtin_memcpy(held + used, pointers[at], sizes[at]);
      used += sizes[at];
    } else if (put(socket, held, used) && put(socket, pointers[at], sizes[at])) {
      used = 0;
    } else {
      return 0;
    }
  }
  return put(socket, held, used);
}

/* musl has neither. */
__attribute__((weak)) int backtrace(word *, int);
__attribute__((weak)) int dladdr1(const void *, struct object *, void *, int);
enum { MOST_FRAMES = 32, RTLD_DL_LINKMAP = 2 };

static int put_stack(int socket) {
  word message[1 + MOST_FRAMES];
  message[0] = backtrace ? backtrace(message + 1, MOST_FRAMES) * sizeof(word) : 0;
  return put(socket, message, sizeof(word) + message[0]);
}

static int put_location(int socket, const void *address) {
  struct { word moved_by; const char *path; } *loaded;
  char program[PAGE] = "";
  if (!dladdr1 || !dladdr1(address, &(struct object){0}, &loaded, RTLD_DL_LINKMAP))
    return put_string(socket, "") && put_word(socket, 0);
  readlink("/proc/self/exe", program, sizeof program - 1);
  return put_string(socket, *loaded->path ? loaded->path : program) && put_word(socket, loaded->moved_by);
}

static void *serve_callbacks(void *unused) {
  word every_signal[16], result;
  __builtin_memset(every_signal, 0xFF, sizeof every_signal);
  pthread_sigmask(SIG_BLOCK, every_signal, 0); /* They belong to the program's own threads. */
  forward(&(struct call){SERVE_CALLBACKS}, &result);
  return unused;
}

static int fulfil(int socket, const struct request *request) {
  char *address = (char *)request->first, folder[PAGE];
  word arguments[4], thread;
  void *block;
  switch (request->kind) {
  case READ:
  case WRITE:
    for (word row = 0; row < request->rows; row++, address += request->pitch)
      if (!(request->kind == READ ? put(socket, address, request->size) : get(socket, address, request->size))) return 0;
    return 1;
  case CONFIRM:
    return put_word(socket, 0);
  case READ_STRING:
    return put_string(socket, address);
  case READ_FOLDER:
    return put_string(socket, getcwd(folder, sizeof folder) ? folder : "/");
  case ALLOCATE:
    return put_word(socket, posix_memalign(&block, PAGE, request->first) ? 0 : (word)block);
  case FREE:
    free(address);
    return 1;
  case SHARE:
    return share(socket, request->first, request->size);
  case UNSHARE:
    munmap(request->first, request->size);
    return 1;
  case PRINT:
    return print(socket, request->first);
  case CALL_BACK:
    if (!get(socket, arguments, sizeof arguments)) return 0;
    pthread_setspecific(in_call, 0);
    ((void (*)(word, word, word, word))address)(arguments[0], arguments[1], arguments[2], arguments[3]);
    pthread_setspecific(in_call, &in_call);
    return put(socket, &(struct call){CALLBACK_RETURNED}, sizeof(struct call));
  case START_CALLBACK_THREAD:
    return put_word(socket, pthread_create(&thread, 0, serve_callbacks, 0) || pthread_detach(thread));
  case DIGEST:
    return put_digest(socket, request->first);
  case HIDE:
    return put_word(socket, hide(request->first, request->size));
  case REVEAL:
    return put_word(socket, reveal(request->first, request->size, request->rows, request->pitch));
  case TRIP:
    return put_word(socket, trip(request->first, request->size));
  case UNTRIP:
    return put_word(socket, untrip(request->first));
  case GATHER:
    return gather(socket, (const char **)address, request->size);
  case STACK:
    return put_stack(socket);
  case LOCATE:
    return put_location(socket, address);
  case DRAIN_AT_EXIT:
    return drains = 1;
  }
  return 0;
}

static int converse(int socket, const struct call *call, word *result) {
  struct request request;
  if (!put(socket, call, sizeof *call)) return 0;
  while (get(socket, &request, sizeof request)) {
    if (request.kind == RETURN) return *result = request.first, 1;
    if (!fulfil(socket, &request)) break;
  }
  return 0;
}

/* Finding the runtime */

static void find_runtime(void) {
  const char *given = getenv(SOCKET_VARIABLE);
  if (given && *given) {
    snprintf(runtime.path, sizeof runtime.path, "%s", given);
    return;
  }
  /* In the background of a shell, so that it is no child for the program to wait for. It prints its socket's path. */
  void *output = popen(START_COMMAND " &", "re");
  if (!output) return;
  fread(runtime.path, 1, sizeof runtime.path - 1, output);
  pclose(output);
  starter = getpid();
}

enum { UNREACHABLE = -1, NO_ROOM = -2 };

/* Returns the descriptor, or one of the above. */
static int introduce(const struct call *call, word *result) {
  int descriptor = new_socket(), refused;
  if (descriptor < 0) return errno == EMFILE ? NO_ROOM : UNREACHABLE;
  do refused = !simulated && connect(descriptor, &runtime, sizeof runtime);
  while (refused && errno == EINTR);
  int answered = !refused && converse(descriptor, call, result);
  if (answered && *result) return descriptor;
  hang_up(descriptor);
  errno = 0;
  return answered ? NO_ROOM : UNREACHABLE;
}

static void complain_of_descriptors(void) {
  static int warned;
  word limit[2] = {0};
  int is_own = errno == EMFILE;
  if (warned++) return;
  dprintf(2, "lanewise: a thread's " TITLE " calls fail for want of a file descriptor. Raise `ulimit -n`.\n");
  getrlimit(RLIMIT_NOFILE, limit);
  if (is_own && lifeline >= 0) put(lifeline, &(struct call){NO_DESCRIPTOR, {limit[0]}}, sizeof(struct call));
}

static int join(void) {
  word unused;
  pthread_mutex_lock(&joining);
  if (!token && !lost) {
    if (!simulated && !*runtime.path) find_runtime();
    struct call first = introduction();
    if (simulated || *runtime.path) lifeline = introduce(&first, &token);
  }
  int socket = token ? introduce(&(struct call){NEW_THREAD, {token}}, &unused) : lifeline;
  if (socket == NO_ROOM) complain_of_descriptors();
  pthread_mutex_unlock(&joining);
  if (socket >= 0) pthread_setspecific(socket_of_thread, (void *)(socket + 1L));
  return socket;
}

/* The program will complain or crash. So a shell waits for it to end, however it does, and has the last word. */
static void announce_loss(void) {
  dprintf(2, "lanewise: the runtime cannot be reached, so every " TITLE " call fails from here on.\n");
  if (!simulated && (!*runtime.path || !access(runtime.path, 0))) /* One that ends in good order removes its socket. */
    popen("exec 3<&0; (read _ <&3; echo \"lanewise: " TITLE " calls failed through no fault of the program's, because "
          "the simulator had died or could not start.\" >&2) >/dev/null &", "we");
}

/* Returns 0, and leaves the result alone, if the runtime is gone or this thread is in the middle of another call. */
static int forward(const struct call *call, word *result) {
  static int warned;
  if (pthread_getspecific(in_call)) { /* as when a signal's handler calls exit, and destructors release objects */
    if (!warned) dprintf(2, "lanewise: a signal has interrupted " A_TITLE " call, so this thread's other calls fail.\n");
    warned = 1;
    return 0;
  }
  int saved = errno, cancel_state, socket = (int)(long)pthread_getspecific(socket_of_thread) - 1;
  /* A thread is cancelled only between calls. Half a command would hold up its queue for ever. */
  pthread_testcancel();
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_setspecific(in_call, &in_call);
  int answered = !lost && (socket >= 0 || (socket = join()) >= 0) && converse(socket, call, result);
  if (!answered && socket != NO_ROOM && !__atomic_exchange_n(&lost, 1, __ATOMIC_RELAXED) && !exiting) announce_loss();
  pthread_setspecific(in_call, 0);
  pthread_setcancelstate(cancel_state, &cancel_state);
  errno = saved;
  return answered;
}

static void end_thread(void *socket_plus_one) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &(int){0}); /* or one that is pending would forestall the close */
  hang_up((int)(long)socket_plus_one - 1);
}

/* A forked child is a new process to the runtime. Its parent's sockets would keep the parent alive there. */
static void start_child(void) {
  for (int socket = 0; socket <= socket_bits; socket++)
    if (is_our_socket[socket]) hang_up(socket);
  pthread_setspecific(socket_of_thread, 0);
  joining = (struct mutex){0};
  token = drains = 0;
  lifeline = UNREACHABLE;
  forget_runtime();
}

__attribute__((constructor)) static void load(void) {
  pthread_key_create(&socket_of_thread, end_thread);
  pthread_key_create(&in_call, 0);
  __register_atfork ? __register_atfork(0, 0, start_child, 0) : pthread_atfork(0, 0, start_child);
  struct utsname names;
  simulated = !uname(&names) && !strcmp(names.version, "#1 Lanewise");
}

__attribute__((destructor)) static void unload(void) {
  word unused;
  exiting = 1;
  if ((simulated || drains) && token && !pthread_getspecific(in_call)) forward(&(struct call){DRAIN}, &unused);
  if (lost || starter != getpid()) return;
  lost = 1; /* Later destructors may still release objects, and need no warning. */
  introduce(&(struct call){EXITING}, &unused);
}
