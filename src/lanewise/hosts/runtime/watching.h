/* The library's part in seeing a program touch memory that a command is using. watches.py is the other part.
 *
 * No signal is involved, and no access fails, so a program with a race behaves as it would have. Pages are hidden by
 * moving them aside and mapping a private copy from a file in their place. Linux maps a page of a file only when it is
 * used, and /proc/self/pagemap says which it has mapped. Less than a page is watched by the processor's debug registers. */

enum { PROT_READ_WRITE = 3, MAP_PRIVATE_FIXED = 0x12, MFD_CLOEXEC = 1, O_CLOEXEC = 02000000 };
enum { MREMAP_MAYMOVE = 1, MREMAP_FIXED = 2, MREMAP_DONTUNMAP = 4 };
enum { PAGEMAP_FILE = 61, PAGEMAP_SWAPPED, PAGEMAP_PRESENT, NOT_OURS = -1 };
struct iovec { word start, size; };
__attribute__((weak)) int memfd_create(const char *, unsigned);
long process_vm_readv(int, const struct iovec *, word, const struct iovec *, word, word);
long write(int, const void *, word), pread(int, void *, word, long), readlink(const char *, char *, word);
long mmap(word, word, int, int, int, long), mremap(word, word, word, int, ...);
int munmap(word, word), open(const char *, int, ...), getpagesize(void);

/* The memory may have been freed since, so the kernel reads it. */
static word digest(word sum, word start, word stop) {
  word words[PAGE / sizeof(word)], process = getpid();
  for (word size; start < stop; start += size) {
    size = stop - start < sizeof words ? stop - start : sizeof words;
    words[(size - 1) / sizeof(word)] = 0;
    if (process_vm_readv(process, &(struct iovec){(word)words, size}, 1, &(struct iovec){start, size}, 1, 0) != size)
      return ~sum;
    for (word at = 0; at * sizeof(word) < size; at++) {
      sum = (sum ^ words[at]) * 0x9E3779B97F4A7C15;
      sum ^= sum >> 32;
    }
  }
  return sum;
}

static int use_of(word start, word size) {
  static const char ours[] = "/memfd:lanewise (deleted)";
  char path[64], target[sizeof ours + 1] = "";
  word entries[PAGE / sizeof(word)];
  snprintf(path, sizeof path, "/proc/self/map_files/%lx-%lx", start, start + size);
  if (readlink(path, target, sizeof ours) < 0 || strcmp(target, ours)) return NOT_OURS;
  int pagemap = open("/proc/self/pagemap", O_CLOEXEC), use = UNUSED;
  if (pagemap < 0) return NOT_OURS;
  for (word page = start / PAGE, end = page + size / PAGE; page < end && use != NOT_OURS;) {
    long count = pread(pagemap, entries, sizeof entries, page * sizeof(word)) / (long)sizeof(word);
    for (long at = 0; at < count && page < end; at++, page++)
      if (entries[at] >> PAGEMAP_SWAPPED && use != WAS_WRITTEN) use = entries[at] >> PAGEMAP_FILE & 1 ? WAS_READ : WAS_WRITTEN;
    if (count <= 0) use = NOT_OURS;
  }
  close(pagemap);
  return use;
}

static void put_back(word start, word size, word parked) {
  mremap(parked, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
}

/* Returns where the real pages are, or 0 if they cannot be hidden. The range is never unmapped, or another thread might
 * be given it. */
static word hide(word start, word size) {
  int file = memfd_create && getpagesize() == PAGE ? memfd_create("lanewise", MFD_CLOEXEC) : -1;
  if (file < 0) return 0;
  long parked = write(file, (void *)start, size) == size ? mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0) : -1;
  int is_hidden = parked != -1 && mmap(start, size, PROT_READ_WRITE, MAP_PRIVATE_FIXED, file, 0) == start;
  close(file);
  if (is_hidden && use_of(start, size) == UNUSED) return parked;
  if (parked != -1) put_back(start, size, parked);
  return 0;
}

/* A copy that has been written to stays, since it may be in use as a stack. So does whatever has taken its place.
 * But pages that the device shares must come back, and take the copy's bytes with them. */
static word reveal(word start, word size, word parked, int is_shared) {
  int use = use_of(start, size), is_merged = is_shared && use == WAS_WRITTEN;
  if (is_merged) __builtin_memcpy((void *)parked, (void *)start, size);
  if (use == UNUSED || use == WAS_READ || is_merged) put_back(start, size, parked);
  else munmap(parked, size);
  return use == NOT_OURS ? UNUSED : use;
}

enum { PERF_EVENT_OPEN = 298, PERF_FLAG_FD_CLOEXEC = 8, PERF_RECORD_SAMPLE = 9, MAP_SHARED = 1, RING_HEAD = 1024 };
struct breakpoint { unsigned type, size; word config, period, sampled, format, flags; unsigned wakeups, kind; word address, length; };
struct sample { unsigned type; unsigned short misc, size; word address; };
struct object { const char *name; void *base; const char *symbol; void *start; };
__attribute__((weak)) int dladdr(const void *, struct object *);

/* Has Linux log each instruction of this thread's that uses an aligned word. Returns the log, or 0 if it will not. */
static word trip(word address, word length) {
#ifdef __x86_64__
  enum { BREAKPOINT = 5, SAMPLE_IP = 1, NOT_KERNEL_OR_HYPERVISOR = 0x60, READ_OR_WRITE = 3 };
  struct breakpoint wanted = {BREAKPOINT, sizeof wanted, 0, 1, SAMPLE_IP, 0, NOT_KERNEL_OR_HYPERVISOR, 0, READ_OR_WRITE, address, length};
  int event = dladdr ? syscall(PERF_EVENT_OPEN, &wanted, 0L, -1L, -1L, (long)PERF_FLAG_FD_CLOEXEC) : -1;
  if (event >= 0) {
    long log = mmap(0, 2 * PAGE, PROT_READ_WRITE, MAP_SHARED, event, 0);
    close(event); /* The mapping keeps it alive. */
    if (log != -1) return log;
  }
#endif
  return 0;
}

/* What the C library reads does not count, since its string functions read past the end of their own data. */
static word untrip(word log) {
  struct object libc = {0}, user;
  word use = UNUSED, end = __atomic_load_n((word *)(log + RING_HEAD), __ATOMIC_ACQUIRE);
  if (end) dladdr(getpagesize, &libc);
  for (word at = 0; at + sizeof(struct sample) <= end && end <= PAGE && use == UNUSED;) {
    const struct sample *sample = (void *)(log + PAGE + at);
    if (sample->type == PERF_RECORD_SAMPLE && !(dladdr((void *)sample->address, &user) && user.base == libc.base)) use = WAS_READ;
    at += sample->size;
  }
  munmap(log, 2 * PAGE);
  return use;
}
