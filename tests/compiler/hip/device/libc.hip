#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <new>

__global__ void formats(int *lengths, char *text)
{
    lengths[0] = printf("%lld %zu %*d|%-*.*f|%c %hhd %#x %%\n", -1ll << 40, sizeof(double), 5, 42, 8, 2, 1.5f, 'q', 300, 255);
    lengths[1] = std::printf("%p %s %g\n", nullptr, "literal", 1e-5);
    __shared__ char shared[3];
    char own[] = {'a', 'b', 'c', 'd'}, format[] = "%d of %s\n";
    shared[0] = 'x', shared[1] = 'y', shared[2] = 0;
    lengths[2] = printf("%.4s %.*s %s %s\n", own, 2, own + 1, shared, text);
    text[0] = 'X';
    printf(format, 1, "two");
}

__global__ void many_lengths(int *lengths) { lengths[threadIdx.x] = printf("%u,", threadIdx.x); }

__global__ void asserts(const int *values)
{
    assert(values[threadIdx.x] >= 0);
    assert(values[threadIdx.x] != 7 && "unlucky");
    if (values[threadIdx.x] == 8)
        abort();
}

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape() {}
};

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};

// Blocks of many sizes are in use at once, and later ones take the places of earlier ones.
__global__ void allocates(unsigned long long *out)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, count = 1 + thread % 12 * 3;
    int *first = (int *)malloc(count * sizeof(int)), *second = new int[count];
    for (unsigned i = 0; i < count; i++)
        first[i] = thread + i;
    memcpy(second, first, count * sizeof(int));
    memset(first, 0, count * sizeof(int));
    __syncthreads();
    Square *square = new Square(second[count - 1] + first[0]);
    out[2 * thread] = square->side, out[2 * thread + 1] = (unsigned long long)first;
    free(first), delete[] second, operator delete(square);
    assert(!malloc(1ull << 40) && !malloc(0));
}

__global__ void frees_twice(int times)
{
    void *block = malloc(8);
    while (times--)
        free(block);
}
