/* OpenCL programs for the simulated CPU. Each argument names one, and each prints what the specification decides. */

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <lanewise.h>

#define OK(call) \
  if ((status = (call))) printf("line %d: %d\n", __LINE__, status), exit(3)

enum { ITEMS = 512, BYTES = 4 * ITEMS, THREADS = 4 };

static const char *source =
    "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }\n"
    "kernel void slow(global int *a) { int x = *a; for (int i = 0; i < 400; i++) x = x * x + i; a[1] = x; }\n"
    "kernel void count(global int *a) { atomic_inc(a); }\n"
    "kernel void speak(global int *a) { printf(\"kernel %d\\n\", a[7]); }\n"
    "kernel void stray(global int *a) { a[1 << 24] = 1; }\n"
    "kernel void race(global int *a) { a[0] = get_global_id(0); }\n"
    "kernel void forever(volatile global int *a) { ulong n = 0; while (!*a && ++n); }\n";

static __thread cl_int status;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static int data[ITEMS];
static sem_t called;

static cl_command_queue new_queue(void) { return clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, 0); }

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static long build_ns;

static void set_up(void) {
  cl_platform_id platform;
  OK(clGetPlatformIDs(1, &platform, 0));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, 0));
  context = clCreateContext(0, 1, &device, 0, 0, 0);
  queue = new_queue();
  program = clCreateProgramWithSource(context, 1, &source, 0, 0);
  build_ns = now();
  OK(clBuildProgram(program, 0, 0, "", 0, 0));
  build_ns = now() - build_ns;
  for (int i = 0; i < ITEMS; i++) data[i] = i;
}

static cl_mem buffer(cl_mem_flags flags) {
  return clCreateBuffer(context, flags, BYTES, flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR) ? data : 0, 0);
}

static cl_event launch(cl_command_queue on, const char *name, cl_mem memory, size_t items, cl_event after) {
  cl_event event;
  cl_kernel kernel = clCreateKernel(program, name, 0);
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  OK(clEnqueueNDRangeKernel(on, kernel, 1, 0, &items, &(size_t){items < 64 ? 1 : 64}, !!after, after ? &after : 0, &event));
  clReleaseKernel(kernel);
  return event;
}

static long sum(const int *values) {
  long total = 0;
  for (int i = 0; i < ITEMS; i++) total += values[i];
  return total;
}

static long read_sum(cl_command_queue on, cl_mem memory) {
  int values[ITEMS];
  OK(clEnqueueReadBuffer(on, memory, CL_TRUE, 0, BYTES, values, 0, 0, 0));
  return sum(values);
}

static int state(cl_event event) {
  cl_int value;
  OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value, 0));
  return value;
}

static long stamp(cl_event event, cl_profiling_info which) {
  cl_ulong value;
  OK(clGetEventProfilingInfo(event, which, sizeof value, &value, 0));
  return value;
}

static void copies(void) {
  cl_mem first = buffer(0), second = buffer(0);
  OK(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, BYTES, data, 0, 0, 0));
  launch(queue, "twice", first, ITEMS, 0);
  OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, BYTES, 0, 0, 0));
  printf("copies %ld", read_sum(queue, second));
  int corner[2][3] = {0};
  size_t origin[] = {4, 1, 0}, none[3] = {0}, region[] = {8, 2, 1};
  OK(clEnqueueReadBufferRect(queue, second, CL_TRUE, origin, none, region, 64, 0, 12, 0, corner, 0, 0, 0));
  printf(" %d %d %d %d\n", corner[0][0], corner[0][1], corner[0][2], corner[1][0]);
}

static void maps(void) {
  for (int used = 0; used < 2; used++) {
    cl_mem memory = buffer(used ? CL_MEM_USE_HOST_PTR : CL_MEM_ALLOC_HOST_PTR);
    int *mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, BYTES, 0, 0, 0, 0);
    for (int i = 0; i < ITEMS; i++) mapped[i] = 3;
    OK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, 0, 0));
    launch(queue, "twice", memory, ITEMS, 0);
    mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, 0, 0, 0);
    printf("maps %ld %d\n", sum(mapped), mapped == data);
    OK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, 0, 0));
    clReleaseMemObject(memory);
  }
  for (int i = 0; i < ITEMS; i++) data[i] = i;
}

