#include <hip/hip_runtime.h>
#include <hip/hip_deprecated.h>

#include <cstdio>

#undef hipGetDeviceProperties
extern "C" hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *, int);  // as before ROCm 6
extern "C" __device__ void __ockl_grid_sync();

struct Constructed {
    int value;
    __device__ Constructed() : value(42) {}
};

__device__ Constructed constructed;
__constant__ int factors[2];
static __device__ int total = 100;
__managed__ int managed = 7;

#ifdef __HIP_DEVICE_COMPILE__
__attribute__((destructor, used)) __device__ void destroy() { printf("destroyed %d\n", constructed.value); }
#endif

template <class T> __global__ void add(T more) {
    total += factors[0] * more + factors[1] * managed + constructed.value++;
    managed = 9;
}

__global__ void rotate(int *values) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, count = gridDim.x * blockDim.x;
    values[id] = id;
    __ockl_grid_sync();
    int next = values[(id + 130) % count];
    __ockl_grid_sync();
    values[id] = next;
}

int main(int count, char **) {
    hipDeviceProp_t now;
    hipDeviceProp_tR0000 old;
    int errors = hipGetDevicePropertiesR0600(&now, 0) + hipGetDeviceProperties(&old, 0);
    printf("%.6s %.6s %d %d\n", now.gcnArchName, old.gcnArchName, now.warpSize, old.warpSize);

    int given[2] = {10, 1000}, found = 0, *values;
    managed += 1;
    errors += hipMemcpyToSymbol(HIP_SYMBOL(factors), given, sizeof given);
    add<<<1, 1>>>(short(3));
    errors += hipMemcpyFromSymbol(&found, HIP_SYMBOL(total), sizeof found);
    printf("%d %d\n", found, managed);

    errors += hipMallocManaged(&values, 512 * sizeof(int));
    void *arguments[] = {&values};
    errors += hipLaunchCooperativeKernel(rotate, 4, 128, arguments, 0, 0) + hipDeviceSynchronize();
    printf("%d %d\n", values[0], values[511]);
    fflush(stdout);

    if (count > 1) {
        hipResourceDesc resource = {hipResourceTypeLinear};
        resource.res.linear = {values, hipCreateChannelDesc<int>(), 512};
        hipTextureDesc sampling = {};
        hipTextureObject_t texture;
        puts(hipGetErrorName(hipCreateTextureObject(&texture, &resource, &sampling, nullptr)));
    }
    return errors + hipFree(values);
}
