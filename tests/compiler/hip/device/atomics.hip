#include <hip/hip_runtime.h>

// Row 0 is in global memory, row 1 comes from shared memory, and row 2 has the _system forms.
#define APPLY(cell, suffix)                         \
    atomicAdd##suffix(cell + 0, own);               \
    atomicSub##suffix(cell + 1, own);               \
    atomicMin##suffix(cell + 2, own);               \
    atomicMax##suffix(cell + 3, own);               \
    atomicAdd##suffix(cell + 5, atomicExch##suffix(cell + 4, T(9))); \
    atomicAdd##suffix(cell + 7, atomicCAS##suffix(cell + 6, T(50), T(2)));

template <class T> __device__ void arithmetic(T *cells, const T *values)
{
    __shared__ T staged[8];
    T own = values[threadIdx.x];
    if (threadIdx.x < 8)
        staged[threadIdx.x] = cells[8 + threadIdx.x];
    __syncthreads();
    APPLY(cells, ) APPLY(staged, ) APPLY(cells + 16, _system)
    __syncthreads();
    if (threadIdx.x < 8)
        cells[8 + threadIdx.x] = staged[threadIdx.x];
}

__global__ void of_int32(int *cells, const int *values) { arithmetic(cells, values); }
__global__ void of_uint64(unsigned long long *cells, const unsigned long long *values) { arithmetic(cells, values); }
__global__ void of_float32(float *cells, const float *values) { arithmetic(cells, values); }
__global__ void of_float64(double *cells, const double *values) { arithmetic(cells, values); }

__global__ void others(unsigned *words, float *floats, unsigned short *halves)
{
    unsigned bit = 1u << threadIdx.x % 20;
    atomicAnd(words, ~bit), atomicOr(words + 1, bit), atomicXor(words + 2, bit);
    atomicInc(words + 3, 6), atomicDec(words + 4, 6);
    safeAtomicAdd(floats, 0.5f), unsafeAtomicAdd(floats + 1, 0.25f);
    safeAtomicMin(floats + 2, -1.f * threadIdx.x), unsafeAtomicMax(floats + 3, 1.f * threadIdx.x);
    atomicCAS(halves + threadIdx.x, 7, threadIdx.x);
}

// The last block to finish adds up what all have written.
__global__ void last_block(int *parts, unsigned *finished, int *total)
{
    int count = __syncthreads_count(threadIdx.x % (blockIdx.x + 1) == 0);
    int all = __syncthreads_and(threadIdx.x < 100 + blockIdx.x * 20), any = __syncthreads_or(threadIdx.x * blockIdx.x > 200);
    if (threadIdx.x)
        return;
    parts[blockIdx.x] = count + 1000 * all + 10000 * any;
    __threadfence();
    if (atomicInc(finished, gridDim.x) == gridDim.x - 1) {
        __threadfence();
        for (unsigned i = 0; i < gridDim.x; i++)
            *total += __ldg(parts + i);
    }
}
