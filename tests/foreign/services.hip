#include <hip/hip_runtime.h>
#include <cassert>

#define ID (int)(blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void say(int *lengths) {
    const char *long_one = "a string that is too long for the fifty-six bytes which one packet has";
    lengths[ID] = printf("%d [%s] [%s] [%.3s] %*.2f %lld %c 100%%\n", ID, long_one, "", long_one, 7, ID / 4.0f, -(1LL << 40), 'x');
}

extern "C" __global__ void insist(int *limit) {
    assert(ID < *limit);
}

#ifndef ONLY_TEXT
// The sizes take both ways: from a slab, and straight from the host.
extern "C" __global__ void take(int **blocks) {
    int count = ID % 8 ? 4 + ID % 8 : 2000;
    blocks[ID] = (int *)malloc(count * sizeof(int));
    for (int i = 0; i < count; i++) blocks[ID][i] = ID;
}

extern "C" __global__ void give_back(int **blocks, int *sums) {
    int count = ID % 8 ? 4 + ID % 8 : 2000;
    for (int i = 0; i < count; i++) sums[ID] += blocks[ID][i];
    free(blocks[ID]);
}

__device__ int counter = 5;
__constant__ int table[3] = {10, 20, 30};
__managed__ int managed = 7;

extern "C" __global__ void count(int *out) {
    out[0] = counter++ + table[out[0] % 3] + 100 * managed++;
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int square(int n) { return n * n; }
__device__ int (*functions[2])(int) = {fibonacci, square};

extern "C" __global__ void call(int *out) {
    int *own = (int *)__builtin_alloca(4 * (out[ID] + 1));
    for (int i = 0; i <= out[ID]; i++) own[i] = functions[ID & 1](i);
    out[ID] = own[out[ID]] + 1000 * gridDim.x;
}
#endif
