// Kernels for test_hip_launches.py.
#include <hip/hip_cooperative_groups.h>
#include <lanewise.h>

struct Shape {
    __device__ virtual int area() const = 0;
};

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};

__device__ int negated(int x) { return -x; }
__device__ int (*chosen)(int);

__global__ void construct(Square *shapes)
{
    new (shapes + threadIdx.x) Square(threadIdx.x);
    chosen = negated;
}

__global__ void measure(Square *shapes, int *areas)
{
    const Shape &shape = shapes[threadIdx.x];
    areas[threadIdx.x] = chosen(shape.area());
}

struct Span {
    int *data;
    int scale;
    __device__ void set(int at, const int &value) const
    {
        data[at] = value * scale; // set
    }
};

namespace rows {
template <int past> __global__ void fill(Span span, int *middle)
{
    extern __shared__ int words[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    words[threadIdx.x] = i;
    span.set(i + past, words[threadIdx.x]); // fill
    middle[i] = 1;
}
template __global__ void fill<1>(Span, int *);
} // namespace rows

__device__ int sum_to(int n, const int *above)
{
    int own = n;
    return *above + (n ? sum_to(n - 1, &own) : 0);
}

__global__ void recurse(int *sums, int depth) { sums[1 + threadIdx.x] = sum_to(depth + threadIdx.x, sums); }

// Blocks wait for each other at a barrier of the program's own.
__global__ void meet(int *words, int expected)
{
    words[1 + blockIdx.x] = blockIdx.x;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(words, 1);
        while (atomicAdd(words, 0) < expected) {
        }
    }
    __syncthreads();
    words[1 + gridDim.x + blockIdx.x] = words[1 + (blockIdx.x + 1) % gridDim.x];
}

__global__ void add_by_assembly(int *sum) { asm volatile("global_atomic_add %0, %1, off" ::"v"(sum), "v"(1)); }

__global__ void marked(float *values, int n)
{
    int sample = sampledIterations(SAMPLING_LOW, n);
    setSamplingFactor("roots", (float)n / sample);
    for (int j = 0; j < sample; j++)
        values[threadIdx.x] += sqrtf(j);
}
