#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(int *data, int *flags, int *out)
#define IS_LEADER (threadIdx.x % 64 == 0)
#define AGENT __HIP_MEMORY_SCOPE_AGENT

// The right kernels each leave 4 * 4 in out[0], given four blocks of 256 threads.

KERNEL(lock) {
    if (IS_LEADER) {
        while (atomicCAS(flags, 0, 1)) {}
        __threadfence();
        out[0] += 1;
        __threadfence();
        atomicExch(flags, 0);
    }
}

KERNEL(lock_opened_by_a_store) {
    if (IS_LEADER) {
        while (__hip_atomic_exchange(flags, 1, __ATOMIC_ACQUIRE, AGENT)) {}
        out[0] += 1;
        __hip_atomic_store(flags, 0, __ATOMIC_RELEASE, AGENT);
    }
}

KERNEL(shared_lock) {
    __shared__ int closed, sum;
    if (threadIdx.x == 0) closed = sum = 0;
    __syncthreads();
    if (IS_LEADER) {
        while (atomicCAS(&closed, 0, 1)) {}
        __threadfence_block();
        sum += 1;
        __hip_atomic_store(&closed, 0, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    }
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

KERNEL(shared_flag) {
    __shared__ int is_ready, value;
    if (threadIdx.x == 0) is_ready = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        value = 4 + data[0];
        __hip_atomic_store(&is_ready, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    } else if (threadIdx.x == 200) {
        while (!__hip_atomic_load(&is_ready, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {}
        atomicAdd(out, value);
    }
}

template <bool has_fence> __device__ void reduce(int *data, int *flags, int *out) {
    __shared__ bool is_last;
    if (IS_LEADER) data[4 * blockIdx.x + threadIdx.x / 64] = 1;
    if (has_fence) __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc((unsigned *)flags, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (is_last && threadIdx.x < 16) atomicAdd(out, data[threadIdx.x]);  // no_fence
    if (has_fence && is_last && threadIdx.x == 0) *flags = 0;
}

KERNEL(last_block) { reduce<true>(data, flags, out); }

KERNEL(chain) {
    if (threadIdx.x == 0 && blockIdx.x)
        while (!__hip_atomic_load(&flags[blockIdx.x - 1], __ATOMIC_ACQUIRE, AGENT)) {}
    __syncthreads();
    if (threadIdx.x == 130) out[0] += 4;
    __syncthreads();
    if (threadIdx.x == 0) __hip_atomic_store(&flags[blockIdx.x], 1, __ATOMIC_RELEASE, AGENT);
}

KERNEL(volatile_chain) {
    volatile int *done = flags;
    if (threadIdx.x == 0) {
        while (blockIdx.x && !done[blockIdx.x - 1]) {}
        __threadfence();
        out[0] += 4;
        __threadfence();
        done[blockIdx.x] = 1;
    }
}

KERNEL(lanes_in_step) {
    __shared__ int tile[256];
    tile[threadIdx.x] = atomicAdd(flags, 1) >= 0;
    __builtin_amdgcn_wave_barrier();
    if (IS_LEADER) atomicAdd(out, tile[threadIdx.x + 1]);
}

KERNEL(swapping) {
    if (IS_LEADER) {
        int seen = out[0], expected;
        do seen = atomicCAS(out, expected = seen, seen + 1);
        while (seen != expected);
        atomicAdd((double *)flags + data[0], 1.0);
    }
}

KERNEL(same_values) {
    int zero = ((volatile int *)flags)[0];
    __syncthreads();
    data[threadIdx.x] = zero;
    data[threadIdx.x ^ 128] = zero;
    if (IS_LEADER) atomicAdd(out, 1);
}

// Each of these has a race, whose later access is on the line that says so.

KERNEL(no_fence) { reduce<false>(data, flags, out); }

KERNEL(outside_the_lock) {
    if (IS_LEADER) {
        while (atomicCAS(flags, 0, 1)) {}
        __threadfence();
        atomicExch(flags, 0);
        out[0] += 1;  // outside_the_lock
    }
}

KERNEL(no_barrier) {
    __shared__ int next;
    if (threadIdx.x == 0) next = 0;
    out[threadIdx.x + 256 * blockIdx.x] = atomicAdd(&next, data[threadIdx.x]);  // no_barrier
}