static void on_built(cl_program built, void *text) { printf("%s\n", (char *)text); }

static void on_freed(cl_mem memory, void *unused) { sem_post(&called); }

static void on_complete(cl_event event, cl_int given, void *gate) {
  printf("complete %d %d\n", given, state(event));
  clSetUserEventStatus(gate, CL_COMPLETE);
}

/* The main thread makes no call while it waits for the last, so the runtime must call back unasked. */
static void callbacks(void) {
  OK(clBuildProgram(clCreateProgramWithSource(context, 1, &source, 0, 0), 0, 0, "", on_built, "built"));
  cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR);
  cl_event start = clCreateUserEvent(context, 0), gate = clCreateUserEvent(context, 0);
  OK(clSetEventCallback(launch(queue, "twice", memory, ITEMS, start), CL_COMPLETE, on_complete, gate));
  launch(queue, "twice", memory, ITEMS, gate);
  OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, BYTES, data, 0, 0, 0));
  OK(clSetMemObjectDestructorCallback(memory, on_freed, 0));
  clReleaseMemObject(memory);
  OK(clSetUserEventStatus(start, CL_COMPLETE));
  sem_wait(&called);
  printf("callbacks %ld\n", sum(data));
  for (int i = 0; i < ITEMS; i++) data[i] = i;
}

static cl_mem counter;

static void *work(void *number) {
  cl_command_queue own = (long)number % 2 ? queue : new_queue();
  cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR);
  for (long round = 0; round <= (long)number % 2; round++) launch(own, "twice", memory, ITEMS, 0);
  launch(queue, "count", counter, 128, 0);
  return (void *)read_sum(own, memory);
}

static void threads(void) {
  pthread_t workers[THREADS];
  counter = buffer(CL_MEM_COPY_HOST_PTR);
  for (long i = 0; i < THREADS; i++) pthread_create(&workers[i], 0, work, (void *)i);
  printf("threads");
  for (long i = 0, result; i < THREADS; i++) pthread_join(workers[i], (void **)&result), printf(" %ld", result);
  printf(" %ld\n", read_sum(queue, counter) - sum(data));
}

static void prints(void) {
  printf("before\n");
  launch(queue, "speak", buffer(CL_MEM_COPY_HOST_PTR), 1, 0);
  OK(clFinish(queue));
  printf("after\n");
}

static void forks(void) {
  fflush(stdout);
  if (!fork()) set_up(), copies(), exit(0);
  wait(0);
  copies();
}

static volatile int ticks;

static void tick(int signal) { ticks++; }

static void signals(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, 0);
  cl_mem memory = clCreateBuffer(context, 0, 1 << 20, 0, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20}, {0, 20}}, 0);
  OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, 1 << 20, malloc(1 << 20), 0, 0, 0));
  setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
  printf("signals %d\n", ticks > 1);
}

static void times(void) {
  cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR), other = buffer(0);
  cl_command_queue second = new_queue();
  cl_event written;
  long before = now(), polls = 0;
  cl_event kernel = launch(queue, "slow", memory, 1, 0);
  OK(clEnqueueWriteBuffer(second, other, CL_FALSE, 0, BYTES, data, 0, 0, &written));
  while (state(kernel) != CL_COMPLETE) polls++;
  long after = now();
  OK(clFinish(second));
  printf("{\"build\": %ld, \"before\": %ld, \"after\": %ld, \"polls\": %ld, ", build_ns, before, after, polls);
  printf("\"kernel\": [%ld, %ld], ", stamp(kernel, CL_PROFILING_COMMAND_START), stamp(kernel, CL_PROFILING_COMMAND_END));
  printf("\"write\": [%ld, %ld]}\n", stamp(written, CL_PROFILING_COMMAND_START), stamp(written, CL_PROFILING_COMMAND_END));
}

