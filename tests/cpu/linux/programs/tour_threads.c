enum { WORKERS = 6 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, robust;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t started;
static __thread long own = 5;
static long total, atomic_total, turn;

static void *work(void *number) {
  own += (long)number;
  pthread_barrier_wait(&barrier);
  for (int step = 0; step < 500; step++) {
    pthread_mutex_lock(&mutex);
    long seen = total;
    if (step % 100 == 0) sched_yield();
    total = seen + 1;
    pthread_mutex_unlock(&mutex);
    __atomic_add_fetch(&atomic_total, 1, __ATOMIC_SEQ_CST);
  }
  pthread_mutex_lock(&mutex);
  while (turn != (long)number) pthread_cond_wait(&changed, &mutex);
  printf("worker %ld has %ld\n", turn++, own);
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&mutex);
  return (void *)own;
}

static void clean_up(void *unused) { puts("cleaned up"); }

static void *idle(void *unused) {
  pthread_cleanup_push(clean_up, 0);
  for (sem_post(&started);;) pause();
  pthread_cleanup_pop(0);
}

static void *abandon(void *unused) { return (void *)(long)pthread_mutex_lock(&robust); }

static void threads(void) {
  pthread_t workers[WORKERS];
  void *result;
  long sum = 0;
  pthread_barrier_init(&barrier, 0, WORKERS);
  for (long each = 0; each < WORKERS; each++) pthread_create(&workers[each], 0, work, (void *)each);
  for (int each = 0; each < WORKERS; each++) pthread_join(workers[each], &result), sum += (long)result;
  SHOW(total), SHOW(atomic_total), SHOW(sum), SHOW(own);

  struct timespec soon;
  clock_gettime(CLOCK_REALTIME, &soon), pthread_mutex_lock(&mutex);
  SHOW(pthread_cond_timedwait(&changed, &mutex, &soon) == ETIMEDOUT);

  sem_init(&started, 0, 0), pthread_create(workers, 0, idle, 0), sem_wait(&started), usleep(2000);
  pthread_cancel(workers[0]), pthread_join(workers[0], &result), SHOW(result == PTHREAD_CANCELED);

  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes), pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&robust, &attributes), pthread_create(workers, 0, abandon, 0), pthread_join(workers[0], 0);
  SHOW(pthread_mutex_lock(&robust) == EOWNERDEAD);

  sem_t *between = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  sem_init(between, 1, 0);
  pid_t other = fork();
  if (!other) usleep(1000), _exit(sem_post(between));
  SHOW(sem_wait(between)), SHOW(status_of(other));
}
