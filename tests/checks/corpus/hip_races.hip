#include <hip/hip_cooperative_groups.h>

#include "hip_corpus.h"

template <class Pointer> __device__ void fold(Pointer sums, int from)
{
    for (int by = from; by; by /= 2)
        sums[t] += sums[t + by];
}

__device__ void raise_to(int *place, int value)
{
    int seen = *place, assumed;
    do
        seen = atomicCAS(place, assumed = seen, max(assumed, value));
    while (seen != assumed);
}

KERNEL(barriers)
{
    __shared__ int sums[2 * BLOCK];
    sums[t] = sums[BLOCK + t] = t;
    __syncthreads();
    switch (which) {
    case __LINE__: // warps in shared memory
        sums[t] = 1; // <- other side
        if (!faulty)
            __syncthreads();
        b[i] = sums[t ^ 64]; // <- read-write
        break;
    case __LINE__: // blocks that write different values
        if (t == 0)
            b[0] = faulty ? i : 7; // <- write-write
        break;
    case __LINE__: // lanes in lockstep that are not volatile
        if (t < 16 && faulty)
            fold(sums, 1); // <- read-write
        else if (t < 16)
            fold((volatile int *)sums, 16);
        break;
    case __LINE__: // volatile accesses by more threads than a warp has
        if (t < (1 + faulty) * warpSize)
            fold((volatile int *)sums, 1); // <- read-write
        break;
    case __LINE__: // a plain read that no compare-and-swap follows
        if (t == 0 && faulty)
            a[i] = b[0]; // <- other side
        if (t == 0)
            raise_to(b, i); // <- read-write
        break;
    case __LINE__: // threads that skip a barrier, and do not return
        if (t >= 40 && !faulty) {
            b[i] = -1;
            return;
        }
        if (t < 40)
            __syncthreads(); // <- missed-barrier
        b[i] = 1;
        break;
    case __LINE__: // threads that leave a loop with a barrier early
        for (int n = 0; n < t / 50; n++) {
            b[i] += n;
            __syncthreads(); // <- missed-barrier
        }
        if (faulty)
            a[i] = 0;
        break;
    }
}

KERNEL(warps)
{
    __shared__ int words[BLOCK];
    words[t] = t;
    __syncthreads();
    switch (which) {
    case __LINE__: // lanes without __syncwarp
        words[t] = 1; // <- other side
        if (!faulty)
            __syncwarp();
        b[i] = words[t ^ 1]; // <- read-write
        break;
    case __LINE__: // a fence, which orders only the lanes of a warp
        words[t] = 1; // <- other side
        __threadfence_block();
        b[i] = words[t ^ (faulty ? 64 : 1)]; // <- read-write
        break;
    }
}

__device__ unsigned retired;

KERNEL(fences)
{
    __shared__ bool is_last;
    switch (which) {
    case __LINE__: // the last block adds up, without a fence
        if (t == 0) {
            b[1 + blockIdx.x] = i; // <- other side
            if (!faulty)
                __threadfence();
            is_last = atomicAdd(&a[0], 1) == gridDim.x - 1;
        }
        __syncthreads();
        if (is_last && t < gridDim.x)
            atomicAdd(b, b[1 + t]); // <- read-write
        if (is_last && t == 0)
            a[0] = 0;
        break;
    case __LINE__: // a fence in each thread, for the block alone
        b[i] = 1; // <- other side
        faulty ? __threadfence_block() : __threadfence();
        __syncthreads();
        if (t == 0)
            is_last = atomicInc(&retired, gridDim.x - 1) == gridDim.x - 1;
        __syncthreads();
        if (is_last)
            a[i] = b[t]; // <- read-write
        break;
    case __LINE__: // a lock that is opened without a fence
        if (t % warpSize == 0) {
            while (atomicCAS(&b[0], 0, 1)) {
            }
            b[1] = i; // <- write-write
            if (!faulty)
                __threadfence();
            atomicExch(&b[0], 0);
        }
        break;
    case __LINE__: // a volatile flag that a later block sets without a fence
        if (i == THREADS - 1) {
            b[1] = 5; // <- other side
            if (!faulty)
                __threadfence();
            *(volatile int *)b = 1;
        } else if (i == 0) {
            while (!*(volatile int *)b) {
            }
            b[2] = b[1]; // <- read-write
        }
        break;
    }
}

KERNEL(cooperative)
{
    __shared__ int kept[BLOCK];
    switch (which) {
    case __LINE__: // blocks without a grid sync
    {
        int own[2] = {t, i};
        kept[t] = i;
        for (int round = 0; round < 3; round++) {
            b[i] = kept[t] + own[round & 1]; // <- other side
            cooperative_groups::this_grid().sync();
            a[i] = b[(i + BLOCK) % THREADS]; // <- read-write
            if (!faulty)
                cooperative_groups::this_grid().sync();
        }
        break;
    }
    }
}
