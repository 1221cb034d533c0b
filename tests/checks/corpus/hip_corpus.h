// As corpus.h, for HIP. What a kernel contains decides some of the rules, so a file has several.
// There are THREADS ints in a, b and fresh. Those of a count up, those of b are 0, and those of fresh were never written.
// A block has an int of dynamic shared memory for each thread.
#include <algorithm>

constexpr int BLOCK = 128, THREADS = 3 * BLOCK;

#define t int(threadIdx.x)
#define i int(blockIdx.x * BLOCK + threadIdx.x)
#define KERNEL(name) __global__ void name(int which, int faulty, int *a, int *b, int *fresh)
