// A program of many cases. Its arguments name those to run, and without any it runs all.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

#define EXPECT(condition) \
  ((condition) ? (void)0 : (printf("%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), exit(3)))
#define GIVES(error, call) \
  do { \
    hipError_t returned = (call); \
    if (returned != error) printf("%s:%d: %s gave %s\n", __FILE__, __LINE__, #call, hipGetErrorName(returned)), exit(3); \
  } while (0)
#define OK(call) GIVES(hipSuccess, call)

struct Case { const char* name; void (*run)(); };
static std::vector<Case> cases;
#define CASE(name) \
  static void name(); \
  static int listed_##name = (cases.push_back({#name, name}), 0); \
  __attribute__((noinline)) static void name()

template <class T> T* on_device(const std::vector<T>& values) {
  T* pointer;
  OK(hipMalloc(&pointer, sizeof(T) * values.size()));
  OK(hipMemcpy(pointer, values.data(), sizeof(T) * values.size(), hipMemcpyHostToDevice));
  return pointer;
}

template <class T> std::vector<T> fetched(const T* pointer, size_t count) {
  std::vector<T> values(count);
  OK(hipMemcpy(values.data(), pointer, sizeof(T) * count, hipMemcpyDeviceToHost));
  return values;
}

static std::vector<int> ramp(int count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

int main(int count, char** names) {
  for (Case each : cases) {
    bool is_wanted = count == 1;
    for (int at = 1; at < count; at++) is_wanted |= !strcmp(names[at], each.name);
    if (is_wanted) each.run(), printf("%s: done\n", each.name), fflush(stdout);
  }
}