/* Two launches of one work-item each, on a queue each. */
static void shares(void) {
  cl_mem memories[] = {buffer(CL_MEM_COPY_HOST_PTR), buffer(CL_MEM_COPY_HOST_PTR)};
  cl_command_queue second = new_queue();
  cl_event start = clCreateUserEvent(context, 0);
  cl_event events[] = {launch(queue, "slow", memories[0], 1, start), launch(second, "slow", memories[1], 1, start)};
  OK(clSetUserEventStatus(start, CL_COMPLETE));
  OK(clWaitForEvents(2, events));
  for (int i = 0; i < 2; i++)
    printf("%ld %ld\n", stamp(events[i], CL_PROFILING_COMMAND_START), stamp(events[i], CL_PROFILING_COMMAND_END));
}

/* The same launch four times: to warm up, while the host sleeps, while it polls, and just before a timer rings. */
static void repeats(void) {
  cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR);
  for (int round = 0; round < 4; round++) {
    cl_event kernel = launch(queue, "twice", memory, ITEMS, 0);
    while (round == 2 && state(kernel) != CL_COMPLETE) {}
    if (round == 3) usleep(2);
    OK(clFinish(queue));
  }
}

/* The GPU reads what the host has just written, in place if the machine can. */
static void hands(void) {
  cl_mem memory = buffer(CL_MEM_ALLOC_HOST_PTR);
  int *mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, BYTES, 0, 0, 0, 0);
  memset(mapped, 1, BYTES);
  OK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, 0, 0));
  usleep(20);
  launch(queue, "twice", memory, ITEMS, 0), clFinish(queue);
}

static void waits(void) { launch(queue, "slow", buffer(CL_MEM_COPY_HOST_PTR), 1, 0), clFinish(queue); }

static void leaves(void) { launch(queue, "speak", buffer(CL_MEM_COPY_HOST_PTR), 1, 0); }

static void abandons(void) { launch(queue, "forever", buffer(CL_MEM_COPY_HOST_PTR), 1, 0), usleep(20), _exit(7); }

static void quits(void) { launch(queue, "slow", buffer(0), 1, 0), usleep(5), _exit(7); }

static void hangs(void) { puts("launching"), fflush(0), launch(queue, "forever", buffer(0), 1, 0), clFinish(queue); }

static void outlives(void) { callbacks(), pthread_exit(0); }

static void deadlocks(void) { launch(queue, "twice", buffer(0), 1, clCreateUserEvent(context, 0)), clFinish(queue); }

static void strays(void) { launch(queue, "stray", buffer(0), 1, 0), printf("%d\n", clFinish(queue)), copies(); }

static void races(void) { launch(queue, "race", buffer(0), ITEMS, 0); }

static void forgets(void) {
  cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR);
  int early[ITEMS];
  OK(clEnqueueWriteBuffer(queue, buffer(0), CL_FALSE, 0, BYTES, data, 0, 0, 0));
  data[0]++;
  launch(queue, "twice", memory, ITEMS, 0), launch(queue, "twice", memory, 1, 0);
  OK(clEnqueueReadBuffer(new_queue(), memory, CL_TRUE, 0, 4, early, 0, 0, 0));
  clFinish(queue);
}

static void mispoints(void) { clEnqueueReadBuffer(queue, buffer(0), CL_TRUE, 0, BYTES, (void *)0x1230, 0, 0, 0); }

static void misasks(void) { clGetDeviceInfo(device, CL_DEVICE_NAME, 99, (void *)0x1230, 0); }

int main(int argc, char **argv) {
  sem_init(&called, 0, 0);
  set_up();
  beginRegion("parts");
#define RUN(name) \
  if (!strcmp(argv[i], #name)) name()
  for (int i = 1; i < argc; i++) {
    RUN(copies); RUN(maps); RUN(callbacks); RUN(threads); RUN(prints); RUN(forks); RUN(signals); RUN(times);
    RUN(waits); RUN(leaves); RUN(abandons); RUN(hangs); RUN(outlives); RUN(deadlocks); RUN(strays); RUN(races);
    RUN(mispoints); RUN(misasks); RUN(repeats); RUN(hands); RUN(quits); RUN(forgets); RUN(shares);
  }
}
